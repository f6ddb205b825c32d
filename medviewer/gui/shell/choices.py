"""Which analysis the user has chosen, with which models and options."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from medviewer.analyses.options import OVERRULE
from medviewer.analyses.registry import IMAGE_TASKS
from medviewer.gui.shell.settings import Settings
from medviewer.models.bundle import Bundle


class Choices(QObject):
    task_changed = Signal()
    task_chosen = Signal(bool)
    """The user has chosen `task`, maybe the one in use: for the folder, or else for this exam."""
    task_needed = Signal()
    """Emit it before the task matters. The input check may not have been asked until then."""
    models_changed = Signal()
    options_changed = Signal()
    train_requested = Signal(str)
    """The user wants to train a model for this task."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._settings = settings
        task = settings.get("task", "")
        self.task = self.own_task = task if task in IMAGE_TASKS else IMAGE_TASKS[0]
        self.options: dict[str, Any] = settings.get("analysis.options", {})
        self.models: tuple[Bundle, ...] = ()
        """They replace the current task's default parts."""

    def set_task(self, task: str) -> None:
        """The user's own choice, which wins over what an image suggests."""
        self.own_task = task
        self._settings.set("task", task)
        self.suggest_task(task)
        self.task_chosen.emit(True)

    def set_exam_task(self, task: str) -> None:
        """The user's choice for the open exam alone. Other patients keep their analysis."""
        self.suggest_task(task)
        self.task_chosen.emit(False)

    def suggest_task(self, task: str) -> None:
        if task != self.task:
            self.task = task
            self.models = ()
            self.task_changed.emit()

    def set_models(self, bundles: Sequence[Bundle]) -> None:
        self.models = tuple(bundles)
        self.models_changed.emit()

    def choose_model(self, bundle: Bundle) -> None:
        """Use a model, say a newly trained one, for its task from now on."""
        if bundle.task in IMAGE_TASKS:
            self.set_task(bundle.task)
        self.set_models([*(own for own in self.models if own.part != bundle.part), bundle])

    def set_option(self, key: str, value: Any) -> None:
        """A JSON value for `Request.options`, remembered between runs. None removes it."""
        options = {**self.options, key: value}
        self.options = {name: own for name, own in options.items() if own is not None}
        lasting = {name: own for name, own in self.options.items() if name != OVERRULE}
        self._settings.set("analysis.options", lasting)
        self.options_changed.emit()

    def overrule(self, file: Path) -> None:
        """Analyse a file against the input check, until the program is closed."""
        self.set_option(OVERRULE, [*self.options.get(OVERRULE, ()), str(file)])
