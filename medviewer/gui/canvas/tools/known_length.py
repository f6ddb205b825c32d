"""Giving an image a scale by marking a length that the user knows."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QVBoxLayout, QWidget

from medviewer.base.errors import InputError, UsageError
from medviewer.base.text import tr
from medviewer.core.calibration import Calibration
from medviewer.core.types import Point
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.canvas.tools.click import KnownLengthTool
from medviewer.gui.look.widgets import label
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_LENGTH = re.compile(r"(\d+[.,]?\d*|[.,]\d+)\s*(mm|cm|毫米|厘米)?")


def parse_length_mm(text: str) -> float:
    match = _LENGTH.fullmatch(
        unicodedata.normalize("NFKC", text).replace("。", ".").strip().lower()
    )
    if match is None or not (value := float(match[1].replace(",", "."))):
        raise UsageError(tr("Type a length such as 10, 12.5 mm or 4 cm."))
    return value * 10 if match[2] in ("cm", "厘米") else value


class LengthDialog(QDialog):
    """Stays open until `use` takes the length without a UsageError."""

    def __init__(self, parent: QWidget, note: str, use: Callable[[float], None]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Mark a known length"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._use = use
        self.entry = QLineEdit()
        self.problem = label(note, "warning")
        buttons = QDialogButtonBox()
        buttons.addButton(tr("OK"), QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.addButton(tr("Cancel"), QDialogButtonBox.ButtonRole.RejectRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        question = label(tr("How long is the marked line, in millimetres?"), wrap=False)
        for widget in (question, self.entry, self.problem, buttons):
            column.addWidget(widget)

    def accept(self) -> None:
        try:
            self._use(parse_length_mm(self.entry.text()))
        except UsageError as error:
            self.problem.setText(str(error))
        else:
            super().accept()


class KnownLength(QObject):
    marked_without_ruler = Signal(object, object)
    """The image and its calibration."""

    def __init__(self, shell: Shell, folder: Folder, viewport: Viewport, browser: Browser) -> None:
        super().__init__(viewport)
        self._shell, self._folder = shell, folder
        self._viewport, self._browser = viewport, browser
        self._canvas = viewport.canvas
        self.tool = KnownLengthTool(viewport.canvas, self._ask)

    def add_actions(self) -> None:
        self._shell.actions.add(
            "forget_scale",
            tr("Forget the marked scale"),
            self._forget,
            menu="draw",
            section="measure",
            needs_image=True,
        )

    def _ask(self, start: Point, end: Point) -> None:
        known = self._canvas.calibration is not None
        note = tr("This replaces the scale that the image has now.") if known else ""
        dialog = LengthDialog(self._canvas, note, lambda length: self._mark(start, end, length))
        self._viewport.image_changed.connect(dialog.reject)
        dialog.open()

    def _mark(self, start: Point, end: Point, length_mm: float) -> None:
        from medviewer.formats.images.scale import marked_calibration, remember_scale

        image, index = self._canvas.image, self._canvas.frame_index
        folder = self._folder.annotations_path
        if image is None:
            return
        calibration = marked_calibration(start, end, length_mm, image.pixel_aspect)
        self._set(replace(calibration, frame=index), tr("Mark a known length"))
        self._canvas.set_tool(self._canvas.select_tool)
        reused = tr("The scale is set, and is reused on frames with the same depth ruler.")
        alone = tr("The scale is set for this image only: no depth ruler was found on it.")

        def remember() -> str:
            has_ruler = remember_scale(image, index, calibration, (start, end), folder)
            return reused if has_ruler else alone

        def announce(message: str) -> None:
            if message == alone:
                self.marked_without_ruler.emit(image, calibration)

        self._store(remember, announce)

    def _forget(self) -> None:
        from medviewer.formats.images.scale import forget_scale

        image, index = self._canvas.image, self._canvas.frame_index
        folder = self._folder.annotations_path
        if image is None:
            return

        def forget() -> str:
            forget_scale(image, folder, index)
            return tr("No marked scale applies to this image now.")

        self._set(None, tr("Forget the marked scale"))
        self._store(forget)

    def _set(self, calibration: Calibration | None, text: str) -> None:
        document = self._canvas.document
        document.set_annotation(replace(document.annotation, calibration=calibration), text)

    def _store(
        self, work: Callable[[], str], then: Callable[[str], object] = lambda _: None
    ) -> None:
        folder = self._folder.annotations_path or ""

        def run(*_: object) -> str:
            try:
                return work()
            except OSError as error:
                cause = tr("the scale cannot be kept for other frames: {reason}")
                raise InputError(folder, cause.format(reason=error.strerror)) from error

        def done(message: str) -> None:
            self._browser.reload()  # images that were read ahead still have the old scale
            self._shell.notify(message)
            then(message)

        self._shell.workers.start(run, done)
