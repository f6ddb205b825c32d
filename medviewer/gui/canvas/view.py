"""The picture on screen: zoom, pan, orientation and pixel aspect."""

import math
from collections.abc import Callable

from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView, QWidget

from medviewer.core.calibration import Calibration
from medviewer.core.types import Box, Point, Spacing
from medviewer.gui.canvas import paint
from medviewer.gui.canvas.corners import Corners, paint_corners
from medviewer.gui.canvas.gestures import Pointer
from medviewer.gui.canvas.orientation import Orientation
from medviewer.gui.canvas.scale_bar import scale_bar

ZOOM_STEP = 1.25
_ZOOM_RANGE = (0.01, 64.0)
_SHOW_PIXELS_FROM_ZOOM = 8
_FIT_MARGIN_PX = 6


class ImageView(QGraphicsView):
    """Scene coordinates are image pixels. At zoom 1 a column is one pixel of the monitor."""

    zoom_changed = Signal(float)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.pointer: Pointer | None = None
        """Where the mouse is, while it is over the view."""
        scene = QGraphicsScene(self)
        scene.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.setScene(scene)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        # The scaled picture is kept, so that dragging a shape only copies it.
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheBackground)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setInteractive(False)
        # Dropped files belong to the window.
        self.setAcceptDrops(False)
        self.viewport().setAcceptDrops(False)
        self.viewport().setMouseTracking(True)
        self.calibration: Calibration | None = None
        self.zoom = 1.0
        self.orientation = Orientation()
        self.pixel_aspect = 1.0
        self.magnifying = False
        self.corners: Callable[[], Corners] = Corners
        self.frame_colour = ""
        """Of a line around the view."""
        self._picture = self._reduced = QImage()
        self._centre = QPointF()
        self._fit: str | None = "window"

    def set_picture(self, picture: QImage, pixel_aspect: float = 1.0) -> None:
        """A picture of the same size keeps the zoom, as the frames of one examination should."""
        same_size = (picture.size(), pixel_aspect) == (self._picture.size(), self.pixel_aspect)
        self._picture, self._reduced, self.pixel_aspect = picture, QImage(), pixel_aspect
        if not same_size:
            self._fit = self._fit or "window"
            self._refit()
        self.resetCachedContent()
        self.viewport().update()

    def set_orientation(self, orientation: Orientation) -> None:
        if orientation != self.orientation:
            self.orientation = orientation
            self._look_at(self._centre, self.zoom)
            self._refit()

    def look_like(self, other: "ImageView") -> None:
        """Show the part of the picture that another view shows of it, the same way up."""
        self.orientation, self._fit = other.orientation, other._fit
        self._look_at(other._centre, other.zoom)

    def to_image(self, position: QPointF) -> Point:
        point = self.viewportTransform().inverted()[0].map(position)
        return point.x(), point.y()

    def to_screen(self, point: Point) -> QPointF:
        return self.viewportTransform().map(QPointF(*point))

    @property
    def screen_scale(self) -> tuple[float, float]:
        """Screen pixels for one column, and for one row."""
        scale = self.zoom / self.devicePixelRatioF()
        return scale, scale * self.pixel_aspect

    @property
    def is_fitted(self) -> bool:
        return self._fit == "window"

    @property
    def fitting_zoom(self) -> float:
        size = self._picture.size()
        return self.zoom if size.isEmpty() else min(self._zooms_to_fit(size.width(), size.height()))

    @property
    def column_mm(self) -> float | None:
        """In the middle of the view, or where no scale holds there, in the scan beside it."""
        if self.calibration is None or self._picture.isNull():
            return None
        spacing = self._spacing_in_view() or self.calibration.spacing_mm
        return spacing[1] if spacing else None

    def follow(self, zoom: float, *, fitted: bool, focus: Point | None = None) -> None:
        """Take the zoom of a link, whatever its range. `focus` comes to the middle."""
        self._fit = "window" if fitted else None
        centre = QPointF(*focus) if focus else self._centre
        self._look_at(QRectF(self._picture.rect()).center() if fitted else centre, zoom)

    def set_zoom(self, zoom: float, anchor: QPointF | None = None) -> None:
        """The image point under `anchor`, a place on screen, stays where it is."""
        zoom = min(max(zoom, _ZOOM_RANGE[0]), _ZOOM_RANGE[1])
        fixed = self._centre if anchor is None else QPointF(*self.to_image(anchor))
        self._fit = None
        self._look_at(fixed + (self._centre - fixed) * (self.zoom / zoom), zoom)

    def pan(self, screen_offset: QPointF) -> None:
        self._fit = None
        offset = self.transform().inverted()[0].map(screen_offset)
        self._look_at(self._centre - offset, self.zoom)

    def fit_window(self) -> None:
        self._fit = "window"
        self._refit()

    def fit_width(self) -> None:
        self._fit = "width"
        self._refit()

    def fit_box(self, box: Box) -> None:
        x0, y0, x1, y1 = box
        zoom = min(self._zooms_to_fit(max(x1 - x0, 16), max(y1 - y0, 16))) * 0.7
        self._fit = None
        self._look_at(QPointF(x0 + x1, y0 + y1) / 2, min(zoom, _ZOOM_RANGE[1]))

    def scale_bar(self) -> tuple[float, str]:
        """The bar holds for the region in the middle of the view."""
        spacing, axis = self._spacing_in_view(), int(self.orientation.sideways)
        return scale_bar(self.screen_scale[axis], spacing[1 - axis] if spacing else None)

    def paint_picture(self, painter: QPainter, zoom: float) -> None:
        smooth = zoom < _SHOW_PIXELS_FROM_ZOOM
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        picture = self._picture_for_zoom() if zoom == self.zoom else self._picture
        painter.drawImage(QRectF(self._picture.rect()), picture)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._refit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, modifiers = event.angleDelta(), event.modifiers()
        if modifiers & Qt.KeyboardModifier.ControlModifier:
            self.set_zoom(self.zoom * ZOOM_STEP ** (turn.y() / 120), event.position())
        elif modifiers & Qt.KeyboardModifier.ShiftModifier:
            self._scroll(QPointF(turn.y() or turn.x(), 0) / 2)
        else:
            self._scroll(QPointF(turn) / 2)

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.fillRect(QRectF(rect).adjusted(-2, -2, 2, 2), paint.BACKGROUND)
        if not self._picture.isNull():
            self.paint_picture(painter, self.zoom)

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.save()
        paint.use_screen_coordinates(painter)
        if not self._picture.isNull():
            paint_corners(painter, self.corners(), self.orientation, self.scale_bar())
        if self.frame_colour:
            painter.setPen(QPen(QColor(self.frame_colour), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(self.viewport().rect().adjusted(1, 1, -1, -1))
        painter.restore()

    def _spacing_in_view(self) -> Spacing | None:
        middle = self._centre.x(), self._centre.y()
        return self.calibration.spacing_at([middle]) if self.calibration else None

    def _picture_for_zoom(self) -> QImage:
        """Bilinear sampling skips pixels below half size, so average them first."""
        if self.zoom >= 0.5:
            return self._picture
        size = (self._picture.size() / 2 ** math.floor(-math.log2(self.zoom))).expandedTo(
            QRect(0, 0, 1, 1).size()
        )
        if self._reduced.size() != size:
            self._reduced = self._picture.scaled(
                size,
                Qt.AspectRatioMode.IgnoreAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
        return self._reduced

    def _scroll(self, screen_offset: QPointF) -> None:
        """Like scroll bars, the wheel moves the picture only along an axis that does not fit."""
        shown = self.viewportTransform().mapRect(QRectF(self._picture.rect()))
        view = self.viewport()

        def limited(offset: float, start: float, end: float, length: int) -> float:
            return min(max(offset, min(0, length - end)), max(0, -start))

        offset = QPointF(
            limited(screen_offset.x(), shown.left(), shown.right(), view.width()),
            limited(screen_offset.y(), shown.top(), shown.bottom(), view.height()),
        )
        if not offset.isNull():
            self.pan(offset)

    def _zooms_to_fit(self, columns: float, rows: float) -> tuple[float, float]:
        view, ratio = self.viewport(), self.devicePixelRatioF()
        width, height = (max(side - 2 * _FIT_MARGIN_PX, 1) for side in view.size().toTuple())
        across, down = columns, rows * self.pixel_aspect
        if self.orientation.sideways:
            across, down = down, across
        return width * ratio / across, height * ratio / down

    def _refit(self) -> None:
        if self._fit and not self._picture.isNull():
            zooms = self._zooms_to_fit(self._picture.width(), self._picture.height())
            zoom = zooms[0] if self._fit == "width" else min(zooms)
            self._look_at(QRectF(self._picture.rect()).center(), zoom)

    def _look_at(self, centre: QPointF, zoom: float) -> None:
        self.zoom = zoom
        self._centre = QPointF(
            min(max(centre.x(), 0), self._picture.width()),
            min(max(centre.y(), 0), self._picture.height()),
        )
        self.setTransform(QTransform.fromScale(*self.screen_scale) * self.orientation.transform)
        # Qt centres a scene that is smaller than the view, which frees panning from scroll bars.
        self.setSceneRect(QRectF(self._centre.x(), self._centre.y(), 1e-3, 1e-3))
        self.resetCachedContent()
        self.viewport().update()
        self.zoom_changed.emit(zoom)
