"""Analysing every image of the open exam while the doctor works."""

from PySide6.QtCore import QObject, Signal

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.gui.lesions.model import Lesions
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell

_NOTICE = "analyze exam"


class Ahead(QObject):
    """It stores results and edits nothing: what it finds is proposed when its image is shown."""

    _analysed = Signal(object)

    def __init__(self, shell: Shell, choices: Choices, reader: Reader, lesions: Lesions) -> None:
        super().__init__(lesions)
        self._shell, self._reader, self._lesions = shell, reader, lesions
        self._waiting = False
        """Asked for before the exam was known."""
        self.progress = ProgressRow(shell.workers, "exam")
        self.progress.setContentsMargins(10, 3, 6, 3)
        shell.layout.stage_column.addWidget(self.progress)
        self._analysed.connect(lesions.frames.take_result)
        lesions.changed.connect(lambda: self.start() if self._waiting else None)
        reader.blind_changed.connect(self._stop)
        choices.task_chosen.connect(self._stop)

    def start(self) -> None:
        exam, frames = self._lesions.exam, self._lesions.frames
        self._waiting = exam is not None and not frames.ready
        reading = frames.reading()
        if exam is None or self._waiting or reading.results is None:
            return
        files, shown = list(exam.files), frames.shown()
        at = files.index(shown.request.image.path) if shown else 0
        files = files[at:] + files[:at]  # What the doctor meets next comes first.

        def work(progress: Progress, cancel: Cancel) -> list[InputError]:
            failures = []
            for done, file in enumerate(files):
                progress(done, len(files), "")
                try:
                    reading.analyse(file, cancel)
                except InputError as error:
                    failures.append(error)
                self._analysed.emit(file)
            return failures

        self._shell.withdraw(_NOTICE)
        counting = tr("Analyzing the exam: {done} of {total}")
        self.progress.run(work, self._conclude, text=tr("Analyzing"), counting=counting)

    def _stop(self) -> None:
        self._waiting = False
        self.progress.drop()

    def _conclude(self, failures: list[InputError]) -> None:
        if failures:
            lines = tr("Not analyzed:"), *map(self._reader.describe, failures)
            self._shell.notify("\n".join(lines), "warning", key=_NOTICE)
        else:
            self._shell.notify(tr("The exam is analyzed."))
