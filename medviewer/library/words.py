"""What one word in the name of a folder or a file stands for."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import lru_cache

from medviewer.formats.tables.table import fold
from medviewer.library.vocabulary import is_diagnosis

_NUMBER = r"[-_ ]?(\d+|[一二三四五六七八九十])"
_MARK = rf"({_NUMBER}|[-_ ][a-z])"
_SUBFOLDER = (
    r"images?|imgs?|jpegimages|frames|data|dicom|eus|train(ing)?|val(id|idation)?|test(ing)?"
    r"|图像|图片|训练集|验证集|测试集"
)
_PATIENTS = r"cases|patients|subjects|cohort|病例|患者|病人"
_ANYTHING = r"desktop|documents|downloads|pictures|photos|data|桌面"
_LESION = r"lesion|nodule|tumou?r|mass|polyp|病灶|结节|肿物"


def _words(pattern: str) -> Callable[[str], bool]:
    matches = re.compile(pattern).fullmatch
    return lru_cache(maxsize=16384)(lambda name: bool(matches(fold(name))))


is_subfolder = _words(_SUBFOLDER)
"""Pseudonyms derive from the folder above these, so the list never changes."""
is_sorting = _words(
    rf"{_SUBFOLDER}|dataset|trainval|cases|patients|scans|pictures|photos|originals?|png|jpe?g"
    rf"|(batch|fold|part){_MARK}|病例|第.{{1,3}}批"
)
"""It only sorts files: train/P1 and test/P1 are one person."""
is_collection = _words(
    rf"({_PATIENTS}|{_ANYTHING}|scans|films|clips|exports?|originals|study|batch|set|class|input"
    r"|site|hospital|cent(er|re))((?![a-z]).*|[a-z])|in|.*(hospital|医院|中心)"
)
"""It holds many patients, and may number them in its own way."""
holds_patients = _words(rf"({_PATIENTS})(?![a-z]).*")
holds_anything = _words(_ANYTHING)
is_patient_number = _words(r"(p|pt|pat|patient|case|subject|id|患者|病人|病例)[-_ ]?\d.*")
is_number = _words(r"[a-z]{0,3}[-_ ]?\d+([-_ ].*)?")
is_year = _words(r"(19[89]|20[0-4])\d(年(\d\d?月)?|[-_.](0[1-9]|1[0-2]))?")
is_day = _words(r"(19[89]|20[0-4])\d[-_.]?(0[1-9]|1[0-2])[-_.]?[0-3]\d")
_DAY_FIRST = re.compile(
    r"((?:19[89]|20[0-4])\d)(?:(\d\d)(\d\d)|[-_. 年](\d\d?)[-_. 月](\d\d?))(?![\da-z])"
)
is_lesion = _words(rf"({_LESION})({_MARK}([-_ ].*|[a-z])?|[a-z])?|l[-_ ]?\d")
_is_view = _words(rf"(visit|exam|series|se|clip|view|left|right|o[ds]|左侧?|右侧?){_MARK}?")
_is_plain = _words(
    r"im|i|pic(ture)?|photo|dsc|frame|f|scan|slice|snap(shot)?|screenshot|capture|still|clip|video"
    r"|us|ultrasound|xray|cxr|film|file|sample|copy|phantom|mask|thyroid|chest|breast|liver|stomach"
    r"|p|pt|pat|patient|case|id|no|subject|微信图片|截图|照片|超声|胃镜|内镜|甲状腺|乳腺"
)


def is_date(name: str) -> bool:
    return is_year(name) or is_day(name)


@lru_cache(maxsize=16384)
def day_in(name: str) -> str:
    """YYYYMMDD of the day that a name starts with, as `2024年3月5日复查` does; else nothing."""
    if found := _DAY_FIRST.match(fold(name)):
        with suppress(ValueError):
            return f"{date(*map(int, filter(None, found.groups()))):%Y%m%d}"
    return ""


def names_no_patient(name: str) -> bool:
    """A diagnosis, or a word such as "images" or "train"."""
    return is_sorting(name) or is_diagnosis(name)


def is_part_of_a_patient(name: str) -> bool:
    return is_lesion(name) or _is_view(name)


def is_common(word: str) -> bool:
    """Whether it is found in the names of anybody's files."""
    known = (_is_plain, is_collection, is_part_of_a_patient, names_no_patient)
    return not is_patient_number(word) and any(test(word) for test in known)
