"""The organiser's side of a reader study: packages out, answers in, and the figures."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QLineEdit, QSpinBox, QVBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.gui.builder.fields import Choice
from medviewer.gui.builder.training import MERGE_ANSWERS, PACK_READINGS
from medviewer.gui.builder.views import RocPlot, TextTable
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.jobs.child import Child
from medviewer.study.reading import AIDED, ANSWERS_SUFFIX, UNAIDED

if TYPE_CHECKING:
    from medviewer.gui.builder.results.opened import Opened, Read


class Readers(QWidget):
    wanted = Signal(object)
    """A `Child` to run."""

    def __init__(self) -> None:
        super().__init__()
        self._opened: Opened | None = None
        self.set, self.count, self.shown = Choice(), QSpinBox(maximum=99_999), Choice()
        self.count.setSpecialValueText(tr("All cases"))
        self.count.setToolTip(tr("How many patients to draw"))
        self.names = QLineEdit(placeholderText=tr("Readers' names, with ; between them"))
        self.pack_button = button(tr("Save packages…"), self._pack)
        self.merge_button = button(tr("Take in answers…"), self._merge)
        self.summary, self.table, self.roc = label(), TextTable(), RocPlot()
        self.controls, left, body = QWidget(), QVBoxLayout(), QHBoxLayout()
        top = QHBoxLayout(self.controls)
        top.setContentsMargins(0, 0, 0, 0)
        for widget, stretch in ((self.set, 2), (self.count, 0), (self.names, 3)):
            top.addWidget(widget, stretch)
        top.addWidget(self.pack_button)
        top.addWidget(self.merge_button)
        left.addWidget(self.summary)
        left.addWidget(self.shown)
        left.addWidget(self.table, 1)
        left.addStretch()
        body.addLayout(left, 2)
        body.addWidget(self.roc, 1)
        column = QVBoxLayout(self)
        column.addWidget(self.controls)
        column.addLayout(body, 1)
        self.set.activated.connect(self._show_study)
        self.shown.activated.connect(self._show_table)

    def show_run(self, opened: "Opened") -> None:
        same = self._opened and self._opened.folder == opened.folder
        chosen = self.set.value if same else next(reversed(list(opened.readings)), "")
        self._opened = opened
        self.set.offer({x.key: f"{x.title} ({len(x.patients)})" for x in opened.tests}, chosen)
        self._show_study()

    @property
    def _read(self) -> "Read | None":
        return self._opened.readings.get(self.set.value) if self._opened else None

    def _show_study(self) -> None:
        read = self._read
        self.count.setValue(len(read.study.cases) if read else 0)
        self.count.setEnabled(not read)
        self.merge_button.setEnabled(bool(read))
        for widget in (self.shown, self.table, self.roc):
            widget.setVisible(bool(read))
        if read is None:
            self.summary.setText(
                tr(
                    "Doctors judge these cases blind, each in their own order. Name them, and give "
                    "each their package. Once a reader's answers are in, save the packages again: "
                    "their second one shows the model's answers."
                )
            )
            return
        self.names.setText("; ".join(read.study.readers))
        self.names.setCursorPosition(0)
        self.summary.setText(" ".join(read.sentences) or tr("No answers are in yet."))
        titles = {str(at): table.title for at, table in enumerate(read.tables)}
        waiting = any(read.due.values())
        self.shown.offer(titles | {"due": tr("Who has read")}, "due" if waiting else "0")
        self.roc.show_curves(read.curve, read.points)
        self._show_table()

    def _show_table(self) -> None:
        if (read := self._read) and self.shown.value != "due":
            table = read.tables[int(self.shown.value)]
            self.table.show_rows(table.header, table.printed)
        elif read:
            states = {
                UNAIDED: tr("Is to read without the model"),
                AIDED: tr("Is to read with the model: save the packages again"),
                None: tr("Has finished"),
            }
            rows = [[reader, states[due]] for reader, due in read.due.items()]
            self.table.show_rows([tr("Reader"), tr("State")], rows)

    def _pack(self) -> None:
        typed, known = self.names.text(), self._read.study.readers if self._read else ()
        between = "[;；]" if re.search("[;；]", typed) or typed in known else "[、，,]"
        names = [name for name in re.split(between, typed) if name.strip()]
        if not (names or self._read):
            self.names.setFocus()
            self.summary.setText(tr("Name the readers."))
        elif self._opened and (
            out := QFileDialog.getExistingDirectory(self, tr("Where to save the packages"))
        ):
            design = names, self.set.value, self.count.value()
            self.wanted.emit(Child(PACK_READINGS, self._opened.folder, Path(out), *design))

    def _merge(self) -> None:
        title = tr("Readers' answers")
        names, _ = QFileDialog.getOpenFileNames(self, title, "", f"*{ANSWERS_SUFFIX}")
        if self._opened and names:
            self.wanted.emit(Child(MERGE_ANSWERS, self._opened.folder, list(map(Path, names))))
