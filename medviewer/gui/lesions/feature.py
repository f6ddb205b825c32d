"""Plugs the lesion list into the window, with the analysis of a whole exam."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from medviewer.analyses.registry import TASKS
from medviewer.base.text import tr
from medviewer.gui.shell.chart import Chart, LesionRow
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

if TYPE_CHECKING:
    from medviewer.gui.lesions.ahead import Ahead
    from medviewer.gui.lesions.model import Lesions

PANEL = "lesions"
_MOST_IN_THE_PATIENT_LIST = 12


class _Forms(QObject):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.by_task: dict[str, Callable[[], QWidget]] = {}


def add_form(shell: Shell, task: str, make: Callable[[], QWidget]) -> None:
    """The selected lesion's form for this task. It is made when it is first shown."""
    _forms(shell)[task] = make


def install(
    shell: Shell, folder: Folder, viewport: Viewport, choices: Choices, reader: Reader, chart: Chart
) -> None:
    @cache
    def lesions() -> "Lesions":
        from medviewer.gui.lesions.model import shared_lesions

        model = shared_lesions(shell, folder, viewport, choices)
        model.changed.connect(listing.start)
        return model

    @cache
    def ahead() -> "Ahead":
        from medviewer.gui.lesions.ahead import Ahead

        return Ahead(shell, choices, reader, lesions())

    def panel() -> QWidget:
        from medviewer.gui.lesions.panel import LesionPanel

        choices.task_needed.emit()
        return LesionPanel(shell, folder, choices, reader, lesions(), _forms(shell))

    def analyze_exam() -> None:
        viewport.about_to_leave.emit()
        choices.task_needed.emit()
        # In turn after the choice of the task.
        shell.workers.start(lambda *_: None, lambda _: start_ahead(), lane="analysis")

    def start_ahead() -> None:
        shell.layout.show_panel("results")
        if TASKS[choices.task].shape_label:
            shell.layout.show_panel(PANEL)
        ahead().start()

    def list_under_the_exam() -> None:
        if not (chart.exam and chart.by_patient):
            return
        answers = [each for each in lesions().all if each.lesion.reviewed]
        rows = []
        for each in answers[:_MOST_IN_THE_PATIENT_LIST]:
            said = each.description
            detail = " · ".join(filter(None, (said.place, said.size, lesions().from_form(each))))
            rows.append(LesionRow(reader.sees(each.title), detail, partial(show, each.key)))
        if _shown(rows) != _shown(chart.lesions):
            chart.set_lesions(rows)

    def show(key: str) -> None:
        if answer := lesions().answer_of(key):
            lesions().show(answer)

    listing = QTimer(viewport, singleShot=True, interval=0)
    listing.timeout.connect(list_under_the_exam)
    for signal in (chart.changed, chart.roster_changed):
        signal.connect(listing.start)
    listing.start()
    shell.layout.add_panel(PANEL, tr("Lesions"), panel, area="left")
    add = partial(shell.actions.add, menu="analysis", section="open")
    add("analyze_exam", tr("Analyze the exam"), analyze_exam, keys="Shift+Q", revealing=True)
    add("lesions", tr("Lesions"), lambda: shell.layout.show_panel(PANEL), keys="Ctrl+L")


def _forms(shell: Shell) -> dict[str, Callable[[], QWidget]]:
    return (shell.findChild(_Forms) or _Forms(shell)).by_task


def _shown(rows: Sequence[LesionRow]) -> list[tuple[str, str]]:
    return [(row.title, row.detail) for row in rows]
