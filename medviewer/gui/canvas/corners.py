"""What is written around the edge of the view, laid out so that nothing overlaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from medviewer.gui.canvas import paint
from medviewer.gui.canvas.orientation import Orientation
from medviewer.gui.canvas.scale_bar import paint_scale_bar
from medviewer.reports import marks

_MARGIN_PX, _GAP_PX = 3, 2
_BAR_INSET_PX = 14
_SMALL_VIEW_PX = 240
_OPPOSITE = str.maketrans("LRAPHF", "RLPAFH")
_WRAPPED = Qt.AlignmentFlag.AlignLeft | Qt.TextFlag.TextWordWrap


@dataclass(frozen=True)
class Line:
    text: str
    colour: str = marks.PLAIN
    bold: bool = False
    alert: bool = False
    """Dark letters on a plate of its colour, for what must not be overlooked."""
    spare: bool = False
    """Cut short or left out where the view is small, so that the image is not covered."""


@dataclass(frozen=True)
class Corners:
    top_left: Sequence[Line] = ()
    top_right: Sequence[Line] = ()
    bottom_right: Sequence[Line] = ()
    directions: tuple[str, str] = ("", "")
    """The patient's, towards the image's right and bottom edge, in DICOM's letters."""


def edge_letters(
    directions: tuple[str, str], orientation: Orientation
) -> dict[tuple[int, int], str]:
    """The patient's direction at each edge of the screen, by the way to that edge."""
    letters = {}
    for edge in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        dx, dy = orientation.on_image(*edge)
        towards = directions[0] if dx else directions[1]
        letters[edge] = towards if dx + dy > 0 else towards.translate(_OPPOSITE)
    return {edge: text for edge, text in letters.items() if text}


def paint_corners(
    painter: QPainter, corners: Corners, orientation: Orientation, bar: tuple[float, str]
) -> list[QRectF]:
    """`painter` is in screen coordinates. Gives the place of everything that it drew."""
    area = QRectF(painter.window()).adjusted(_MARGIN_PX, _MARGIN_PX, -_MARGIN_PX, -_MARGIN_PX)
    font, taken = painter.font(), list[QRectF]()
    metrics = QFontMetricsF(font)

    def put(line: Line, anchor: QPointF, right: float, down: float, step: int) -> None:
        if line.spare:
            if min(area.width(), area.height()) < _SMALL_VIEW_PX:
                return
            text, most_px = line.text, area.width() * 0.6
            if metrics.horizontalAdvance(text) > most_px:
                text = text.partition(" · ")[0]
            text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, most_px)
            line = replace(line, text=text)
        own = QFont(font)
        own.setBold(line.bold or line.alert)
        room = QRectF(0, 0, max(area.width() - 10, 1), area.height())
        size = QFontMetricsF(own).boundingRect(room, _WRAPPED, line.text).size()
        plate = QRectF(0, 0, min(size.width() + 11, area.width()), size.height() + 4)
        plate.moveTo(anchor - QPointF(plate.width() * right, plate.height() * down))
        taken.append(_cleared(plate, taken, step))
        _draw(painter, line, own, taken[-1])

    for line in corners.top_right:
        put(line, area.topRight(), 1, 0, 1)
    for line in corners.top_left:
        put(line, area.topLeft(), 0, 0, 1)
    for line in corners.bottom_right:
        put(line, area.bottomRight(), 1, 1, -1)

    width = max(bar[0], metrics.horizontalAdvance(bar[1]) + 10) + _BAR_INSET_PX
    ruler = QRectF(0, 0, width, metrics.height() + 24)
    ruler.moveBottomLeft(area.bottomLeft())
    taken.append(ruler := _cleared(ruler, taken, -1))
    painter.setFont(font)
    paint_scale_bar(painter, ruler.bottomLeft() + QPointF(_BAR_INSET_PX - 2, -12), *bar)

    for (dx, dy), text in edge_letters(corners.directions, orientation).items():
        anchor = area.center() + QPointF(dx * area.width(), dy * area.height()) / 2
        put(Line(text, bold=True), anchor, (dx + 1) / 2, (dy + 1) / 2, -dy or 1)
    painter.setFont(font)
    return taken


def _cleared(plate: QRectF, taken: Sequence[QRectF], step: int) -> QRectF:
    """Moved down, or with a negative step up, until it lies on nothing else."""
    while (other := next(filter(plate.intersects, taken), None)) is not None:
        if step > 0:
            plate.moveTop(other.bottom() + _GAP_PX)
        else:
            plate.moveBottom(other.top() - _GAP_PX)
    return plate


def _draw(painter: QPainter, line: Line, font: QFont, plate: QRectF) -> None:
    painter.setFont(font)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(line.colour) if line.alert else paint.PLATE)
    painter.drawRoundedRect(plate, 3, 3)
    painter.setPen(paint.BACKGROUND if line.alert else QColor(line.colour))
    painter.drawText(plate.adjusted(5, 2, -5, -2), _WRAPPED, line.text)
