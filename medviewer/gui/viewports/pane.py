"""An image beside the active one. It is only looked at, so no edit can land on it."""

from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QMouseEvent

from medviewer.core.image import Frame, Image
from medviewer.core.types import Point
from medviewer.formats.images.scale import Scale
from medviewer.gui.browsing.loader import Loaded, Loader
from medviewer.gui.canvas.canvas import Canvas
from medviewer.gui.canvas.gestures import Gestures
from medviewer.gui.canvas.view import ImageView
from medviewer.gui.look import theme
from medviewer.gui.saving.document import Document
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.workers import Workers
from medviewer.gui.shell.viewport import Viewport


@dataclass(frozen=True)
class Place:
    path: Path
    frame: int = 0
    focus: Point | None = None
    """The middle of the lesion for which it is shown."""

    def is_at(self, other: "Place") -> bool:
        return (self.path, self.frame) == (other.path, other.frame)


class _PaneView(ImageView):
    clicked = Signal()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


class Pane(QObject):
    arrived = Signal(object)
    """A `Loaded`, to be handed to `present`."""
    failed = Signal(object)
    clicked = Signal()

    def __init__(self, workers: Workers, folder: Folder, viewport: Viewport, place: Place) -> None:
        super().__init__(viewport)
        self._folder, self._viewport = folder, viewport
        self.place = place
        self.loaded: Loaded | None = None
        self._scale = Scale(None)
        active = viewport.canvas
        self.canvas = Canvas(_PaneView, lambda _: Gestures(), active.labels)
        self.canvas.corner_text = active.corner_text
        self.canvas.shapes.show_labels = active.shapes.show_labels
        self.view = view = self.canvas.view
        assert isinstance(view, _PaneView)
        view.clicked.connect(self.clicked)
        view.frame_colour = theme.BORDER
        view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._loader = Loader(workers)
        self._loader.setParent(self)
        self._loader.loaded.connect(self.arrived)
        self._loader.failed.connect(lambda _, error: self.failed.emit(error))
        viewport.document_changed.connect(self._follow_scale)

    def read(self, *, anew: bool = False) -> None:
        """`arrived` follows, at once if the files are as they were."""
        if anew:
            self._loader.clear()
        self._loader.load(self.place.path, self.place.frame, self._folder.places)

    def present(self, loaded: Loaded) -> None:
        """An image that is open, or not yet saved, is shown with the document that is edited."""
        self.loaded, saver = loaded, self._folder.saver
        drafts = (
            d for d in (saver.current, *saver.unsaved) if d and d.image.path == self.place.path
        )
        document = next((draft.document for draft in drafts), None)
        document = document or Document(loaded.sheet.annotation)
        self._show(loaded.image, loaded.index, loaded.frame, loaded.scale, document)

    def take_over(self) -> None:
        """Show what the active viewport shows, as it shows it."""
        own = self._viewport
        if own.image and own.frame and own.document:
            self._show(own.image, own.frame_index, own.frame, own.scale, own.document)
            self.canvas.look_like(own.canvas)

    def close(self) -> None:
        self._loader.clear()
        self._viewport.document_changed.disconnect(self._follow_scale)
        self.canvas.set_document(None)
        self.view.hide()
        for part in (self.view, self.canvas, self):
            part.deleteLater()

    def _show(
        self, image: Image, index: int, frame: Frame, scale: Scale, document: Document
    ) -> None:
        self._scale = scale
        if frame is not self.canvas.frame:
            self.canvas.set_document(None)  # or showing a frame would change its selection
            self.canvas.show_frame(image, index, frame)
        self.canvas.set_document(document)
        self._follow_scale()

    def _follow_scale(self) -> None:
        self.canvas.set_calibration(self._scale.under(self.canvas.document.annotation).calibration)
