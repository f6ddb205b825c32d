"""A contour from a rough box or a click, corrected by further clicks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter, QPen

from medviewer.base.text import tr, tr_later
from medviewer.core.geometry import bounds, box_iou, corners, roi_box
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.core.types import Box, Point
from medviewer.gui.canvas import paint
from medviewer.gui.canvas.canvas import Canvas
from medviewer.gui.canvas.gestures import Pointer
from medviewer.gui.canvas.shapes import SAME_LESION_IOU, is_locked
from medviewer.gui.canvas.tools.click import paint_guides
from medviewer.gui.canvas.tools.outlining import Outlining, picture_for
from medviewer.gui.canvas.tools.reshape import Points
from medviewer.gui.canvas.tools.tool import Tool
from medviewer.gui.shell.jobs.workers import Job

_SMALLEST_BOX_PX = 8
"""On screen. A shorter drag is a click that slipped."""


@dataclass(frozen=True)
class Prompt:
    box: Box | None = None
    inside: Points = ()
    outside: Points = ()


class SmartTool(Tool):
    """Each answer goes straight into the document, so it is saved and can be undone."""

    hint = tr_later("Drag a box or click the lesion. Click adds, Shift+click removes, Enter ends.")

    def __init__(self, canvas: Canvas, outlining: Outlining) -> None:
        super().__init__(canvas)
        self.prompt: Prompt | None = None
        self._outlining = outlining
        self._press: Pointer | None = None
        self._job: Job | None = None
        self._roi_id: str | None = None
        self._is_new = True
        self._prompts: dict[int, Prompt] = {}
        """What gave each revision of the shape, so that an undo takes the click back too."""
        self._when_done: list[Callable[[], object]] = []
        canvas.shown.connect(self._follow_document)

    @property
    def busy(self) -> bool:
        return self.prompt is not None or self._press is not None

    def press(self, pointer: Pointer) -> None:
        self._press = pointer

    def release(self, pointer: Pointer) -> None:
        press, self._press = self._press, None
        if press is None:
            return
        span = pointer.screen - press.screen
        if min(abs(span.x()), abs(span.y())) >= _SMALLEST_BOX_PX:
            box = bounds([press.point, pointer.point])
            self.finish_then(lambda: self._box(box))
        else:
            self._click(press.point, remove=press.shift or press.alt)
            if press.ctrl:
                self.finish()

    def double_click(self, pointer: Pointer) -> None:
        self.finish()

    def right_click(self, pointer: Pointer) -> bool:
        if self.prompt is not None:
            self._click(pointer.point, remove=True)
        return self.prompt is not None

    def refine(self, roi: Roi) -> None:
        """Outline what a shape encloses, in its place."""
        self._reset()
        self._roi_id, self._is_new = roi.id, False
        self._ask(Prompt(roi_box(roi)))

    def finish(self) -> None:
        self.finish_then(lambda: None)

    def finish_then(self, then: Callable[[], object]) -> None:
        if self._job is not None:
            self._when_done.append(then)
            return
        made = self._roi_id if self._is_new else None
        self._reset()
        if made and self.canvas.document.find(made):
            self.canvas.drawn.emit(made)
        then()

    def cancel(self) -> None:
        """Esc drops the shape that is being made, as it does with every other tool."""
        made = self._roi_id if self._is_new else None
        self._reset()
        if made:
            self.canvas.document.remove([made])
            self.canvas.message.emit(tr("The outline was dropped. Undo brings it back."))

    def leave(self) -> None:
        """A box that is still waiting for its outline stays, as a proposal: nothing measures it."""
        box = self.prompt.box if self.prompt and self._job and not self._roi_id else None
        self._reset()
        if box:
            ends = box[:2], box[2:]
            roi = self.canvas.new_roi(Shape.RECTANGLE, ends, state=ReviewState.PROPOSED)
            self.canvas.document.add([roi])

    def _reset(self) -> None:
        if self._job is not None:
            self._job.cancel()
        self.prompt = self._press = self._job = self._roi_id = None
        self._is_new, self._prompts, self._when_done = True, {}, []

    def take_back(self) -> bool:
        if self._job is None:
            return False
        self._job.cancel()
        self._job, self._when_done = None, []
        self._follow_document()
        return True

    def paint(self, painter: QPainter) -> None:
        view, prompt = self.canvas.view, self.prompt or Prompt()
        box = prompt.box
        if self._press and view.pointer:
            box = bounds([self._press.point, view.pointer.point])
        elif self.prompt is None:
            paint_guides(painter, view.pointer)
        if box:
            painter.setPen(QPen(paint.translucent(paint.TEXT, 170), 0, Qt.PenStyle.DashLine))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawPolygon(view.viewportTransform().map(paint.polygon(corners(box))))
        for clicks, colour, arms in (
            (prompt.inside, paint.ADDING, (QPointF(3, 0), QPointF(0, 3))),
            (prompt.outside, paint.REMOVING, (QPointF(3, 0),)),
        ):
            painter.setPen(QPen(paint.BACKGROUND, 1.5))
            painter.setBrush(colour)
            for centre in map(view.to_screen, clicks):
                painter.drawEllipse(centre, 6, 6)
                painter.drawLines([QLineF(centre - arm, centre + arm) for arm in arms])

    def _box(self, box: Box) -> None:
        """Around a lesion that has a proposal or an outline with this label, it redraws that."""
        label = self.canvas.labels.current
        overlaps = {
            roi.id: box_iou(box, roi_box(roi))
            for roi in self.canvas.shapes.visible()
            if roi.encloses_area and not is_locked(roi)
            if roi.state is ReviewState.PROPOSED or roi.label == label
        }
        if max(overlaps.values(), default=0) >= SAME_LESION_IOU:
            self._roi_id, self._is_new = max(overlaps, key=overlaps.__getitem__), False
        self._ask(Prompt(box))

    def _click(self, point: Point, remove: bool) -> None:
        prompt = self.prompt or self._adopt_selected(point)
        if prompt is None and (around := self.canvas.shapes.area_at(point)):
            self.canvas.document.select([around.id])
            if self.canvas.unlocked_selection():
                text = tr("Click again to correct this outline, or drag a box for another lesion.")
                self.canvas.message.emit(text)
        elif not remove:
            prompt = prompt or Prompt()
            self._ask(replace(prompt, inside=(*prompt.inside, point)))
        elif prompt is not None:
            self._ask(replace(prompt, outside=(*prompt.outside, point)))
        else:
            self.canvas.message.emit(tr("Drag a box or click inside the lesion first."))

    def _adopt_selected(self, point: Point) -> Prompt | None:
        """A first click in the selected shape, or on its border, corrects it."""
        hit = self.canvas.shapes.hit(point)
        for roi in (self.canvas.shapes.area_at(point), hit.roi if hit else None):
            selected = roi and roi.id in self.canvas.document.selection
            if roi and selected and roi.encloses_area and not is_locked(roi):
                self._roi_id, self._is_new = roi.id, False
                return Prompt(roi_box(roi))
        return None

    def _ask(self, prompt: Prompt) -> None:
        frame = self.canvas.frame
        if frame is None:
            return
        if self._job is not None:
            self._job.cancel()
        self.prompt = prompt
        self.canvas.document.select([self._roi_id] if self._roi_id else [])
        waiting: list[Callable[[], object]] = []

        def ended() -> None:
            """Comes first, and alone if the model failed."""
            waiting.extend(self._when_done)
            self._job, self._when_done = None, []
            if self.canvas.document.find(self._roi_id) is None:
                self._reset()
            self.canvas.view.viewport().update()

        def answered(answer: tuple[Points, str]) -> None:
            if self._place(prompt, *answer):
                for then in waiting:
                    self.finish_then(then)

        self._job = self._outlining.start(
            frame,
            lambda outliner, *_: (
                outliner.outline(
                    picture_for(outliner, frame), prompt.box, prompt.inside, prompt.outside
                ),
                outliner.bundle.name,
            ),
            answered,
            ended,
        )

    def _place(self, prompt: Prompt, border: Points, model: str) -> bool:
        document = self.canvas.document
        if len(border) < 3:
            self.canvas.message.emit(tr("No lesion was found there. Try a box around it."))
            self._follow_document()
            return False
        if current := document.find(self._roi_id):
            roi = current.edited(shape=Shape.POLYGON, points=border, mask_png=None, model=model)
            document.replace([roi], tr("Smart outline"))
        else:
            roi = self.canvas.new_roi(Shape.POLYGON, border, model=model)
            document.add([roi], tr("Smart outline"))
        document.select([roi.id])
        self.prompt, self._roi_id = prompt, roi.id
        self._prompts[(document.find(roi.id) or roi).revision] = prompt
        return True

    def _follow_document(self) -> None:
        if self._job is None and self.prompt is not None:
            roi = self.canvas.document.find(self._roi_id)
            earlier = [number for number in self._prompts if roi and number <= roi.revision]
            if roi is None:
                self._reset()
            else:
                self.prompt = self._prompts[max(earlier)] if earlier else Prompt(roi_box(roi))
