"""One frame on screen, with its shapes, its scale and its result."""

from PySide6.QtCore import QObject, Signal

from medviewer.core.calibration import Calibration
from medviewer.core.finding import Result
from medviewer.core.image import Frame, Image
from medviewer.formats.images.scale import Scale
from medviewer.gui.canvas.canvas import Canvas
from medviewer.gui.canvas.input import InputView
from medviewer.gui.canvas.tools.select import SelectTool
from medviewer.gui.saving.document import Document
from medviewer.gui.shell.reader import Reader


class Viewport(QObject):
    """Read its attributes freely; its `Browser` changes them. GUI thread only."""

    about_to_leave = Signal()
    """The last moment to finish an edit of the image or frame on screen."""
    image_changed = Signal()
    """`image`, `document`, `frame` and `frame_index` are all new; the first three may be None."""
    frame_changed = Signal()
    """Another frame is shown. It also follows every `image_changed`."""
    frames_counted = Signal()
    """`image` is the same video, now with its true number of frames."""
    document_changed = Signal()
    """An edit of the current document, whichever that is."""
    selection_changed = Signal()
    result_changed = Signal()
    analyze_requested = Signal()
    """Emit it to run the chosen task on this frame. `result_changed` follows."""

    def __init__(self, reader: Reader) -> None:
        super().__init__(reader)
        self._reader = reader
        self.canvas = Canvas(InputView, SelectTool)
        self.canvas.labels.is_secret = reader.is_secret
        self.image: Image | None = None
        self.document: Document | None = None
        self.frame: Frame | None = None
        self.frame_index = 0
        self.scale = Scale(None)
        """The file's scale, or one reused from a like frame. Measure with `calibration`."""
        self.result: Result | None = None
        """Always of the image and frame on screen, and None for a blind reader."""
        self.moving = False
        """Whether the next image is one that already stands beside this one."""
        self.about_to_leave.connect(lambda: self.canvas.tool.leave())
        reader.renamed.connect(self._sign)
        reader.blind_changed.connect(self._on_blind)

    @property
    def calibration(self) -> Calibration | None:
        """The scale that the user marked on this image, else `scale`."""
        if self.image is None or self.document is None:
            return None
        return self.scale.under(self.document.annotation).calibration

    def set_result(self, result: Result | None) -> None:
        """Show a result, unless it is of another image or frame."""
        shown = (self.image.path if self.image else None, self.frame_index)
        if result is not None and (self._reader.blind or (result.file, result.frame) != shown):
            return
        if result is not self.result:
            self.result = result
            self.canvas.show_result(result)
            self.result_changed.emit()

    def present_image(
        self, image: Image | None, document: Document | None, index: int, frame: Frame | None
    ) -> None:
        self.set_result(None)
        if self.document is not None:
            self.document.changed.disconnect(self._on_edit)
            self.document.selection_changed.disconnect(self.selection_changed)
        self.image, self.document, self.frame_index, self.frame = image, document, index, frame
        if image is None or document is None or frame is None:
            self.canvas.clear()
        else:
            self._sign()
            self.canvas.show_frame(image, index, frame)
            self.canvas.set_document(document)
            self.canvas.set_calibration(self.calibration)
            document.changed.connect(self._on_edit)
            document.selection_changed.connect(self.selection_changed)
        self.image_changed.emit()
        self.frame_changed.emit()

    def present_counted(self, image: Image) -> None:
        self.image = self.canvas.image = image
        self.frames_counted.emit()

    def present_frame(self, image: Image, index: int, frame: Frame, scale: Scale) -> None:
        self.about_to_leave.emit()
        self.set_result(None)
        self.frame_index, self.frame, self.scale = index, frame, scale
        self.canvas.show_frame(image, index, frame)
        self.canvas.set_calibration(self.calibration)
        self.frame_changed.emit()

    def _sign(self) -> None:
        if self.document:
            self.document.author = self._reader.name

    def _on_blind(self) -> None:
        self.set_result(None)
        self.canvas.set_blind(self._reader.blind)

    def _on_edit(self) -> None:
        self.canvas.set_calibration(self.calibration)
        self.document_changed.emit()
