"""The Study page."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QStackedWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look.widgets import ElidedLabel, button, label, tooltip
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.study import dialogs
from medviewer.gui.study.checks import AgreementTab, DuplicatesTab, ProgressTab
from medviewer.gui.study.conflicts import ConflictsTab
from medviewer.gui.study.names import MARKS, PAGE, mark_action
from medviewer.gui.study.patients import PatientsTab
from medviewer.gui.study.session import Session
from medviewer.library.states import State
from medviewer.study.progress import Tally


class StudyPage(QWidget):
    def __init__(
        self,
        session: Session,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        browser: Browser,
        reader: Reader,
    ) -> None:
        super().__init__()
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._session, self._reader = session, reader
        self.patients, self.progress = (
            PatientsTab(session, shell, browser, reader),
            ProgressTab(session, shell, reader),
        )
        self.duplicates, self.conflicts = (
            DuplicatesTab(session, shell, folder, viewport, browser, reader),
            ConflictsTab(session, shell, reader),
        )
        self.agreement = AgreementTab(session, shell, folder, viewport, reader)
        self.tabs = QTabWidget()
        self._tabs = {
            tr("Patients"): self.patients,
            tr("Flow chart and split"): self.progress,
            tr("Duplicates"): self.duplicates,
            tr("Second reading"): self.agreement,
            tr("Conflicts"): self.conflicts,
        }
        self.summary, self.problems = ElidedLabel(), label(role="error", wrap=False)
        self.message = label(role="muted")
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.start = button(tr("Make this folder a study"), self._start, primary=True)
        self.layout_button = button(
            tr("Folders…"), lambda: dialogs.choose_layout(session, shell, reader)
        )
        self.layout_button.setToolTip(tr("Say how folders stand for patients and lesions"))
        self.import_button = button(
            tr("Import table…"), lambda: dialogs.import_table(session, shell, reader)
        )
        self.pathology = QCheckBox(tr("Pathology"))
        self.pathology.setToolTip(tr("Hidden from annotators, so that it cannot sway an outline"))
        self.pathology.clicked.connect(lambda: session.show_pathology(self.pathology.isChecked()))
        shell.add_revealing(self.layout_button, self.import_button, self.pathology)
        self._stack = QStackedWidget()
        self._lay_out()
        for state in map(State, MARKS):
            text, key = MARKS[state]
            shell.actions.add(
                f"{mark_action(state)}_on_sheet",
                tr("Contact sheet: {action}").format(action=tr(text)),
                lambda state=state: self._mark(state),
                keys=key,
                page=PAGE,
            )
        text = tr("Contact sheet: {action}").format(action=tr("Undo"))
        shell.actions.add("undo_on_sheet", text, self._undo, keys="Ctrl+Z", page=PAGE)
        self.tabs.currentChanged.connect(self._show)
        session.loaded.connect(self._show)
        session.progressed.connect(self._show_progress)
        folder.changed.connect(self._load_if_shown)

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._viewport.about_to_leave.emit()
            self._folder.saver.flush()
            self._show()
            self._session.load()

    def _lay_out(self) -> None:
        for title, tab in self._tabs.items():
            self.tabs.addTab(tab, title)
        self._stack.addWidget(self.message)
        self._stack.addWidget(self.tabs)
        row = QHBoxLayout()
        row.setContentsMargins(10, 6, 10, 0)
        row.addWidget(self.summary, 1)
        for widget in (
            self.problems,
            self.start,
            self.pathology,
            self.layout_button,
            self.import_button,
            button(tr("Save a package…"), self._shell.actions["save_package"].trigger),
            button(tr("Merge a package…"), self._shell.actions["merge_package"].trigger),
        ):
            row.addWidget(widget)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row)
        column.addWidget(self._stack, 1)

    def _start(self) -> None:
        dialogs.start(self._session, self._shell)

    def _mark(self, state: State) -> None:
        tiles = self.patients.sheet.tiles
        if tiles.isVisible():
            tiles.mark(tiles.chosen, state)

    def _undo(self) -> None:
        if self.patients.sheet.isVisible():
            self.patients.sheet.tiles.undo()

    def _load_if_shown(self) -> None:
        if self.isVisible():
            self._session.load()

    def _show_progress(self, done: int, total: int, message: str) -> None:
        if self._session.study is None:
            self.message.setText(f"{message}: {done:,} / {total:,}")

    def _show(self) -> None:
        session, study = self._session, self._session.study
        if not self.isVisible():
            return
        rows = session.rows
        self.start.setVisible(bool(study) and not session.started)
        for widget in (self.layout_button, self.import_button):
            widget.setEnabled(bool(study))
        self.pathology.setChecked(not self._reader.hides_pathology)
        self.pathology.setEnabled(self._shell.actions["show_pathology"].isEnabled())
        name = self._reader.sees(f"{study.root.name}   ") if study else ""
        self.summary.setText(f"{name}{Tally.of(rows)}" if study else "")
        problems = list(map(self._reader.describe, study.problems)) if study else []
        self.problems.setText(tr("Unreadable files: {count}").format(count=len(problems)))
        self.problems.setToolTip(tooltip("\n".join(problems[:20])))
        self.problems.setVisible(bool(problems))
        self._stack.setCurrentIndex(int(bool(study) and not session.second_reader))
        if session.second_reader:
            self.message.setText(tr("The first reading stays hidden from a second reader."))
        elif study is None:
            opening = tr("Open the study's folder, or merge a package into a new one.")
            self.message.setText(tr("Reading the study") if session.root else opening)
        else:
            count = study.conflict_count()
            title = tr("Conflicts ({count})").format(count=count) if count else tr("Conflicts")
            self.tabs.setTabText(self.tabs.indexOf(self.conflicts), title)
            list(self._tabs.values())[self.tabs.currentIndex()].show_study()  # type: ignore[attr-defined]
