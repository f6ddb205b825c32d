"""What shows a run's results: a table, a picture and ROC curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt, QUrl
from PySide6.QtGui import QColor, QDesktopServices, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem, QWidget

from medviewer.base.text import tr
from medviewer.core.types import Point
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import tooltip

_COLOURS = (theme.ACCENT, theme.WARNING, theme.GOOD, "#c792ea", theme.DANGER, "#7aa2f7", "#e6a3c3")
_WIDEST_COLUMN_PX = 380


def open_outside(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.absolute())))


class TextTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setMaximumSectionSize(_WIDEST_COLUMN_PX)
        self.horizontalHeader().setHighlightSections(False)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.rows: Sequence[Sequence[str]] = ()

    def show_rows(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.rows = rows
        self.setRowCount(0)
        self.setColumnCount(len(header))
        self.setRowCount(len(rows))
        self.setHorizontalHeaderLabels(list(header))
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                item = QTableWidgetItem(f"{text}  ")
                item.setToolTip(tooltip(text))
                self.setItem(row, column, item)
        self.resizeColumnsToContents()

    def fit_height(self) -> None:
        """No taller than its rows. On a small screen it may be shorter."""
        bars = self.horizontalHeader().sizeHint().height() + 2 * self.frameWidth()
        bars += self.horizontalScrollBar().sizeHint().height()
        self.setMaximumHeight(bars + self.rowCount() * self.verticalHeader().defaultSectionSize())


class Picture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self._scaled = QImage()

    def show_image(self, image: QImage | None) -> None:
        self.image, self._scaled = image or QImage(), QImage()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.CANVAS))
            if self.image.isNull():
                return
            place = QRect()
            place.setSize(self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
            place.moveCenter(self.rect().center())
            # The painter's own shrinking drops thin lines.
            if self._scaled.size() != (wanted := place.size() * self.devicePixelRatioF()):
                smooth = Qt.TransformationMode.SmoothTransformation
                self._scaled = self.image.scaled(
                    wanted, Qt.AspectRatioMode.IgnoreAspectRatio, smooth
                )
            painter.drawImage(place, self._scaled)


class RocPlot(QWidget):
    """Always square. A reader is an open circle, joined to a filled one for the aided round."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(220, 200)
        self.curves: Mapping[str, Sequence[Point]] = {}
        self.readers: Mapping[str, Sequence[Point]] = {}

    def sizeHint(self) -> QSize:
        return QSize(460, 440)

    def show_curves(
        self,
        curves: Mapping[str, Sequence[Point]],
        readers: Mapping[str, Sequence[Point]] | None = None,
    ) -> None:
        self.curves, self.readers = curves, readers or {}
        self.setAccessibleName("; ".join([*self.curves, *self.readers]))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.fontMetrics().height()
        side = min(self.width() - 4 * line, self.height() - 3.2 * line)
        square = QRectF((self.width() - side) / 2 + line, 0.6 * line, side, side)

        def placed(point: Point) -> QPointF:
            return QPointF(square.left() + point[0] * side, square.bottom() - point[1] * side)

        with QPainter(self) as painter:
            self._paint_axes(painter, square, line)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.DISABLED), 1, Qt.PenStyle.DashLine))
            painter.drawLine(square.bottomLeft(), square.topRight())
            entries = [*self.curves.items(), *self.readers.items()]
            for at, (name, points) in enumerate(entries):
                colour, is_curve = QColor(_COLOURS[at % len(_COLOURS)]), at < len(self.curves)
                painter.setPen(QPen(colour, 2 if is_curve else 1.2))
                painter.drawPolyline(list(map(placed, points)))
                for aided, point in enumerate(() if is_curve else points):
                    painter.setBrush(colour if aided else QColor(theme.BACKGROUND))
                    painter.drawEllipse(placed(point), 4.5, 4.5)
                top = square.bottom() - (len(entries) - at + 0.4) * line
                place = QRectF(square.left(), top, side - line / 2, line)
                room = int(0.85 * side)
                text = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, room)
                painter.drawText(place, Qt.AlignmentFlag.AlignRight, text)

    def _paint_axes(self, painter: QPainter, square: QRectF, line: int) -> None:
        middle, side = Qt.AlignmentFlag.AlignCenter, square.width()
        painter.fillRect(square, QColor(theme.BACKGROUND))
        for share in (step / 5 for step in range(6)):
            x, y = square.left() + share * side, square.bottom() - share * side
            painter.setPen(QColor(theme.RAISED))
            painter.drawLine(QPointF(x, square.top()), QPointF(x, square.bottom()))
            painter.drawLine(QPointF(square.left(), y), QPointF(square.right(), y))
            painter.setPen(QColor(theme.MUTED))
            for left, top in (
                (x - line, square.bottom() + 3),
                (square.left() - 2 * line, y - line / 2),
            ):
                painter.drawText(QRectF(left, top, 2 * line, line), middle, f"{share:.1f}")
        below = QRectF(square.left(), square.bottom() + 1.3 * line, side, line)
        painter.drawText(below, middle, tr("1 − specificity"))
        painter.save()
        painter.translate(square.left() - 3 * line, square.bottom())
        painter.rotate(-90)
        painter.drawText(QRectF(0, 0, side, line), middle, tr("Sensitivity"))
        painter.restore()
