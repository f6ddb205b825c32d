"""A name, birth date or exam date that the doctor typed because the files state none."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path

from medviewer.base.errors import InputError, UsageError
from medviewer.base.storage import stamp_of
from medviewer.base.text import iso_date, tr
from medviewer.core.patient import Exam
from medviewer.formats.pentacam.words import possible_dates
from medviewer.library.store.folder import STUDY_FOLDER, fingerprint
from medviewer.library.store.records import Records, Sheet, editing, records_at, sheet_of
from medviewer.library.store.revisions import History

NAME, BIRTH_DATE, EXAM_DATE = "name", "birth date", "exam date"
_FILE = "details.json"
_ANCHORS = 12
"""An exam's details are kept with this many of its files, so that losing one loses nothing."""


def read_details(files: Iterable[Path]) -> dict[Path, Sheet]:
    """For each file that has any. A damaged store gives none here, and is never written over."""
    folders = defaultdict(list)
    for file in files:
        folders[str(file).rpartition(os.sep)[0]].append(file)
    found: dict[Path, Sheet] = {}
    for own in folders.values():
        with suppress(InputError, OSError):
            found |= _sheets(records_at(_store(own[0])), own)
    return found


def latest(sheets: Iterable[Sheet]) -> dict[str, str]:
    """The value that was last entered for each field."""
    heads = [head for sheet in sheets for own in sheet.heads.values() for head in own]
    return dict(head.content for head in sorted(heads, key=lambda head: head.time))


def enter_details(
    exam: Exam, values: Mapping[str, str], author: str, others: Iterable[Exam] = ()
) -> None:
    """Dates are YYYYMMDD, and an empty value withdraws what was entered. Raises InputError.

    The patient's `others` exams take the name and the birth date too.
    """
    personal = {name: value for name, value in values.items() if name != EXAM_DATE}
    for one in (exam, *(other for other in others if other.key != exam.key)):
        files = list(one.files)[:_ANCHORS]
        for store in dict.fromkeys(map(_store, files)):
            own = [file for file in files if _store(file) == store]
            _enter(store, own, values if one is exam else personal, author)


def _enter(store: Path, files: list[Path], values: Mapping[str, str], author: str) -> None:
    if values:
        with editing(store) as records:
            seen = _sheets(records, files)
            for file in files:
                key = ("details", _size(file))
                records.enter(key, [fingerprint(file)], seen.get(file, Sheet()), values, author)


def sure_date(text: str) -> str:
    """YYYYMMDD, or nothing if the text is no date or can be read in two ways."""
    days = possible_dates(iso_date(text)) if re.search(r"\d{4}", text) else []
    return f"{days[0]:%Y%m%d}" if len(days) == 1 else ""


def typed_date(text: str) -> str:
    """YYYYMMDD of a date as people type it; empty for none. Raises UsageError."""
    text = unicodedata.normalize("NFKC", text).strip()
    day = "" if re.fullmatch(r"\d{1,7}", text) else sure_date(text)
    if text and (len(day) != 8 or day < "1900"):
        message = tr("{text} is not a date, or can be read in two ways. Write it as 1970-03-25.")
        raise UsageError(message.format(text=text))
    if day > f"{date.today():%Y%m%d}":
        raise UsageError(tr("{text} lies in the future.").format(text=text))
    return day


def _sheets(records: Records, files: Collection[Path]) -> dict[Path, Sheet]:
    """A renamed file keeps its details, and another picture under its name inherits none."""
    histories: dict[tuple[str, ...], History] = defaultdict(History)
    for record in records:
        histories[(*record.key[1:], *record.images)].absorb(record.history)
    sizes = {key[0] for key in histories}
    likely = (file for file in files if _size(file) in sizes) if sizes else ()
    known = {file: (_size(file), fingerprint(file)) for file in likely}
    return {file: sheet_of(histories[key]) for file, key in known.items() if key in histories}


def _size(file: Path) -> str:
    return str((stamp_of(file) or (0, ""))[1])


def _store(file: Path) -> Path:
    return file.parent / STUDY_FOLDER / _FILE
