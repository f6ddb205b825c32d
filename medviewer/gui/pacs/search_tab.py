"""Searching the PACS, and fetching an exam to open it."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QStackedLayout,
    QVBoxLayout,
    QWidget,
)

from medviewer.analyses.task import X_RAY
from medviewer.base.errors import CancelledError, MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import iso_date, tr, tr_later
from medviewer.exchange.pacs.query import Found, Query, Study
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import button, label
from medviewer.gui.pacs.servers import ServerChoice, ServerDialog
from medviewer.gui.pacs.station import FETCH_LANE, PAGE, Station
from medviewer.gui.pacs.table import Table
from medviewer.gui.shell.jobs.progress import ProgressRow

if TYPE_CHECKING:
    from medviewer.exchange.pacs.settings import Server
    from medviewer.gui.pacs.fetching import Got

_NOTICE = "fetched"
_FIELDS = {
    "name": tr_later("Patient name"),
    "patient_id": tr_later("Patient ID"),
    "accession": tr_later("Accession number"),
    "date": tr_later("Exam date"),
}
_MODALITIES = {
    "": tr_later("Any"),
    "US": tr_later("Ultrasound"),
    "ES": tr_later("Endoscopy"),
    ",".join(X_RAY): tr_later("X-ray"),
    "CT": "CT",
    "MR": "MR",
}
_COLUMNS = (
    (tr_later("Patient name"), 26),
    (tr_later("Patient ID"), 21),
    (tr_later("Born"), 13),
    (tr_later("Sex"), 7),
    (tr_later("Exam date"), 13),
    (tr_later("Exam"), 26),
    (tr_later("Modality"), 12),
    (tr_later("Images"), 10),
    (tr_later("Accession number"), 18),
)


class SearchTab(QWidget):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station, self._shell = station, station.shell
        self._studies: Sequence[Study] = ()
        self._asked: Server | None = None
        """The server that the rows are of."""
        self.fields = {name: QLineEdit(clearButtonEnabled=True) for name in _FIELDS}
        self.fields["date"].setPlaceholderText(tr("today, or 2024-03"))
        self.modality = QComboBox()
        for code, name in _MODALITIES.items():
            self.modality.addItem(tr(name), code)
        self.search = button(tr("Search"), self._search)
        self.fetch = button(tr("Fetch and open"), self._fetch, primary=True)
        self.add = button(tr("Add a server…"), self._add_server, primary=True)
        self.edit = button(tr("Server settings…"), self._edit_server)
        self.server = ServerChoice(station)
        self.table, self.status = Table([(tr(title), width) for title, width in _COLUMNS]), label()
        self.searching = ProgressRow(self._shell.workers, "pacs search")
        self.fetching = ProgressRow(self._shell.workers, FETCH_LANE)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self._welcome())
        self._stack.addWidget(self._form())
        for field in self.fields.values():
            field.returnPressed.connect(self._search)
        self.table.itemActivated.connect(self.fetch.click)
        self.table.itemSelectionChanged.connect(self._enable)
        self.fetching.running_changed.connect(self._enable)
        station.servers_changed.connect(self._follow_server)
        self._follow_server()

    def _welcome(self) -> QWidget:
        about = tr(
            "Ask your hospital's IT for the server's address, port and AE title. Until you add "
            "one, medviewer connects to nothing."
        )
        column = QVBoxLayout(welcome := QWidget())
        column.addStretch(2)
        for widget in (label(tr("No PACS is set up"), "title"), label(about, "muted")):
            widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
            column.addWidget(widget)
        column.addSpacing(8)
        column.addWidget(self.add, alignment=Qt.AlignmentFlag.AlignCenter)
        column.addStretch(3)
        return welcome

    def _form(self) -> QWidget:
        asked: list[tuple[str, QWidget]] = [(tr(_FIELDS[n]), one) for n, one in self.fields.items()]
        grid = QGridLayout()
        grid.setVerticalSpacing(2)
        for at, (title, field) in enumerate((*asked, (tr("Modality"), self.modality))):
            field.setAccessibleName(title)
            grid.addWidget(label(title, "muted", wrap=False), 0, at)
            grid.addWidget(field, 1, at)
        grid.addWidget(self.search, 1, grid.columnCount())
        row = QHBoxLayout()
        row.addWidget(self.server)
        row.addWidget(self.edit)
        row.addSpacing(10)
        row.addWidget(self.status, 1)
        row.addWidget(self.fetch)
        column = QVBoxLayout(form := QWidget())
        column.addLayout(grid)
        column.addWidget(self.table, 1)
        column.addWidget(self.searching)
        column.addWidget(self.fetching)
        column.addLayout(row)
        return form

    def _add_server(self) -> None:
        ServerDialog(self._station, None).open()

    def _edit_server(self) -> None:
        ServerDialog(self._station, self._station.server).open()

    def _follow_server(self) -> None:
        server = self._station.server
        self._stack.setCurrentIndex(int(server is not None))
        if not (server and self._asked and server.label == self._asked.label):
            self.searching.drop()
            self._show(())
            self._tell("")

    def _enable(self) -> None:
        self.fetch.setEnabled(self.table.chosen is not None and not self.fetching.running)

    def _tell(self, text: str, colour: str = theme.MUTED) -> None:
        self.status.setText(text)
        self.status.setStyleSheet(f"color: {colour}")

    def _fail(self, error: MedviewerError) -> None:
        self._tell(str(error), theme.DANGER)

    def _show(self, studies: Sequence[Study]) -> None:
        self._studies = studies
        self.table.show_rows(map(_row, studies))
        self._enable()

    def _search(self) -> None:
        server = self._asked = self._station.server
        assert server
        typed = {name: field.text() for name, field in self.fields.items()}
        typed["modality"] = self.modality.currentData()

        def work(progress: Progress, cancel: Cancel) -> Found:
            from medviewer.exchange.pacs.find import find_studies

            return find_studies(server, Query(**typed), cancel)

        if not any(text.strip() for text in typed.values()):  # It would ask for the whole archive.
            typed["date"] = date.today().isoformat()
            self.fields["date"].setText(typed["date"])
        self._show(())
        self._tell("")
        self.searching.run(work, self._take, self._fail, text=tr("Asking the PACS…"))

    def _take(self, found: Found) -> None:
        self._show(found.studies)
        count = tr("Exams found: {count}.").format(count=f"{len(found.studies):,}")
        text = " ".join((count if found.studies else tr("No exam matches."), *found.warnings))
        self._tell(text, theme.WARNING if found.warnings else theme.MUTED)

    def _fetch(self) -> None:
        server, folder, at = self._station.server, self._station.library, self.table.chosen
        assert server and at is not None
        study = self._studies[at]

        def work(progress: Progress, cancel: Cancel) -> tuple["Got", Path | None]:
            from medviewer.gui.pacs.fetching import fetch_into, first_image

            got = fetch_into(server, study, folder, progress, cancel)
            return got, None if got.failure else first_image(got.files)

        self._tell("")
        self.fetching.run(
            work,
            lambda outcome: self._conclude(folder, *outcome),
            self._fail,
            text=tr("Fetching…"),
            counting=tr("Fetching: {done} of {total}"),
            writes=True,
        )

    def _conclude(self, folder: Path, got: "Got", first: Path | None) -> None:
        station = self._station
        is_waiting = self._shell.layout.page == PAGE and not station.reader.blind
        station.list_files(got.files)
        if isinstance(got.failure, CancelledError):
            text = tr("Stopped. The exam is incomplete; fetch it again to add the rest.")
            self._tell(text if got.files else "", theme.WARNING)
        elif got.failure:
            self._fail(got.failure)
            if not is_waiting:
                self._shell.notify(station.reader.describe(got.failure), "error", key=_NOTICE)
        elif first is None:
            self._tell(tr("This exam holds no images."), theme.WARNING)
        elif is_waiting:
            self._open(folder, first)
        else:
            replies = [(tr("Open"), partial(self._open, folder, first))]
            self._shell.notify(tr("The exam has been fetched."), "info", replies, _NOTICE)
        if got.warnings and not station.reader.blind:
            self._shell.notify("\n".join(got.warnings), "warning")

    def _open(self, folder: Path, first: Path) -> None:
        self._shell.withdraw(_NOTICE)
        self._station.open_file(folder, first)


def _row(study: Study) -> tuple[str, ...]:
    subject = study.subject
    return (
        subject.display_name,
        study.patient_id,
        iso_date(subject.birth_date),
        {"F": tr("F"), "M": tr("M")}.get(subject.sex, subject.sex),
        iso_date(study.date),
        study.description,
        ", ".join(study.modalities),
        "" if study.images is None else str(study.images),
        study.accession,
    )
