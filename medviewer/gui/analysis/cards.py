"""The pieces that a result is shown with."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout

from medviewer.analyses import card
from medviewer.core.finding import Fact
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import label

_LETTERS_IN_A_LINE = 38


class Card(QFrame):
    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(10, 7, 10, 8)
        self.column.setSpacing(4)

    def show_content(self, content: card.Card, *, details: bool) -> None:
        if content.advice:
            self.column.addWidget(label(content.advice.name, "muted"))
            self.column.addWidget(label(content.advice.text, "heading"))
        self.column.addLayout(fact_table(content.facts))
        if content.opinion:
            self._add_opinion(content.opinion)
        if details:
            self.column.addLayout(fact_table(content.details))

    def _add_opinion(self, opinion: card.Opinion) -> None:
        # Never green: a model that finds nothing has not cleared the patient.
        colour = theme.DANGER if opinion.suspicious else theme.TEXT
        heading, figure = label(opinion.heading), label(opinion.figure, "figure", wrap=False)
        for widget in (heading, figure):
            widget.setStyleSheet(f"color: {colour}")
        row = QHBoxLayout()
        row.setSpacing(10)
        row.addWidget(figure)
        row.addWidget(label(opinion.meaning, "muted"), 1)
        self.column.addSpacing(4 if self.column.count() > 1 else 0)
        self.column.addWidget(heading)
        self.column.addLayout(row)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


def fact_table(facts: Iterable[Fact]) -> QVBoxLayout:
    """Short facts stand beside their names, and sentences under them."""
    column, last_name = QVBoxLayout(), None
    column.setSpacing(2)
    for fact in facts:
        name, text = label(fact.name, "muted"), label(fact.text)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if len(fact.name) + len(fact.text) <= _LETTERS_IN_A_LINE:
            name.setWordWrap(False)
            line = QHBoxLayout()
            line.setSpacing(8)
            line.addWidget(name, 0, Qt.AlignmentFlag.AlignTop)
            line.addWidget(text, 1)
            column.addLayout(line)
        else:
            if fact.name != last_name:
                column.addWidget(name)
            column.addWidget(text)
        last_name = fact.name
    return column
