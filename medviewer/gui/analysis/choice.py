"""One multiple-choice question of a lesion's form."""

from collections.abc import Mapping
from enum import StrEnum

from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox

from medviewer.base.text import tr
from medviewer.gui.look.theme import PROPOSED
from medviewer.gui.look.widgets import tooltip


class Choice(QComboBox):
    """The first item is "not answered here"."""

    def __init__(self, texts: Mapping[StrEnum, str]) -> None:
        super().__init__()
        self.values = [None, *texts]
        self.addItems(["", *texts.values()])
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)

    @property
    def value(self) -> StrEnum | None:
        return self.values[self.currentIndex()]

    def show_answer(
        self, own: StrEnum | None, used: StrEnum | None = None, offered: StrEnum | None = None
    ) -> None:
        """Without an answer of its `own`, it shows the one that is `used`, else one `offered`."""
        text, hint, style = "—", "", ""
        if used and not own:
            text, hint = f"[{tr(used)}]", tr("In brackets: taken from the outline or another view.")
        elif offered and not own:
            text = tr("{answer}?").format(answer=tr(offered))
            hint = tr("Suggested. It counts for nothing until you accept it.")
            style = f"QComboBox {{ color: {PROPOSED}; font-style: italic; }}"
        self.setItemText(0, text)
        self.setToolTip(tooltip(hint))
        if style != self.styleSheet():
            self.setStyleSheet(style)
        self.setCurrentIndex(self.values.index(own))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling the panel must not change an answer.
