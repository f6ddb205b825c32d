"""The list of lesions: three lines each, worded only when they come into view."""

from collections.abc import Sequence

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from medviewer.analyses.answers import Answer
from medviewer.base.text import tr
from medviewer.core.patient import View
from medviewer.gui.lesions.model import Lesions
from medviewer.gui.lesions.sightings import Standing
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import tooltip
from medviewer.gui.shell.reader import Reader

_Index = QModelIndex | QPersistentModelIndex
_MOST_VIEWS_NAMED = 8
_MARGIN_PX = 4


def lesion_title(answer: Answer, among: Sequence[Answer], reader: Reader) -> str:
    """A lesion may be filed under its diagnosis."""
    return reader.sees(
        answer.title, tr(answer.task.lesion_title).format(number=among.index(answer) + 1)
    )


def view_name(view: View, reader: Reader) -> str:
    name = reader.name_of(view.file)
    if view.frame:
        name = tr("{file}, frame {frame}").format(file=name, frame=view.frame + 1)
    return f"{name} ({tr(view.plane)})" if view.plane else name


class Rows(QAbstractListModel):
    def __init__(self, lesions: Lesions, reader: Reader) -> None:
        super().__init__(lesions)
        self._lesions, self._reader = lesions, reader
        self.answers: list[Answer] = []
        self.selected: Answer | None = None

    def refresh(self) -> None:
        answers, self.selected = self._lesions.all, self._lesions.selected
        self.layoutAboutToBeChanged.emit()
        self.answers = answers
        self.layoutChanged.emit()

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.answers)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return "\n".join(self.lines(self.answers[index.row()]))
        if role == Qt.ItemDataRole.ToolTipRole:
            answer = self.answers[index.row()]
            views = [view_name(v, self._reader) for v in answer.lesion.views[:_MOST_VIEWS_NAMED]]
            growth = [fact.text for fact in answer.description.growth]
            return tooltip("\n".join((*self.lines(answer), *growth, *views)))
        return None

    def lines(self, answer: Answer) -> tuple[str, str, str]:
        """Its name and place, its size and views, and its answer."""
        said, views = answer.description, answer.lesion.views
        title = lesion_title(answer, self.answers, self._reader)
        seen = tr("{count} views").format(count=len(views))
        if len(views) == 1:
            seen = tr(views[0].plane) if views[0].plane else view_name(views[0], self._reader)
        return (
            " · ".join(filter(None, (title, said.place))),
            f"{said.size} · {seen}",
            self._say(answer),
        )

    def _say(self, answer: Answer) -> str:
        formed = answer.description.answer if answer.lesion.reviewed else ""
        if self._reader.blind or formed:
            return self._lesions.from_form(answer)
        if not answer.task.lesion_label:
            return tr("Goes into the report") if answer.lesion.reviewed else tr("Not accepted yet")
        standing = self._lesions.standing(answer.lesion)
        if standing is Standing.CURRENT:
            return answer.headline or (tr("No opinion from a model") if answer.task.disease else "")
        return (
            tr("Out of date: analyze again") if standing is Standing.STALE else tr("Not analyzed")
        )


class RowPainter(QStyledItemDelegate):
    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self._rows = rows

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(100, 3 * option.fontMetrics.height() + 2 * _MARGIN_PX)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        answer, height = self._rows.answers[index.row()], option.fontMetrics.height()
        painter.save()
        if answer is self._rows.selected:
            painter.fillRect(option.rect, QColor(theme.SELECTED))
        painter.setPen(QColor(theme.BORDER))
        painter.drawLine(option.rect.bottomLeft(), option.rect.bottomRight())
        box = option.rect.adjusted(2 * _MARGIN_PX, _MARGIN_PX, -_MARGIN_PX, 0)
        colours = theme.TEXT if answer.lesion.reviewed else theme.PROPOSED, theme.MUTED, theme.TEXT
        for at, (text, colour) in enumerate(zip(self._rows.lines(answer), colours, strict=True)):
            font = QFont(option.font)
            font.setBold(at == 0)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            text = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, box.width())
            painter.drawText(QRect(box.x(), box.y() + at * height, box.width(), height), 0, text)
        painter.restore()
