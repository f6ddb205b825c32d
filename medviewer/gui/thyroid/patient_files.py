"""Choosing which images are one patient's, and analysing them as the window has them."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from medviewer.analyses.answers import Analysed
from medviewer.analyses.loaded import loaded_analyzer
from medviewer.analyses.parts import standing_warnings
from medviewer.analyses.registry import TASKS
from medviewer.analyses.task import Task, analyse
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.batch.analyze.frames import frame_requests, linkable
from medviewer.batch.analyze.outcome import Analysis
from medviewer.core.finding import Result, Status
from medviewer.core.image import Subject
from medviewer.core.patient import Exam
from medviewer.core.request import Request
from medviewer.formats.images.subject import read_subject
from medviewer.gui.analysis.lesions import exam_finder
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.library.exams import neighbours
from medviewer.library.source import Source


class PatientFiles(QListWidget):
    """The open image's exam, ticked, and those of its neighbours that may belong to it."""

    changed = Signal()
    _exam: Exam

    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, choices: Choices, reader: Reader
    ) -> None:
        super().__init__()
        self._folder, self._choices, self._reader = folder, choices, reader
        assert viewport.image and viewport.document
        folder.saver.flush()
        self._image, self._annotation = viewport.image, viewport.document.annotation
        self._frame = viewport.frame_index
        self._paths: list[Path] = []
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSpacing(2)
        self.itemChanged.connect(self.changed)
        image, find_exam = viewport.image, exam_finder(folder, viewport.image.path)
        paths, whole = list(folder.files.all_paths), not TASKS[choices.task].lesion_label

        def work(progress: Progress, cancel: Cancel) -> tuple[Exam, dict[Path, bool]]:
            exam, ticked = find_exam(cancel), {image.path: True}
            for path in () if whole else (*exam.files, *neighbours(paths, image.path)):
                if path in exam.files or linkable(read_subject(path) or Subject(), image.subject):
                    ticked[path] = path in exam.files
            return exam, ticked

        self._listing = shell.workers.start(work, self._fill, lane="analysis")

    def stop(self) -> None:
        self._listing.cancel()

    def ticked(self) -> list[Path]:
        states = (self.item(row).checkState() for row in range(self.count()))
        return [
            p
            for p, state in zip(self._paths, states, strict=True)
            if state == Qt.CheckState.Checked
        ]

    def analysis(self) -> Callable[[Progress, Cancel], tuple[Exam, Analysed]]:
        """Work for another thread. Only lesions that a person drew or accepted count."""
        paths, exam, locate = self.ticked(), self._exam, self._folder.places.source
        task, chosen = TASKS[self._choices.task], self._choices.models
        analysis = Analysis(task.name, options=self._choices.options)

        def work(progress: Progress, cancel: Cancel) -> tuple[Exam, Analysed]:
            analyzer, analysed = loaded_analyzer(task.name, chosen), []
            for done, path in enumerate(paths):
                progress(done, len(paths), tr("Analysing"))
                source, is_open = Source.of(path, locate), path == self._image.path
                image = self._image if is_open else source.open()
                annotation = self._annotation if is_open else source.annotation(image)
                frame = self._frame if is_open else 0
                for request in frame_requests(analysis, source, image, annotation, frame):
                    stop_if(cancel)
                    # The detector would bring back what was dismissed, and add the unseen.
                    asked = request.rois or not task.lesion_label
                    result = analyse(analyzer, request) if asked else _unasked(task, request)
                    analysed.append((request, result))
            return exam, analysed

        return work

    def _fill(self, found: tuple[Exam, dict[Path, bool]]) -> None:
        self._exam, ticked = found
        self._paths = list(ticked)
        for path in self._paths:
            item = QListWidgetItem(self._reader.name_of(path))
            item.setCheckState(Qt.CheckState.Checked if ticked[path] else Qt.CheckState.Unchecked)
            self.addItem(item)
        self.changed.emit()


def _unasked(task: Task, request: Request) -> Result:
    image = request.image
    warnings = tuple(standing_warnings(image, ()))
    return Result(image.path, request.frame, task.name, Status.NO_FINDING, warnings=warnings)
