"""Form fields that the builder's page and its dialogs share."""

from collections.abc import Collection, Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from medviewer.analyses.registry import IMAGE_TASKS, TASKS
from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.gui.look.widgets import clear_layout, label, tooltip

_TICKS_A_ROW, _LONGEST_TICK = 3, 26


class Choice(QComboBox):
    """Texts that stand for values."""

    def __init__(self, texts: Mapping[str, str] | None = None, value: str | None = None) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.offer(texts or {}, value)

    @property
    def value(self) -> str:
        return self.currentData() or ""

    def offer(self, texts: Mapping[str, str], value: str | None = None) -> None:
        self.clear()
        for own, text in texts.items():
            self.addItem(text, own)
        if value is not None:
            self.select(value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past it must not change a column or a class unseen."""
        event.ignore()

    def select(self, value: str) -> None:
        self.setCurrentIndex(max(self.findData(value), 0))


class CheckList(QListWidget):
    @property
    def values(self) -> tuple[str, ...]:
        items = (self.item(row) for row in range(self.count()))
        checked = (item for item in items if item.checkState() is Qt.CheckState.Checked)
        return tuple(item.data(Qt.ItemDataRole.UserRole) for item in checked)

    def offer(self, texts: Mapping[str, str], checked: Collection[str]) -> None:
        self.clear()
        for value, text in texts.items():
            item = QListWidgetItem(text)
            item.setData(Qt.ItemDataRole.UserRole, value)
            item.setCheckState(
                Qt.CheckState.Checked if value in checked else Qt.CheckState.Unchecked
            )
            self.addItem(item)


class Ticks(QWidget):
    """A few check boxes, all in view."""

    def __init__(self) -> None:
        super().__init__()
        self.boxes: dict[str, QCheckBox] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 3, 0, 3)
        for column in range(_TICKS_A_ROW):
            self._grid.setColumnStretch(column, 1)

    @property
    def values(self) -> tuple[str, ...]:
        return tuple(value for value, box in self.boxes.items() if box.isChecked())

    def offer(self, texts: Mapping[str, str], checked: Collection[str]) -> None:
        clear_layout(self._grid)
        self.boxes = {}
        for at, (value, text) in enumerate(texts.items()):
            short = text if len(text) <= _LONGEST_TICK else f"{text[: _LONGEST_TICK - 1]}…"
            self.boxes[value] = box = QCheckBox(short.replace("&", "&&"))
            box.setToolTip(tooltip(text))
            box.setChecked(value in checked)
            self._grid.addWidget(box, *divmod(at, _TICKS_A_ROW))


def form_layout(rows: Mapping[str, QWidget | None]) -> QFormLayout:
    """A row with no field is a heading."""
    form = QFormLayout()
    form.setContentsMargins(0, 0, 0, 0)
    form.setHorizontalSpacing(14)
    form.setVerticalSpacing(8)
    for text, field in rows.items():
        if field is None:
            heading = label(text, "heading")
            heading.setContentsMargins(0, 12 * bool(form.rowCount()), 0, 0)
            form.addRow(heading)
        else:
            form.addRow(text, field)
    return form


def typed_parts(text: str) -> list[str]:
    return [part.strip() for part in text.replace("；", ";").split(";") if part.strip()]


def typed_settings(text: str) -> dict[str, str]:
    pairs = [part.replace("＝", "=").partition("=") for part in typed_parts(text)]
    if not all(equals for _, equals, _ in pairs):
        raise UsageError(tr("Write each setting as name=value."))
    return {name.strip(): value.strip() for name, _, value in pairs}


def task_titles() -> dict[str, str]:
    return {name: tr(TASKS[name].title) for name in IMAGE_TASKS if TASKS[name].disease}
