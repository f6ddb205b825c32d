"""Every kept run, and what can be done with the chosen one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QPushButton, QTabWidget, QVBoxLayout, QWidget

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.gui.builder import views
from medviewer.gui.builder.card import figures_line
from medviewer.gui.builder.elsewhere import ElsewhereDialog
from medviewer.gui.builder.fields import Choice
from medviewer.gui.builder.results.readers import Readers
from medviewer.gui.builder.results.tabs import LANE, Comparison, Mistakes, Overview, Parts
from medviewer.gui.builder.training import REPEAT, TEST_ELSEWHERE
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.jobs.child import Child
from medviewer.gui.shell.shell import Shell
from medviewer.models.bundle import Bundle, load_bundle

if TYPE_CHECKING:
    from medviewer.gui.builder.results.opened import Opened
    from medviewer.learning.builder.runs import Listed


class ResultsStep(QWidget):
    wanted = Signal(object)
    """A `Child` to run, which gives a `Finished`."""

    def __init__(self, shell: Shell, choices: Choices) -> None:
        super().__init__()
        self._shell, self._choices = shell, choices
        self.opened: Opened | None = None
        self._wanted, self._busy = "", False
        self.runs, self.message = Choice(), label("", "muted")
        self.paper_button = button(tr("Open the paper"), self._open_paper, primary=True)
        self.test_button = button(tr("Test on another folder…"), self._test_elsewhere)
        self._more, menu = QPushButton(tr("More")), QMenu(self)
        self.repeat = menu.addAction(tr("Build it again from its record"), self._repeat)
        self.use = menu.addAction(tr("Use this model"), self._use)
        menu.addAction(tr("Show the files"), lambda: views.open_outside(self._folder))
        self._more.setMenu(menu)
        self.overview, self.mistakes = Overview(), Mistakes(shell.workers)
        self.parts, self.readers = Parts(shell.workers), Readers()
        self.comparison, self.tabs = Comparison(shell.workers), QTabWidget()
        self.tabs.addTab(self.overview, tr("Overview"))
        self.tabs.addTab(self.mistakes, tr("Wrongly judged"))
        self.tabs.addTab(self.parts, tr("Figures and tables"))
        self.tabs.addTab(self.readers, tr("Reader study"))
        self.tabs.addTab(self.comparison, tr("Compare runs"))
        top = QHBoxLayout()
        top.addWidget(self.runs, 1)
        for widget in (self.paper_button, self.test_button, self._more):
            top.addWidget(widget)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 8, 0, 0)
        column.addLayout(top)
        column.addWidget(self.message)
        column.addWidget(self.tabs, 1)
        column.addStretch()
        self.runs.activated.connect(self._open)
        self.readers.wanted.connect(self.wanted)
        self._show(None)

    def showEvent(self, event: QShowEvent) -> None:
        """The command line may have added a run, or a set to one."""
        if not event.spontaneous():
            self.show_runs()

    def show_runs(self, folder: Path | None = None) -> None:
        def find(*_: object) -> list["Listed"]:
            from medviewer.learning.builder.runs import list_runs

            return list_runs()

        self._wanted = str(folder.resolve()) if folder else self._wanted
        self._shell.workers.cancel("open run")
        self._shell.workers.start(find, self._offer, lane=LANE, key="list runs")

    def set_busy(self, busy: bool) -> None:
        self._busy = busy
        for control in (self.test_button, self.repeat, self.readers.controls):
            control.setEnabled(not busy and self.opened is not None)

    @property
    def _folder(self) -> Path:
        return Path(self.runs.value)

    def _offer(self, runs: Sequence["Listed"]) -> None:
        names = {str(x.folder): f"{x.name}   {x.created[:16].replace('T', ' ')}" for x in runs}
        areas = {str(x.folder): figures_line(x.metrics, ["auc"]) for x in runs}
        self.runs.offer({key: f"{names[key]}   {areas[key]}" for key in names}, self._wanted)
        self.comparison.offer(names)
        if runs:
            self._open()
        else:
            self._show(None, tr("No model has been built yet. Every run will be kept here."))

    def _open(self) -> None:
        def read(*_: object) -> "Opened":
            from medviewer.gui.builder.results.opened import open_run

            return open_run(folder)

        def fail(error: MedviewerError) -> None:
            self._show(None, str(error))

        folder, self._wanted = self._folder, self.runs.value
        if not (self.opened and self.opened.folder == folder):
            self._show(None)
        self._shell.workers.start(read, self._show, fail, lane=LANE, key="open run")

    def _show(self, opened: "Opened | None", instead: str = "") -> None:
        self.opened = opened
        self.message.setText(instead or tr("Reading the runs…"))
        self.message.setHidden(bool(opened))
        self.tabs.setVisible(bool(opened))
        self.paper_button.setEnabled(bool(opened))
        self._more.setEnabled(bool(opened))
        self.set_busy(self._busy)
        if opened:
            for tab in (self.overview, self.mistakes, self.parts, self.readers):
                tab.show_run(opened)

    def _open_paper(self) -> None:
        if self.opened and self.opened.document.is_file():
            views.open_outside(self.opened.document)
        elif self.opened:
            self._shell.notify(f"{self.opened.document}: {tr('does not exist')}", "error")

    def _test_elsewhere(self) -> None:
        dialog, folder = ElsewhereDialog(self._shell, tr("Test the model")), self._folder
        dialog.chosen.connect(lambda other: self.wanted.emit(Child(TEST_ELSEWHERE, folder, other)))
        dialog.open()

    def _repeat(self) -> None:
        self.wanted.emit(Child(REPEAT, self._folder))

    def _use(self) -> None:
        def use(bundle: Bundle) -> None:
            self._choices.choose_model(bundle)
            self._shell.notify(tr("Analyze now uses {name}.").format(name=bundle.name))

        folder = self._folder
        self._shell.workers.start(lambda *_: load_bundle(folder), use)
