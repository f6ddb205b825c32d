"""The model's performance within subgroups, as a table and a forest plot."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.learning.builder.record import CaseSet
from medviewer.learning.metrics import binary_metrics, class_metrics
from medviewer.learning.paper import plots
from medviewer.learning.paper.content import PAGE_INCHES, Block, Figure, Place, Table, cited, prose
from medviewer.learning.paper.findings import Findings
from medviewer.learning.paper.performance import measures
from medviewer.learning.paper.wording import (
    confidence,
    intervals_note,
    measure_text,
    p_text,
    running,
)
from medviewer.learning.statistics.comparison import FEWEST_TO_COMPARE, heterogeneity, holm
from medviewer.learning.statistics.groups import format_p

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_MOST_GROUPS = 12
_MOST_ROWS_DRAWN = 46
_SHOWN = ("auc", "sensitivity", "specificity")

Line = tuple[int, str, Mapping[str, Any]]
"""Its indent, its title and, unless it is a heading, its metrics."""


@dataclass(frozen=True)
class _Split:
    cases: CaseSet
    title: str
    groups: Mapping[str, Mapping[str, Any]]
    p: float


def subgroups(found: Findings) -> Iterator[Block]:
    splits = [
        _split(found, one, title, values)
        for one in found.tests
        for title, values in one.patients.groups.items()
        if (values != "").any()
    ]
    if not splits:
        return
    names = {name: title for name, title in measures(found).items() if name in _SHOWN}
    rows, sentences = [], []
    for split, adjusted in zip(splits, holm([one.p for one in splits]), strict=True):
        tests = [format_p(split.p), format_p(adjusted)] if found.binary else []
        for group, metrics in split.groups.items():
            figures = (measure_text(metrics, name) for name in names)
            rows.append(
                [split.cases.title, split.title, group, str(metrics["n"]), *figures, *tests]
            )
            tests = [""] * len(tests)
        areas = [one["auc"] for one in split.groups.values() if one["auc"] is not None]
        if len(areas) > 1:
            text = tr("In the {set}, the AUC by {column} ran from {low:.3f} to {high:.3f}.")
            sentences.append(
                text.format(
                    set=running(split.cases.title),
                    column=running(split.title),
                    low=min(areas),
                    high=max(areas),
                )
            )
            if np.isfinite(adjusted):
                text = tr("The test for a difference gave an adjusted {p}.")
                sentences.append(text.format(p=p_text(adjusted)))
    closing = tr("These analyses are exploratory, and small groups can hide a real difference.")
    yield prose(*sentences, cited(closing, "subgroups"))
    header = [tr("Set"), tr("Variable"), tr("Group"), "n", *names.values()]
    note = intervals_note()
    if found.binary:
        header += ["p", tr("Adjusted p")]
        test = tr(
            "p is Cochran's test of equal AUCs, among the groups with at least {count} patients "
            "of each class, adjusted by Holm's method."
        )
        note = prose(note, test.format(count=FEWEST_TO_COMPARE))
    yield Table("subgroups", tr("Subgroups"), header, rows, note, Place.SUPPLEMENT, grouped=2)
    lines = _lines(found, splits)
    caption = tr("The AUC with its {interval}. A diamond stands for all patients of a set.")
    caption = caption.format(interval=confidence())
    if len(lines) > _MOST_ROWS_DRAWN:
        caption = prose(caption, tr("The table has the groups that do not fit here."))
    lines = lines[:_MOST_ROWS_DRAWN]
    size, draw = (PAGE_INCHES, 0.85 + 0.165 * len(lines)), partial(_draw, found, lines)
    yield Figure("subgroups", tr("Subgroups"), caption, draw, size)


def _split(found: Findings, cases: CaseSet, title: str, values: Array) -> _Split:
    patients, scores = cases.patients, cases.scores[found.role(cases)]
    common = [name for name, _ in Counter(values[values != ""]).most_common(_MOST_GROUPS)]
    common.sort(key=_rising)
    masks = {str(name): values == name for name in common}
    masks |= {tr("(all others)"): ~np.isin(values, [*common, ""]), tr("(unknown)"): values == ""}
    groups, testable = {}, []
    for name, among in masks.items():
        if not among.any():
            continue
        sick, units = patients.positive[among], patients.units[among]
        probability = scores.probability[among]
        if found.binary:
            groups[name] = binary_metrics(sick, probability[:, 0], scores.threshold[among], units)
            if name in common and min(sick.sum(), (~sick).sum()) >= FEWEST_TO_COMPARE:
                testable.append((sick, probability[:, 0], units))
        else:
            groups[name] = class_metrics(
                patients.truth[among], probability, found.run.classes, units
            )
    return _Split(cases, title, groups, heterogeneity(testable))


def _rising(group: str) -> tuple[bool, float, str]:
    """Ranges in their order, from the one that begins with "<"."""
    number = re.match(r"(?:≥ )?(-?\d+\.?\d*)", group)
    return not group.startswith("<"), float(number[1]) if number else np.inf, group


def _lines(found: Findings, splits: list[_Split]) -> list[Line]:
    lines: list[Line] = []
    for cases in dict.fromkeys(split.cases for split in splits):
        lines.append((0, cases.title, found.metrics(cases)))
        for split in (one for one in splits if one.cases is cases):
            lines += [(1, split.title, {}), *((2, *group) for group in split.groups.items())]
    return lines


def _draw(found: Findings, lines: list[Line], canvas: "Canvas") -> None:
    left, axes, right = canvas.subplots(1, 3, sharey=True, width_ratios=(2.6, 2.6, 1.4))
    lowest = min([one["auc_ci"][0] for *_, one in lines if one.get("auc_ci")], default=0)
    axes.set(xlim=(min(lowest, 0.5) - 0.03, 1.01), ylim=(len(lines) - 0.4, -1.5), yticks=[])
    axes.set_xlabel(found.auc_title)
    axes.spines["left"].set_visible(False)
    axes.axvline(0.5, **plots.GUIDE)
    left.text(1, -1, tr("Patients"), ha="right", va="center", weight="bold")
    right.text(0, -1, f"{found.auc_title} ({confidence()})", va="center", weight="bold", size=7)
    for row, (indent, title, metrics) in enumerate(lines):
        weight = "normal" if indent else "bold"
        left.text(0.05 * indent, row, plots.shortened(title, 32), va="center", weight=weight)
        if metrics:
            left.text(1, row, str(metrics["n"]), ha="right", va="center")
            right.text(0, row, measure_text(metrics, "auc"), va="center")
        if metrics.get("auc") is not None:
            shade = plots.COLOURS[0 if indent else 1]
            axes.plot(metrics["auc_ci"], [row, row], color=shade, linewidth=1)
            axes.plot(metrics["auc"], row, "s" if indent else "D", color=shade, markersize=4.2)
    left.set_axis_off()
    right.set_axis_off()
