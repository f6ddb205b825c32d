"""Small pictures of a frame with contours on it. They are painted off the GUI thread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QRect, QRectF, QSize
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from medviewer.core.geometry import bounds
from medviewer.core.image import Image
from medviewer.core.roi import Roi
from medviewer.gui.canvas.picture import to_qimage
from medviewer.gui.look import theme
from medviewer.gui.shell.reader import Reader
from medviewer.reports.marks import DASHED, shape_mark
from medviewer.reports.overlay import fitted, painted
from medviewer.study.blind import covered

_CONTEXT = 1.9
"""A close view is this many times the size of the outlines."""


@dataclass(frozen=True)
class Look:
    size: QSize
    blind: bool
    close_up: bool
    pixel_ratio: float

    @classmethod
    def of(cls, widget: QWidget, reader: Reader, size: QSize, close_up: bool = True) -> "Look":
        return cls(size, reader.blind, close_up, widget.devicePixelRatioF())


def picture(
    image: Image,
    frame_index: int,
    look: Look,
    solid: Sequence[Roi],
    colour: str,
    dashed: Sequence[Roi] = (),
    dashed_colour: str = theme.MUTED,
) -> QImage:
    pixels = covered(image, frame_index) if look.blind else image.read_frame(frame_index).rendered
    marks = [replace(shape_mark(roi, "", dashed_colour), dashes=DASHED) for roi in dashed]
    marks += [shape_mark(roi, "", colour) for roi in solid]
    view = QRect(0, 0, image.columns, image.rows)
    if look.close_up and (points := [point for mark in marks for point in mark.points]):
        x0, y0, x1, y1 = bounds(points)
        close = QRectF(0, 0, *(max(side * _CONTEXT, 64) for side in (x1 - x0, y1 - y0)))
        close.moveCenter(QRectF(x0, y0, x1 - x0, y1 - y0).center())
        view = close.intersected(QRectF(view)).toAlignedRect() or view
    room = look.size * look.pixel_ratio
    size = fitted(view.width(), view.height() * image.pixel_aspect, room.width(), room.height())
    part = view.left(), view.top(), view.right() + 1, view.bottom() + 1
    drawn = to_qimage(painted(pixels, marks, size=size, view=part, weight=look.pixel_ratio))
    # Copying past the edges pads with black.
    tile = drawn.copy(
        (size[0] - room.width()) // 2, (size[1] - room.height()) // 2, *room.toTuple()
    )
    tile.setDevicePixelRatio(look.pixel_ratio)
    return tile
