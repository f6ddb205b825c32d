"""The rows of the file list. It paints only those on screen, however many there are."""

from pathlib import Path

from PySide6.QtCore import QEvent, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from medviewer.base.text import tr
from medviewer.gui.files.arrange import Heading
from medviewer.gui.files.list import Badge
from medviewer.gui.files.previews import Previews, Thumbnail
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import tooltip
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell

_MARGIN_PX = 8
# Previews wait until the user pauses, so that they never slow the next image.
_PREVIEW_DELAY_MS = 150
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class FileView(QAbstractScrollArea):
    """Qt's item views ask a Python model about every row, which takes seconds for 50,000."""

    chosen = Signal(object)

    def __init__(self, shell: Shell, folder: Folder, reader: Reader) -> None:
        super().__init__()
        self._reader = reader
        self._files = files = folder.files
        self.previews = Previews(shell.workers)
        self._marked = files.current
        self._followed_to = 0
        self.row_px = max(50, 2 * self.fontMetrics().height() + 14)
        self._thumbnail = QSize(self.row_px + 6, self.row_px - 8)
        self._bold = QFont(self.font())
        self._bold.setWeight(QFont.Weight.DemiBold)
        self._fetch_timer = QTimer(self, singleShot=True, interval=_PREVIEW_DELAY_MS)
        self._fetch_timer.timeout.connect(self._fetch)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName(tr("Files"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.verticalScrollBar().setSingleStep(self.row_px)
        self.previews.changed.connect(self._repaint_row)
        files.arranged.connect(self._on_arranged)
        files.current_changed.connect(self._on_current)
        files.repaint_wanted.connect(self.viewport().update)
        files.annotation_changed.connect(self._outdate)
        folder.changed.connect(self.previews.clear)

    def row_rect(self, row: int) -> QRect:
        top = row * self.row_px - self.verticalScrollBar().value()
        return QRect(0, top, self.viewport().width(), self.row_px)

    def badges(self, path: Path) -> list[Badge]:
        thumbnail = self.previews.thumbnails.get(path)
        badges = [source(path) for source in self._files.badge_sources]
        badges.append(self.previews.summaries.get(path))
        if thumbnail and thumbnail.problem:
            badges.insert(0, Badge(tr("cannot be opened"), theme.DANGER))
        elif thumbnail and thumbnail.frame_count > 1:
            frames = tr("{count} frames").format(count=thumbnail.frame_count)
            badges.append(Badge(frames, theme.MUTED))
        return [badge for badge in badges if badge]

    def paintEvent(self, event: QPaintEvent) -> None:
        rows, region = self._files.arrangement.rows, event.region()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(theme.BACKGROUND))
            for row in self._rows_in(event.rect()):
                if region.intersects(rect := self.row_rect(row)):
                    if isinstance(item := rows[row], Heading):
                        self._paint_heading(painter, rect, item)
                    else:
                        self._paint_file(painter, rect, item)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.viewport().scroll(0, dy)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._on_arranged()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        rows, row = self._files.arrangement.rows, self._row_at(int(event.position().y()))
        # A heading stands for its first file.
        path = next((own for own in rows[row : row + 2] if isinstance(own, Path)), None)
        if path and event.button() == Qt.MouseButton.LeftButton:
            self.chosen.emit(path)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page = max(1, self.viewport().height() // self.row_px)
        key = Qt.Key
        steps: dict[int, int] = {
            key.Key_Up: -1,
            key.Key_Down: 1,
            key.Key_PageUp: -page,
            key.Key_PageDown: page,
        }
        paths = self._files.paths
        if (step := steps.get(event.key())) and paths:
            position = self._files.position
            index = 0 if position is None else min(max(position + step, 0), len(paths) - 1)
            self.chosen.emit(paths[index])
        else:
            event.ignore()

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        rows, row, lines = self._files.arrangement.rows, self._row_at(event.y()), []
        if row < len(rows) and isinstance(item := rows[row], Heading):
            lines = [*map(self._reader.sees, (item.title, item.detail))]
        elif row < len(rows) and isinstance(item, Path):
            thumbnail = self.previews.thumbnails.get(item)
            lines = [*map(self._reader.sees, (str(item), thumbnail.problem if thumbnail else ""))]
        QToolTip.showText(event.globalPos(), tooltip("\n".join(filter(None, lines))), self)
        return True

    def _paint_heading(self, painter: QPainter, rect: QRect, heading: Heading) -> None:
        painter.fillRect(rect.adjusted(0, 6, 0, -2), QColor(theme.PANEL))
        upper, lower = self._lines(rect.adjusted(_MARGIN_PX, 4, -4, 0))
        painter.setFont(self._bold)
        title, detail = map(self._reader.sees, (heading.title, heading.detail))
        write_line(painter, upper if detail else upper | lower, title, theme.TEXT)
        painter.setFont(self.font())
        write_line(painter, lower, detail, theme.MUTED)

    def _paint_file(self, painter: QPainter, rect: QRect, path: Path) -> None:
        if not self.previews.has(path):
            self._fetch_timer.start()
        if path == self._files.current:
            painter.fillRect(rect, QColor(theme.SELECTED))
            painter.fillRect(0, rect.top(), 3, rect.height(), QColor(theme.ACCENT))
        box = QRect(_MARGIN_PX, rect.top() + 4, *self._thumbnail.toTuple())
        paint_thumbnail(
            painter, box, None if self._reader.blind else self.previews.thumbnails.get(path)
        )
        upper, lower = self._lines(rect.adjusted(box.right() + _MARGIN_PX, 0, -4, 0))
        badges = self.badges(path)
        name = self._reader.name_of(path)
        write_line(painter, upper if badges else upper | lower, name, theme.TEXT, middle=True)
        for badge in badges:
            lower.setLeft(lower.left() + write_line(painter, lower, badge.text, badge.colour) + 8)

    def _lines(self, rect: QRect) -> tuple[QRect, QRect]:
        height, middle = self.fontMetrics().height(), rect.center().y()
        upper = QRect(rect.left(), middle - height, rect.width(), height)
        return upper, upper.translated(0, height + 1)

    def _row_at(self, y: int) -> int:
        return max(0, y + self.verticalScrollBar().value()) // self.row_px

    def _rows_in(self, rect: QRect) -> range:
        end = min(self._row_at(rect.bottom()) + 1, len(self._files.arrangement.rows))
        return range(self._row_at(rect.top()), end)

    def _set_range(self) -> None:
        height, bar = self.viewport().height(), self.verticalScrollBar()
        bar.setPageStep(height)
        bar.setRange(0, max(0, len(self._files.arrangement.rows) * self.row_px - height))

    def _on_arranged(self) -> None:
        """A list that grows follows the current file only if the user has not scrolled away."""
        following = self.verticalScrollBar().value() == self._followed_to
        self._set_range()
        self.viewport().update()
        if following or self._files.query:
            self._on_current()

    def _on_current(self) -> None:
        before, self._marked = self._marked, self._files.current
        bar = self.verticalScrollBar()
        if self._marked and (place := self._files.arrangement.places.get(self._marked)):
            top = place[0] * self.row_px
            lowest = top + 2 * self.row_px - self.viewport().height()
            bar.setValue(min(max(bar.value(), lowest), top - self.row_px))
        self._followed_to = bar.value()
        self._repaint_row(before)
        self._repaint_row(self._marked)

    def _repaint_row(self, path: Path | None) -> None:
        if path and (place := self._files.arrangement.places.get(path)):
            self.viewport().update(self.row_rect(place[0]))

    def _outdate(self, path: Path | None) -> None:
        self.previews.outdate(path)
        self._fetch_timer.start()

    def _fetch(self) -> None:
        rows = self._files.arrangement.rows
        shown = [rows[row] for row in self._rows_in(self.viewport().rect())]
        paths = [path for path in shown if isinstance(path, Path)]
        self.previews.fetch(paths, self._files.places, self._thumbnail * self.devicePixelRatioF())


def paint_thumbnail(painter: QPainter, box: QRect, thumbnail: Thumbnail | None) -> None:
    painter.fillRect(box, QColor(theme.CANVAS))
    if thumbnail and thumbnail.picture:
        size = thumbnail.picture.size().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio)
        target = QRect(box.topLeft(), size)
        target.moveCenter(box.center())
        painter.drawImage(target, thumbnail.picture)


def write_line(
    painter: QPainter, rect: QRect, text: str, colour: str, *, middle: bool = False
) -> int:
    """Returns the width that the text took."""
    mode = Qt.TextElideMode.ElideMiddle if middle else Qt.TextElideMode.ElideRight
    painter.setPen(QColor(colour))
    shown = painter.fontMetrics().elidedText(text, mode, rect.width())
    painter.drawText(rect, _LEFT, shown)
    return painter.fontMetrics().horizontalAdvance(shown)
