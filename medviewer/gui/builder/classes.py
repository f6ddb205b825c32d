"""Each label with its number of patients, and the class that it counts as."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QHeaderView, QVBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.gui.builder.fields import Choice
from medviewer.gui.builder.views import TextTable
from medviewer.gui.look.widgets import label
from medviewer.learning.manifest.labels import LabelCount
from medviewer.library.classes import Side
from medviewer.library.vocabulary import meaning

_MOST_LABELS = 200
_MOST_CLASSES = 12
_FEWEST_FOR_A_CLASS = 5


class ClassesStep(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.several = QCheckBox(tr("More than two classes"))
        self._hint, self.table = label("", "muted"), TextTable()
        self.table.setSelectionMode(TextTable.SelectionMode.NoSelection)
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 14)
        self.pickers: dict[str, Choice] = {}
        self._counts: Sequence[LabelCount] = ()
        self._picked: dict[tuple[bool, str], str] = {}
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(label(tr("What should the model tell apart?"), "heading"))
        for widget in (self.several, self._hint, self.table):
            column.addWidget(widget)
        self.several.toggled.connect(lambda: self.offer(self._counts))

    @property
    def request(self) -> dict[str, tuple[str, ...]]:
        """The fields of a `Training`."""
        request = {"leave_out": self._labels(Side.LEFT_OUT)}
        if not self.several.isChecked():
            sides = {"positive": Side.POSITIVE, "negative": Side.NEGATIVE}
            return request | {name: self._labels(side) for name, side in sides.items()}
        classes = ("+".join(self._labels(str(at))) for at in range(1, _MOST_CLASSES + 1))
        return request | {"classes": tuple(filter(None, classes))}

    @property
    def lack(self) -> str:
        """What must still be chosen."""
        if self.several.isChecked():
            return tr("Choose at least two classes.") * (len(self.request["classes"]) < 2)
        return tr("Choose the labels that count as positive.") * (not self.request["positive"])

    def offer(self, counts: Sequence[LabelCount]) -> None:
        """What the user changed is kept for as long as its label is on offer."""
        self._counts = sorted(counts[:_MOST_LABELS], key=lambda one: list(Side).index(one.side))
        several = self.several.isChecked()
        if several:
            numbers = range(1, min(len(counts), _MOST_CLASSES) + 1)
            texts = {str(at): tr("class {number}").format(number=at) for at in numbers}
            texts |= {Side.LEFT_OUT.value: tr(Side.LEFT_OUT.value)}
            hint = tr("Labels with one number form one class. The first class is the disease.")
        else:
            texts = {side.value: tr(side.value) for side in Side}
            hint = tr("Positive is the disease that the model is to find.")
        self._hint.setText(hint)
        header = [tr("Label"), tr("Patients"), tr("Counts as")]
        self.table.show_rows(header, [[one.label, str(one.patients)] for one in self._counts])
        self.table.horizontalHeader().setMaximumSectionSize(-1)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setColumnWidth(2, 170)
        usual = _own_classes(self._counts) if several else [x.side.value for x in self._counts]
        self.pickers = {}
        for row, (one, value) in enumerate(zip(self._counts, usual, strict=True)):
            picked = self._picked.get((several, one.label), value)
            self.pickers[one.label] = picker = Choice(texts, picked if picked in texts else value)
            picker.activated.connect(partial(self._remember, one.label))
            self.table.setCellWidget(row, 2, picker)
        self.changed.emit()

    def _labels(self, value: str) -> tuple[str, ...]:
        return tuple(name for name, picker in self.pickers.items() if picker.value == value)

    def _remember(self, name: str, _index: int) -> None:
        self._picked[self.several.isChecked(), name] = self.pickers[name].value
        self.changed.emit()


def _own_classes(counts: Sequence[LabelCount]) -> list[str]:
    """A class for each diagnosis that has enough patients."""
    keys = ["" if x.side is Side.LEFT_OUT else meaning(x.label) or x.label for x in counts]
    patients = dict.fromkeys(filter(None, keys), 0)
    for key, one in zip(keys, counts, strict=True):
        patients |= {key: patients[key] + one.patients} if key else {}
    kept = [key for key, count in patients.items() if count >= _FEWEST_FOR_A_CLASS][:_MOST_CLASSES]
    return [str(kept.index(key) + 1) if key in kept else Side.LEFT_OUT.value for key in keys]
