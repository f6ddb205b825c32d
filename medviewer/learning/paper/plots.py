"""What the figures share: colours, panels and ROC curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np

from medviewer.base.text import text_width, tr
from medviewer.core.types import Array
from medviewer.learning.paper.content import PAGE_INCHES, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

# Okabe and Ito's, which colour-blind readers can tell apart, and two more.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7B4F9D", "#8C6D31")
MODEL_COLOURS = {"image": COLOURS[0], "combined": COLOURS[1], "clinical": COLOURS[2]}
GUIDE: dict[str, Any] = {"color": "0.65", "linestyle": "--", "linewidth": 0.7, "zorder": 1}
_DASHED: dict[str, Any] = {"linestyle": (0, (3, 1.5)), "linewidth": 0.9}
_MOST_ENTRIES_INSIDE = 5


@dataclass(frozen=True, eq=False)
class Curve:
    label: str
    truth: Array
    """Whether each patient is ill, or (patients, classes) for the mean of the classes' curves."""
    scores: Array
    colour: str = COLOURS[0]
    dashed: bool = False


def colour(at: int) -> str:
    return COLOURS[at % len(COLOURS)]


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since names differ at either end."""
    text = printable(text)
    keep = len(text) * most // max(text_width(text), 1) // 2
    return text if text_width(text) <= most else f"{text[:keep]}…{text[1 - keep :]}"


def panels_size(count: int) -> tuple[float, float]:
    if count == 1:
        return 3.9, 4.0
    columns = _columns(count)
    return PAGE_INCHES, min(math.ceil(count / columns) * (PAGE_INCHES / columns + 0.2), 8.4)


def panels(canvas: "Canvas", titles: Sequence[str]) -> list["Axes"]:
    columns = _columns(len(titles))
    found = []
    for at, title in enumerate(titles):
        found.append(canvas.add_subplot(math.ceil(len(titles) / columns), columns, at + 1))
        letter = f"{ascii_uppercase[at % 26]}   " if len(titles) > 1 else ""
        found[-1].set_title(letter + shortened(title, 84 // max(columns, 2)))
    return found


def unit_square(axes: "Axes", x: str, y: str) -> None:
    axes.set(xlim=(-0.015, 1.015), ylim=(-0.015, 1.015), xlabel=x, ylabel=y)


def roc(axes: "Axes", curves: Sequence[Curve], legend_title: str = "") -> None:
    """What the caller has already drawn with a label, such as readers, joins the legend."""
    for curve in curves:
        if (points := roc_points(curve)) is not None:
            style = _DASHED if curve.dashed else {}
            axes.plot(*points, label=f" {curve.label}", color=curve.colour, zorder=2, **style)
    axes.plot([0, 1], [0, 1], **GUIDE)
    unit_square(axes, tr("1 − specificity"), tr("Sensitivity"))
    legend(axes, "lower right", legend_title)


def legend(axes: "Axes", corner: str, title: str = "") -> None:
    if count := len(axes.get_legend_handles_labels()[0]):
        backing = {"frameon": True, "edgecolor": "none", "framealpha": 0.85}
        size = 6.5 if count <= _MOST_ENTRIES_INSIDE else 5.5
        box = axes.legend(loc=corner, title=title or None, fontsize=size, **backing)  # type: ignore[call-overload]
        box.set_in_layout(False)


def _columns(count: int) -> int:
    return 1 if count == 1 else 2 if count <= 4 else 3


def roc_points(curve: Curve) -> tuple[Array, Array] | None:
    from sklearn.metrics import roc_curve

    sides = zip(np.atleast_2d(curve.truth.T), np.atleast_2d(curve.scores.T), strict=True)
    lines = [roc_curve(sick, scores)[:2] for sick, scores in sides if 0 < sick.sum() < len(sick)]
    if len(lines) < 2:
        return lines[0] if lines else None
    grid = np.linspace(0, 1, 501)
    mean = np.mean([np.interp(grid, *line) for line in lines], axis=0)
    return np.r_[0, grid], np.r_[0, mean]
