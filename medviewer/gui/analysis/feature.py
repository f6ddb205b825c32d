"""Plugs analysis into the window: the task, the Analyze button, its menu and the results."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QToolButton, QWidget

from medviewer.analyses.registry import IMAGE_TASKS, TASKS
from medviewer.base.text import tr
from medviewer.gui.analysis.choosing import TaskChooser
from medviewer.gui.analysis.form_fields import FormFields
from medviewer.gui.analysis.models import ModelChoice
from medviewer.gui.analysis.runner import Runner
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


def install(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
    chart: Chart,
) -> None:
    TaskChooser(shell, folder, viewport, choices, reader, chart)  # first, to hear of Analyze first
    runner = Runner(shell, folder, viewport, choices, reader)

    def analyze() -> None:
        shell.layout.show_panel("results")
        viewport.analyze_requested.emit()

    def panel() -> QWidget:
        from medviewer.gui.analysis.panel import ResultPanel

        return ResultPanel(shell, folder, viewport, choices, runner)

    def prelabel() -> None:
        from medviewer.gui.analysis.prelabel import ask_and_prelabel

        ask_and_prelabel(shell, folder, viewport, browser, choices, reader)

    def update_availability() -> None:
        shell.actions["analyze"].setEnabled(bool(viewport.image))
        shell.actions["prelabel"].setEnabled(bool(folder.files.paths))

    def show_failure() -> None:
        if runner.failure:
            shell.layout.show_panel("results")

    add = partial(shell.actions.add, menu="analysis", revealing=True)
    add("analyze", tr("Analyze"), analyze, keys="Q", section="open")
    add("prelabel", tr("Pre-label the folder…"), prelabel, icon="prelabel", section="open")
    _add_task_choice(shell, choices)
    ModelChoice(shell, choices, shell.actions.submenu("analysis", tr("Models in use")))
    _add_clinical_form(shell, viewport, choices)
    shell.layout.add_panel("results", tr("Results"), panel, revealing=True)
    runner.state_changed.connect(show_failure)
    runner.restore()
    for signal in (viewport.image_changed, folder.files.arranged):
        signal.connect(update_availability)
    update_availability()


def _add_clinical_form(shell: Shell, viewport: Viewport, choices: Choices) -> None:
    values = FormFields(viewport, choices)

    def form() -> QWidget:
        from medviewer.gui.analysis.form import ClinicalForm

        return ClinicalForm(viewport, values)

    def follow_task() -> None:
        shell.layout.set_panel_available("clinical", bool(values.fields))

    shell.layout.add_panel("clinical", tr("Clinical"), form, area="annotate")
    values.changed.connect(follow_task)
    follow_task()


def _add_task_choice(shell: Shell, choices: Choices) -> None:
    choice = QComboBox()
    choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    choice.setAccessibleName(tr("Analysis"))
    choice.setToolTip(tr("Which analysis to run"))
    group = QActionGroup(shell)
    for name in IMAGE_TASKS:
        title = tr(TASKS[name].title)
        choice.addItem(title)
        action = shell.actions.add(
            f"task_{name}",
            title,
            lambda _, name=name: choices.set_task(name),
            menu="analysis",
            section="go",
            checked=False,
        )
        group.addAction(action)

    def show_task() -> None:
        choice.setCurrentIndex(IMAGE_TASKS.index(choices.task))
        shell.actions[f"task_{choices.task}"].setChecked(True)

    show_task()
    choices.task_changed.connect(show_task)
    choice.activated.connect(lambda index: choices.set_task(IMAGE_TASKS[index]))
    run = QToolButton()
    run.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    run.setDefaultAction(shell.actions["analyze"])
    run.setProperty("primary", True)
    run.setMinimumWidth(96)
    row = QHBoxLayout()
    row.setContentsMargins(4, 0, 8, 0)
    row.setSpacing(6)
    row.addWidget(choice)
    row.addWidget(run)
    shell.layout.toolbar_row.addLayout(row)
