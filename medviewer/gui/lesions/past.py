"""The lesions of the patient's earlier exams, read in a worker as they are asked for."""

from PySide6.QtCore import QObject, Signal

from medviewer.analyses.description import Earlier
from medviewer.analyses.earlier import Past
from medviewer.analyses.registry import TASKS
from medviewer.base.progress import Cancel, Progress
from medviewer.core.patient import Exam, Lesion
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.library.exams import prior_of
from medviewer.library.ties import tie_of

_JOB = "earlier lesions"
_MOST_EXAMS = 4
_Selves = dict[object, tuple[Earlier, ...]]


class PastLesions(QObject):
    """A blind reader is told of none."""

    changed = Signal()

    def __init__(
        self, shell: Shell, folder: Folder, choices: Choices, reader: Reader, chart: Chart
    ) -> None:
        super().__init__(chart)
        self._shell, self._folder = shell, folder
        self._choices, self._reader, self._chart = choices, reader, chart
        self.version = 0
        self.candidates: list[Earlier] = []
        """The latest exam's first."""
        self._selves: _Selves = {}
        self._asked: dict[object, Lesion] = {}
        for signal in (chart.changed, choices.task_changed, reader.blind_changed):
            signal.connect(self._forget)
        folder.saver.saved.connect(self._on_saved)
        self._read()

    def selves(self, lesion: Lesion) -> tuple[Earlier, ...]:
        """Empty until they are read."""
        if (tie := tie_of(lesion)) and tie not in self._asked:
            self._asked[tie] = lesion
            self._read()
        return self._selves.get(tie, ())

    def is_lost(self, lesion: Lesion) -> bool:
        """Whether it is tied to a lesion that is no longer there."""
        return self._selves.get(tie_of(lesion)) == ()

    def _on_saved(self, path: object, _annotation: object) -> None:
        """An earlier exam's last edit may be saved after it was left."""
        if self._chart.exam and path not in self._chart.exam.files:
            self._read()

    def _forget(self) -> None:
        self._asked = {}
        self._take(([], {}))
        self._read()

    def _read(self) -> None:
        self._shell.workers.cancel(_JOB)
        task, locate = TASKS[self._choices.task], self._folder.places.source
        exam, asked = self._chart.exam, dict(self._asked)
        exams: list[Exam] = []
        while exam and len(exams) < _MOST_EXAMS and (exam := prior_of(exam, self._chart.exams)):
            exams.append(exam)
        if self._reader.blind or not task.lesion_label or not (exams or asked):
            return

        def work(progress: Progress, cancel: Cancel) -> tuple[list[Earlier], _Selves]:
            past = Past(task, locate, cancel)
            candidates = [earlier for exam in exams for earlier in past.lesions(exam)]
            return candidates, {tie: past.selves(lesion) for tie, lesion in asked.items()}

        self._shell.workers.start(work, self._take, lane="past", key=_JOB)

    def _take(self, found: tuple[list[Earlier], _Selves]) -> None:
        self.candidates, self._selves = found
        self.version += 1
        self.changed.emit()
