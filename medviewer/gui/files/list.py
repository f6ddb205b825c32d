"""The open folder's files: which are listed, in what order, and which is current."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.core.image import Subject
from medviewer.gui.files.arrange import Arrangement, arrange, grouped, matcher
from medviewer.gui.saving.places import Places
from medviewer.gui.shell.jobs.workers import Workers
from medviewer.gui.shell.reader import Reader

if TYPE_CHECKING:
    from medviewer.library.roster import Roster

_FIRST_BATCH = 200
_REPORT_INTERVAL_S = 1.5


@dataclass(frozen=True)
class Badge:
    """A word or two under a file's name."""

    text: str
    colour: str


class FileList(QObject):
    arranged = Signal()
    """`paths` has changed."""
    filling = Signal()
    """The first image is on screen, and listing begins."""
    reading = Signal(int, int)
    """So many files' tags have been read, of so many. It comes only if that takes a while."""
    read = Signal()
    """Every file's tags are now in `subjects`."""
    listed = Signal()
    """The whole folder is now in `all_paths`."""
    current_changed = Signal()
    repaint_wanted = Signal()
    annotation_changed = Signal(object)
    """The path of an image whose annotation file changed, or None for any."""

    def __init__(self, workers: Workers, reader: Reader) -> None:
        super().__init__(workers)
        self._workers, self._reader = workers, reader
        self.places = Places()
        self.all_paths: list[Path] = []
        self.complete = self.tags_read = False
        self.subjects: dict[Path, Subject] = {}
        """Of the DICOM files whose headers have been read so far."""
        self.arrangement = Arrangement()
        self.current: Path | None = None
        self.query = ""
        self.annotated: bool | None = None
        self.only_title = ""
        self.only: list[Path] | None = None
        self.badge_sources: list[Callable[[Path], Badge | None]] = []
        self.roster: Roster | None = None
        """While the patient list is in use, stepping follows its order."""
        self._known: set[Path] = set()
        reader.blind_changed.connect(self._on_blind)

    @property
    def paths(self) -> list[Path]:
        """The files that search and filters leave, in the order shown."""
        return self.arrangement.paths

    @property
    def position(self) -> int | None:
        """The index of the current file in `paths`."""
        place = self.arrangement.places.get(self.current) if self.current else None
        return place[1] if place else None

    def holds(self, path: Path) -> bool:
        return path in self._known or path in self.arrangement.places

    def neighbour(self, step: int) -> Path | None:
        """From a file that is not listed, the next is the first."""
        filtered = self.only is not None or self.query or self.annotated is not None
        if self.roster and self.current and not filtered and self.roster.exam_of(self.current):
            return self.roster.file_after(self.current, step)
        position = self.position
        index = step - 1 if position is None else position + step
        return self.paths[index] if 0 <= index < len(self.paths) else None

    def set_current(self, path: Path | None) -> None:
        self.current = path
        self.current_changed.emit()

    def add_badges(self, source: Callable[[Path], Badge | None]) -> None:
        """`source` is asked as each row is painted, so it must not touch the disk."""
        self.badge_sources.append(source)

    def refresh(self) -> None:
        """Paint the rows again, after badges changed."""
        self.repaint_wanted.emit()

    def annotations_changed(self, image_path: Path | None = None) -> None:
        self.annotation_changed.emit(image_path)

    def show_only(self, paths: Iterable[Path] | None, title: str = "") -> None:
        self.only = None if paths is None else list(dict.fromkeys(paths))
        self.only_title = title
        self._rearrange()

    def search(self, query: str, annotated: bool | None = None) -> None:
        self.query, self.annotated = query, annotated
        self._rearrange()

    def _on_blind(self) -> None:
        if self._reader.blind:
            self._show(arrange([(None, self.paths)]))
        self._rearrange()

    def clear(self) -> None:
        for key in ("list", "arrange"):
            self._workers.cancel(key)
        self.all_paths, self.subjects, self._known = [], {}, set()
        self.only, self.only_title, self.current, self.complete = None, "", None, False
        self.query, self.annotated, self.tags_read = "", None, False
        self._show(Arrangement())

    def fill(self, files: Iterator[Path]) -> None:
        """List the files, then read their headers. The list grows and regroups meanwhile."""
        paths, known, subjects = self.all_paths, self._known, self.subjects
        root = self.places.folder or Path()

        def read(progress: Progress, cancel: Cancel) -> None:
            due = time.monotonic() + _REPORT_INTERVAL_S
            for path in files:
                stop_if(cancel)
                if path not in known:  # `add` may have been first
                    paths.append(path)
                    known.add(path)
                if len(paths) == _FIRST_BATCH or time.monotonic() > due:
                    progress(0, 0, "")
                    due = time.monotonic() + _REPORT_INTERVAL_S
            progress(0, len(paths), "listed")
            from medviewer.library.index import read_subjects

            reported = 0
            for path, subject in read_subjects(root, paths):
                stop_if(cancel)
                if subject:
                    subjects[path] = subject
                if time.monotonic() > due:
                    # Regrouping takes long, so it waits until twice as much is known.
                    if len(subjects) > 2 * reported:
                        progress(0, 0, "")
                        reported = len(subjects)
                    self.reading.emit(len(subjects), len(paths))
                    due = time.monotonic() + _REPORT_INTERVAL_S

        def on_done(_: None) -> None:
            self.tags_read = True
            if subjects:
                self._rearrange()
            self.read.emit()

        def on_progress(done: int, total: int, message: str) -> None:
            self._rearrange()
            if message:
                self.complete = True
                self.listed.emit()

        self.filling.emit()
        self._workers.start(read, on_done, on_progress=on_progress, lane="list", key="list")

    def add(self, files: Sequence[Path]) -> None:
        """List files that have come into the open folder, and leave all else as it is."""
        paths, known, subjects = self.all_paths, self._known, self.subjects

        def read(progress: Progress, cancel: Cancel) -> None:
            from medviewer.formats.images.subject import read_subject

            for path in files:
                stop_if(cancel)
                if subject := read_subject(path):
                    subjects[path] = subject
                if path not in known:
                    paths.append(path)
                    known.add(path)

        def on_done(_: None) -> None:
            if paths is self.all_paths:
                self._rearrange()
                self.read.emit()

        self._workers.start(read, on_done, lane="list")  # in turn after the listing

    def _rearrange(self) -> None:
        paths = list(self.all_paths if self.only is None else self.only)
        subjects, places = dict(self.subjects), self.places
        blind_name = self._reader.name_of if self._reader.blind else None
        query, annotated, in_order = self.query, self.annotated, self.only is not None

        def work(progress: Progress, cancel: Cancel) -> Arrangement:
            kept = paths
            if query and blind_name:
                kept = [path for path in kept if query.casefold() in blind_name(path).casefold()]
            elif query:
                kept = list(filter(matcher(query, subjects, places.folder), kept))
            if annotated is not None:
                kept = [p for p in kept if not cancel() and places.source(p).exists() == annotated]
            stop_if(cancel)
            if in_order or blind_name:
                return arrange([(None, kept)])
            return arrange(grouped(kept, subjects, places.folder))

        self._workers.start(work, self._show, lane="arrange", key="arrange")

    def _show(self, arrangement: Arrangement) -> None:
        self.arrangement = arrangement
        self.arranged.emit()
