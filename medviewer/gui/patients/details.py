"""The form for a name, birth date or exam date that the files do not state."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit

from medviewer.base.errors import MedviewerError, UsageError
from medviewer.base.text import iso_date, tr
from medviewer.core.patient import Exam
from medviewer.gui.look.widgets import label
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.library.details import BIRTH_DATE, EXAM_DATE, NAME, enter_details, typed_date


class DetailsDialog(QDialog):
    def __init__(
        self, shell: Shell, folder: Folder, chart: Chart, reader: Reader, exam: Exam
    ) -> None:
        super().__init__(shell.window)
        self._shell, self._folder, self._chart, self._reader = shell, folder, chart, reader
        self._exam, self._others = exam, chart.exams
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("Patient details"))
        self.setMinimumWidth(380)
        self._before = {
            NAME: exam.patient.full_name,
            BIRTH_DATE: exam.patient.birth_date,
            EXAM_DATE: exam.date,
        }
        form = QFormLayout(self)
        self.fields: dict[str, QLineEdit] = {}
        for name, title in zip(
            self._before, (tr("Name"), tr("Birth date"), tr("Exam date")), strict=True
        ):
            value = self._before[name]
            self.fields[name] = field = QLineEdit(value if name == NAME else iso_date(value))
            field.setPlaceholderText("" if name == NAME else tr("YYYY-MM-DD"))
            field.setEnabled(name in exam.unstated)
            form.addRow(title, field)
        hint = tr("What the files state cannot be changed here. The files stay as they are.")
        form.addRow(label(hint, "muted"))
        self.problem = label(role="error")
        form.addRow(self.problem)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Save | kinds.Cancel)
        buttons.accepted.connect(self._save)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)
        reader.blind_changed.connect(self.reject)

    def _entered(self) -> dict[str, str]:
        values = dict(self._before)
        for name in self._exam.unstated:
            text = self.fields[name].text()
            values[name] = " ".join(text.split()) if name == NAME else typed_date(text)
        if values[BIRTH_DATE] > values[EXAM_DATE] > "":
            raise UsageError(tr("The exam's date lies before the birth date."))
        return {name: value for name, value in values.items() if value != self._before[name]}

    def _save(self) -> None:
        try:
            values = self._entered()
        except UsageError as error:
            self.problem.setText(str(error))
            return
        exam, others, author = self._exam, self._others, self._reader.name
        locate = self._folder.places.source
        self.setEnabled(False)
        job = self._shell.workers.start(
            lambda *_: enter_details(exam, values, author, others, locate), self._done, self._fail
        )
        self.destroyed.connect(job.cancel)

    def _done(self, _: None) -> None:
        self._chart.refresh()
        self.accept()

    def _fail(self, error: MedviewerError) -> None:
        self.setEnabled(True)
        self.problem.setText(str(error))
