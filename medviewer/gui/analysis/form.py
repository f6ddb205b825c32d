"""The clinical values of one lesion. They are saved with its shape, never carried to another."""

from dataclasses import replace

from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QFrame,
    QLineEdit,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from medviewer.analyses.options import CLINICAL, form_values
from medviewer.base.text import tr
from medviewer.core.roi import Roi
from medviewer.gui.analysis.form_fields import FormFields
from medviewer.gui.look.widgets import label
from medviewer.gui.shell.viewport import Viewport


class ClinicalForm(QScrollArea):
    def __init__(self, viewport: Viewport, values: FormFields) -> None:
        super().__init__(widgetResizable=True)
        self._viewport = viewport
        self.setFrameShape(QFrame.Shape.NoFrame)
        self._values = values
        self._roi: Roi | None = None
        self.fields: dict[str, QLineEdit | QComboBox] = {}
        self.note = label("", "muted")
        self._form = QFormLayout()
        body = QWidget()
        column = QVBoxLayout(body)
        column.addLayout(self._form)
        column.addWidget(self.note)
        column.addStretch()
        self.setWidget(body)
        values.changed.connect(self._build)
        viewport.about_to_leave.connect(self._store)
        viewport.selection_changed.connect(self._store)
        for signal in (
            viewport.frame_changed,
            viewport.document_changed,
            viewport.selection_changed,
        ):
            signal.connect(self._show)
        self._build()

    def _build(self) -> None:
        self.fields, self._roi = {}, None
        while self._form.rowCount():
            self._form.removeRow(0)
        for line in self._values.fields:
            field: QLineEdit | QComboBox
            if line.levels:
                field = QComboBox()
                field.addItems(["", *line.levels])
                field.activated.connect(self._store)
            else:
                field = QLineEdit(placeholderText=line.unit)
                field.editingFinished.connect(self._store)
            field.setAccessibleName(line.name)
            self.fields[line.name] = field
            self._form.addRow(label(line.name), field)
        self._show()

    def _lesion(self) -> Roi | None:
        """The selected lesion, or the frame's only one."""
        document = self._viewport.document
        if document is None:
            return None
        lesions = document.annotation.lesions(self._viewport.frame_index)
        chosen = [roi for roi in lesions if roi.id in document.selection] or lesions
        return chosen[0] if len(chosen) == 1 else None

    def _show(self) -> None:
        self._roi = roi = self._lesion()
        stored = form_values(roi) if roi else {}
        for column, field in self.fields.items():
            field.setEnabled(roi is not None)
            text = stored.get(column, "")
            if isinstance(field, QLineEdit):
                field.setText(text)
                continue
            if field.findText(text) < 0:  # typed for an earlier model
                field.addItem(text)
            field.setCurrentText(text)
        self.note.setText(
            tr(
                "The model uses these with the image. A blank one is taken from the findings "
                "form or the study, if it is there."
            )
            if roi
            else tr("Select one lesion to enter its clinical values.")
        )

    def _store(self) -> None:
        document = self._viewport.document
        roi = document.find(self._roi.id) if document and self._roi else None
        if document is None or roi is None or self._roi is None:
            return
        typed = {
            column: field.text().strip() if isinstance(field, QLineEdit) else field.currentText()
            for column, field in self.fields.items()
        }
        # Compared with what the form was filled from: after an undo, the shape is ahead of it.
        shown = form_values(self._roi)
        if all(shown.get(column, "") == text for column, text in typed.items()):
            return
        values = {column: text for column, text in (form_values(roi) | typed).items() if text}
        attributes = {**roi.attributes, CLINICAL: values}
        document.replace([replace(roi, attributes=attributes)], tr("Edit clinical values"))
