"""What lies over the image for a blind reader: all of it, until its writing has been found."""

from functools import partial

import numpy as np
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QGraphicsPixmapItem

from medviewer.base.progress import Cancel, Progress
from medviewer.core.image import Image
from medviewer.core.types import Box
from medviewer.gui.canvas.picture import to_qimage
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.reports.marks import COVER_RGB

_KEY = "blind cover"
_STRETCHES_AHEAD = 60


class BlindCover(QGraphicsPixmapItem):
    """Not one of the canvas's overlays, which a held key hides."""

    def __init__(self, shell: Shell, viewport: Viewport, reader: Reader) -> None:
        super().__init__()
        self._shell, self._viewport, self._reader = shell, viewport, reader
        self._image: Image | None = None
        self._writing: dict[int, list[Box]] = {}
        """By the first frame of each stretch that has been searched."""
        self._searching: int | None = None
        self.setZValue(1)
        viewport.canvas.view.scene().addItem(self)

    def refresh(self) -> None:
        image, frame = self._viewport.image if self._reader.blind else None, self._viewport.frame
        if image is not self._image:
            self._shell.workers.cancel(_KEY)
            self._image, self._writing, self._searching = image, {}, None
        if not (image and frame):
            self.setPixmap(QPixmap())
            return
        from medviewer.models.text.frames import stretch_length
        from medviewer.study.blind import revealing_pixels

        length = stretch_length(image)
        start = self._viewport.frame_index // length * length
        if start in self._writing:
            hidden = revealing_pixels(frame.grey(), image.calibration, self._writing[start])
        else:
            hidden = np.ones((image.rows, image.columns), bool)
        colours = np.array([(0, 0, 0, 0), (*COVER_RGB, 255)], np.uint8).view(np.uint32)[:, 0]
        pixels = colours[hidden.view(np.uint8)].view(np.uint8).reshape(*hidden.shape, 4)
        self.setPixmap(QPixmap.fromImage(to_qimage(pixels)))
        coming = range(start, image.frame_count, length)[:_STRETCHES_AHEAD]
        wanted = next((first for first in coming if first not in self._writing), None)
        if wanted is not None and self._searching is None:
            self._search(image, wanted)

    def _search(self, image: Image, start: int) -> None:
        def search(progress: Progress, cancel: Cancel) -> list[Box]:
            from medviewer.study.blind import find_writing

            return find_writing(image, start, cancel)

        self._searching = start
        self._shell.workers.start(
            search, partial(self._found, start), on_end=self._ended, lane="blind", key=_KEY
        )

    def _ended(self) -> None:
        self._searching = None

    def _found(self, start: int, writing: list[Box]) -> None:
        self._writing[start] = writing
        self.refresh()
