"""Shapes that are placed point by point, with labelme's gestures."""

import math
from collections.abc import Callable
from typing import ClassVar

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter, QPen

from medviewer.base.text import tr_later
from medviewer.core.geometry import bounds, corners
from medviewer.core.roi import ANGLE_LABEL, CALIPER_LABEL, Roi, Shape
from medviewer.core.types import Point
from medviewer.gui.canvas import paint
from medviewer.gui.canvas.canvas import Canvas
from medviewer.gui.canvas.gestures import Pointer
from medviewer.gui.canvas.tools import reshape
from medviewer.gui.canvas.tools.reshape import Points
from medviewer.gui.canvas.tools.tool import Tool


class ClickTool(Tool):
    """Collects points. A subclass says how many it needs and what they make."""

    shape: ClassVar[Shape]
    fewest: ClassVar[int] = 2
    most: ClassVar[int | None] = 2

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.points: list[Point] = []
        self._press: Pointer | None = None

    @property
    def busy(self) -> bool:
        return bool(self.points)

    def build(self, points: Points) -> Roi | None:
        """The finished shape; None if these points make none."""
        return self.canvas.new_roi(self.shape, points)

    def sketch(self, points: Points) -> Roi | None:
        """What is shown while the last point follows the pointer."""
        return self.build(points)

    def place(self, pointer: Pointer) -> Point:
        return pointer.point

    def deliver(self, roi: Roi) -> None:
        self.canvas.add_drawn(roi)

    def press(self, pointer: Pointer) -> None:
        self._press = None if self.points else pointer
        self.canvas.document.select(())  # or Delete and the number keys would hit the last shape
        self._add(pointer)

    def move(self, pointer: Pointer) -> None:
        if self.points:
            self._preview(self.place(pointer))

    def release(self, pointer: Pointer) -> None:
        # The first two points may be one drag as well as two clicks.
        press, self._press = self._press, None
        if press and self.most and len(self.points) == 1 and pointer.is_away_from(press):
            self._add(pointer)

    def double_click(self, pointer: Pointer) -> None:
        self.finish()

    def finish(self) -> None:
        if len(self.points) >= self.fewest and (roi := self.build(tuple(self.points))):
            self.cancel()
            self.deliver(roi)

    def cancel(self) -> None:
        if self.points:
            self.points = []
            self.canvas.shapes.preview(())

    def leave(self) -> None:
        self.finish()
        self.cancel()

    def take_back(self) -> bool:
        if len(self.points) < 2:
            return super().take_back()
        self.points.pop()
        pointer = self.canvas.view.pointer
        self._preview(self.place(pointer) if pointer else self.points[-1])
        return True

    def _add(self, pointer: Pointer) -> None:
        point = self.place(pointer)
        if self.points and self._screen_distance(self.points[-1], point) < 1.5:
            return
        if len(self.points) + 1 == self.most and self.build((*self.points, point)) is None:
            return
        self.points.append(point)
        if len(self.points) == self.most:
            self.finish()
        else:
            self._preview(point)

    def _preview(self, loose_end: Point) -> None:
        sketch = self.sketch((*self.points, loose_end))
        self.canvas.shapes.preview([sketch] if sketch else [])

    def _screen_distance(self, first: Point, second: Point) -> float:
        view = self.canvas.view
        return QLineF(view.to_screen(first), view.to_screen(second)).length()


class PointTool(ClickTool):
    hint = tr_later("Click to place a point.")
    shape = Shape.POINT
    fewest = most = 1


class LineTool(ClickTool):
    hint = tr_later("Click both ends, or drag.")
    shape = Shape.LINE


class CaliperTool(LineTool):
    hint = tr_later("Click both ends of the distance to measure, or drag.")

    def build(self, points: Points) -> Roi | None:
        labels = self.canvas.labels
        return self.canvas.new_roi(
            self.shape, points, label=labels.current if labels.exact else CALIPER_LABEL
        )


class AngleTool(ClickTool):
    hint = tr_later("Click the end of one arm, the corner, and the end of the other arm.")
    shape = Shape.LINESTRIP
    fewest = most = 3

    def build(self, points: Points) -> Roi | None:
        if self.canvas.labels.exact:
            return self.canvas.new_roi(self.shape, points, attributes={ANGLE_LABEL: True})
        return self.canvas.new_roi(self.shape, points, label=ANGLE_LABEL)


