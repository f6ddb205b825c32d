"""Images that came unasked: they are listed and analysed, and the open exam stays open."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from medviewer.analyses.registry import IMAGE_TASKS, TASKS
from medviewer.base.background import abandonable
from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.storage import stamp_of
from medviewer.base.text import tr
from medviewer.gui.analysis.choosing import foreseen_task
from medviewer.gui.analysis.models import chosen_folders
from medviewer.gui.pacs.station import Station
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.viewport import Viewport

_GATHER_MS = 500
_LEFT_OVER = "pacs.unanalysed"


class Arrivals(QObject):
    changed = Signal()
    _analysed = Signal(object)
    _passed_over = Signal(object)

    def __init__(
        self, station: Station, viewport: Viewport, choices: Choices, chart: Chart
    ) -> None:
        super().__init__(station)
        self._station, self._viewport = station, viewport
        self._choices, self._chart = choices, chart
        self.unseen: dict[Path, Path] = {}
        """Each file whose exam has not been opened since, with the folder that it came into."""
        self.failure = ""
        """Why the latest image that was not analysed was not."""
        self._unlisted: list[Path] = []
        self._unanalysed: dict[Path, Path] = {}
        self._in_hand: dict[Path, Path] = {}
        """What the running analysis has yet to do."""
        self.progress = station.progress_row("arrivals")
        self._gathering = QTimer(self, singleShot=True, interval=_GATHER_MS)
        self._gathering.timeout.connect(self._list)
        self._analysed.connect(self._show_result)
        self._passed_over.connect(lambda file: self.unseen.pop(file, None))
        chart.changed.connect(self._forget_seen)
        station.reader.blind_changed.connect(self._analyse)
        self._resume()

    def add(self, root: Path, files: Sequence[Path]) -> None:
        self._unlisted += files
        self.unseen |= dict.fromkeys(files, root)
        self._unanalysed |= dict.fromkeys(files, root)
        if files and not self._gathering.isActive():
            self._gathering.start()

    def remember(self) -> None:
        """As the window closes. After a crash nothing is resumed, since an image may be why."""
        if left := self._in_hand | self._unanalysed:
            stored = {str(file): str(root) for file, root in left.items()}
            settings = self._station.shell.settings
            settings.set(_LEFT_OVER, settings.get(_LEFT_OVER, {}) | stored)

    def open_newest(self) -> None:
        if self.unseen:
            file, root = self.unseen.popitem()
            self._station.open_file(root, file)
            self.changed.emit()

    def _resume(self) -> None:
        def work() -> list[tuple[str, str]]:
            return [(file, root) for file, root in left.items() if stamp_of(Path(file))]

        def take(present: list[tuple[str, str]]) -> None:
            shell.settings.set(_LEFT_OVER, {})
            for file, root in present:
                self.add(Path(root), [Path(file)])

        shell = self._station.shell
        if left := shell.settings.get(_LEFT_OVER, {}):
            shell.workers.start(lambda _, cancel: abandonable(work, cancel), take, lane=_LEFT_OVER)

    def _list(self) -> None:
        self._station.list_files(self._unlisted)
        self._unlisted = []
        self._forget_seen()
        self.changed.emit()
        self._analyse()

    def _forget_seen(self) -> None:
        if self.unseen and (exam := self._chart.exam):
            self.unseen = {file: at for file, at in self.unseen.items() if file not in exam.files}
            self.changed.emit()

    def _analyse(self) -> None:
        """For a blind reader it waits, since their results would be stored with their readings."""
        station, settings = self._station, self._station.shell.settings
        if self.progress.running or station.reader.blind or not self._unanalysed:
            return
        files, self._unanalysed = self._unanalysed, {}
        self._in_hand = dict(files)
        task_of = {root: foreseen_task(settings, self._choices, root) for root in {*files.values()}}
        models = {task: chosen_folders(settings, task) for task in IMAGE_TASKS}
        listed, source = set(filter(station.is_listed, files)), station.folder.places.source
        options = self._choices.options

        def analyse(file: Path, cancel: Cancel) -> None:
            from medviewer.analyses.kept.results import KeptResults
            from medviewer.exchange.dicom.document import is_document
            from medviewer.formats.annotations.sidecar import annotation_path
            from medviewer.formats.images.opening import open_image
            from medviewer.gui.lesions.sightings import Reading
            from medviewer.models.bundle import load_bundle

            if is_document(file):
                self._passed_over.emit(file)
            else:
                task = task_of[files[file]](open_image(file, quick=True))
                locate = source if file in listed else annotation_path
                results = KeptResults(task, list(map(load_bundle, models[task])), locate)
                Reading(TASKS[task], options, locate, {}, results).analyse(file, cancel)

        def work(progress: Progress, cancel: Cancel) -> MedviewerError | None:
            failure = None
            for done, file in enumerate(files):
                progress(done, len(files), "")
                try:
                    analyse(file, cancel)
                except MedviewerError as error:
                    failure = error
                stop_if(cancel)
                self._analysed.emit(file)
            return failure

        counting = tr("Analyzing new images: {done} of {total}")
        self.progress.run(
            work, self._conclude, on_cancel=self._give_up, text=tr("Analyzing"), counting=counting
        )

    def _give_up(self) -> None:
        self._in_hand, self._unanalysed = {}, {}

    def _show_result(self, file: Path) -> None:
        self._in_hand.pop(file, None)
        if (exam := self._chart.exam) and file in exam.files:
            from medviewer.gui.lesions.model import shared_lesions

            shell, folder = self._station.shell, self._station.folder
            shared_lesions(shell, folder, self._viewport, self._choices).frames.take_result(file)

    def _conclude(self, failure: MedviewerError | None) -> None:
        self.failure = ""
        if failure:
            self.failure = f"{tr('Not analyzed:')} {self._station.reader.describe(failure)}"
            self._station.shell.notify(self.failure)
        self.changed.emit()
        self._analyse()
