"""The status bar: the pixel under the pointer, the display window, the scale and the last save."""

import math

import numpy as np
from PySide6.QtCore import QObject

from medviewer.base.text import tr
from medviewer.core.calibration import Calibration
from medviewer.formats.images.scale import CONFIRMED, MARKED, REUSED
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import ElidedLabel, tooltip
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.layout import IMAGES_PAGE
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_GAP_PX = 10


def install(shell: Shell, folder: Folder, viewport: Viewport, reader: Reader) -> None:
    Status(shell, folder, viewport, reader)


class Status(QObject):
    def __init__(self, shell: Shell, folder: Folder, viewport: Viewport, reader: Reader) -> None:
        super().__init__(viewport)
        self._shell, self._folder = shell, folder
        self._viewport, self._reader = viewport, reader
        self._pointer: tuple[float, float] | None = None
        bar = shell.window.statusBar()
        letter_px = bar.fontMetrics().horizontalAdvance("0")
        self.pixel, self.display, self.scale, self.saving = fields = [
            ElidedLabel(width_px=letters * letter_px, colour=theme.MUTED)
            for letters in (28, 25, 37, 11)
        ]
        for field in fields:
            bar.addPermanentWidget(field)
        canvas = viewport.canvas
        canvas.cursor_moved.connect(self._on_pointer)
        canvas.zoom_changed.connect(self._show_display)
        canvas.window_changed.connect(self._show_display)
        viewport.frame_changed.connect(self._show_all)
        reader.blind_changed.connect(self._show_saving)
        viewport.document_changed.connect(self._show_scale)
        folder.saver.state_changed.connect(self._show_saving)
        shell.layout.page_changed.connect(self._arrange)
        bar.messageChanged.connect(lambda _: self._arrange())
        self._show_all()

    def _arrange(self) -> None:
        """While a message passes, the readings give way to it."""
        bar, on_images = self._shell.window.statusBar(), self._shell.layout.page == IMAGES_PAGE
        message = bar.currentMessage()
        room_px = bar.width() - bar.fontMetrics().horizontalAdvance(message)
        for field in (self.saving, self.scale, self.display, self.pixel):
            room_px -= field.sizeHint().width() + _GAP_PX
            field.setVisible(on_images and (room_px > 0 or not message or field is self.saving))

    def _show_all(self) -> None:
        self._show_pixel()
        self._show_display()
        self._show_scale()
        self._show_saving()

    def _on_pointer(self, x: float, y: float) -> None:
        self._pointer = x, y
        self._show_pixel()
        self._show_scale()

    def _show_pixel(self) -> None:
        frame, text = self._viewport.frame, ""
        if frame and self._pointer:
            x, y = map(math.floor, self._pointer)
            if 0 <= y < frame.values.shape[0] and 0 <= x < frame.values.shape[1]:
                value = ", ".join(f"{one:.6g}" for one in np.ravel(frame.values[y, x]).tolist())
                text = tr("x {x}  y {y}  value {value}").format(x=x, y=y, value=value)
        self.pixel.setText(text)

    def _show_display(self) -> None:
        canvas, text = self._viewport.canvas, ""
        if canvas.frame:
            low, high = canvas.levels or canvas.frame.levels
            digits = 0 if high - low >= 20 else 2
            text = tr("{zoom:.0%}   W {width}  L {level}").format(
                zoom=canvas.view.zoom,
                width=f"{high - low:.{digits}f}",
                level=f"{(low + high) / 2:.{digits}f}",
            )
        self.display.setText(text)

    def _show_scale(self) -> None:
        text = (
            _describe_scale(self._viewport.calibration, self._pointer)
            if self._viewport.image
            else ""
        )
        if text != self.scale.text():
            self.scale.setText(text)
            self.scale.setToolTip(tooltip(text))

    def _show_saving(self) -> None:
        saver, draft = self._folder.saver, self._folder.saver.current
        if any(own.failure for own in saver.unsaved):
            self.saving.setText(tr("Not saved"), theme.DANGER)
        elif draft and draft.unsaved:
            self.saving.setText(
                tr("Saving…") if saver.auto_save else tr("Not saved"), theme.WARNING
            )
        else:
            self.saving.setText(tr("Saved") if draft and draft.sheet.digest else "", theme.GOOD)
        where = self._reader.sees(str(draft.sheet.path)) if draft else ""
        self.saving.setToolTip(tooltip(where) if where else "")


def _describe_scale(calibration: Calibration | None, pointer: tuple[float, float] | None) -> str:
    """Where regions differ, the one under the pointer speaks."""
    if calibration is None or calibration.spacing_mm is None:
        return tr("No scale: sizes are in pixels")
    spacing: tuple[float, float] | None = calibration.spacing_mm
    if pointer and any(region.holds(pointer) for region in calibration.regions):
        spacing = calibration.spacing_at([pointer])
    if spacing is None:
        return tr("No length scale in this region")
    sources = {
        MARKED: tr("marked on this image"),
        REUSED: tr("marked on a like frame"),
        CONFIRMED: tr("taken from another frame"),
        "SequenceOfUltrasoundRegions": tr("ultrasound region"),
        "PixelSpacing": tr("from the file"),
        "ImagerPixelSpacing": tr("at the detector"),
    }
    size = " × ".join(dict.fromkeys(f"{step:.3g}" for step in spacing[::-1]))
    source = sources.get(calibration.source, calibration.source)
    return tr("{size} mm/px ({source})").format(size=size, source=source)
