"""Setting patients aside by hospital, scanner, date or source, before anything is fitted."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.formats.images.subject import read_subject
from medviewer.formats.tables.table import find_column, fold, is_missing
from medviewer.learning.builder.periods import (
    Period,
    ambiguous,
    day_first,
    in_order,
    readings,
    span,
)
from medviewer.learning.builder.sources import SOURCE, cells_of, column_title, titles_of
from medviewer.learning.manifest.labels import whose
from medviewer.library.columns import COLUMN_NAMES
from medviewer.library.ids import id_key

_RULE = re.compile(r"(.+?)\s*=?\s*(>=|<=|≥|≤|>|<|=)\s*(.+)")
_SIGNS = str.maketrans({"＝": "=", "＞": ">", "＜": "<", "≥": ">=", "≤": "<="})
_DATE_TITLES = ("date", "study date", "exam date", "日期", "检查日期")
_MOST_VALUES = 20
_LEAST_DATED = 0.8


@dataclass(frozen=True)
class HeldOut:
    name: str
    kind: str
    """"external" or "temporal"."""
    cases: list[Case]
    strays: list[Case]
    """The same patients' cases that the rule does not cover. They are used nowhere."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Choice:
    column: str
    values: Mapping[str, int]
    """Each value's patients; for dates, each year's."""
    is_date: bool


def hold_out(cases: Sequence[Case], rules: Sequence[str]) -> tuple[list[Case], list[HeldOut]]:
    """The development cases, and a set for each rule. No patient or picture is in two of them."""
    rest, sets = list(cases), []
    for rule in dict.fromkeys(rules):
        sets.append(_held_out(rest, rule))
        units = {case.unit for case in sets[-1].cases}
        rest = [case for case in rest if case.unit not in units]
        if not rest:
            message = tr("{rule} holds out every patient, which leaves none to learn from.")
            raise UsageError(message.format(rule=rule))
    if sets and len({case.split for case in rest} - {""}) == 1 and all(c.split for c in rest):
        rest = [replace(case, split="") for case in rest]  # as after split=test
    return rest, sets


def choices(cases: Sequence[Case]) -> list[Choice]:
    """The columns that could hold a set out."""
    never = [name for role in ("file", "label", "patient", "lesion") for name in COLUMN_NAMES[role]]
    found = []
    for title in (title for title in titles_of(cases) if not find_column([title], *never)):
        cells = cells_of(cases, title)
        if cells == [case.label for case in cases]:
            continue
        is_date = _holds_dates(cells)
        patients, spelling = defaultdict(set), dict[str, str]()
        for case, cell in zip(cases, cells, strict=True):
            value = "".join(str(first.year) for first, _ in readings(cell)[:1]) if is_date else cell
            if value:
                patients[spelling.setdefault(fold(value), value)].add(whose(case))
        if 1 < len(patients) <= _MOST_VALUES or is_date:
            counts = {value: len(patients[value]) for value in sorted(patients)}
            found.append(Choice(title, counts, is_date))
    return found


def _held_out(cases: Sequence[Case], rule: str) -> HeldOut:
    if not (parts := _RULE.fullmatch(rule.strip().translate(_SIGNS))):
        message = tr("Write a hold-out as hospital=B, or date>=2023-06, not as {rule}")
        raise UsageError(message.format(rule=rule))
    title, cells = _column(cases, parts[1])
    relation, value = parts[2], parts[3]
    if cells == [case.label for case in cases]:
        raise UsageError(tr("A diagnosis cannot be held out; leave it out instead."))
    days = span(relation, value, day_first(cells)) if _holds_dates(cells) else None
    if days is None and relation != "=":
        message = tr("{rule}: only dates can be compared. Write them as 2023-06-30.")
        raise UsageError(message.format(rule=rule))
    covers = _within(days, cells, title) if days else _named(value, cells, title)
    hits = {cell: covers(cell) for cell in set(cells) - {""}}
    pairs = list(zip(cases, cells, strict=True))
    units = {case.unit for case, cell in pairs if hits.get(cell)}
    if not units:
        raise _nobody(title, f"{relation} {value}", cells)
    # A blank goes with the patient's other rows, as under a merged cell.
    people = {whose(case) for case, cell in pairs if hits.get(cell)}
    inside, strays = list[Case](), list[Case]()
    for case, cell in (pair for pair in pairs if pair[0].unit in units):
        (inside if hits.get(cell, whose(case) in people) else strays).append(case)
    stated = {case.unit for case, cell in pairs if cell}
    blank = len({whose(case) for case in cases if case.unit not in stated})
    note = tr("Patients with a blank under {column} stayed among the development cases: {count}.")
    notes = (note.format(column=title, count=blank),) if blank else ()
    name = f"{title} {relation.replace('>=', '≥').replace('<=', '≤')} {value}"
    return HeldOut(name, "temporal" if days else "external", inside, strays, notes)


