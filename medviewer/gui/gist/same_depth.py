"""A scale for the exam's other frames, where no depth ruler shows which of them are alike."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QListWidgetItem, QVBoxLayout

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.calibration import Calibration
from medviewer.core.image import Image
from medviewer.formats.images.scale import CONFIRMED, confirm_scale, picture_digest
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.library.source import Source

KEY = "same depth"
_THUMBNAIL = QSize(220, 170)


@dataclass(frozen=True)
class _Picture:
    path: Path
    digest: str
    thumbnail: QImage


def offer_scale(
    shell: Shell,
    folder: Folder,
    browser: Browser,
    reader: Reader,
    marked: tuple[Image, Calibration],
    files: list[Path],
) -> None:
    """Only the doctor can tell that a frame has the same depth, so nothing is ticked for them."""
    (image, calibration), locate = marked, folder.places.source
    home = folder.annotations_path

    def look(progress: Progress, cancel: Cancel) -> list[_Picture]:
        pictures = [_picture(image)]
        for file in (file for file in files if file != image.path):
            stop_if(cancel)
            with suppress(InputError):
                pictures += map(_picture, _if_unscaled(Source.of(file, locate), image))
        return pictures

    def keep(digests: list[str]) -> None:
        shell.workers.start(
            lambda *_: confirm_scale(image, digests, calibration, home), lambda _: browser.reload()
        )

    def ask(pictures: list[_Picture]) -> None:
        shell.withdraw(KEY)
        dialog = SameDepthDialog(shell, reader, pictures)
        dialog.accepted.connect(lambda: keep([pictures[0].digest, *dialog.ticked()]))
        dialog.open()

    def tell(pictures: list[_Picture]) -> None:
        if count := len(pictures) - 1:
            text = tr("Other frames of this exam without a scale: {count}").format(count=count)
            shell.notify(text, "info", [(tr("Use this scale…"), partial(ask, pictures))], key=KEY)

    shell.workers.start(look, tell, key=KEY)


class SameDepthDialog(QDialog):
    def __init__(self, shell: Shell, reader: Reader, pictures: list[_Picture]) -> None:
        super().__init__(shell.window)
        self.setWindowTitle(tr("Frames at the same depth"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(880, 470)
        self.frames = QListWidget()
        self.frames.setViewMode(QListWidget.ViewMode.IconMode)
        self.frames.setMovement(QListWidget.Movement.Static)
        self.frames.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.frames.setSpacing(14)  # so that a tick box plainly belongs to one picture
        self.frames.setIconSize(_THUMBNAIL)
        self._items: list[tuple[QListWidgetItem, str]] = []
        for picture in pictures:
            name, icon = reader.name_of(picture.path), QIcon(QPixmap.fromImage(picture.thumbnail))
            item = QListWidgetItem(icon, name, self.frames)
            if picture is pictures[0]:
                item.setText(tr("{name} (marked)").format(name=name))
            else:
                item.setCheckState(Qt.CheckState.Unchecked)
                self._items.append((item, picture.digest))
        text = tr(
            "Tick the frames that were taken at the same depth and zoom as the marked one. On any "
            "other, its scale would give wrong sizes."
        )
        self.all_button = button(tr("Tick all"), self._tick_all)
        self.use_button = button(tr("Use the scale"), self.accept, primary=True)
        row = QHBoxLayout()
        row.addWidget(self.all_button)
        row.addStretch()
        row.addWidget(self.use_button)
        row.addWidget(button(tr("Cancel"), self.reject))
        column = QVBoxLayout(self)
        column.addWidget(label(text))
        column.addWidget(self.frames, 1)
        column.addLayout(row)

    def ticked(self) -> list[str]:
        return [own for item, own in self._items if item.checkState() is Qt.CheckState.Checked]

    def _tick_all(self) -> None:
        for item, _ in self._items:
            item.setCheckState(Qt.CheckState.Checked)


def _if_unscaled(source: Source, like: Image) -> list[Image]:
    """A frame whose depth ruler differs has a warning, and is never offered."""
    image = source.open()
    if (image.rows, image.columns, image.frame_count) != (like.rows, like.columns, 1):
        return []
    scale = source.scale(image, source.annotation(image))
    is_open = scale.calibration.source == CONFIRMED if scale.calibration else not scale.warnings
    return [image] if is_open else []


def _picture(image: Image) -> _Picture:
    grey = image.read_frame(0).grey()
    content, (rows, columns) = grey.tobytes(), grey.shape
    whole = QImage(content, columns, rows, columns, QImage.Format.Format_Grayscale8).copy()
    small = whole.scaled(
        _THUMBNAIL, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    )
    return _Picture(image.path, picture_digest(grey), small)
