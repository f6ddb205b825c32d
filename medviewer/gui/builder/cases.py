"""Choosing a folder and its spreadsheet, and seeing what of them matches."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit, QVBoxLayout, QWidget

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.gui.builder.fields import Choice, form_layout
from medviewer.gui.builder.survey import Survey, Surveyor
from medviewer.gui.look.path_field import PathField, browse_file, browse_folder
from medviewer.gui.look.widgets import label
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.jobs.workers import Workers
from medviewer.learning.manifest.sheet import Columns
from medviewer.library.store.folder import find_study

_MOST_PROBLEMS_SHOWN = 2000


class CasesForm(QWidget):
    changed = Signal()
    """`survey` is another, or None while the cases are read."""

    def __init__(self, workers: Workers) -> None:
        super().__init__()
        self._surveyor = Surveyor(approved_only=True)
        self.survey: Survey | None = None
        self.is_study = False
        images, diagnoses = tr("Outlined images"), tr("Diagnoses, as CSV or xlsx")
        self.folder = PathField(images, {tr("Folder…"): browse_folder}, images)
        browse_table = browse_file("*.csv *.xlsx *.tsv *.txt")
        self.sheet = PathField(diagnoses, {tr("File…"): browse_table}, diagnoses)
        self.outlines = Choice({"": tr("Approved only"), "all": tr("Drawn and approved")})
        self.key, self.diagnosis, self.patient, self.lesion = (Choice() for _ in range(4))
        self._pickers = (self.key, self.diagnosis, self.patient, self.lesion)
        self.progress = ProgressRow(workers, "builder")
        self.summary, self.error = label("", "heading"), label("", "error")
        self._problems_title, self.problems = label("", "muted"), QPlainTextEdit(readOnly=True)
        self._form = form_layout(
            {
                tr("Images"): self.folder,
                tr("Spreadsheet"): self.sheet,
                tr("Outlines"): self.outlines,
                tr("Match by"): self.key,
                tr("Diagnosis"): self.diagnosis,
                tr("Patient"): self.patient,
                tr("Lesion"): self.lesion,
            }
        )
        self._form.setRowVisible(self.outlines, False)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(self._form)
        column.addSpacing(6)
        for widget in (self.progress, self.error, self.summary, self._problems_title):
            column.addWidget(widget)
        column.addWidget(self.problems, 1)
        column.addStretch()
        self.folder.changed.connect(self._read)
        self.sheet.changed.connect(self._read)
        self.outlines.activated.connect(self.read_afresh)
        for picker in self._pickers:
            picker.activated.connect(lambda: self._read(Columns(*(x.value for x in self._pickers))))
        self._show(None)

    @property
    def ready(self) -> Survey | None:
        return self.survey if self.survey and self.survey.labels else None

    @property
    def settings(self) -> dict[str, str]:
        """What a run needs to read the same cases."""
        chosen = {"outlines": "all"} if self.is_study and self.outlines.value else {}
        return {**(self.survey.settings if self.survey else {}), **chosen}

    def read_afresh(self) -> None:
        self._surveyor = Surveyor(approved_only=not self.outlines.value)
        self._read(self.survey.columns if self.survey else None)

    def _read(self, columns: Columns | None = None) -> None:
        folder, sheet = self.folder.path, self.sheet.path
        self.survey, self.is_study = None, bool(folder and find_study(folder))
        self._form.setRowVisible(self.outlines, self.is_study)
        if folder or sheet:
            read = partial(self._surveyor, folder, sheet, columns)
            self.progress.run(read, self._show, self._unreadable, text=tr("Reading the cases…"))
            self.changed.emit()
        else:
            self.progress.drop()
            self._show(None)

    def _show(self, survey: Survey | None) -> None:
        self.survey, shown = survey, survey or Survey((), {}, [], [])
        titles, found = {title: title for title in shown.header}, shown.columns or Columns("", "")
        values = (found.key, found.label, found.patient, found.lesion)
        blanks = (tr("Choose…"), tr("Choose…"), tr("Automatic"), tr("Automatic"))
        for picker, value, blank in zip(self._pickers, values, blanks, strict=True):
            picker.offer({"": blank} | titles, value)
            self._form.setRowVisible(picker, bool(titles))
        self.summary.setText(_summary(survey))
        self.problems.setPlainText("\n".join(shown.problems[:_MOST_PROBLEMS_SHOWN]))
        self._problems_title.setText(tr("Left out ({count}):").format(count=len(shown.problems)))
        for widget in (self.problems, self._problems_title):
            widget.setVisible(bool(shown.problems))
        self.error.hide()
        self.changed.emit()

    def _unreadable(self, error: MedviewerError) -> None:
        self._show(None)
        self.error.setText(str(error))
        self.error.show()


def _summary(survey: Survey | None) -> str:
    if survey is None:
        return tr(
            "Choose the folder of images on which the lesions are outlined, and the spreadsheet "
            "with their diagnoses. Without a spreadsheet, each shape's label is its diagnosis."
        )
    if survey.columns and not survey.columns.label:
        return tr("Choose the column that holds the diagnosis.")
    if not survey.cases:
        return tr("Nothing matches. Under Match by, choose the column with file names or patients.")
    counts = {
        "rois": sum(len(case.rois) for case in survey.cases),
        "images": len({case.file for case in survey.cases}),
        "patients": len({case.patient for case in survey.cases} - {""}),
    }
    if counts["patients"]:
        return tr("Patients: {patients}. Images: {images}. ROIs: {rois}.").format(**counts)
    return tr(
        "Images: {images}. ROIs: {rois}. No patients are named. If a patient has several images, "
        "choose the Patient column, or the figures will be too good."
    ).format(**counts)
