"""The states of the exams on screen, read off the GUI thread."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QObject, Signal

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress
from medviewer.core.patient import Exam
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.workers import Job, Workers
from medviewer.library.exam_state import ExamState, exam_state
from medviewer.library.source import Locate


class States(QObject):
    changed = Signal()

    def __init__(self, workers: Workers, folder: Folder) -> None:
        super().__init__(workers)
        self._workers, self._folder = workers, folder
        self.known: dict[str, ExamState | None] = {}
        """By the exam's key. None where it cannot be told."""
        self._fresh: set[str] = set()
        self._jobs: dict[str, Job] = {}

    def has(self, exam: Exam) -> bool:
        return exam.key in self._fresh or exam.key in self._jobs

    def fetch(self, exams: Iterable[Exam]) -> None:
        """Read these, and stop reading any others."""
        wanted = {exam.key: exam for exam in exams}
        for key in self._jobs.keys() - wanted.keys():
            self._jobs.pop(key).cancel()
        for key, exam in wanted.items():
            if not self.has(exam):
                work = partial(_read, exam, self._folder.places.source)
                self._jobs[key] = self._workers.start(work, partial(self._keep, key), lane="states")

    def outdate(self, exam: Exam | None = None) -> None:
        """The old state stays on show until the new one is read."""
        for key in [exam.key] if exam else [*self._fresh, *self._jobs]:
            self._fresh.discard(key)
            if job := self._jobs.pop(key, None):
                job.cancel()

    def _keep(self, key: str, state: ExamState | None) -> None:
        del self._jobs[key]
        self.known[key] = state
        self._fresh.add(key)
        self.changed.emit()


def _read(exam: Exam, locate: Locate, progress: Progress, cancel: Cancel) -> ExamState | None:
    try:
        return exam_state(exam, locate, cancel)
    except (InputError, OSError):  # The report says why.
        return None
