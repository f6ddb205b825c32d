"""The endoscopist's answers on one frame of a lesion, and what pathology adds."""

from typing import Any

from PySide6.QtCore import QRegularExpression, Signal
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from medviewer.analyses.gist.entry import PATHOLOGY, QUESTIONS, Entry, Layer
from medviewer.base.text import tr
from medviewer.gui.analysis.choice import Choice
from medviewer.gui.analysis.decimal_box import DecimalBox
from medviewer.gui.look.widgets import label, tooltip


class EusForm(QWidget):
    edited = Signal()
    """By the user only."""

    def __init__(self) -> None:
        super().__init__()
        self.choices = {
            name: Choice(
                {a: f"{a.number} · {tr(a)}" if isinstance(a, Layer) else tr(a) for a in answers}
            )
            for name, (_, answers) in QUESTIONS.items()
        }
        self.proven_gist = QCheckBox(tr(PATHOLOGY["proven_gist"]))
        self.rupture = QCheckBox(tr(PATHOLOGY["rupture"]))
        self.mitoses = QLineEdit()
        self.mitoses.setValidator(QRegularExpressionValidator(QRegularExpression("[0-9]{0,3}")))
        self.specimen_mm = DecimalBox(600, tr(" mm"), tr("not resected"))
        self.specimen_mm.setKeyboardTracking(True)
        self.specimen_mm.setToolTip(tooltip(tr("The largest diameter of the resected tumour.")))
        self.pathology = QWidget()
        """The part that reveals the diagnosis."""

        form, below = QFormLayout(self), QFormLayout(self.pathology)
        for layout in (form, below):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setVerticalSpacing(3)
        for name, choice in self.choices.items():
            form.addRow(tr(QUESTIONS[name][0]), choice)
            choice.activated.connect(self.edited)
        form.addRow(self.pathology)
        below.addRow(label(tr("Pathology"), "heading"))
        below.addRow(self.proven_gist)
        below.addRow(tr(PATHOLOGY["mitoses"]), self.mitoses)
        below.addRow(tr(PATHOLOGY["specimen_mm"]), self.specimen_mm)
        below.addRow(self.rupture)
        for signal in (
            self.proven_gist.clicked,
            self.rupture.clicked,
            self.mitoses.textEdited,
            self.specimen_mm.valueChanged,
        ):
            signal.connect(self.edited)

    def entry(self) -> Entry:
        answers: dict[str, Any] = {name: box.value for name, box in self.choices.items()}
        return Entry(
            **answers,
            proven_gist=self.proven_gist.isChecked() or None,
            mitoses=int(self.mitoses.text()) if self.mitoses.text() else None,
            specimen_mm=self.specimen_mm.value() or None,
            rupture=self.rupture.isChecked() or None,
        )

    def show_entry(self, own: Entry, used: Entry) -> None:
        """`used` also holds what the lesion's other frames answer."""
        for name, box in self.choices.items():
            box.show_answer(getattr(own, name), getattr(used, name))
        for name, tick in (("proven_gist", self.proven_gist), ("rupture", self.rupture)):
            tick.setChecked(bool(getattr(own, name)))
            is_elsewhere = getattr(used, name) and not getattr(own, name)
            tick.setText(("[{}]" if is_elsewhere else "{}").format(tr(PATHOLOGY[name])))
        if own.mitoses != self.entry().mitoses:
            self.mitoses.setText("" if own.mitoses is None else str(own.mitoses))
        self.mitoses.setPlaceholderText("" if used.mitoses is None else f"[{used.mitoses}]")
        elsewhere = used.specimen_mm and f"[{used.specimen_mm:g}{tr(' mm')}]"
        if not self.specimen_mm.hasFocus():  # it would rewrite what is being typed
            self.specimen_mm.setSpecialValueText(elsewhere or tr("not resected"))
        self.specimen_mm.show_value(own.specimen_mm)
