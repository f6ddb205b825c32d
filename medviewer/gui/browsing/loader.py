"""Decoding off the GUI thread: the wanted image first, then those likely to be wanted next."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from medviewer.base.errors import MedviewerError
from medviewer.base.storage import Stamp, stamp_of
from medviewer.core.image import Frame, Image
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.scale import Scale, frame_scale
from medviewer.gui.saving.places import Places
from medviewer.gui.saving.recovery import Recovered, find_copy
from medviewer.gui.saving.sheet import Sheet, read_sheet
from medviewer.gui.shell.jobs.workers import Job, Workers


@dataclass(frozen=True, eq=False)
class Loaded:
    image: Image
    image_stamp: Stamp
    index: int
    frame: Frame
    sheet: Sheet
    recovered: Recovered | None
    scale: Scale
    """What holds unless the annotation has a scale of its own."""

    def is_current(self) -> bool:
        """Whether the files are still as they were read."""
        stamps = stamp_of(self.image.path), stamp_of(self.sheet.path)
        return stamps == (self.image_stamp, self.sheet.stamp)


class Loader(QObject):
    loaded = Signal(object)
    failed = Signal(object, object)
    """The wanted path, and its MedviewerError."""

    def __init__(self, workers: Workers) -> None:
        super().__init__(workers)
        self._workers = workers
        self._ready: dict[Path, Loaded] = {}
        self._jobs: dict[Path, Job] = {}
        self._wanted: tuple[Path, int, Places] | None = None

    def load(self, path: Path, index: int, places: Places, ready: Loaded | None = None) -> None:
        """`loaded` or `failed` follows, at once if the image is ready, unless another is wanted."""
        if self._wanted and self._wanted[0] != path:
            self._cancel(self._wanted[0])
        self._wanted = path, index, places
        if ready:
            self._ready[path] = ready
        ready = self._ready.get(path)
        if ready and ready.index == min(index, ready.image.frame_count - 1) and ready.is_current():
            self._wanted = None
            # A clip that is watched fills its cache of frames, and edits are recovered only once.
            if ready.image.frame_count > 1 or ready.recovered:
                del self._ready[path]
            self.loaded.emit(ready)
        elif path not in self._jobs:
            self._start(path, index, places, "load")

    def prefetch(self, paths: Sequence[Path], places: Places, *, keep: Path) -> None:
        """Hold these images ready, and forget all others."""
        for path in (self._jobs.keys() | self._ready.keys()) - {keep, *paths}:
            self._cancel(path)
            self._ready.pop(path, None)
        for path in paths:
            if path not in self._ready and path not in self._jobs:
                self._start(path, 0, places, "prefetch")

    def clear(self) -> None:
        for path in list(self._jobs):
            self._cancel(path)
        self._ready.clear()
        self._wanted = None

    def _cancel(self, path: Path) -> None:
        if job := self._jobs.pop(path, None):
            job.cancel()

    def _start(self, path: Path, index: int, places: Places, lane: str) -> None:
        earlier = self._ready.pop(path, None)

        def arrive(loaded: Loaded) -> None:
            self._ready[path] = loaded
            if self._wanted and self._wanted[0] == path:
                self.load(*self._wanted)

        def fail(error: MedviewerError) -> None:
            if self._wanted and self._wanted[0] == path:
                self._wanted = None
                self.failed.emit(path, error)

        self._jobs[path] = self._workers.start(
            lambda *_: _read(path, index, places, earlier),
            arrive,
            fail,
            on_end=lambda: self._jobs.pop(path),
            lane=lane,
        )


def _read(path: Path, index: int, places: Places, earlier: Loaded | None) -> Loaded:
    stamp = stamp_of(path)
    if earlier and (earlier.image_stamp, earlier.index) == (stamp, index):
        image, frame = earlier.image, earlier.frame
    else:
        image = open_image(path, quick=index == 0)
        index = min(index, image.frame_count - 1)
        frame = image.read_frame(index)
    sheet = read_sheet(image, places)
    scale = frame_scale(image, sheet.annotation.calibration, places.output, index)
    return Loaded(image, stamp, index, frame, sheet, find_copy(sheet.path), scale)
