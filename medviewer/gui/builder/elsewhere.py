"""Choosing another folder to test a model on."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QHBoxLayout, QVBoxLayout

from medviewer.base.text import tr
from medviewer.gui.builder.cases import CasesForm
from medviewer.gui.builder.training import Elsewhere
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.shell import Shell


class ElsewhereDialog(QDialog):
    chosen = Signal(object)
    """An `Elsewhere`."""

    def __init__(self, shell: Shell, verb: str) -> None:
        super().__init__(shell.window)
        self.setWindowTitle(tr("Cases from elsewhere"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(720, 420)
        self.cases, self._labels = CasesForm(shell.workers), label("", "muted")
        text = tr("Another hospital: a patient id that the model knows is someone else's here")
        self.other_hospital = QCheckBox(text)
        self.go = button(verb, self._choose, primary=True)
        buttons = QHBoxLayout()
        buttons.addStretch()
        for one in (self.go, button(tr("Cancel"), self.reject)):
            one.setAutoDefault(False)  # Enter in a path only reads it.
            buttons.addWidget(one)
        column = QVBoxLayout(self)
        column.addWidget(self.cases, 1)
        column.addWidget(self._labels)
        column.addWidget(self.other_hospital)
        column.addLayout(buttons)
        self.cases.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        counts = self.cases.survey.labels[:12] if self.cases.survey else ()
        self._labels.setText(", ".join(f"{one.label}: {one.patients}" for one in counts))
        self.go.setEnabled(bool(self.cases.ready))

    def _choose(self) -> None:
        if survey := self.cases.ready:
            other = self.other_hospital.isChecked()
            self.chosen.emit(Elsewhere(survey.sources, self.cases.settings, other))
            self.accept()
