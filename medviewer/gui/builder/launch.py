"""The last look before a run: which patients go where."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QVBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.gui.builder.fields import Choice, form_layout, task_titles
from medviewer.gui.builder.training import Elsewhere
from medviewer.gui.builder.views import TextTable
from medviewer.gui.look.widgets import button, label

if TYPE_CHECKING:
    from medviewer.learning.builder.preview import Preview


class LaunchStep(QWidget):
    def __init__(self, build: Callable[[], None]) -> None:
        super().__init__()
        self.task, self.name = Choice(task_titles()), QLineEdit(placeholderText=tr("Automatic"))
        self.sets, self.remarks, self.warnings = TextTable(), label(), label("", "warning")
        self.button = button(tr("Build the model"), build, primary=True)
        row = QHBoxLayout()
        row.addWidget(self.button)
        row.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(form_layout({tr("For"): self.task, tr("Name"): self.name}))
        column.addSpacing(6)
        for widget in (self.sets, self.remarks, self.warnings):
            column.addWidget(widget, 100 * (widget is self.sets))
        column.addLayout(row)
        column.addStretch(1)
        self.show_preview(None, None)

    def show_preview(self, preview: "Preview | None", elsewhere: Elsewhere | None) -> None:
        self.sets.setVisible(bool(preview))
        self.remarks.setVisible(bool(preview))
        self.warnings.setVisible(bool(preview and preview.warnings))
        if preview is None:
            return
        rows = [[title, *map(str, (*counts, sum(counts)))] for title, counts in preview.sets]
        self.sets.show_rows([tr("Patients"), *preview.classes, tr("All")], rows)
        self.sets.fit_height()
        lines = [tr("The internal estimate: {protocol}.").format(protocol=preview.protocol)]
        if elsewhere:
            lines.append(
                tr("The finished model is then tested on {name}.").format(name=elsewhere.name)
            )
        self.remarks.setText("\n".join(lines))
        self.warnings.setText("\n".join(preview.warnings))
