"""Named lines of text under a heading."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from medviewer.core.finding import Fact
from medviewer.gui.analysis.cards import fact_table
from medviewer.gui.look.widgets import clear_layout, label


class FactList(QWidget):
    """Hidden while it has nothing to say."""

    def __init__(self, heading: str = "", *, wide: bool = False) -> None:
        super().__init__()
        self.facts: tuple[Fact, ...] = ()
        self._heading, self._wide = heading, wide
        self._lines = QVBoxLayout(self)
        self._lines.setContentsMargins(0, 0, 0, 0)
        self._lines.setSpacing(2)
        self.hide()

    def show_facts(self, facts: Sequence[Fact]) -> None:
        if tuple(facts) == self.facts:
            return
        self.facts = tuple(facts)
        clear_layout(self._lines)
        if self._heading:
            self._lines.addWidget(label(self._heading, "heading"))
        table = _side_by_side(facts) if self._wide else fact_table(facts)
        self._lines.addLayout(table)
        self.setVisible(bool(facts))


def _side_by_side(facts: Sequence[Fact]) -> QGridLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(8)
    grid.setColumnMinimumWidth(0, 130)
    grid.setColumnStretch(1, 1)
    for row, fact in enumerate(facts):
        grid.addWidget(label(fact.name, "muted", wrap=False), row, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(label(fact.text), row, 1)
    return grid
