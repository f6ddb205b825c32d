"""A lens that follows the pointer. The point under the pointer stays put, so every tool works."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen, QTransform
from PySide6.QtWidgets import QStyleOptionGraphicsItem

from medviewer.gui.canvas import paint
from medviewer.gui.canvas.view import ImageView

POWER = 3
_RADIUS_PX = 100


def paint_magnifier(painter: QPainter, view: ImageView, centre: QPointF) -> None:
    lens = QPainterPath()
    lens.addEllipse(centre, _RADIUS_PX, _RADIUS_PX)
    shift = centre * (1 - POWER)
    enlarged = view.viewportTransform() * QTransform(POWER, 0, 0, POWER, shift.x(), shift.y())
    painter.save()
    paint.use_screen_coordinates(painter)
    painter.setClipPath(lens)
    painter.fillPath(lens, paint.BACKGROUND)
    painter.setWorldTransform(enlarged)
    view.paint_picture(painter, view.zoom * POWER)
    # With all that lies on the image, or it would look through a blind reader's cover.
    for item in view.scene().items(Qt.SortOrder.AscendingOrder):
        if item.isVisible():
            painter.save()
            painter.setWorldTransform(item.sceneTransform() * enlarged)
            item.paint(painter, QStyleOptionGraphicsItem(), view.viewport())
            painter.restore()
    paint.use_screen_coordinates(painter)
    painter.setClipping(False)
    painter.strokePath(lens, QPen(paint.TEXT, 1.5))
    paint.caption(painter, centre + QPointF(-14, _RADIUS_PX), f"{POWER}×", paint.TEXT)
    painter.restore()
