"""What the Edit menu does to the selection."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from medviewer.base.text import tr
from medviewer.core.geometry import bounds, box_iou, roi_box
from medviewer.core.roi import ReviewState, Roi, Shape, new_id
from medviewer.core.types import Point
from medviewer.gui.canvas.canvas import Canvas
from medviewer.gui.canvas.shapes import SAME_LESION_IOU, is_locked, with_lock
from medviewer.gui.canvas.tools.reshape import mover, translated
from medviewer.gui.canvas.tools.select import SelectTool

_DUPLICATE_OFFSET_PX = 10


class Commands:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self.clipboard: tuple[Roi, ...] = ()

    def redo(self) -> None:
        stack = self._canvas.document.undo_stack
        if stack.canRedo():
            self._canvas.message.emit(tr("Redone: {edit}").format(edit=stack.redoText()))
            stack.redo()

    def delete(self) -> None:
        self._canvas.document.remove(roi.id for roi in self._canvas.unlocked_selection())

    def remove_point(self) -> None:
        SelectTool(self._canvas).remove_vertex(self._canvas.shapes.hover)

    def copy(self) -> None:
        self.clipboard = self._canvas.document.selected or self.clipboard

    def cut(self) -> None:
        self.copy()
        self.delete()

    def paste(self) -> None:
        self.add_copies(self.clipboard, tr("Paste"))

    def duplicate(self) -> None:
        if (image := self._canvas.image) is not None:
            step = _DUPLICATE_OFFSET_PX / self._canvas.view.screen_scale[0]
            rois = mover(self._canvas.document.selected, image.columns, image.rows)(step, step)
            self.add_copies(rois, tr("Duplicate"))

    def add_copies(self, rois: Sequence[Roi], text: str) -> None:
        """New shapes on this frame. Reviews, readings and lesion links stay with the originals."""
        canvas, image = self._canvas, self._canvas.image
        if image is None or not rois:
            return
        copies = [
            replace(
                roi,
                points=_inside(roi, image.columns, image.rows),
                frame=canvas.frame_index,
                id=new_id(),
                revision=1,
                state=ReviewState.DRAWN,
                author="",
                score=None,
                lesion_id="",
                attributes={},
            )
            for roi in rois
            if roi.points
        ]
        canvas.document.add(copies, text)
        canvas.document.select(roi.id for roi in copies)

    def toggle_lock(self) -> None:
        rois = self._canvas.document.selected
        lock = not all(map(is_locked, rois))
        text = tr("Lock") if lock else tr("Unlock")
        self._canvas.document.replace([with_lock(roi, lock) for roi in rois], text)

    def select_all(self) -> None:
        self._canvas.document.select(roi.id for roi in self._canvas.shapes.visible())

    def select_neighbour(self, dx: float, dy: float) -> None:
        """The nearest shape in a direction; with nothing selected, the first from that side."""
        document = self._canvas.document
        centres = {roi.id: _centre(roi) for roi in self._canvas.shapes.visible() if roi.points}
        x0, y0 = centres.get(document.selection[-1], (0, 0)) if document.selection else (0, 0)
        dx, dy = self._canvas.view.orientation.on_image(dx, dy)
        costs = {}
        for roi_id, (x, y) in centres.items():
            ahead, aside = (x - x0) * dx + (y - y0) * dy, abs((x - x0) * dy - (y - y0) * dx)
            if not document.selection:
                costs[roi_id] = ahead
            elif ahead > 0:
                costs[roi_id] = ahead + 2 * aside
        if costs:
            document.select([min(costs, key=costs.__getitem__)])

    def fit_selection(self) -> None:
        boxes = [roi_box(roi) for roi in self._canvas.document.selected if roi.points]
        if boxes:
            self._canvas.view.fit_box(bounds([end for box in boxes for end in (box[:2], box[2:])]))

    def label_by_number(self, number: int) -> None:
        """Choose the list's label for the next shapes, and give it to the selected ones."""
        labels = self._canvas.labels
        if number > len(labels.labels):
            message = tr("There is no label {number}. Add labels on the Labels tab.")
            self._canvas.message.emit(message.format(number=number))
        else:
            self.relabel(labels.labels[number - 1])

    def relabel(self, label: str) -> None:
        labels = self._canvas.labels
        selected = self._canvas.unlocked_selection()
        labels.note_given((roi.id for roi in selected), label)
        labels.choose(label)
        rois = [
            roi.edited(label=label, flags=labels.flags_for(label, roi.flags))
            for roi in selected
            if roi.label != label
        ]
        self._canvas.document.replace(rois, tr("Change label"))

    def set_all_visible(self, visible: bool) -> None:
        self._canvas.shapes.set_hidden(() if visible else self._ids())

    def toggle_all_visible(self) -> None:
        self.set_all_visible(bool(self._canvas.shapes.hidden & self._ids()))

    def accept(self) -> None:
        self._settle(self._meant_proposals(), self._canvas.document.accept)

    def accept_all(self) -> bool:
        """False if one has yet to be looked at. A lesion that a person outlined gets no twin."""
        canvas = self._canvas
        drawn = canvas.document.annotation.lesions(canvas.frame_index)
        rois = [roi for roi in self._proposals() if not any(_twins(roi, own) for own in drawn)]
        return self._settle(rois, canvas.document.accept)

    def dismiss(self) -> None:
        remove = partial(self._canvas.document.remove, text=tr("Dismiss proposal"))
        self._settle(self._meant_proposals(), remove)

    def _settle(self, proposals: Sequence[Roi], settle: Callable[[list[str]], None]) -> bool:
        """Only those that were seen. The others are brought into view."""
        settle([roi.id for roi in proposals if self._canvas.shapes.was_seen(roi)])
        left = [roi for roi in proposals if roi in self._proposals()]
        return not self._canvas.reveal_unseen(left)

    def _proposals(self) -> list[Roi]:
        return [roi for roi in self._canvas.shapes.visible() if roi.state is ReviewState.PROPOSED]

    def _meant_proposals(self) -> list[Roi]:
        """The selected ones, or else all of this frame."""
        rois = self._proposals()
        return [roi for roi in rois if roi.id in self._canvas.document.selection] or rois

    def _ids(self) -> set[str]:
        return {roi.id for roi in self._canvas.document.rois}


class HoldToHide(QObject):
    """Shows the bare image until the key that asked for it, whichever that is, comes up."""

    _ENDS = (QEvent.Type.KeyRelease, QEvent.Type.MouseButtonPress, QEvent.Type.WindowDeactivate)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas

    def begin(self) -> None:
        if (application := QApplication.instance()) is not None:
            self._canvas.conceal(True)
            application.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        repeated = isinstance(event, QKeyEvent) and event.isAutoRepeat()
        if event.type() in self._ENDS and not repeated and (application := QApplication.instance()):
            application.removeEventFilter(self)
            self._canvas.conceal(False)
        return False


def _twins(first: Roi, second: Roi) -> bool:
    return first.encloses_area and box_iou(roi_box(first), roi_box(second)) >= SAME_LESION_IOU


def _centre(roi: Roi) -> Point:
    x0, y0, x1, y1 = roi_box(roi)
    return (x0 + x1) / 2, (y0 + y1) / 2


def _inside(roi: Roi, columns: int, rows: int) -> tuple[Point, ...]:
    """A shape from a larger image is pushed into this one, as far as it fits."""
    x0, y0, x1, y1 = bounds(roi.points) if roi.shape is not Shape.MASK else roi_box(roi)
    dx, dy = max(min(0, columns - x1), min(0, -x0)), max(min(0, rows - y1), min(0, -y0))
    return translated(roi.points, dx, dy)
