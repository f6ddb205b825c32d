"""The findings form's answers as people write them in their own tables."""

from collections.abc import Mapping
from enum import StrEnum

from medviewer.analyses.gist.entry import QUESTIONS, Border, Echo, Layer, Sign, Site, Texture
from medviewer.formats.tables.table import find_column, fold
from medviewer.models.classical import Covariate

_SPELLINGS: Mapping[StrEnum, tuple[str, ...]] = {
    Site.OESOPHAGUS: ("esophagus", "食管"),
    Site.CARDIA: ("cardia", "贲门"),
    Site.FUNDUS: ("fundus", "胃底"),
    Site.BODY: ("body", "corpus", "胃体"),
    Site.ANTRUM: ("antrum", "胃窦"),
    Site.STOMACH: ("gastric", "胃"),
    Site.DUODENUM: ("十二指肠",),
    Site.SMALL_BOWEL: ("jejunum", "ileum", "空肠", "回肠"),
    Site.COLON: ("结肠",),
    Site.RECTUM: ("直肠",),
    Layer.MUCOSA: ("1", "1st", "first", "第一层"),
    Layer.MUSCULARIS_MUCOSAE: ("2", "2nd", "second", "mm", "第二层", "黏膜肌层"),
    Layer.SUBMUCOSA: ("3", "3rd", "third", "sm", "第三层", "黏膜下层"),
    Layer.MUSCULARIS_PROPRIA: ("4", "4th", "fourth", "mp", "第四层", "固有肌层"),
    Layer.SEROSA: ("5", "5th", "fifth", "serosa", "adventitia", "第五层", "浆膜层"),
    Echo.ANECHOIC: ("无回声",),
    Echo.HYPOECHOIC: ("低回声",),
    Echo.ISOECHOIC: ("等回声",),
    Echo.HYPERECHOIC: ("高回声",),
    Echo.MIXED: ("mixed", "混合回声"),
    Texture.HOMOGENEOUS: ("均匀",),
    Texture.HETEROGENEOUS: ("不均匀",),
    Border.REGULAR: ("smooth", "规则"),
    Border.IRREGULAR: ("不规则",),
    Sign.ABSENT: ("0", "no", "n", "false", "none", "无", "否"),
    Sign.PRESENT: ("1", "yes", "y", "true", "有", "是"),
}


def form_answer(question: str, text: str) -> StrEnum | None:
    choices = QUESTIONS[question][1]
    return next((each for each in choices if fold(text) in (each, *_SPELLINGS[each])), None)


def as_trained(covariate: Covariate, text: str) -> str:
    """A value in the spelling of the table that the model learned from, if it has one."""
    question = find_column(QUESTIONS, covariate.column)
    answer = form_answer(question, text) if question else None
    if answer is None or fold(text) in covariate.levels:
        return text
    known = covariate.levels or tuple(filter(str.isdecimal, _SPELLINGS[answer]))
    return next((each for each in (answer, *_SPELLINGS[answer]) if each in known), text)
