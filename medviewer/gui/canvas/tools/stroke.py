"""Tools that follow the pointer while the button is down."""

import math

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPen

from medviewer.base.text import tr, tr_later
from medviewer.core.geometry import as_points, outline, simplify
from medviewer.core.roi import Roi, Shape
from medviewer.gui.canvas import paint
from medviewer.gui.canvas.canvas import Canvas
from medviewer.gui.canvas.gestures import DRAG_PX, Pointer
from medviewer.gui.canvas.shapes import is_locked
from medviewer.gui.canvas.tools import reshape
from medviewer.gui.canvas.tools.brush import Stroke
from medviewer.gui.canvas.tools.reshape import Points
from medviewer.gui.canvas.tools.tool import Tool

_TREMOR_PX = 0.8
"""Wiggles smaller than this on screen are the hand's, not the border's."""
_REDRAW_REACH_PX = 30


class StrokeTool(Tool):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.points: Points = ()

    @property
    def busy(self) -> bool:
        return bool(self.points)

    def apply(self, points: Points) -> None:
        raise NotImplementedError

    def press(self, pointer: Pointer) -> None:
        self.points = (pointer.point,)

    def move(self, pointer: Pointer) -> None:
        if self.points and pointer.point != self.points[-1]:
            self.points = (*self.points, pointer.point)

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        self.finish()

    def finish(self) -> None:
        points, self.points = self.points, ()
        if points:
            self.apply(points)

    def cancel(self) -> None:
        self.points = ()

    def leave(self) -> None:
        self.finish()

    def paint(self, painter: QPainter) -> None:
        line = self.canvas.view.viewportTransform().map(paint.polygon(self.points))
        paint.stroke(painter, line, self._colour())

    def _colour(self) -> QColor:
        return self.canvas.labels.colour(self.canvas.labels.current)

    def _tolerance(self) -> float:
        return _TREMOR_PX / self.canvas.view.screen_scale[0]

    def _areas(self) -> list[Roi]:
        """The shapes that a stroke may change: the selected ones first, then the topmost."""
        selection = self.canvas.document.selection
        rois = [
            roi
            for roi in reversed(self.canvas.shapes.visible())
            if roi.shape.has_area and len(roi.points) > 1 and not is_locked(roi)
        ]
        return sorted(rois, key=lambda roi: roi.id not in selection)


class FreehandTool(StrokeTool):
    hint = tr_later("Hold the button and trace the border. It closes when you let go.")

    def press(self, pointer: Pointer) -> None:
        self.canvas.document.select(())
        super().press(pointer)

    def apply(self, points: Points) -> None:
        if len(points) >= 3 and reshape.area(points) > (5 * self._tolerance()) ** 2:
            border = as_points(simplify(np.array(points), self._tolerance()))
            self.canvas.add_drawn(self.canvas.new_roi(Shape.POLYGON, border))


class RedrawTool(StrokeTool):
    hint = tr_later("Start on a contour, trace the better border, and end on the contour again.")

    def apply(self, points: Points) -> None:
        import cv2

        roi = self._contour_at_both_ends(points)
        if roi is None:
            self.canvas.message.emit(tr("Start and end the stroke on the same contour."))
        elif math.dist(points[0], points[-1]) > 4 * self._tolerance():
            stroke = cv2.approxPolyDP(np.array(points, np.float32), self._tolerance(), closed=False)
            border = reshape.with_stretch_redrawn(outline(roi), as_points(stroke))
            if len(border) >= 3:
                redrawn = roi.edited(shape=Shape.POLYGON, points=border)
                self.canvas.document.replace([redrawn], tr("Redraw a stretch"))
                self.canvas.document.select([roi.id])

    def _contour_at_both_ends(self, points: Points) -> Roi | None:
        scale = self.canvas.view.screen_scale
        ends = np.multiply([points[0], points[-1]], scale)

        def gap(roi: Roi) -> float:
            border = np.multiply(outline(roi), scale)
            return max(reshape.nearest_edge(border, end, closed=True)[2] for end in ends)

        rois = [roi for roi in self._areas() if roi.shape is not Shape.MASK]
        near = [roi for roi in rois if gap(roi) <= _REDRAW_REACH_PX]
        selected = [roi for roi in near if roi.id in self.canvas.document.selection]
        return min(selected or near, key=gap, default=None)


class BrushTool(StrokeTool):
    hint = tr_later("Paint to grow a shape or to start one. [ and ] change the size.")
    radius_px = 14.0
    """On screen, so that zooming in gives a finer brush."""

    def resize(self, factor: float) -> None:
        self.radius_px = min(max(self.radius_px * factor, 2.0), 200.0)
        self.canvas.view.viewport().update()

    def apply(self, points: Points) -> None:
        if (image := self.canvas.image) is not None:
            radius = max(self.radius_px / self.canvas.view.screen_scale[0], 0.5)
            self.use(Stroke(points, radius, image.rows, image.columns))

    def use(self, stroke: Stroke) -> None:
        canvas = self.canvas
        for roi in self._areas():
            alike = roi.label == canvas.labels.current and roi.shape in (Shape.POLYGON, Shape.MASK)
            if (alike or roi.id in canvas.document.selection) and stroke.touches(roi):
                canvas.document.replace([stroke.added_to(roi) or roi], tr("Brush"))
                canvas.document.select([roi.id])
                return
        dab = np.ptp(stroke.points, axis=0).max() * canvas.view.screen_scale[0] < DRAG_PX
        if dab and (around := canvas.shapes.area_at(as_points(stroke.points)[0])):
            canvas.document.select([around.id])
        elif border := stroke.border():
            canvas.add_drawn(canvas.new_roi(Shape.POLYGON, border))

    def paint(self, painter: QPainter) -> None:
        view = self.canvas.view
        if self.points:
            pen = QPen(paint.translucent(self._colour(), 110), 2 * self.radius_px)
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(pen)
            painter.drawPolyline(view.viewportTransform().map(paint.polygon(self.points)))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if view.pointer:
            across, down = view.screen_scale
            radii = [self.radius_px, self.radius_px * down / across]
            painter.setPen(QPen(paint.TEXT, 1))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(
                view.pointer.screen, *(radii[::-1] if view.orientation.sideways else radii)
            )


class EraserTool(BrushTool):
    hint = tr_later("Paint over what does not belong to the shape. [ and ] change the size.")

    def use(self, stroke: Stroke) -> None:
        document = self.canvas.document
        touched = [roi for roi in self._areas() if stroke.touches(roi)]
        touched = [roi for roi in touched if roi.id in document.selection] or touched
        left = {roi.id: stroke.taken_from(roi) for roi in touched}
        document.edit(
            text=tr("Erase"),
            change=filter(None, left.values()),
            remove=[roi_id for roi_id, roi in left.items() if roi is None],
        )

    def _colour(self) -> QColor:
        return paint.REMOVING
