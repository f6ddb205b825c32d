"""Adds the patient list, the header, and the commands that move between patients and exams."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from medviewer.base.text import tr
from medviewer.core.patient import Exam
from medviewer.gui.patients.header import Header
from medviewer.gui.shell.chart import FILES, LIST_SETTING, PATIENTS, Chart
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

if TYPE_CHECKING:
    from medviewer.gui.patients.panel import PatientPanel


def install(shell: Shell, folder: Folder, viewport: Viewport, chart: Chart, reader: Reader) -> None:
    Patients(shell, folder, viewport, chart, reader)


class Patients(QObject):
    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, chart: Chart, reader: Reader
    ) -> None:
        super().__init__(shell)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._chart, self._reader = chart, reader
        self._panel: PatientPanel | None = None
        self._by_patient, self._progress = False, ""
        layout = shell.layout
        layout.add_panel(PATIENTS, tr("Patients"), self._build, "left", revealing=True, first=True)
        layout.set_header(Header(shell, chart, reader))
        add = partial(shell.actions.add, menu="go", section="exams", revealing=True, page=None)
        add("next_patient", tr("Next patient"), lambda: self._step_patient(1), keys="Shift+D")
        add(
            "previous_patient",
            tr("Previous patient"),
            lambda: self._step_patient(-1),
            keys="Shift+A",
        )
        add("older_exam", tr("Earlier exam"), lambda: self._step_exam(1), keys="Alt+Left")
        add("newer_exam", tr("Later exam"), lambda: self._step_exam(-1), keys="Alt+Right")
        add("patient_details", tr("Patient details…"), self._edit, keys="Ctrl+I", menu="edit")
        layout.panel_picked.connect(self._remember)
        folder.files.reading.connect(self._tell_progress)
        folder.files.read.connect(self._end_progress)
        chart.roster_changed.connect(self._offer)
        reader.blind_changed.connect(self._offer)
        self._offer()

    def _build(self) -> QWidget:
        from medviewer.gui.patients.panel import PatientPanel

        models = self._shell, self._folder, self._viewport, self._chart, self._reader
        self._panel = PatientPanel(*models)
        return self._panel

    def _tell_progress(self, done: int, total: int) -> None:
        if self._chart.roster is None and self._chart.by_patient:
            text = tr("Making the patient list: {done} of {total} files")
            self._progress = text.format(done=f"{done:,}", total=f"{total:,}")
            self._shell.notify(self._progress)

    def _end_progress(self) -> None:
        if (bar := self._shell.window.statusBar()).currentMessage() == self._progress:
            bar.clearMessage()

    def _remember(self, panel_id: str) -> None:
        if panel_id in (PATIENTS, FILES):
            self._shell.settings.set(LIST_SETTING, panel_id)
            self._by_patient = panel_id == PATIENTS
            if self._by_patient and self._chart.roster is None:
                self._chart.refresh()
            else:
                self._offer()

    def _offer(self) -> None:
        """A folder in which nothing names a patient has the file list alone."""
        roster, layout = self._chart.roster, self._shell.layout
        by_patient = bool(roster) and self._chart.by_patient
        in_a_list = layout.shown_panel("left") in (PATIENTS, FILES)
        layout.set_panel_available(PATIENTS, self._chart.named)
        if in_a_list and (by_patient != self._by_patient or not roster):
            layout.select_panel(PATIENTS if by_patient else FILES)
        self._by_patient = by_patient
        self._folder.files.roster = roster if by_patient else None

    def _listed(self) -> Sequence[tuple[Exam, ...]]:
        """Those that the search leaves."""
        roster = self._chart.roster
        return self._panel.view.patients if self._panel else roster.patients if roster else ()

    def _step_patient(self, step: int) -> None:
        listed, patient = self._listed(), self._chart.patient
        # The file last asked for counts, so that quick presses do not wait for each image.
        roster, asked = self._chart.roster, self._folder.files.current
        if roster and asked and not (self._chart.exam and self._chart.exam.maps):
            patient = exam.patient if (exam := roster.exam_of(asked)) else patient
        keys = [exams[0].patient.key for exams in listed]
        at = keys.index(patient.key) + step if patient and patient.key in keys else 0
        if 0 <= at < len(listed):
            self._chart.open(listed[at][0])
        elif listed:
            first, last = tr("This is the first patient."), tr("This is the last patient.")
            self._shell.notify(last if step > 0 else first)

    def _step_exam(self, step: int) -> None:
        exam, exams = self._chart.exam, self._chart.exams
        if exam and 0 <= (at := exams.index(exam) + step) < len(exams):
            self._chart.open(exams[at])
        elif exam:
            earlier, later = tr("There is no earlier exam."), tr("There is no later exam.")
            self._shell.notify(earlier if step > 0 else later)

    def _edit(self) -> None:
        if exam := self._chart.exam:
            from medviewer.gui.patients.details import DetailsDialog

            DetailsDialog(self._shell, self._folder, self._chart, self._reader, exam).open()
