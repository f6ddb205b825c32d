"""Which fields the chosen task's form has, and keeping its result in step with their values."""

from contextlib import suppress

from PySide6.QtCore import QObject, Qt, Signal

from medviewer.analyses.registry import TASKS
from medviewer.analyses.task import Field
from medviewer.base.errors import UsageError
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.viewport import Viewport


class FormFields(QObject):
    changed = Signal()

    def __init__(self, viewport: Viewport, choices: Choices) -> None:
        super().__init__(viewport)
        self._viewport, self._choices = viewport, choices
        self.fields: list[Field] = []
        choices.task_changed.connect(self._read_task)
        choices.models_changed.connect(self._read_task)
        for signal in (viewport.result_changed, viewport.document_changed):
            signal.connect(self._renew_if_outdated, Qt.ConnectionType.QueuedConnection)
        self._read_task()

    def _read_task(self) -> None:
        task, fields = TASKS[self._choices.task], list[Field]()
        with suppress(UsageError):  # Analyze says what is wrong with the chosen models.
            fields = list(task.form(task.choose(self._choices.models))) if task.form else []
        if fields != self.fields:
            self.fields = fields
            self.changed.emit()

    def _renew_if_outdated(self) -> None:
        """These values do not change a shape's revision, so nothing else marks a result stale."""
        document, result = self._viewport.document, self._viewport.result
        if not self.fields or document is None or result is None:
            return
        from medviewer.analyses.clinical import form_changed

        for finding in result.findings:
            roi = document.find(finding.roi_id)
            if roi and form_changed(TASKS[result.task], finding, roi):
                self._viewport.set_result(None)
                self._viewport.analyze_requested.emit()
                return
