"""Dates and ranges of dates, as people type them."""

import calendar
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.formats.pentacam.words import possible_dates
from medviewer.formats.tables.table import fold

Period = tuple[date, date]
"""Its first and last day."""

_YEAR = r"(?:19|20)\d\d"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNTIL = re.compile(rf"\.\.+|~|…|–|—|至|到| to | until | - |(?<=^{_YEAR})-(?={_YEAR}$)")
_WORDS = {
    ">=": r"(?:from|since) (.+)|(.+?)(?:起|以来)|(.+) onwards?|(.+\d)-",
    ">": r"after (.+)|(.+?)[以之]?后",
    "<=": r"(?:until|up to) (.+)",
    "<": r"before (.+)|(.+?)[以之]?前",
}


def readings(typed: str) -> list[Period]:
    """A year, a month or a day. For 03/04/2020 there are two, and the first has the day first."""
    text = fold(typed)
    if found := re.fullmatch(rf"({_YEAR})(?:\.0| ?年)?", text):
        return [(date(int(found[1]), 1, 1), date(int(found[1]), 12, 31))]
    if found := re.fullmatch(rf"({_YEAR})(\d\d)(\d\d)", text):
        text = "-".join(found.groups())
    named = [number for number, name in enumerate(_MONTHS, 1) if name in text]
    numbers = [int(digits) for digits in re.findall(r"\d{1,8}", text)]
    if len(named + numbers) == 2 and re.search(rf"(?<!\d){_YEAR}(?!\d)", text):
        month, year = sorted(named + numbers)
        with suppress(ValueError):
            first = date(year, month, 1)
            return [(first, first.replace(day=calendar.monthrange(year, month)[1]))]
    if named and len(numbers) > 1 and numbers[0] > 31:
        text = f"{numbers[0]}-{named[0]}-{numbers[1]}"
    # A year written as 99 is of the last century.
    days = (
        day.replace(year=day.year - 100) if day.year >= 2069 else day
        for day in possible_dates(text)
        if 1900 <= day.year < 2100
    )
    return [(day, day) for day in days]


def day_first(cells: Iterable[str]) -> bool | None:
    """Whether a column writes the day before the month; None unless its cells show one way."""
    shown = set()
    for cell in cells:
        found = re.match(r"(\d\d?)\D+(\d\d?)\D+\d", cell.strip())
        if found and max(map(int, found.groups())) > 12:
            shown.add(int(found[1]) > 12)
    return shown.pop() if len(shown) == 1 else None


def in_order(periods: list[Period], day_is_first: bool | None) -> list[Period]:
    return periods if day_is_first is None else periods[:1] if day_is_first else periods[-1:]


def span(relation: str, typed: str, day_is_first: bool | None) -> Period | None:
    """The days that a rule such as ">= 2023-06" or "= 2021..2022" means; None if it names none."""
    text = fold(typed) + ".." * typed.rstrip().endswith("..")
    ends = _UNTIL.split(text.removeprefix("from ") if " to " in text else text)
    if relation == "=" and (len(ends) == 1 or text.startswith("up to ")):
        for sign, pattern in _WORDS.items():
            if found := re.fullmatch(pattern, text):
                relation, ends = sign, [next(filter(None, found.groups()))]
    periods = [_one(end, day_is_first) if end.strip() else (date.min, date.max) for end in ends]
    known = [period for period in periods if period]
    if len(known) < len(ends) or len(ends) > (2 if relation == "=" else 1):
        return None
    first, last = known[0][0], known[-1][1]
    if relation in (">", "<"):
        day = timedelta(1)
        return (last + day, date.max) if relation == ">" else (date.min, first - day)
    return date.min if relation == "<=" else first, date.max if relation == ">=" else last


def _one(text: str, day_is_first: bool | None) -> Period | None:
    found = in_order(readings(text), day_is_first)
    if len(found) > 1:
        raise ambiguous(text)
    return found[0] if found else None


def ambiguous(text: str) -> UsageError:
    message = tr("The date {text} could have its day or its month first. Write it as 2023-06-30.")
    return UsageError(message.format(text=text.strip()))
