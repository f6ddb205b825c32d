"""Which clinical values the chosen task's models take."""

from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from medviewer.analyses.registry import TASKS
from medviewer.analyses.task import Field
from medviewer.base.errors import UsageError
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.viewport import Viewport


class FormFields(QObject):
    changed = Signal()

    def __init__(self, viewport: Viewport, choices: Choices) -> None:
        super().__init__(viewport)
        self._choices = choices
        self.fields: list[Field] = []
        choices.task_changed.connect(self._read_task)
        choices.models_changed.connect(self._read_task)
        self._read_task()

    def _read_task(self) -> None:
        task, fields = TASKS[self._choices.task], list[Field]()
        with suppress(UsageError):  # Analyze says what is wrong with the chosen models.
            fields = list(task.form(task.choose(self._choices.models))) if task.form else []
        if fields != self.fields:
            self.fields = fields
            self.changed.emit()
