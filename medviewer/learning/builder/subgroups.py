"""Each patient's subgroup by size or by a column. The cuts come from the development cases."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from medviewer.analyses.covariates import describe_column, encode
from medviewer.base.errors import MedviewerError, UsageError
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.core.types import Array
from medviewer.formats.tables.table import find_column, fold, parse_number
from medviewer.learning.builder.cohort import Cohort
from medviewer.learning.builder.record import Grouping
from medviewer.learning.builder.sources import cells_of, column_title, titles_of
from medviewer.models.classical import Covariate

_SIZE = ("size", "大小")
_MOST_CODES = 4
"""A column with no more different numbers holds codes, such as a probe's frequency."""


def ask_for(cases: Sequence[Case], asked: Sequence[str]) -> list[Grouping]:
    """Each is a column or "size", and may bring its cuts: "age=40,60"."""
    found = []
    for text in asked:
        name, _, typed = (
            (text, "", "") if find_column(titles_of(cases), text) else text.partition("=")
        )
        words = re.split(r"[; ]+" if re.search("[; ]", typed.strip()) else "[,，]", typed.strip())
        try:
            cuts = tuple(sorted({parse_number(word.strip(",")) or 0.0 for word in words if word}))
        except ValueError as error:
            raise UsageError(f"{text}: {error}") from error
        if fold(name) in _SIZE and not find_column(titles_of(cases), name):
            found.append(Grouping("", "mm", cuts))
            continue
        title = column_title(cases, name.strip())
        cells = cells_of(cases, title)
        column = describe_column(title, cells)
        if cuts and column.levels:
            raise UsageError(tr("The column {column} holds no numbers to cut").format(column=title))
        is_number = not column.levels and (cuts or len(set(cells) - {""}) > _MOST_CODES)
        found.append(Grouping(title, column.unit, cuts if is_number else None))
    return found


def with_cuts(groupings: Sequence[Grouping], cohort: Cohort) -> tuple[Grouping, ...]:
    """Numbers are cut at their median unless the user said where. Size is the default."""
    found = []
    for one in groupings or [Grouping("", "mm", ())]:
        if one.cuts == () and np.isfinite(numbers := _numbers(one, cohort)).any():
            one = Grouping(one.column, one.unit, (float(f"{np.nanmedian(numbers):.3g}"),))
        found += [one] if one.cuts != () else []
    return tuple(found)


def groups_of(groupings: Sequence[Grouping], cohort: Cohort) -> Mapping[str, Array]:
    """By patient. A grouping of which nothing is known here is absent."""
    found = {}
    for one in groupings:
        if one.cuts is None:
            spelling: dict[str, str] = {}
            cells = _cells(one, cohort)
            groups = np.array([spelling.setdefault(fold(cell), cell) for cell in cells])
        else:
            numbers, cuts = _numbers(one, cohort), [f"{cut:g}" for cut in one.cuts]
            middle = (f"{low}–<{high}" for low, high in pairwise(cuts))
            names = [f"{x} {one.unit}".strip() for x in (f"< {cuts[0]}", *middle, f"≥ {cuts[-1]}")]
            at = np.searchsorted(one.cuts, numbers, side="right")
            groups = np.where(np.isnan(numbers), "", np.array(names)[at])
        if (groups != "").any():
            found[one.column or tr("Size")] = groups
    return found


def _cells(grouping: Grouping, cohort: Cohort) -> list[str]:
    cells = np.array(cells_of([sample.case for sample in cohort.samples], grouping.column))
    leaders = zip(cohort.leaders, np.split(cells, cohort.firsts("patient")[1:]), strict=True)
    return [str(cells[at] or next(filter(None, own), "")) for at, own in leaders]


def _numbers(grouping: Grouping, cohort: Cohort) -> Array:
    if not grouping.column:
        sizes = np.array([sample.size_mm or np.nan for sample in cohort.samples])
        return np.fmax.reduceat(sizes, cohort.firsts("lesion"))[cohort.lesion[cohort.leaders]]
    with suppress(MedviewerError):  # another hospital's column may be in another unit
        column = Covariate(grouping.column, unit=grouping.unit)
        return np.array(encode(column, _cells(grouping, cohort)))[:, 0]
    return np.full(len(cohort.leaders), np.nan)
