"""One ROI on the image, with its handles."""

import io
import math
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from medviewer.core.geometry import outline, roi_box
from medviewer.core.roi import Roi, Shape
from medviewer.core.types import Array, Box, Point
from medviewer.gui.canvas import paint
from medviewer.gui.canvas.picture import to_qimage
from medviewer.gui.canvas.tools.reshape import handles, rotation_handle
from medviewer.reports.marks import shape_mark

EVERYWHERE = QRectF(-1e6, -1e6, 2e6, 2e6)
"""Captions and handles keep their size on screen, so an item has no fixed bounds in the scene."""
_HANDLE_SPACING_PX = 12


class Geometry:
    """What painting and hit tests need of one ROI, each worked out once."""

    def __init__(self, roi: Roi) -> None:
        self.roi = roi

    @cached_property
    def outline(self) -> tuple[Point, ...]:
        return outline(self.roi) if self.roi.points else ()

    @cached_property
    def border(self) -> Array:
        return np.fromiter(chain.from_iterable(self.outline), dtype=float).reshape(-1, 2)

    @cached_property
    def polygon(self) -> QPolygonF:
        return paint.polygon(self.border)

    @cached_property
    def handles(self) -> Array:
        points = handles(self.roi)
        if points is self.outline:
            return self.border
        return np.array(points, dtype=float).reshape(-1, 2)

    @cached_property
    def box(self) -> Box:
        return roi_box(self.roi)

    def is_near(self, point: Point, margin: float) -> bool:
        if not self.roi.points:
            return False
        x0, y0, x1, y1 = self.box
        return x0 - margin <= point[0] <= x1 + margin and y0 - margin <= point[1] <= y1 + margin

    def contains(self, point: Point) -> bool:
        if self.roi.shape is Shape.MASK:
            return self.is_near(point, 0)
        return self.roi.shape.has_area and self.polygon.containsPoint(
            QPointF(*point), Qt.FillRule.OddEvenFill
        )


class ContourItem(QGraphicsItem):
    """A drawn shape is a solid line in its label's colour; a proposal is dashed and amber."""

    def __init__(self, roi: Roi) -> None:
        super().__init__()
        self.geometry = Geometry(roi)
        self.colour = paint.TEXT
        self.caption = ""
        self.selected = False
        self.hovered = False
        self.editable = True
        self.active_handle: int | None = None
        self.seen_at: tuple[Point, ...] | None = None
        """Its points when most of it was last painted on screen."""
        self.setZValue(10)

    @property
    def roi(self) -> Roi:
        return self.geometry.roi

    def set_roi(self, roi: Roi) -> None:
        if roi is not self.roi:
            self.geometry = Geometry(roi)

    def boundingRect(self) -> QRectF:
        return EVERYWHERE

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        roi, transform = self.roi, painter.worldTransform()
        mark = shape_mark(roi, self.caption, self.colour.name(), border=self.geometry.outline)
        colour = QColor(mark.colour)
        line = transform.map(self.geometry.polygon)
        extent = line.boundingRect()
        if roi.shape is Shape.MASK and roi.mask_png:
            left, top = np.min(roi.points, axis=0).astype(int).tolist()
            painter.drawImage(QPointF(left, top), _tinted(roi.mask_png, colour.rgb()))
        screen = QRectF(painter.window())
        if line.isEmpty() or paint.is_mostly_in(extent, screen):
            self.seen_at = roi.points
        if line.isEmpty() or not extent.adjusted(-9, -9, 9, 9).intersects(screen):
            return
        painter.save()
        paint.use_screen_coordinates(painter)
        if roi.shape.has_area and (self.selected or self.hovered):
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(paint.translucent(colour, 40 if self.selected else 22))
            painter.drawPolygon(line)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        paint.draw_mark(painter, mark, line)
        axes = (transform.m11(), transform.m12()), (transform.m21(), transform.m22())
        scale, shift = (
            (math.hypot(*axes[0]), math.hypot(*axes[1])),
            (transform.dx(), transform.dy()),
        )
        if not roi.shape.has_area or (self.editable and (self.selected or self.hovered)):
            self._paint_handles(painter, self.geometry.handles @ np.array(axes) + shift, colour)
        if self.editable and self.selected and (knob := rotation_handle(roi, scale)):
            painter.setPen(QPen(colour, 1.5))
            painter.setBrush(paint.BACKGROUND)
            painter.drawEllipse(transform.map(QPointF(*knob)), 5, 5)
        painter.restore()

    def _paint_handles(self, painter: QPainter, places: Array, colour: QColor) -> None:
        if not len(places):
            return
        shown = places
        if self.roi.shape is not Shape.POINTS and len(places) > 8:
            # Crowded handles would hide the border; every vertex can still be picked.
            along = np.hypot(*np.diff(places, axis=0, prepend=places[:1]).T).cumsum()
            shown = places[np.unique(along // _HANDLE_SPACING_PX, return_index=True)[1]]
        size = painter.window().size().toTuple()
        shown = shown[((shown > -4) & (shown < np.add(size, 4))).all(axis=1)]
        fill = paint.TEXT if self.selected else colour
        dot = _dot(fill.rgb(), len(shown) > 40, painter.device().devicePixelRatioF())
        for x, y in np.rint(shown - 5).astype(int).tolist():
            painter.drawImage(x, y, dot)
        if self.active_handle is not None and self.active_handle < len(places):
            x, y = places[self.active_handle].tolist()
            painter.setPen(QPen(paint.BACKGROUND, 1))
            painter.setBrush(paint.TEXT)
            painter.drawRect(QRectF(x - 5, y - 5, 10, 10))


@lru_cache(maxsize=32)
def _dot(rgb: int, small: bool, pixel_ratio: float) -> QImage:
    side = round(10 * pixel_ratio)
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(Qt.GlobalColor.transparent)
    radius = 2.5 if small else 4.0
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(paint.BACKGROUND, 1))
        painter.setBrush(QColor(rgb))
        painter.drawEllipse(QPointF(5, 5), radius, radius)
    return image


@lru_cache(maxsize=32)
def _tinted(mask_png: bytes, rgb: int) -> QImage:
    import PIL.Image

    with PIL.Image.open(io.BytesIO(mask_png)) as picture:
        inside = np.asarray(picture.convert("L")) > 0
    colour = QColor(rgb)
    tint = np.array([colour.red(), colour.green(), colour.blue(), 70], dtype=np.uint8)
    return to_qimage(inside[..., None] * tint)
