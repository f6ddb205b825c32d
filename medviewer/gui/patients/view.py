"""Patients, the open patient's exams, and the open exam's lesions and images."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from PySide6.QtCore import QEvent, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from medviewer.core.patient import Exam
from medviewer.gui.files.previews import Previews
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import tooltip
from medviewer.gui.patients.rows import Row, RowPainter
from medviewer.gui.patients.states import States
from medviewer.gui.shell.chart import Chart, LesionRow
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell

_FETCH_DELAY_MS = 100


class PatientView(QAbstractScrollArea):
    """It paints only the rows on screen, however many there are."""

    def __init__(self, shell: Shell, folder: Folder, chart: Chart, reader: Reader) -> None:
        super().__init__()
        self._folder, self._chart = folder, chart
        self.states, self.previews = States(shell.workers, folder), Previews(shell.workers)
        self.painter = RowPainter(
            self.font(), folder.files, chart, reader, self.states, self.previews
        )
        self.patients: Sequence[tuple[Exam, ...]] = ()
        self.rows: list[Row] = []
        self._tops = [0]
        self._open = range(0)
        """The rows of the open patient."""
        self._fetch_timer = QTimer(self, singleShot=True, interval=_FETCH_DELAY_MS)
        self._fetch_timer.timeout.connect(self._fetch)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(self.painter.heights[tuple])
        for signal in (self.states.changed, self.previews.changed, reader.blind_changed):
            signal.connect(lambda *_: self.viewport().update())
        chart.changed.connect(self._on_exam)
        chart.lesions_changed.connect(self._arrange)
        chart.progressed.connect(lambda: self._outdate(chart.file))
        folder.files.current_changed.connect(self._reveal)
        folder.files.annotation_changed.connect(self._outdate)
        folder.changed.connect(self.previews.clear)
        folder.changed.connect(self.states.outdate)

    def show_patients(self, patients: Sequence[tuple[Exam, ...]]) -> None:
        self.patients = patients
        self._arrange()
        self._reveal()

    def row_rect(self, at: int) -> QRect:
        top = self._tops[at] - self.verticalScrollBar().value()
        return QRect(0, top, self.viewport().width(), self._tops[at + 1] - self._tops[at])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(theme.BACKGROUND))
            for at in self._shown():
                if at in self._open:
                    painter.fillRect(self.row_rect(at), QColor(theme.PANEL))
                self.painter.paint(painter, self.row_rect(at), self.rows[at])
        exams, paths = self._wanted()
        if not (all(map(self.states.has, exams)) and all(map(self.previews.has, paths))):
            self._fetch_timer.start()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.viewport().update()

    def resizeEvent(self, event: QEvent) -> None:
        self._set_range()
        self._reveal()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = self._row_at(int(event.position().y()))
        if at < len(self.rows) and event.button() == Qt.MouseButton.LeftButton:
            self._choose(self.rows[at])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Up and down lead through the open exam's images, and on to the next exam or patient."""
        step = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}.get(Qt.Key(event.key()))
        if step is None:
            event.ignore()
            return
        at = self._current_row()
        onward = range(0 if at is None else at + step, len(self.rows) if step > 0 else -1, step)
        for own in onward:
            row = self.rows[own]
            passed = isinstance(row, LesionRow) or row is self._chart.exam
            if not passed and not (self._open and own == self._open[0]):
                self._choose(row)
                return

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        at = self._row_at(event.y())
        lines = self.painter.texts(self.rows[at]) if at < len(self.rows) else ()
        QToolTip.showText(event.globalPos(), tooltip("\n".join(filter(None, lines))), self)
        return True

    def _choose(self, row: Row) -> None:
        if isinstance(row, LesionRow):
            row.show()
        elif not isinstance(row, Path):
            self._chart.open(row[0] if isinstance(row, tuple) else row)
        elif self._chart.exam:
            self._chart.open(self._chart.exam, row)

    def _on_exam(self) -> None:
        self._arrange()
        self._reveal()

    def _arrange(self) -> None:
        chart, rows = self._chart, list[Row](self.patients)
        key = chart.patient.key if chart.patient else None
        at = next((at for at, own in enumerate(self.patients) if own[0].patient.key == key), None)
        self._open = range(0)
        if at is not None:
            inner: list[Row] = []
            for exam in chart.exams:
                inner += [exam, *chart.lesions, *exam.files] if exam is chart.exam else [exam]
            rows[at + 1 : at + 1] = inner
            self._open = range(at, at + 1 + len(inner))
        heights, image_px = self.painter.heights, self.painter.heights[Path]
        self.rows = rows
        self._tops = [0, *accumulate(heights.get(type(row), image_px) for row in rows)]
        self._set_range()
        self.viewport().update()

    def _set_range(self) -> None:
        height, bar = self.viewport().height(), self.verticalScrollBar()
        bar.setPageStep(height)
        bar.setRange(0, max(0, self._tops[-1] - height))

    def _current_row(self) -> int | None:
        file = self._folder.files.current
        first = self._open[0] if self._open else None
        return next((at for at in self._open if self.rows[at] == file), first)

    def _reveal(self) -> None:
        """As much of the open patient as fits, and in any case the image on screen."""
        self.viewport().update()
        if (at := self._current_row()) is not None:
            bar, height, tops = self.verticalScrollBar(), self.viewport().height(), self._tops
            value = bar.value()
            if tops[self._open.stop] - tops[self._open.start] <= height or at == self._open.start:
                value = min(max(value, tops[self._open.stop] - height), tops[self._open.start])
            elif value < tops[self._open.start]:
                value = tops[self._open.start]
            bar.setValue(min(max(value, tops[at + 1] - height), tops[at]))

    def _row_at(self, y: int) -> int:
        return bisect_right(self._tops, max(0, y + self.verticalScrollBar().value())) - 1

    def _shown(self) -> range:
        end = min(self._row_at(self.viewport().height()) + 1, len(self.rows))
        return range(self._row_at(0), end)

    def _wanted(self) -> tuple[list[Exam], list[Path]]:
        rows = [self.rows[at] for at in self._shown()]
        exams = [row[0] for row in rows if isinstance(row, tuple)]
        exams += [row for row in rows if isinstance(row, Exam)]
        pictured = self._chart.exam is not None and not self._chart.exam.maps
        return exams, [row for row in rows if isinstance(row, Path) and pictured]

    def _fetch(self) -> None:
        exams, paths = self._wanted()
        size: QSize = self.painter.thumbnail * self.devicePixelRatioF()
        self.states.fetch(exams)
        self.previews.fetch(paths, self._folder.places, size)

    def _outdate(self, path: Path | None) -> None:
        roster, exam = self._chart.roster, self._chart.exam
        if not (exam and path in exam.files):
            exam = roster.exam_of(path) if roster and path else None
        self.states.outdate(exam)
        self.previews.outdate(path)
        self.viewport().update()
