"""One result from several images of a patient."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from medviewer.analyses.answers import Answers, answer_exam
from medviewer.analyses.thyroid.task import TASK
from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.finding import Fact, Result
from medviewer.gui.analysis.facts import FactList
from medviewer.gui.look.widgets import clear_layout, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.thyroid.patient_files import PatientFiles


class PatientDialog(QDialog):
    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, choices: Choices, reader: Reader
    ) -> None:
        super().__init__(shell.window)
        self._reader = reader
        self.setWindowTitle(tr("Patient result"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(860, 540)
        self.answers: Answers | None = None
        self.files = PatientFiles(shell, folder, viewport, choices, reader)
        self.files.changed.connect(self._assess)
        self._results: list[Result] = []
        self.details = QCheckBox(tr("Details"))
        self.details.toggled.connect(self._show)
        self._progress = ProgressRow(shell.workers, "analysis")
        content, scroll = QWidget(), QScrollArea()
        self._lines = QVBoxLayout(content)
        scroll.setWidget(content)
        scroll.setWidgetResizable(True)

        left, right = QVBoxLayout(), QVBoxLayout()
        left.addWidget(label(tr("This patient's images"), "heading"))
        left.addWidget(self.files)
        right.addWidget(scroll)
        right.addWidget(self._progress)
        right.addWidget(self.details)
        right.addWidget(label(tr(DISCLAIMER), "muted"))
        layout = QHBoxLayout(self)
        layout.addLayout(left, 1)
        layout.addLayout(right, 2)

    def done(self, code: int) -> None:
        self.files.stop()
        self._progress.drop()
        super().done(code)

    def _assess(self) -> None:
        self.answers = None
        clear_layout(self._lines)
        analyse = self.files.analysis()

        def work(progress: Progress, cancel: Cancel) -> tuple[Answers, list[Result]]:
            exam, analysed = analyse(progress, cancel)
            return answer_exam(TASK, exam, analysed), [result for _, result in analysed]

        self._progress.run(work, self._take, self._show_error, self.reject)

    def _take(self, found: tuple[Answers, list[Result]]) -> None:
        self.answers, self._results = found
        self._show()

    def _show(self) -> None:
        if self.answers is None:
            return
        clear_layout(self._lines)
        meaning = next((result.facts for result in self._results if result.facts), ())
        self._add(tr("Patient"), [*self.answers.facts, *meaning])
        for number, answer in enumerate(self.answers.listed, 1):
            names = dict.fromkeys(self._reader.name_of(view.file) for view in answer.lesion.views)
            facts = [Fact(tr("Seen on"), ", ".join(names)), *answer.facts()]
            self._add(tr(TASK.lesion_title).format(number=number), facts)
        if further := len(self.answers.further):
            text = tr("{count} more, none with advice, are not listed.").format(count=further)
            self._lines.addWidget(label(text, "muted"))
        for warning in dict.fromkeys(each for result in self._results for each in result.warnings):
            self._lines.addWidget(label(warning, "warning"))
        self._lines.addStretch()

    def _add(self, heading: str, facts: list[Fact]) -> None:
        section = FactList(heading, wide=True)
        self._lines.addWidget(section)
        section.show_facts([fact for fact in facts if self.details.isChecked() or not fact.detail])

    def _show_error(self, error: MedviewerError) -> None:
        self._lines.addWidget(label(str(error), "error"))
