"""A search as the user typed it, and the studies that answer it."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.core.image import Subject
from medviewer.exchange.pacs.settings import plain
from medviewer.library.details import sure_date, typed_date

_BETWEEN = re.compile(
    r"\.{2,}|[~–—至到]+|\bto\b|(?:^|\s)-(?:\s|$)|^-|-$|(?<=\d{8})-|(?<=^\d{4})-(?=(?:19|20)\d\d$)"
)
_YEAR_OR_MONTH = re.compile(r"((?:19|20)\d\d)年?(?:[-/. ]?(0[1-9]|1[0-2]|(?<=\D)[1-9])月?)?")
_DAYS_AGO = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1}


@dataclass(frozen=True)
class Query:
    patient_id: str = ""
    name: str = ""
    date: str = ""
    modality: str = ""
    accession: str = ""

    def __post_init__(self) -> None:
        date_range(self.date)

    @property
    def modalities(self) -> list[str]:
        return re.findall(r"[^\s,;/\\、]+", plain(self.modality).upper())


@dataclass(frozen=True)
class Study:
    subject: Subject
    accession: str = ""
    modalities: tuple[str, ...] = ()
    images: int | None = None
    classes: tuple[str, ...] = ()
    """The SOP classes in it, where the server tells."""

    @property
    def uid(self) -> str:
        return self.subject.study_uid

    @property
    def patient_id(self) -> str:
        return self.subject.patient_id

    @property
    def patient_name(self) -> str:
        return self.subject.patient_name

    @property
    def date(self) -> str:
        return self.subject.study_date.replace(".", "")

    @property
    def description(self) -> str:
        return self.subject.study_description


@dataclass(frozen=True)
class Found:
    studies: tuple[Study, ...]
    warnings: tuple[str, ...] = ()


def date_range(text: str) -> tuple[str, str]:
    """The first and last day as YYYYMMDD; empty for an open end. Raises UsageError."""
    ends = _BETWEEN.split(plain(text).lower(), maxsplit=1)
    if len(ends) == 1 and len(numbers := re.findall(r"\d+", ends[0])) == 6:
        ends = ["-".join(numbers[:3]), "-".join(numbers[3:])]
    start, end = _days(ends[0].strip()), _days(ends[-1].strip())
    return (end[0], start[1]) if "" < end[1] < start[0] else (start[0], end[1])


def _days(text: str) -> tuple[str, str]:
    if text in _DAYS_AGO:
        text = str(date.today() - timedelta(_DAYS_AGO[text]))
    if period := _YEAR_OR_MONTH.fullmatch(text):
        year, first, last = int(period[1]), int(period[2] or 1), int(period[2] or 12)
        return f"{year}{first:02}01", f"{year}{last:02}{calendar.monthrange(year, last)[1]}"
    if len(re.findall(r"\d+", text)) > 3:
        message = tr("{text} is not a date. Write a period as 2024-03-01..2024-03-31.")
        raise UsageError(message.format(text=text))
    # A period may end in the future, which a typed birth date may not.
    day = sure_date(text) if re.search(r"20\d\d", text) and len(text) > 7 else ""
    day = day if day.startswith("20") else typed_date(text)
    return day, day
