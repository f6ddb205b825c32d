"""The exams of a folder, by patient, date and eye."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.core.cornea import ExamFiles
from medviewer.formats.pentacam.files import exam_stem
from medviewer.gui.look.widgets import tooltip
from medviewer.library.ids import id_key

_NUMBER = Qt.ItemDataRole.UserRole


def patient_of(files: ExamFiles) -> str:
    """Renamed files no longer say whose they are, so their folder stands in."""
    return files.patient or files.file.parent.name


def exam_name(files: ExamFiles, among: Sequence[ExamFiles]) -> str:
    """With the time only where it tells two scans of one eye apart."""
    if files.taken is None:
        return exam_stem(files.file)
    days = [one.taken.date() for one in among if one.taken and one.eye == files.eye]
    time = f" {files.taken:%H:%M}" if days.count(files.taken.date()) > 1 else ""
    return f"{files.eye}  {files.taken:%Y-%m-%d}{time}"


class ExamList(QWidget):
    chosen = Signal(object)
    """ExamFiles, or None."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumWidth(140)
        self.all: list[ExamFiles] = []
        self._items: list[QTreeWidgetItem] = []
        self.search = QLineEdit(placeholderText=tr("Search patients"), clearButtonEnabled=True)
        self.search.textChanged.connect(self._filter)
        self.tree = QTreeWidget()
        self.tree.setHeaderHidden(True)
        self.tree.setIndentation(10)
        self.tree.setFrameShape(QTreeWidget.Shape.NoFrame)
        self.tree.currentItemChanged.connect(lambda *_: self._announce())
        self.column = column = QVBoxLayout(self)
        column.setContentsMargins(4, 4, 4, 0)
        column.addWidget(self.search)
        column.addWidget(self.tree, 1)

    @property
    def current(self) -> ExamFiles | None:
        item = self.tree.currentItem()
        return self.all[item.data(0, _NUMBER)] if item else None

    def set_exams(self, exams: Sequence[ExamFiles], wanted: Path | None = None) -> None:
        """List the newest visit of each patient first, and choose the exam that has `wanted`."""
        by_patient: dict[str, list[ExamFiles]] = {}
        for exam in exams:
            by_patient.setdefault(id_key(patient_of(exam)), []).append(exam)
        self.tree.blockSignals(True)
        self.tree.clear()
        self.search.clear()
        self.all, self._items = [], []
        for own in by_patient.values():
            parent = QTreeWidgetItem(self.tree, [patient_of(own[0])])
            parent.setData(0, _NUMBER, len(self.all))
            own.sort(key=lambda exam: (-(exam.taken or datetime.min).toordinal(), exam.eye or ""))
            for exam in own:
                item = QTreeWidgetItem(parent, [exam_name(exam, own)])
                item.setData(0, _NUMBER, len(self.all))
                item.setToolTip(0, tooltip("\n".join(map(str, exam.paths))))
                self.all.append(exam)
                self._items.append(item)
        self.tree.expandAll()
        self.setMinimumWidth(min(max(self.tree.sizeHintForColumn(0) + 12, 140), 180))
        if self.all:
            number = next((n for n, exam in enumerate(self.all) if wanted in exam.paths), 0)
            self.tree.setCurrentItem(self._items[number])
        self.tree.blockSignals(False)
        self._announce()

    def step(self, step: int) -> None:
        shown = [item for item in self._items if not item.isHidden()]
        if shown and (current := self.current):
            here = self._items[self.all.index(current)]
            place = shown.index(here) + step if here in shown else 0
            self.tree.setCurrentItem(shown[min(max(place, 0), len(shown) - 1)])

    def _announce(self) -> None:
        self.chosen.emit(self.current)

    def _filter(self, text: str) -> None:
        for exam, item in zip(self.all, self._items, strict=True):
            hidden = text.strip().casefold() not in patient_of(exam).casefold()
            item.setHidden(hidden)
            (item.parent() or item).setHidden(hidden)
