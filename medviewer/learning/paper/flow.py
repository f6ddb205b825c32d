"""Drawing the flow of patients into a run's sets."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from medviewer.base.text import text_width, tr
from medviewer.learning.paper.content import PAGE_INCHES, Figure, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

# In inches.
_LINE, _LETTER, _PADDING, _GAP, _WIDTH = 0.145, 0.062, 0.07, 0.22, 2.5
_INK, _KEPT, _LOST = "#33475B", "#E8F1F8", "#F5F5F5"

Lines = list[str]


@dataclass(frozen=True)
class Chart:
    """The boxes of one source of patients. Each begins with its heading, or is empty."""

    outset: Lines
    lost: Lines
    included: Lines
    parts: list[Lines]


@dataclass
class _Sheet:
    boxes: list[tuple[float, float, float, list[tuple[str, bool]], str]] = field(
        default_factory=list
    )
    arrows: list[list[tuple[float, float]]] = field(default_factory=list)

    def box(
        self, middle: float, top: float, width: float, lines: Lines, fill: str = _KEPT
    ) -> float:
        """Returns its bottom."""
        room = (width - 2 * _PADDING) / _LETTER
        wrapped = [
            (part, not at)
            for at, line in enumerate(map(printable, lines))
            for part in textwrap.wrap(line, max(int(room * len(line) / (text_width(line) or 1)), 1))
        ]
        self.boxes.append((middle, top, width, wrapped, fill))
        return top + len(wrapped) * _LINE + 2 * _PADDING

    def chart(self, chart: Chart, top: float) -> float:
        middle = PAGE_INCHES / 2
        if chart.outset:
            above, side = self.box(middle, top, _WIDTH, chart.outset), middle - 2 * _GAP - 0.02
            below = self.box(
                middle + 2 * _GAP + side / 2, above + _GAP / 2, side, chart.lost, _LOST
            )
            top = below + _GAP / 2
            level = (above + top) / 2
            self.arrows.append([(middle, above), (middle, top)])
            self.arrows.append([(middle, level), (middle + 2 * _GAP, level)])
        bottom = fork = self.box(middle, top, _WIDTH, chart.included)
        pitch = min(_WIDTH + _GAP, PAGE_INCHES / max(len(chart.parts), 1))
        for at, part in enumerate(chart.parts):
            x, turn = middle + (at - (len(chart.parts) - 1) / 2) * pitch, fork + _GAP * 0.7
            self.arrows.append([(middle, fork), (middle, turn), (x, turn), (x, turn + _GAP)])
            bottom = max(bottom, self.box(x, turn + _GAP, pitch - _GAP, part))
        return bottom


def flow_figure(charts: Sequence[Chart], caption: str) -> Figure:
    sheet, tops = _Sheet(), [0.05]
    for chart in charts:
        tops.append(sheet.chart(chart, tops[-1]) + 2 * _GAP)
    height = tops[-1] - _GAP

    def draw(canvas: "Canvas") -> None:
        from matplotlib.patches import FancyBboxPatch

        canvas.set_layout_engine(None)
        axes = canvas.add_axes((0, 0, 1, 1), xlim=(0, PAGE_INCHES), ylim=(height, 0))
        axes.set_axis_off()
        for top in tops[1:-1]:
            axes.axhline(top - _GAP, 0.1, 0.9, color="0.8", linewidth=0.6, linestyle=":")
        for middle, top, width, lines, fill in sheet.boxes:
            size = width, len(lines) * _LINE + 2 * _PADDING
            look = {"fc": fill, "ec": _INK, "lw": 0.7, "boxstyle": "round,pad=0,rounding_size=0.04"}
            axes.add_patch(FancyBboxPatch((middle - width / 2, top), *size, **look))  # type: ignore[arg-type]
            for at, (line, heading) in enumerate(lines):
                y, weight = top + _PADDING + (at + 0.75) * _LINE, "bold" if heading else "normal"
                axes.text(middle, y, line, ha="center", weight=weight, fontsize=7.2)
        head = {"arrowstyle": "-|>", "color": _INK, "lw": 0.7, "shrinkA": 0, "shrinkB": 0}
        for points in sheet.arrows:
            axes.plot(*zip(*points[:-1], strict=True), color=_INK, linewidth=0.7)
            axes.annotate("", points[-1], points[-2], arrowprops=head)

    return Figure("flow_chart", tr("Flow of patients"), caption, draw, (PAGE_INCHES, height))