def _column(cases: Sequence[Case], name: str) -> tuple[str, list[str]]:
    titles = titles_of(cases)
    for synonyms in (COLUMN_NAMES["hospital"], _DATE_TITLES):
        if not find_column(titles, name) and find_column([name], *synonyms):
            name = find_column(titles, *synonyms) or name
    if not find_column(titles, name) and find_column([name], *_DATE_TITLES):
        subjects = {file: read_subject(file) for file in {case.file for case in cases}}
        dates = [subject.study_date if (subject := subjects[c.file]) else "" for c in cases]
        if any(dates):
            return name, dates
    title = column_title(cases, name)
    return title, cells_of(cases, title)


def _holds_dates(cells: Sequence[str]) -> bool:
    filled = [cell for cell in set(cells) if not is_missing(cell)]
    return bool(filled) and sum(bool(readings(c)) for c in filled) >= _LEAST_DATED * len(filled)


def _within(days: Period, cells: Sequence[str], title: str) -> Callable[[str], bool]:
    order = day_first(cells)

    def covers(cell: str) -> bool:
        periods = in_order(readings(cell), order)
        if not periods:
            message = tr("In the column {column}, {text} is not a date.")
            raise UsageError(message.format(column=title, text=cell))
        if any(first < days[0] <= last or first <= days[1] < last for first, last in periods):
            message = tr("In the column {column}, {text} lies on both sides of the cut.")
            raise UsageError(message.format(column=title, text=cell))
        answers = {days[0] <= first <= days[1] for first, _ in periods}
        if len(answers) > 1:
            raise ambiguous(cell)
        return answers.pop()

    return covers


def _named(value: str, cells: Sequence[str], title: str) -> Callable[[str], bool]:
    """One value, or several between commas. A source also answers to its folder and its file."""

    def keys(cell: str) -> set[str]:
        path = PurePath(cell)
        names = (path.name, path.stem, path.parent.name) if title == SOURCE else ()
        return {fold(cell), id_key(cell), *map(fold, names)} - {""}

    def wanted(text: str) -> set[str]:
        tail = "/".join(PurePath(text.replace("\\", "/")).parts[-2:])
        paths = {fold(tail), fold(PurePath(tail).name)} & folded if title == SOURCE else set()
        return paths or ({fold(text)} if fold(text) in known else {id_key(text)})

    folded, known = set(map(fold, cells)), {key for cell in set(cells) for key in keys(cell)}
    words = [value] if wanted(value) & known else list(filter(None, re.split("[,;，；、]", value)))
    for word in (word for word in words if not wanted(word) & known):
        raise _nobody(title, f"= {word.strip()}", cells)
    chosen = set[str]().union(*map(wanted, words))
    return lambda cell: bool(keys(cell) & chosen)


def _nobody(title: str, condition: str, cells: Sequence[str]) -> UsageError:
    message = tr("No case has {column} {condition}. That column holds: {values}")
    values = ", ".join(sorted(set(cells) - {""})[:_MOST_VALUES])
    return UsageError(message.format(column=title, condition=condition, values=values))
