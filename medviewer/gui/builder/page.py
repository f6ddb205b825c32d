"""The model builder, step by step: from a folder and a spreadsheet to a model and its paper."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QTabWidget, QVBoxLayout, QWidget

from medviewer.analyses.registry import implied_task
from medviewer.base.errors import MedviewerError, UsageError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import DISCLAIMER, tr
from medviewer.gui.builder.cases import CasesForm
from medviewer.gui.builder.classes import ClassesStep
from medviewer.gui.builder.design import DesignStep
from medviewer.gui.builder.launch import LaunchStep
from medviewer.gui.builder.results.step import ResultsStep
from medviewer.gui.builder.training import BUILD, Finished
from medviewer.gui.look.theme import MUTED
from medviewer.gui.look.widgets import ElidedLabel, button, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.child import Child
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.shell import Shell
from medviewer.learning.recipes import Training

if TYPE_CHECKING:
    from medviewer.learning.builder.preview import Preview

CASES, CLASSES, DESIGN, RUN, RESULTS = range(5)
_WIDEST_FORM_PX = 860
_PREVIEW = "builder preview"


class BuilderPage(QWidget):
    def __init__(self, shell: Shell, folder: Folder, choices: Choices) -> None:
        super().__init__()
        self._shell, self._folder, self._choices = shell, folder, choices
        self._followed: Path | None = None
        self.cases, self.classes = CasesForm(shell.workers), ClassesStep()
        self.design, self.launch = DesignStep(shell), LaunchStep(self.build)
        self.results = ResultsStep(shell, choices)
        self.launch.task.select(choices.task)
        self.progress, self.error = ProgressRow(shell.workers, "builder"), label("", "error")
        self.steps = QTabWidget()
        self.back = button(tr("Back"), lambda: self.go_to(self.steps.currentIndex() - 1))
        self.next = button(
            tr("Next step"), lambda: self.go_to(self.steps.currentIndex() + 1), primary=True
        )
        self._lay_out()
        self.cases.changed.connect(self._take_cases)
        self.classes.changed.connect(self._imply_task)
        self.launch.task.activated.connect(self._preview)
        self.steps.currentChanged.connect(self._enter)
        self.progress.running_changed.connect(self._show_state)
        self.results.wanted.connect(self._start)
        self._enter()

    def set_task(self, task: str) -> None:
        self.launch.task.select(task)
        if self.steps.currentIndex() == RESULTS:
            self.go_to(CASES)

    def go_to(self, step: int) -> None:
        self.steps.setCurrentIndex(step)

    def showEvent(self, event: QShowEvent) -> None:
        """Outlines may have been drawn since the page was last seen."""
        if event.spontaneous() or self.progress.running:
            return
        self._folder.saver.flush()
        if (folder := self._folder.annotations_path) != self._followed:
            self._followed = folder
            self.cases.folder.set_path(folder)
        self.cases.read_afresh()

    def training(self) -> Training:
        if not (survey := self.cases.ready):
            raise UsageError(tr("Choose the cases to train on."))
        if self.classes.lack:
            raise UsageError(self.classes.lack)
        task = self.launch.task.value
        request: dict[str, Any] = self.classes.request | self.design.request(self.cases.settings)
        name = self.launch.name.text().strip() or f"{task}-radiomics"
        return Training(survey.sources, Path(), task, name, **request)

    def build(self) -> None:
        try:
            self._start(Child(BUILD, self.training(), self.design.elsewhere))
        except UsageError as error:
            self._fail(error)

    def _lay_out(self) -> None:
        titles = tr("Cases"), tr("Classes"), tr("Design"), tr("Run"), tr("Results")
        forms = map(_scrolled, (self.cases, self.classes, self.design, self.launch))
        for number, (title, step) in enumerate(zip(titles, (*forms, self.results), strict=True), 1):
            self.steps.addTab(step, f"  {number}  {title}  ")
        foot = QHBoxLayout()
        foot.addWidget(ElidedLabel(tr(DISCLAIMER), colour=MUTED), 2)
        foot.addWidget(self.progress, 3)
        foot.addWidget(self.back)
        foot.addWidget(self.next)
        column = QVBoxLayout(self)
        column.setContentsMargins(10, 2, 10, 6)
        column.addWidget(self.steps, 1)
        column.addWidget(self.error)
        column.addLayout(foot)

    def _take_cases(self) -> None:
        if survey := self.cases.ready:
            self.classes.offer(survey.labels)
            self.design.offer(survey, self.cases.is_study)
        elif not self.cases.progress.running and self.steps.currentIndex() != RESULTS:
            self.go_to(CASES)
        self._show_state()
        self._preview()

    def _imply_task(self) -> None:
        request = self.classes.request
        if task := implied_task(request.get("positive") or request.get("classes", ())[:1]):
            self.launch.task.select(task)

    def _enter(self) -> None:
        self.error.hide()
        self._show_state()
        self._preview()

    def _show_state(self) -> None:
        step, running, ready = self.steps.currentIndex(), self.progress.running, self.cases.ready
        for index in (CLASSES, DESIGN, RUN):
            self.steps.setTabEnabled(index, bool(ready) or index == step)
        for form in (self.cases, self.classes, self.design, self.launch):
            form.setEnabled(not running and (form is self.cases or bool(ready)))
        self.results.set_busy(running)
        self.back.setVisible(CASES < step < RESULTS)
        self.next.setVisible(step < RUN)
        self.next.setEnabled(bool(ready))

    def _preview(self) -> None:
        self._shell.workers.cancel(_PREVIEW)
        survey = self.cases.ready
        if self.steps.currentIndex() != RUN or self.progress.running or not survey:
            return
        self.error.hide()
        self.launch.show_preview(None, None)
        try:
            training = self.training()
        except UsageError as error:
            self._fail(error)
            return

        def look(progress: Progress, cancel: Cancel) -> "Preview":
            from medviewer.learning.builder.preview import preview

            return preview(survey.cases, training)

        def show(found: "Preview") -> None:
            self.launch.show_preview(found, self.design.elsewhere)

        self._shell.workers.start(look, show, self._fail, lane="builder", key=_PREVIEW)

    def _start(self, work: Child) -> None:
        if not self.progress.running:
            self._folder.saver.flush()
            self.error.hide()
            self.progress.run(work, self._finish, self._fail)

    def _fail(self, problem: MedviewerError) -> None:
        self.error.setText(str(problem))
        self.error.show()
        if not self.isVisible():
            self._shell.workers.failed.emit(problem)

    def _finish(self, finished: Finished) -> None:
        self.results.show_runs(finished.folder)
        self.go_to(RESULTS)
        if finished.model:
            self._choices.choose_model(finished.model)
        for level, lines in (("info", finished.said), ("error", finished.problems)):
            if lines:
                self._shell.notify(" ".join(lines), level, key=f"builder {level}")


def _scrolled(form: QWidget) -> QScrollArea:
    form.setMaximumWidth(_WIDEST_FORM_PX)
    holder = QWidget()
    row = QHBoxLayout(holder)
    row.setContentsMargins(8, 14, 8, 4)
    row.addWidget(form, 100)
    row.addStretch(1)
    scroll = QScrollArea(widgetResizable=True)
    scroll.setFrameShape(QFrame.Shape.NoFrame)
    scroll.setWidget(holder)
    return scroll
