"""The patient list under its search box."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import ElidedLabel
from medviewer.gui.patients.view import PatientView
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


class PatientPanel(QWidget):
    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, chart: Chart, reader: Reader
    ) -> None:
        super().__init__()
        self._viewport, self._chart = viewport, chart
        self.search = QLineEdit(placeholderText=tr("Name, ID or date"))
        self.search.setClearButtonEnabled(True)
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.count = ElidedLabel(colour=theme.MUTED)
        self.view = PatientView(shell, folder, chart, reader)
        self.view.setAccessibleName(tr("Patients"))

        head = QVBoxLayout()
        head.setContentsMargins(6, 6, 6, 4)
        head.setSpacing(3)
        head.addWidget(self.search)
        head.addWidget(self.count)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(head)
        column.addWidget(self.view, 1)

        self.search.textChanged.connect(self._list)
        self.search.returnPressed.connect(self._open_first)
        chart.roster_changed.connect(self._list)
        folder.changed.connect(self.search.clear)
        reader.blind_changed.connect(self.search.clear)
        self._list()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.search.clear()
        event.ignore()

    def _list(self) -> None:
        roster = self._chart.roster
        found = roster.search(self.search.text()) if roster else []
        self.view.show_patients(found)
        if roster is None:
            self.count.setText(tr("Looking through the files"))
        elif len(found) == len(roster.patients):
            self.count.setText(tr("Patients: {count}").format(count=f"{len(found):,}"))
        else:
            text = tr("{found} of {count} patients")
            self.count.setText(
                text.format(found=f"{len(found):,}", count=f"{len(roster.patients):,}")
            )

    def _open_first(self) -> None:
        if self.view.patients:
            self._chart.open(self.view.patients[0][0])
            self._viewport.canvas.setFocus()
