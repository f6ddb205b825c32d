"""How each kind of row in the patient list looks."""

from pathlib import Path

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen

from medviewer.base.text import iso_date, tr
from medviewer.core.patient import Exam
from medviewer.gui.files.list import FileList
from medviewer.gui.files.previews import Previews
from medviewer.gui.files.view import paint_thumbnail, write_line
from medviewer.gui.look import theme
from medviewer.gui.patients.states import States
from medviewer.gui.patients.words import exam_day, exam_kind, filed_as, joined, sex_and_age
from medviewer.gui.shell.chart import Chart, LesionRow
from medviewer.gui.shell.reader import Reader
from medviewer.library.exam_state import ExamState

Row = tuple[Exam, ...] | Exam | LesionRow | Path
"""A patient is all of their exams."""

_COLOURS = {
    ExamState.UNREAD: theme.ACCENT,
    ExamState.IN_PROGRESS: theme.WARNING,
    ExamState.SIGNED: theme.GOOD,
}
_INDENT_PX, _INNER_PX, _GAP_PX = 22, 30, 6


class RowPainter:
    def __init__(
        self,
        font: QFont,
        files: FileList,
        chart: Chart,
        reader: Reader,
        states: States,
        previews: Previews,
    ) -> None:
        self._files = files
        self._chart, self._reader, self._states, self._previews = chart, reader, states, previews
        self._font, self._bold = font, QFont(font)
        self._bold.setWeight(QFont.Weight.DemiBold)
        self._line = line = QFontMetrics(font).height()
        self.heights: dict[type, int] = {
            tuple: 2 * line + 12,
            Exam: line + 10,
            LesionRow: 2 * line + 6,
            Path: 2 * line + 8,
        }
        self.thumbnail = QSize(2 * line + 14, 2 * line + 2)

    def texts(self, row: Row) -> tuple[str, str, str]:
        """Its title, what follows it, and what stands at its right."""
        sees = self._reader.sees
        if isinstance(row, tuple):
            about = joined([sees(filed_as(row[0])), sex_and_age(row[0])])
            return sees(row[0].patient.title), about, iso_date(row[0].date)
        if isinstance(row, Exam):
            state = self._states.known.get(row.key)
            return exam_day(row), sees(exam_kind(row)), tr(state) if state else ""
        if isinstance(row, LesionRow):
            return row.title, row.detail, ""
        if (exam := self._chart.exam) and exam.maps:
            return exam.files.get(row, ""), self._reader.name_of(row), ""
        badge = self._previews.summaries.get(row)
        title = sees(subject.title_for(row)) if (subject := self._files.subjects.get(row)) else ""
        return title or self._reader.name_of(row), badge.text if badge else "", ""

    def paint(self, painter: QPainter, rect: QRect, row: Row) -> None:
        title, detail, end = self.texts(row)
        inner = isinstance(row, LesionRow | Path)
        area = rect.adjusted(_INNER_PX if inner else _INDENT_PX, 0, -_GAP_PX, 0)
        painter.setFont(self._font)
        if isinstance(row, Exam):
            state, is_open = self._states.known.get(row.key), row is self._chart.exam
            _write_at_end(painter, area, end, _COLOURS[state] if state else theme.MUTED)
            painter.setFont(self._bold if is_open else self._font)
            area.setLeft(area.left() + write_line(painter, area, title, theme.TEXT) + _GAP_PX)
            painter.setFont(self._font)
            if area.width() > 3 * self._line:
                write_line(painter, area, detail, theme.MUTED)
            return
        colour = theme.MUTED
        if isinstance(row, Path):
            if row == self._chart.file:
                painter.fillRect(rect, QColor(theme.SELECTED))
                painter.fillRect(0, rect.top(), 3, rect.height(), QColor(theme.ACCENT))
            if self._chart.exam and not self._chart.exam.maps:
                box = QRect(QPoint(area.left(), rect.top() + 3), self.thumbnail)
                paint_thumbnail(painter, box, self._previews.thumbnails.get(row))
                area.setLeft(box.right() + _GAP_PX)
            colour = badge.colour if (badge := self._previews.summaries.get(row)) else colour
        upper = QRect(area.left(), area.center().y() - self._line, area.width(), self._line)
        lower = upper.translated(0, self._line + 1)
        if isinstance(row, tuple):
            painter.fillRect(0, rect.top(), rect.width(), 1, QColor(theme.RAISED))
            _paint_state(
                painter, QPoint(11, upper.center().y()), self._states.known.get(row[0].key)
            )
            _write_at_end(painter, lower, end, theme.MUTED)
        write_line(painter, lower, detail, colour)
        painter.setFont(self._bold if isinstance(row, tuple) else self._font)
        write_line(
            painter,
            upper if detail or end else upper | lower,
            title,
            theme.ACCENT if isinstance(row, LesionRow) else theme.TEXT,
            middle=isinstance(row, Path),
        )


def _write_at_end(painter: QPainter, area: QRect, text: str, colour: str) -> None:
    """It takes its width from `area`."""
    painter.setPen(QColor(colour))
    painter.drawText(area, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, text)
    area.setRight(area.right() - painter.fontMetrics().horizontalAdvance(text) - _GAP_PX)


def _paint_state(painter: QPainter, centre: QPoint, state: ExamState | None) -> None:
    """A dot, a ring or a tick, so that it does not rest on colour alone."""
    if state is None:
        return
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(_COLOURS[state]), 1.6))
    if state is ExamState.SIGNED:
        painter.drawPolyline([centre + QPoint(x, y) for x, y in ((-4, 1), (-1, 4), (4, -3))])
    else:
        if state is ExamState.UNREAD:
            painter.setBrush(QColor(_COLOURS[state]))
        painter.drawEllipse(centre + QPoint(0, 1), 3, 3)
    painter.restore()
