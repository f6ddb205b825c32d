"""What a window cuts off. It needs no pytest."""

from html import unescape
from unittest.mock import patch

from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollArea,
    QStatusBar,
    QStyle,
    QStyleOptionComboBox,
    QTabBar,
    QTableView,
    QTreeWidget,
    QTreeWidgetItemIterator,
    QWidget,
)

SLACK_PX = 2
MOST_ROWS = 40
LEAST_COLUMN_PX = 80
"""In a wider one, the user's own long text may end in "…" if its tooltip has it whole."""


def cut_off(window):
    """The texts that are not shown whole, and whatever is larger than its place."""
    found = []
    room = window.screen().availableSize()
    if window.width() > room.width() or window.height() > room.height():
        found.append(f"larger than the screen: {window.width()} × {window.height()}")
    for widget in window.findChildren(QWidget):
        if widget.isVisible() and widget.window() is window:
            found += (f"{type(widget).__name__}: {text}" for text in _lost(widget))
    return list(dict.fromkeys(found))


def shortened(window):
    """The texts that our own widgets end with "…" as they paint."""
    found, elide = [], QFontMetrics.elidedText

    def note(metrics, text, *rest):
        if (shown := elide(metrics, text, *rest)) != text:
            found.append(text)
        return shown

    with patch.object(QFontMetrics, "elidedText", note):
        window.grab()
    return list(dict.fromkeys(found))


def _lost(widget):
    width, height = widget.width() + SLACK_PX, widget.height() + SLACK_PX
    needs = widget.fontMetrics().horizontalAdvance
    if isinstance(widget, QLabel) and widget.text():
        least = widget.minimumSizeHint()
        tall = widget.heightForWidth(widget.width()) if widget.wordWrap() else least.height()
        if least.width() > width or tall > height:
            yield widget.text()
    elif isinstance(widget, QAbstractButton) and widget.text():
        hint = widget.sizeHint()
        if hint.width() - 16 > width or hint.height() - 6 > height:  # Its padding may give way.
            yield widget.text()
    elif isinstance(widget, QComboBox):
        widget.initStyleOption(option := QStyleOptionComboBox())
        parts = QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField
        if needs(widget.currentText()) > widget.style().subControlRect(*parts, widget).width():
            yield widget.currentText()
    elif isinstance(widget, QLineEdit):
        if not widget.text() and needs(widget.placeholderText()) + 8 > width:
            yield widget.placeholderText()
    elif isinstance(widget, QStatusBar):
        fields = [one.x() for one in widget.findChildren(QWidget) if one.isVisible()]
        if needs(widget.currentMessage()) > min(fields, default=width):
            yield widget.currentMessage()
    elif isinstance(widget, QTabBar):
        if widget.sizeHint().width() > width:
            yield " | ".join(map(widget.tabText, range(widget.count())))
    elif isinstance(widget, QScrollArea):
        if (over := widget.widget().width() - widget.viewport().width()) > SLACK_PX:
            yield f"{type(widget.widget()).__name__} is {over} px too wide"
    elif isinstance(widget, QTableView):
        model = widget.model()
        for row in range(min(model.rowCount(), MOST_ROWS)):
            for index in (model.index(row, column) for column in range(model.columnCount())):
                place, text = widget.visualRect(index), str(index.data() or "")
                lines = place.height() // widget.fontMetrics().height()
                if 0 < place.width() * lines < needs(text) + 6:
                    yield text
    elif isinstance(widget, QTreeWidget):
        for item in (each.value() for each in QTreeWidgetItemIterator(widget)):
            for column in range(widget.columnCount()):
                place = widget.visualRect(widget.indexFromItem(item, column))
                is_tipped = item.text(column).strip() in unescape(item.toolTip(column))
                is_tipped = is_tipped and place.width() > LEAST_COLUMN_PX
                if 0 < place.width() < needs(item.text(column)) + 6 and not is_tipped:
                    yield item.text(column)
