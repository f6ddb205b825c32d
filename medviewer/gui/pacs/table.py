"""Rows of plain text, each standing for one thing."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QTreeWidget, QTreeWidgetItem

from medviewer.gui.look.widgets import tooltip

_PLACE = Qt.ItemDataRole.UserRole


class Table(QTreeWidget):
    def __init__(self, columns: Sequence[tuple[str, int]]) -> None:
        """Each column's title, and its width in letters."""
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAlternatingRowColors(True)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setStyleSheet("QTreeView::item { padding: 3px; }")
        self.setHeaderLabels([title for title, _ in columns])
        for at, (_, letters) in enumerate(columns):
            self.setColumnWidth(at, letters * self.fontMetrics().horizontalAdvance("0"))
        self.header().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)

    @property
    def chosen(self) -> int | None:
        """The place of the selected row among those that were given, however they are sorted."""
        return next((item.data(0, _PLACE) for item in self.selectedItems()), None)

    def show_rows(self, rows: Iterable[Sequence[str]]) -> None:
        items = []
        for place, texts in enumerate(rows):
            items.append(item := QTreeWidgetItem([" ".join(text.split()) for text in texts]))
            item.setData(0, _PLACE, place)
            for at, text in enumerate(texts):
                item.setToolTip(at, tooltip(text))
        self.clear()
        for item in items:  # Added together, they would come in reverse.
            self.addTopLevelItem(item)
        if len(items) == 1:
            self.setCurrentItem(items[0])
