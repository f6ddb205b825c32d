"""A small read-only table of text."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem


class TextTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self._fitted: tuple[int, int | None] | None = None
        self.setAlternatingRowColors(True)
        self.setFrameShape(QTableWidget.Shape.NoFrame)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(10)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().sectionResized.connect(lambda *_: self._wrap_names())

    def fill(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """The first column names the row and takes the spare width."""
        self.setColumnCount(len(header))
        self.setRowCount(len(rows))
        self.setHorizontalHeaderLabels(header)
        self.horizontalHeader().setVisible(any(header))
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignRight)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                item = QTableWidgetItem(text)
                if column:
                    item.setTextAlignment(
                        Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                    )
                self.setItem(row, column, item)
        self._wrap_names()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._wrap_names()

    def tint(self, row: int, colour: str) -> None:
        for column in range(self.columnCount()):
            if item := self.item(row, column):
                item.setForeground(QColor(colour))

    def fit_height(self, most_rows: int = 99, least_px: int | None = None) -> None:
        """With `least_px` it may be lower than its rows, and scroll."""
        self._fitted, header = (most_rows, least_px), self.horizontalHeader()
        rows_px = sum(map(self.rowHeight, range(min(self.rowCount(), most_rows))))
        height_px = rows_px + 2 + (0 if header.isHidden() else header.sizeHint().height())
        self.setMaximumHeight(height_px)
        self.setMinimumHeight(least_px or height_px)

    def _wrap_names(self) -> None:
        metrics, usual_px = self.fontMetrics(), self.verticalHeader().defaultSectionSize()
        for row in range(self.rowCount()):
            name = item.text() if (item := self.item(row, 0)) else ""
            room = QRect(0, 0, self.columnWidth(0) - 8, 0)
            tall_px = metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, name).height()
            self.setRowHeight(row, max(usual_px, tall_px + 5))
        if self._fitted:
            self.fit_height(*self._fitted)