class KnownLengthTool(LineTool):
    hint = tr_later("Mark a length that you know, such as the ends of the depth ruler.")

    def __init__(self, canvas: Canvas, marked: Callable[[Point, Point], None]) -> None:
        super().__init__(canvas)
        self._marked = marked

    def build(self, points: Points) -> Roi | None:
        return self.canvas.new_roi(self.shape, points, label="")

    def deliver(self, roi: Roi) -> None:
        self._marked(*roi.points)


class CircleTool(ClickTool):
    hint = tr_later("Click the centre and then the rim, or drag.")
    shape = Shape.CIRCLE


class RectangleTool(ClickTool):
    hint = tr_later("Click two opposite corners, or drag. Shift keeps the sides equal.")
    shape = Shape.RECTANGLE

    def place(self, pointer: Pointer) -> Point:
        if not (pointer.shift and self.points):
            return pointer.point
        (x0, y0), (x1, y1) = self.points[0], pointer.point
        side = min(abs(x1 - x0), abs(y1 - y0))
        return x0 + math.copysign(side, x1 - x0), y0 + math.copysign(side, y1 - y0)

    def build(self, points: Points) -> Roi | None:
        x0, y0, x1, y1 = box = bounds(points)
        if x0 == x1 or y0 == y1:
            return None
        return super().build(corners(box)[:: 2 if self.shape is Shape.RECTANGLE else 1])

    def paint(self, painter: QPainter) -> None:
        paint_guides(painter, self.canvas.view.pointer)


class EllipseTool(RectangleTool):
    hint = tr_later("Drag the box around the ellipse. Turn it afterwards by its round handle.")
    shape = Shape.ELLIPSE


class OrientedRectangleTool(ClickTool):
    hint = tr_later("Click both ends of one side, then click the opposite side.")
    shape = Shape.ORIENTED_RECTANGLE
    fewest = most = 3

    def build(self, points: Points) -> Roi | None:
        box = reshape.oriented_box(*points)
        return super().build(box) if math.dist(box[1], box[2]) > 0.5 else None

    def sketch(self, points: Points) -> Roi | None:
        box = self.build(points) if len(points) == 3 else None
        return box or self.canvas.new_roi(Shape.LINE, points[:2])


class LineStripTool(ClickTool):
    hint = tr_later("Click each point. Ctrl+click, Enter or a double-click finishes.")
    shape = Shape.LINESTRIP
    most = None

    def press(self, pointer: Pointer) -> None:
        super().press(pointer)
        if pointer.ctrl:
            self.finish()


class PointsTool(LineStripTool):
    shape = Shape.POINTS
    fewest = 1


class PolygonTool(ClickTool):
    hint = tr_later("Click around the border. Enter, a double-click or the first point closes it.")
    shape = Shape.POLYGON
    fewest = 3
    most = None

    def place(self, pointer: Pointer) -> Point:
        return self.points[0] if self._closes(pointer) else pointer.point

    def press(self, pointer: Pointer) -> None:
        if self._closes(pointer):
            self.finish()
        else:
            super().press(pointer)

    def paint(self, painter: QPainter) -> None:
        view = self.canvas.view
        painter.setPen(QPen(paint.BACKGROUND, 1))
        painter.setBrush(paint.TEXT)
        for point in self.points:
            painter.drawEllipse(view.to_screen(point), 3.5, 3.5)
        if view.pointer and self._closes(view.pointer):
            painter.drawEllipse(view.to_screen(self.points[0]), 8, 8)

    def _closes(self, pointer: Pointer) -> bool:
        """Alt turns the snap off, for a vertex close to the first."""
        if len(self.points) < self.fewest or pointer.alt:
            return False
        return self._screen_distance(self.points[0], pointer.point) <= self.canvas.shapes.reach_px


def paint_guides(painter: QPainter, pointer: Pointer | None) -> None:
    """Lines through the pointer, to line a box up with a lesion's edges."""
    if pointer is not None:
        x, y, screen = pointer.screen.x(), pointer.screen.y(), painter.window()
        painter.setPen(QPen(paint.translucent(paint.TEXT, 80), 0, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(x, 0), QPointF(x, screen.height()))
        painter.drawLine(QPointF(0, y), QPointF(screen.width(), y))
