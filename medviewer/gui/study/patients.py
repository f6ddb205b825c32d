"""The study by patient: the list, each lesion's data, and the contact sheet."""

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QSplitter,
    QTableWidget,
    QTableWidgetItem,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.text import tr
from medviewer.formats.images.scan import natural_key
from medviewer.formats.tables.table import fold
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look import theme
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.study.contact_sheet import ContactSheet
from medviewer.gui.study.listing import COLOURS
from medviewer.gui.study.session import Session
from medviewer.library.folder import LESION_FIELDS, SPLIT
from medviewer.library.states import State
from medviewer.library.store.following import Key
from medviewer.study.study import Row, by_patient

_PATIENT = Qt.ItemDataRole.UserRole
_MOST_LESIONS_IN_VIEW = 4


class LesionTable(QTableWidget):
    """One row a lesion. A cell is stored as soon as it is edited."""

    def __init__(self, session: Session, reader: Reader) -> None:
        super().__init__()
        self._reader = reader
        self._session = session
        self._keys: list[Key] = []
        self._fields: list[str] = []
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setMinimumSectionSize(110)
        self.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setCornerButtonEnabled(False)
        self.setStyleSheet(f"QTableWidget {{ gridline-color: {theme.HOVER} }}")
        self.itemChanged.connect(self._store)

    def show_lesions(self, keys: list[Key]) -> None:
        lesions = self._session.lesion_data(keys)
        self.setVisible(bool(lesions))
        editing = self.state() is QTableWidget.State.EditingState
        if editing and keys == self._keys and lesions:
            return
        keys, data = list(lesions), list(lesions.values())
        self._keys = keys
        fields = dict.fromkeys([*LESION_FIELDS, *(n for one in data for n in one)])
        self._fields = list(filter(self._session.shows, fields))
        with QSignalBlocker(self):
            self.setRowCount(len(keys))
            self.setColumnCount(len(self._fields))
            self.setHorizontalHeaderLabels([tr(name) for name in self._fields])
            name = tr("{patient}, lesion {lesion}")
            sees = self._reader.sees
            self.setVerticalHeaderLabels(
                [name.format(patient=sees(k[1]), lesion=sees(k[2])) for k in keys]
            )
            for row, values in enumerate(data):
                for column, field in enumerate(self._fields):
                    self.setItem(row, column, QTableWidgetItem(values.get(field, "")))
        rows_px = min(len(keys), _MOST_LESIONS_IN_VIEW) * self.verticalHeader().defaultSectionSize()
        bar_px = self.horizontalScrollBar().sizeHint().height() * (len(self._fields) > 7)
        self.setFixedHeight(self.horizontalHeader().sizeHint().height() + rows_px + bar_px + 4)

    def _store(self, item: QTableWidgetItem) -> None:
        values = {self._keys[item.row()]: {self._fields[item.column()]: item.text().strip()}}
        author = self._reader.name
        self._session.write(lambda study: study.enter(values, author))


class PatientsTab(QSplitter):
    def __init__(self, session: Session, shell: Shell, browser: Browser, reader: Reader) -> None:
        super().__init__()
        self._session = session
        self._rows: dict[str, list[Row]] = {}
        self.search = QLineEdit(placeholderText=tr("Search patients"), clearButtonEnabled=True)
        self.patients = QTreeWidget()
        self.patients.setHeaderLabels([tr("Patient"), tr("To review"), tr("Done"), tr("Set")])
        self.patients.setRootIsDecorated(False)
        self.patients.setUniformRowHeights(True)
        self.patients.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        header = self.patients.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setResizeContentsPrecision(50)
        self.patients.setMinimumWidth(265)
        self.lesions, self.sheet = (
            LesionTable(session, reader),
            ContactSheet(session, shell, browser, reader),
        )
        for upper, lower in ((self.search, self.patients), (self.lesions, self.sheet)):
            side = QWidget()
            layout = QVBoxLayout(side)
            layout.addWidget(upper)
            layout.addWidget(lower, 1)
            self.addWidget(side)
        self.setStretchFactor(1, 1)
        self.setSizes([310, 1056])
        self.setHandleWidth(1)
        self.patients.itemSelectionChanged.connect(self._show_chosen)
        self.search.textChanged.connect(self._search)

    def show_study(self) -> None:
        session, study = self._session, self._session.study
        self._rows = by_patient(session.rows)
        chosen = {patient for patient in self._chosen() if patient in self._rows}
        chosen = chosen or {row.patient for row in session.rows_of(session.open_name)}
        names = {patient: session.patient_name(patient) for patient in self._rows}
        scrolled = self.patients.verticalScrollBar().value()
        with QSignalBlocker(self.patients):
            self.patients.clear()
            for patient in sorted(names, key=lambda patient: natural_key(names[patient])):
                states = [row.state for row in self._rows[patient]]
                done = sum(s in (State.APPROVED, State.NO_LESION, State.EXCLUDED) for s in states)
                side = study.sheet(("patient", patient)).get(SPLIT) if study else ""
                cells = [
                    names[patient],
                    str(states.count(State.DRAWN) or ""),
                    f"{done}/{len(states)}",
                ]
                item = QTreeWidgetItem(self.patients, [*cells, tr(side)])
                item.setData(0, _PATIENT, patient)
                item.setForeground(1, QColor(COLOURS[State.DRAWN]))
                item.setForeground(2, QColor(theme.GOOD if done == len(states) else theme.MUTED))
                if not chosen or patient in chosen:
                    chosen.add(patient)
                    self.patients.setCurrentItem(
                        item, 0, QItemSelectionModel.SelectionFlag.NoUpdate
                    )
                    item.setSelected(True)
        self.patients.verticalScrollBar().setValue(scrolled)
        self._search()
        self._show_chosen()

    def _chosen(self) -> list[str]:
        return [item.data(0, _PATIENT) for item in self.patients.selectedItems()]

    def _search(self) -> None:
        query = fold(self.search.text())
        for at in range(self.patients.topLevelItemCount()):
            if item := self.patients.topLevelItem(at):
                item.setHidden(query not in fold(item.text(0)))

    def _show_chosen(self) -> None:
        rows = [row for patient in self._chosen() for row in self._rows[patient]]
        self.lesions.show_lesions(list(dict.fromkeys(row.lesion_key for row in rows)))
        self.sheet.show_rows(rows)
