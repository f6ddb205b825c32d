"""A number that the user types, or leaves open."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox


class DecimalBox(QDoubleSpinBox):
    """Takes a decimal comma as well as a point. Its minimum, 0, means "not given"."""

    def __init__(self, maximum: float, suffix: str, when_empty: str) -> None:
        super().__init__()
        self.setRange(0, maximum)
        self.setDecimals(1)
        self.setSuffix(suffix)
        self.setSpecialValueText(when_empty)
        self.setKeyboardTracking(False)
        self.setMinimumWidth(80)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_value(self, value: float | None) -> None:
        """Without a signal: this is no edit."""
        if (value or 0) != self.value():
            with QSignalBlocker(self):
                self.setValue(value or 0)

    def validate(self, text: str, position: int) -> Any:
        if text != self.specialValueText():
            point = self.locale().decimalPoint()
            text = text.replace(",", point).replace(".", point)
        return super().validate(text, position)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
