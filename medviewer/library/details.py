"""A name, birth date or exam date that the doctor typed because the files state none."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

from medviewer.base.errors import InputError, UsageError
from medviewer.base.storage import stamp_of
from medviewer.base.text import iso_date, tr
from medviewer.core.patient import Exam
from medviewer.formats.pentacam.words import possible_dates
from medviewer.library.source import Locate
from medviewer.library.store.belonging import content_of, is_one_exam, sign_of, signs_of
from medviewer.library.store.folder import fingerprint
from medviewer.library.store.homes import at_home, homes
from medviewer.library.store.records import Record, Records, Sheet, editing, records_at, sheet_of
from medviewer.library.store.revisions import History

NAME, BIRTH_DATE, EXAM_DATE = "name", "birth date", "exam date"
DETAILS_FILE = "details.json"
_ANCHORS = 4
"""An exam's details are kept with this many of its files, so that losing one loses nothing."""


def read_details(
    patients: Iterable[Collection[Path]], locate: Locate | None = None
) -> dict[Path, Sheet]:
    """For each file that has any. A damaged store gives none here, and is never written over."""
    files = {file: own for own in patients for file in own}
    folders: dict[str, list[Path]] = defaultdict(list)
    stores: dict[Path, list[Path]] = defaultdict(list)
    for file in files:
        folders[str(file).rpartition(os.sep)[0]].append(file)
    for own in folders.values():
        for home in homes(own[0], locate):
            stores[home / DETAILS_FILE] += own
    histories: dict[Path, History] = defaultdict(History)
    for store, own in stores.items():
        with suppress(InputError, OSError):
            for file, sign, record in _anchored(records_at(store), own):
                is_in_place = sign in record.images  # which spares reading the other files
                if is_in_place or is_one_exam(record.images, signs_of(files[file]).values()):
                    histories[file].absorb(record.history)
    return {file: sheet_of(history) for file, history in histories.items()}


def latest(sheets: Iterable[Sheet]) -> dict[str, str]:
    """The value that was last entered for each field."""
    heads = [head for sheet in sheets for own in sheet.heads.values() for head in own]
    return dict(head.content for head in sorted(heads, key=lambda head: head.time))


def enter_details(
    exam: Exam,
    values: Mapping[str, str],
    author: str,
    others: Iterable[Exam] = (),
    locate: Locate | None = None,
) -> None:
    """Dates are YYYYMMDD, and an empty value withdraws what was entered. Raises InputError.

    The patient's `others` exams take the name and the birth date too.
    """

    def write(file: Path, signs: Collection[str], own: Mapping[str, str], home: Path) -> None:
        with editing(home / DETAILS_FILE) as records:
            key = ("details", fingerprint(file), _size(file))
            records.enter(key, signs, seen.get(file, Sheet()), own, author)

    personal = {name: value for name, value in values.items() if name != EXAM_DATE}
    exams = [(exam, values), *((one, personal) for one in others if one.key != exam.key)]
    seen = read_details([[file for one, _ in exams for file in one.files]], locate)
    for one, own in exams:
        signs = list(signs_of(one.files).values())
        for at, file in enumerate(one.files if own else ()):
            if at < _ANCHORS or file in seen:
                at_home(file, locate, partial(write, file, signs, own))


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


def _anchored(records: Records, files: Iterable[Path]) -> Iterator[tuple[Path, str, Record]]:
    """A renamed file keeps its details, and another picture under its name inherits none."""
    by_size = defaultdict(list)
    for record in records:
        by_size[record.key[-1]].append(record)
    for file in files if by_size else ():
        if likely := by_size.get(_size(file)):
            with suppress(InputError):
                sign = sign_of(file)
                yield from ((file, sign, one) for one in likely if content_of(sign) in one.key)


def _size(file: Path) -> str:
    return str((stamp_of(file) or (0, ""))[1])
