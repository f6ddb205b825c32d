"""Pens and captions for everything that lies on the live image."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QByteArray, QDataStream, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen, QPolygonF, QTransform

from medviewer.core.types import Array, Point
from medviewer.gui.look import theme
from medviewer.reports import marks

BACKGROUND = QColor(theme.CANVAS)
TEXT = QColor(marks.PLAIN)
PROPOSAL = QColor(marks.PROPOSAL)
MEASURE = QColor("#ffe75e")
REMOVING = QColor("#ff7a6e")
ADDING = QColor("#5fdc9a")
MUTED = QColor(marks.MUTED)
PLATE = QColor(*marks.PLATE)


def translucent(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


def use_screen_coordinates(painter: QPainter) -> None:
    # Not resetTransform, which also makes painter.window() the size of the whole main window.
    painter.setWorldTransform(QTransform())


def is_mostly_in(extent: QRectF, screen: QRectF) -> bool:
    whole = extent.adjusted(-1, -1, 1, 1)  # a line has no area
    part = whole.intersected(screen)
    return part.width() * part.height() > whole.width() * whole.height() / 2


def polygon(points: Sequence[Point] | Array) -> QPolygonF:
    """Read from bytes, since a QPointF for each vertex would take a fifth of a drag's frame."""
    packed = QByteArray(len(points).to_bytes(4, "big") + np.asarray(points, ">f8").tobytes())
    line = QPolygonF()
    QDataStream(packed) >> line
    return line


def draw_mark(painter: QPainter, mark: marks.Mark, line: QPolygonF) -> None:
    """`line` holds the mark's points in screen coordinates."""
    colour, extent = QColor(mark.colour), line.boundingRect()
    if mark.joined:
        stroke(painter, line, colour, closed=mark.closed, dashes=mark.dashes)
    if mark.caption:
        anchor = extent.bottomLeft() + QPointF(0, 6) if mark.caption_below else extent.topLeft()
        caption(painter, anchor, mark.caption, colour, below=mark.caption_below)


def stroke(
    painter: QPainter,
    line: QPolygonF,
    colour: QColor,
    *,
    closed: bool = False,
    dashes: Sequence[int] = (),
) -> None:
    """Draw a line about two screen pixels wide; `painter` is in screen coordinates.

    Qt fills the outline of a wide pen, which takes tens of milliseconds for a long contour.
    Hairlines side by side look the same and take a fast path.
    """
    pen = QPen(colour, 1)
    pen.setCosmetic(True)
    if dashes:
        pen.setDashPattern(list(dashes))
    painter.setPen(pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    draw = painter.drawPolygon if closed else painter.drawPolyline
    for dx, dy in ((-0.4, -0.4), (0.4, -0.4), (-0.4, 0.4), (0.4, 0.4)):
        draw(line.translated(dx, dy))


def caption(
    painter: QPainter, anchor: QPointF, text: str, colour: QColor, *, below: bool = False
) -> QRectF:
    """Plain text on a dark plate that starts at `anchor` and stays on screen."""
    metrics = QFontMetricsF(painter.font())
    text = metrics.elidedText(" ".join(text.split()), Qt.TextElideMode.ElideRight, 420)
    screen, flags = painter.window(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    if metrics.horizontalAdvance(text) > screen.width() - 14:
        text = text.replace(" · ", "\n")
    size = metrics.boundingRect(QRectF(0, 0, screen.width() - 14, 1), flags, text).size()
    plate = QRectF(0, 0, size.width() + 10, size.height() + 4)
    top = anchor.y() + 6 if below else anchor.y() - plate.height() - 6
    plate.moveTo(
        max(2, min(anchor.x(), screen.width() - plate.width() - 2)),
        max(2, min(top, screen.height() - plate.height() - 2)),
    )
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(PLATE)
    painter.drawRoundedRect(plate, 3, 3)
    painter.setPen(colour)
    painter.drawText(plate.adjusted(4, 0, -4, 0), flags, text)
    return plate
