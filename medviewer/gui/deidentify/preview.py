"""A frame before or after blanking, on which the user drags a box."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from medviewer.core.types import Array
from medviewer.gui.look import theme

_SMALLEST_DRAG_PX = 4
_TINT = np.array([110, 20, 20], np.uint8)


class Preview(QWidget):
    box_dragged = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(220, 160)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._picture = QImage()
        self._drag: tuple[QPointF, QPointF] | None = None

    def show_frame(self, pixels: Array, tinted: Array | None = None) -> None:
        """What is tinted stays faintly visible, so that the user can see what is cut off."""
        pixels = np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels.copy()
        if tinted is not None:
            pixels[tinted] = pixels[tinted] // 2 + _TINT
        rows, columns = pixels.shape[:2]
        picture = QImage(pixels.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
        self._picture = picture.copy()
        self.update()

    def clear(self) -> None:
        self._picture = QImage()
        self.update()

    def area(self) -> QRectF:
        size = self._picture.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        area = QRectF(0, 0, size.width(), size.height())
        area.moveCenter(QRectF(self.rect()).center())
        return area

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.CANVAS))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self.area(), self._picture)
            if self._drag:
                painter.setPen(QPen(QColor(theme.ACCENT), 2))
                painter.drawRect(QRectF(*self._drag))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not self._picture.isNull():
            self._drag = event.position(), event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag = self._drag[0], event.position()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._drag:
            return
        area = self.area()
        box = QRectF(self._drag[0], event.position()).normalized().intersected(area)
        self._drag = None
        self.update()
        if min(box.width(), box.height()) >= _SMALLEST_DRAG_PX:
            box.translate(-area.topLeft())
            zoom = area.width() / self._picture.width()
            edges = box.left(), box.top(), box.right(), box.bottom()
            self.box_dragged.emit(tuple(round(edge / zoom) for edge in edges))
