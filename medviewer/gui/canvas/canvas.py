"""The image with everything that lies on it. It shows a document and owns no shapes itself."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QPoint, QPointF, QSize, Qt, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QGraphicsItem, QGridLayout, QHBoxLayout, QToolBar, QWidget

from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.calibration import Calibration
from medviewer.core.finding import Judgement, Result
from medviewer.core.image import Frame, Image
from medviewer.core.roi import Roi, Shape
from medviewer.core.types import Point
from medviewer.gui.canvas.corners import Corners, Line
from medviewer.gui.canvas.gestures import Gestures
from medviewer.gui.canvas.labels.choices import LabelBook
from medviewer.gui.canvas.orientation import Orientation
from medviewer.gui.canvas.picture import Levels, to_qimage, windowed
from medviewer.gui.canvas.result import ResultItem
from medviewer.gui.canvas.shapes import ShapeLayer, is_locked
from medviewer.gui.canvas.tools.reshape import mover
from medviewer.gui.canvas.view import ZOOM_STEP, ImageView
from medviewer.gui.look import theme
from medviewer.gui.saving.document import Document

_DRAG_PX_TO_DOUBLE_WINDOW = 200


class Canvas(QWidget):
    cursor_moved = Signal(float, float)
    """In image pixels; the point may lie outside the image."""
    zoom_changed = Signal(float)
    window_changed = Signal()
    shown = Signal()
    """The frame, the document, its content or the scale has changed."""
    selection_changed = Signal()
    tool_changed = Signal()
    drawn = Signal(str)
    """A person finished the shape with this id."""
    message = Signal(str)
    menu_requested = Signal(QPoint)
    edit_requested = Signal()

    def __init__(
        self,
        view: Callable[["Canvas"], ImageView],
        select_tool: Callable[["Canvas"], Gestures],
        labels: LabelBook | None = None,
    ) -> None:
        super().__init__()
        self.image: Image | None = None
        self.frame: Frame | None = None
        self.frame_index = 0
        self.levels: Levels | None = None
        """The user's window; None shows the file's own rendering."""
        self.inverted = False
        self.labels = labels or LabelBook(self)
        self.view = view(self)
        self.view.corners = self._corners
        self.corner_text: Callable[[Canvas], Corners] = lambda _: Corners()
        """Whose image it is, and of when."""
        self.shapes = ShapeLayer(self.view, self.labels)
        self.result_item = ResultItem()
        self.select_tool = select_tool(self)
        self.tool = self.select_tool
        self.document = Document()
        self._result: Result | None = None
        self._opinions: dict[str, Judgement | None] = {}
        self.blind = False
        self._overlays: dict[str, QGraphicsItem] = {}
        self.view.scene().addItem(self.result_item)
        self.tool_strip = QToolBar()
        self.tool_strip.setOrientation(Qt.Orientation.Vertical)
        self.tool_strip.setIconSize(QSize(20, 20))
        # Of its full width while still empty, so the image does not jump as the buttons arrive.
        self.tool_strip.setFixedWidth(38)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        row.addWidget(self.tool_strip)
        self.grid = QGridLayout()
        """Holds the view, and those of the images beside it."""
        self.grid.setSpacing(0)
        self.grid.addWidget(self.view, 0, 0)
        row.addLayout(self.grid, 1)
        self.setFocusProxy(self.view)
        self.view.zoom_changed.connect(self.zoom_changed)
        self._listen()

    @property
    def calibration(self) -> Calibration | None:
        return self.view.calibration

    def show_frame(self, image: Image, index: int, frame: Frame) -> None:
        another_image = self.image is None or image.path != self.image.path
        if another_image or index != self.frame_index:
            self.tool.leave()
        if another_image:
            self.levels, self.inverted = None, False
            self.view.set_orientation(Orientation())
        self.image, self.frame_index, self.frame = image, index, frame
        self._render()
        self.document.select(roi.id for roi in self.document.selected if roi.frame == index)
        self.shapes.show(self.document, index)
        self._refresh_result()
        self.shown.emit()

    def look_like(self, other: "Canvas") -> None:
        """Show the image as another canvas shows it."""
        if (self.levels, self.inverted) != (other.levels, other.inverted):
            self.levels, self.inverted = other.levels, other.inverted
            self._render()
        self.view.look_like(other.view)

    def set_document(self, document: Document | None) -> None:
        if document is self.document:
            return
        self.tool.leave()
        self.document.changed.disconnect(self._document_changed)
        self.document.selection_changed.disconnect(self._selection_changed)
        self.document = document or Document()
        self._listen()
        self._document_changed()

    def set_calibration(self, calibration: Calibration | None) -> None:
        if calibration != self.view.calibration:
            self.view.calibration = calibration
            self.shapes.refresh()
            self.shown.emit()

    def clear(self) -> None:
        self.set_document(None)
        self.image = self.frame = self.view.calibration = None
        self.view.set_picture(QImage())
        self.show_result(None)
        self.shown.emit()

    def show_result(self, result: Result | None) -> None:
        """A result is drawn only on the frame that it came from."""
        self._result = result
        self._refresh_result()

    def show_opinions(self, opinions: dict[str, Judgement | None]) -> None:
        """By ROI id, what its caption says in place of the frame's own probability."""
        self._opinions = opinions
        self._refresh_result()

    def set_heat_opacity(self, opacity: float) -> None:
        """From 0 to 1."""
        self.result_item.heat_opacity = opacity
        self.result_item.update()

    def set_blind(self, blind: bool) -> None:
        """A blinded reader is not told who or what drew a shape."""
        self.blind = blind
        self.labels.changed.emit()
        self.shapes.refresh()
        self.shown.emit()

    def add_overlay(self, key: str, item: QGraphicsItem) -> None:
        """Show an item, in image pixels, in place of the one that had this key."""
        self.remove_overlay(key)
        self._overlays[key] = item
        self.view.scene().addItem(item)

    def remove_overlay(self, key: str) -> None:
        if key in self._overlays:
            self.view.scene().removeItem(self._overlays.pop(key))

    def conceal(self, concealed: bool) -> None:
        """Show the bare image."""
        for item in (self.result_item, *self._overlays.values()):
            item.setVisible(not concealed)
        self.shapes.concealed = concealed
        self.shapes.refresh()

    def reveal_unseen(self, rois: Sequence[Roi]) -> bool:
        """Bring these shapes into view if one has not been seen, and tell whether that was so."""
        unseen = {roi.id for roi in rois if not self.shapes.was_seen(roi)}
        if unseen:
            self.shapes.set_hidden(self.shapes.hidden - unseen)
            self.view.viewport().repaint()
            if not all(map(self.shapes.was_seen, rois)):
                self.view.fit_window()
            self.message.emit(tr("A shape had not been in view. Look at it, then press again."))
        return bool(unseen)

    def zoom_in(self) -> None:
        self._zoom_by(ZOOM_STEP)

    def zoom_out(self) -> None:
        self._zoom_by(1 / ZOOM_STEP)

    def zoom_to_original(self) -> None:
        self.view.set_zoom(1.0)

    def fit_window(self) -> None:
        self.view.fit_window()

    def fit_width(self) -> None:
        self.view.fit_width()

    def set_inverted(self, inverted: bool) -> None:
        self.inverted = inverted
        self._render()

    def set_window(self, levels: Levels | None) -> None:
        """Show the values from `levels[0]` to `levels[1]`; None goes back to the file's window."""
        self.levels = levels
        self._render()

    def drag_window(self, step: QPointF) -> None:
        """Right widens the window and down raises its level, as in other DICOM viewers."""
        if self.frame is not None:
            low, high = self.levels or self.frame.levels
            first_width = (self.frame.levels[1] - self.frame.levels[0]) or 1.0
            width = ((high - low) or 1.0) * 2 ** (step.x() / _DRAG_PX_TO_DOUBLE_WINDOW)
            width = min(max(width, first_width / 256), first_width * 256)
            level = (low + high) / 2 + step.y() * width / (2 * _DRAG_PX_TO_DOUBLE_WINDOW)
            self.set_window((level - width / 2, level + width / 2))

    def set_tool(self, tool: Gestures) -> None:
        if tool is not self.tool:
            self.tool.leave()
            self.tool = tool
            self.shapes.set_hover(None)
            self.view.viewport().setCursor(tool.cursor)
            self.view.viewport().update()
            self.tool_changed.emit()

    def step_back(self) -> None:
        """What Esc does when nothing is being drawn."""
        if self.document.selection:
            self.document.select(())
        else:
            self.set_tool(self.select_tool)

    def undo(self) -> None:
        """The last point of the shape being drawn, or else the last edit."""
        stack = self.document.undo_stack
        if not self.tool.take_back() and stack.canUndo():
            # On a clip the edit may lie on another frame, where nothing would show it.
            self.message.emit(tr("Undone: {edit}").format(edit=stack.undoText()))
            stack.undo()
        self.view.viewport().update()

    def new_roi(self, shape: Shape, points: Sequence[Point], **fields: Any) -> Roi:
        """A shape on this frame with the current label; it is not in the document yet."""
        label = fields.pop("label", self.labels.current)
        flags = self.labels.flags_for(label)
        roi = Roi(label, shape, tuple(points), self.frame_index, flags=flags, **fields)
        if self.blind:
            self.labels.note_given([roi.id], label)
        return roi

    def add_drawn(self, roi: Roi) -> None:
        self.shapes.preview(())
        self.document.add([roi])
        self.document.select([roi.id])
        self.drawn.emit(roi.id)

    def unlocked_selection(self) -> list[Roi]:
        """The selected shapes that may be changed. Says so if a lock holds any back."""
        rois = [roi for roi in self.document.selected if not is_locked(roi)]
        if len(rois) < len(self.document.selection):
            self.message.emit(tr("A locked shape cannot be changed. Unlock it first."))
        return rois

    def nudge(self, dx: float, dy: float) -> None:
        if self.image is not None:
            moved = mover(self.unlocked_selection(), self.image.columns, self.image.rows)
            self.document.replace(moved(dx, dy), tr("Move shape"))

    def _corners(self) -> Corners:
        own, result = self.corner_text(self), self.result_item
        top_left, top_right, bottom_right = [*own.top_left], [*own.top_right], []
        if words := self.view.orientation.words:
            top_right.append(Line(words, theme.WARNING, bold=True))
        if result.result and result.isVisible():
            bottom_right.append(Line(tr(DISCLAIMER), theme.MUTED))
            if mark := result.headline:
                top_left.append(Line(mark.caption, mark.colour, bold=True))
        return Corners(top_left, top_right, [*bottom_right, *own.bottom_right], own.directions)

    def _zoom_by(self, factor: float) -> None:
        pointer = self.view.pointer
        self.view.set_zoom(self.view.zoom * factor, pointer.screen if pointer else None)

    def _render(self) -> None:
        if self.image is not None and self.frame is not None:
            pixels = windowed(self.frame, self.levels, self.inverted)
            self.view.set_picture(to_qimage(pixels), self.image.pixel_aspect)
            self.window_changed.emit()

    def _listen(self) -> None:
        self.document.changed.connect(self._document_changed)
        self.document.selection_changed.connect(self._selection_changed)

    def _document_changed(self) -> None:
        self.shapes.show(self.document, self.frame_index)
        self.labels.learn_from(self.document.rois)
        self._refresh_result()
        self.shown.emit()

    def _selection_changed(self) -> None:
        self.shapes.refresh()
        self.selection_changed.emit()

    def _refresh_result(self) -> None:
        result, path = self._result, self.image.path if self.image else None
        belongs = result is not None and (result.file, result.frame) == (path, self.frame_index)
        self.result_item.set_result(result if belongs else None, self.document, self._opinions)
