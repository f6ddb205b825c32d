"""The ACR TI-RADS worksheet: all of an exam's nodules side by side."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
)

from medviewer.analyses.thyroid.nodule import Nodule
from medviewer.analyses.thyroid.patient import rank, sampling_facts
from medviewer.base.text import DISCLAIMER, tr
from medviewer.gui.analysis.facts import FactList
from medviewer.gui.lesions.model import Lesions
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.shell import Shell

_COLUMN_PX = 190


class Worksheet(QDialog):
    def __init__(self, shell: Shell, lesions: Lesions) -> None:
        super().__init__(shell.window)
        self._lesions = lesions
        self.rows: list[list[str]] = []
        """With its head and the rows' names."""
        self.setWindowTitle(tr("ACR TI-RADS worksheet"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(860, 450)
        self.table = QTableWidget()
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setAlternatingRowColors(True)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.table.horizontalHeader().setMinimumSectionSize(_COLUMN_PX)
        self.table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.note, self.together = label(role="muted"), FactList(wide=True)
        self.copy_button = button(tr("Copy as text"), self._copy)
        row = QHBoxLayout()
        row.addWidget(label(tr(DISCLAIMER), "muted"), 1)
        row.addWidget(self.copy_button)
        row.addWidget(button(tr("Close"), self.accept))
        column = QVBoxLayout(self)
        column.addWidget(self.note)
        column.addWidget(self.table, 1)
        column.addWidget(self.together)
        column.addLayout(row)
        lesions.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        is_ready = self._lesions.ready
        answers = [each for each in self._lesions.all if each.lesion.reviewed and is_ready]
        columns = [answer.description.worksheet for answer in answers]
        lines = [[facts[0].name, *(f.text for f in facts)] for facts in zip(*columns, strict=True)]
        self.rows = [["", *(answer.title for answer in answers)], *lines]
        self.table.setRowCount(len(lines))
        self.table.setColumnCount(len(answers))
        self.table.setHorizontalHeaderLabels(self.rows[0][1:])
        self.table.setVerticalHeaderLabels([line[0] for line in lines])
        for row, line in enumerate(lines):
            for column, text in enumerate(line[1:]):
                self.table.setItem(row, column, QTableWidgetItem(text))
        results = {id(result): result for answer in answers for result in answer.results}
        ranked = rank([answer.lesion for answer in answers], list(results.values()))
        unanalysed = sampling_facts(list(map(Nodule.of, ranked.listed)))
        self.together.show_facts(ranked.facts if results else unanalysed)
        empty = tr("No lesion is outlined in this exam yet.")
        self.note.setText(empty if is_ready else tr("Reading the exam…"))
        self.note.setVisible(not answers)
        self.copy_button.setEnabled(bool(answers))

    def _copy(self) -> None:
        lines = ["\t".join(row) for row in self.rows]
        lines += [f"{fact.name}\t{fact.text}" for fact in self.together.facts if not fact.detail]
        QGuiApplication.clipboard().setText("\n".join((*lines, tr(DISCLAIMER))))
