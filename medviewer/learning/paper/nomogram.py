"""Drawing a nomogram. Every mark stands exactly at its points."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING

from medviewer.base.text import text_width, tr
from medviewer.learning.paper import plots
from medviewer.learning.statistics.nomogram import MOST_POINTS, Nomogram, round_marks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

PROBABILITIES = (0.5, 0.1, 0.9, 0.01, 0.99, 0.3, 0.7, 0.2, 0.8, 0.4, 0.6, 0.05, 0.95, 0.001, 0.999)
"""Where they crowd, the earlier ones are kept."""
_ROW_INCHES = 0.5
_LEFT = -36
_LETTER = 1.2
"""With `_LEFT`, in points of the nomogram."""
_TICK, _TIER = 0.09, 0.24
"""In rows."""


def mark_text(mark: float | str) -> str:
    return mark if isinstance(mark, str) else f"{mark:.12g}"


def nomogram_height(nomogram: Nomogram) -> float:
    return _ROW_INCHES * (_rows(nomogram)[-1] + 2.2) + 0.15


def draw_nomogram(nomogram: Nomogram, disease: str, canvas: "Canvas") -> None:
    rows = _rows(nomogram)
    axes = canvas.add_subplot(xlim=(_LEFT, MOST_POINTS + 6), ylim=(rows[-1] + 1.55, -0.65))
    axes.set_axis_off()
    tens = {f"{at:g}": at for at in round_marks(0, MOST_POINTS)}
    axes.vlines([*tens.values()], 0, rows[-1] - 0.7, color="0.92", linewidth=0.5, zorder=0)
    _ruler(axes, 0, tr("Variable points"), tens, "black", minor=5)
    most = 0.0
    for row, scale in zip(rows, nomogram.scales, strict=False):
        marks = {mark_text(mark): at for mark, at in nomogram.points(scale).items()}
        most += max(marks.values())
        if scale.numeric:
            _ruler(axes, row, scale.name, marks, plots.COLOURS[0])
        else:
            _line(axes, row, scale.name, [*marks.values()], plots.COLOURS[0])
            for (text, at), tier in zip(marks.items(), _tiers(marks), strict=True):
                _mark(axes, row, at, plots.shortened(text, 24), plots.COLOURS[0], tier)
    totals = round_marks(0, most)
    shrink = MOST_POINTS / totals[-1]
    marks = {f"{at:g}": at * shrink for at in totals}
    _ruler(axes, rows[-1], tr("Total points"), marks, "black", minor=5)
    title = tr("Probability of {name}").format(name=disease)
    places = {at / 1000: nomogram.total_at(at / 1000) * shrink for at in range(1, 1000)}
    shown = {p: at for p, at in places.items() if 0 <= at <= MOST_POINTS}
    _probabilities(axes, rows[-1] + 1, title, shown)


def _probabilities(axes: "Axes", row: float, title: str, places: Mapping[float, float]) -> None:
    """With marks so close that a straight reading between two is right."""
    shade, marks = plots.COLOURS[1], dict[str, float]()
    fine = [at for p, at in places.items() if round(p * 1000) % 50 == 0]
    # A weak model spans little, and needs finer labels.
    for probability in (*PROBABILITIES, *(at / 100 for at in range(1, 100))):
        text, wanted = f"{probability:g}", probability in PROBABILITIES or len(marks) < 5
        if wanted and probability in places and _has_room(text, places[probability], marks):
            marks[text] = places[probability]
            _mark(axes, row, marks[text], text, shade, 1)
    _line(axes, row, title, [*marks.values(), *fine], shade)
    axes.vlines(fine, row, row + _TICK * 0.6, color=shade, linewidth=0.5)


def _rows(nomogram: Nomogram) -> list[float]:
    """Of each scale, and then of the total. Crowded categories take more room."""
    rows = [1.0]
    for scale in nomogram.scales:
        marks = {mark_text(mark): at for mark, at in nomogram.points(scale).items()}
        deepest = 0 if scale.numeric else max(_tiers(marks))
        rows.append(rows[-1] + 1 + _TIER * deepest)
    return [*rows[:-1], rows[-1] + 0.2]


def _has_room(text: str, at: float, placed: Mapping[str, float]) -> bool:
    def half(label: str) -> float:
        return (min(text_width(label), 24) + 1) * _LETTER / 2

    return all(abs(at - there) >= half(text) + half(other) for other, there in placed.items())


def _tiers(marks: Mapping[str, float]) -> list[int]:
    """For each label, the first line that has room for it: above the scale, then below."""
    lines: list[dict[str, float]] = [{} for _ in marks]
    tiers = []
    for text, at in marks.items():
        tiers.append(next(tier for tier, line in enumerate(lines) if _has_room(text, at, line)))
        lines[tiers[-1]][text] = at
    return tiers


def _ruler(
    axes: "Axes", row: float, title: str, marks: Mapping[str, float], shade: str, minor: int = 1
) -> None:
    texts, places = [*marks], [*marks.values()]
    _line(axes, row, title, places, shade)
    count = (len(places) - 1) * minor
    fine = [places[0] + (places[-1] - places[0]) * at / count for at in range(count + 1)]
    axes.vlines(fine, row, row - _TICK * 0.6, color=shade, linewidth=0.5)
    widest, pitch = max(texts, key=len), abs(places[1] - places[0])
    steps = (n for n in range(1, len(texts)) if _has_room(widest, n * pitch, {widest: 0}))
    if step := next(steps, 0):
        for text in texts[::step]:
            _mark(axes, row, marks[text], text, shade, 0)
    else:
        _mark(axes, row, places[0], texts[0], shade, 0)
        _mark(axes, row, places[-1], texts[-1], shade, 1)


def _line(axes: "Axes", row: float, title: str, places: list[float], shade: str) -> None:
    title = plots.shortened(title, 48)
    lines = textwrap.fill(title, 25 * len(title) // text_width(title))
    axes.text(_LEFT, row, lines, va="center", gid="title")
    if places:
        axes.plot([min(places), max(places)], [row, row], color=shade, linewidth=0.9)


def _mark(axes: "Axes", row: float, at: float, text: str, shade: str, tier: int) -> None:
    reach = _TICK + _TIER * (tier - 1) if tier else -_TICK
    axes.plot([at, at], [row, row + reach], color=shade, linewidth=0.7)
    y, side = (row + reach + 0.05, "top") if tier else (row + reach - 0.02, "bottom")
    axes.text(at, y, text, ha="center", va=side, fontsize=6.5)
