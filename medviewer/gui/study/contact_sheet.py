"""A patient's frames side by side, to approve many at once."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QImage, QPaintEvent, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.core.image import Image
from medviewer.core.roi import Roi
from medviewer.formats.annotations.sidecar import load_annotation
from medviewer.formats.images.opening import open_image
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import ElidedLabel, button, tooltip
from medviewer.gui.shell.jobs.workers import Job
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.study.dialogs import move_images
from medviewer.gui.study.listing import COLOURS
from medviewer.gui.study.marking import ask_details
from medviewer.gui.study.panel import standing_text
from medviewer.gui.study.pictures import Look, picture
from medviewer.gui.study.session import Session
from medviewer.library.states import Standing, State, outline_digest, rois_by_frame
from medviewer.study.progress import CONFLICT
from medviewer.study.study import Row, Study, mark_rows
from medviewer.study.undo import Marking

MOST_TILES = 300
_TILE = QSize(244, 186)


class Tiles(QListWidget):
    """Frames as pictures. It remembers which outlines each picture showed."""

    changed = Signal()
    """More frames have been seen, or there is another marking to undo."""

    def __init__(self, session: Session, shell: Shell, browser: Browser, reader: Reader) -> None:
        super().__init__()
        self._shell, self._browser, self._reader = shell, browser, reader
        self._session = session
        self.rows: list[Row] = []
        self.close_up = True
        self.markings: list[list[Marking]] = []
        """What each command did, the latest last."""
        self._loaded: dict[int, str] = {}
        """By place, the digest of the outlines on each picture."""
        self._seen: dict[int, str] = {}
        """Those of them that have been on screen."""
        self._jobs: list[Job] = []
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setIconSize(_TILE)
        self.setGridSize(_TILE + QSize(14, 2 * self.fontMetrics().height() + 20))
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.itemDoubleClicked.connect(lambda item: self.open(self.rows[self.row(item)]))
        session.moved.connect(self.markings.clear)

    @property
    def chosen(self) -> list[Row]:
        return [self.rows[at] for at in sorted(map(self.row, self.selectedItems()))]

    @property
    def seen(self) -> dict[Row, str]:
        return {self.rows[at]: outlines for at, outlines in self._seen.items()}

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        # A close view has its outlines in the middle half of the picture.
        margin = _TILE.height() / 4 if self.close_up else 0
        lowest = max(self.viewport().height() - _TILE.height() + margin, margin)
        fresh = {
            at: self._loaded[at]
            for at in self._loaded.keys() - self._seen.keys()
            if -margin <= self.visualItemRect(self.item(at)).top() <= lowest
        }
        if fresh:
            self._seen |= fresh
            self.changed.emit()

    def show_rows(self, rows: Sequence[Row], *, with_patient: bool = False) -> None:
        session = self._session
        for job in self._jobs:
            job.cancel()
        same = [(r.name, r.frame) for r in rows[:MOST_TILES]] == [
            (r.name, r.frame) for r in self.rows
        ]
        self.rows, self._jobs = list(rows[:MOST_TILES]), []
        if not same:  # Otherwise the selection and the scroll position stay.
            self._loaded, self._seen = {}, {}
            self.clear()
            blank = QPixmap(_TILE)
            blank.fill(QColor(theme.CANVAS))
            for _ in self.rows:
                QListWidgetItem(blank, "", self)
        look = Look.of(self, self._reader, _TILE, self.close_up)
        read = lru_cache(1)(_read)  # once a clip, not once a frame
        lesions = len({row.lesion_key for row in rows})
        for at, row in enumerate(self.rows):
            title = session.frame_name(row)
            if with_patient:
                title = self._reader.sees(f"{row.patient} · {title}", title)
            elif lesions > 1:
                title = tr("Lesion {name}").format(name=session.lesion_name(row)) + f" · {title}"
            state = tr(CONFLICT) if row.conflict else standing_text(row.standing)
            item = self.item(at)
            item.setText(f"{title}\n{state}")
            comment = self._reader.without_secret(row.standing.comment)
            item.setToolTip(tooltip("\n".join([title, state, comment]).strip()))
            item.setForeground(QColor(COLOURS[row.state]))
            work = partial(_tile, partial(read, Path(session.root or "", row.name)), row, look)
            shown, failed = partial(self._show_tile, at), partial(self._show_failure, at)
            self._jobs.append(self._shell.workers.start(work, shown, failed, lane="tiles"))

    def open(self, row: Row) -> None:
        if root := self._session.root:
            self._browser.open_path(root / row.name, row.frame)

    def mark(self, rows: Sequence[Row], state: State) -> None:
        """An approval holds only for the outlines that were on screen."""
        session, seen = self._session, self.seen
        done: list[Marking] = []

        def work(wanted: Standing, study: Study) -> list[str]:
            causes = {}
            if state in (State.APPROVED, State.NO_LESION):
                causes = {
                    r: tr("Its picture has not been shown yet.") for r in rows if r not in seen
                }
            causes |= mark_rows(
                study, {r: seen.get(r, "") for r in rows if r not in causes}, wanted, done
            )
            return [f"{session.frame_name(row)}: {cause}" for row, cause in causes.items()]

        def tell(failures: list[str]) -> None:
            text = tr("Frames marked: {count}").format(count=len(rows) - len(failures))
            self._shell.notify("\n".join([text, *failures]), "warning" if failures else "hint")
            if done and study_root == session.root:
                self.markings.append(done)
                self.changed.emit()

        study_root = session.root
        if rows:
            ask_details(
                self._shell,
                self._reader,
                state,
                lambda wanted: session.write(partial(work, wanted), tell),
            )
        else:
            self._shell.notify(tr("Select some frames first."))

    def undo(self) -> None:
        if not self.markings:
            return
        markings, author = self.markings[-1], self._reader.name

        def tell(count: int) -> None:
            self.markings[:] = [own for own in self.markings if own is not markings]
            self.changed.emit()
            text = tr("Marks taken back: {count}.").format(count=count)
            if left := sum(len(marking.frames) for marking in markings) - count:
                text += " " + tr("Changed since, and left as they are: {count}.").format(count=left)
            self._shell.notify(text, "warning" if left else "hint")

        self._session.write(lambda study: sum(study.take_back(m, author) for m in markings), tell)

    def _show_tile(self, at: int, tile: tuple[QImage, str]) -> None:
        icon = QIcon()
        for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):  # Qt would tint a selected scan.
            icon.addPixmap(QPixmap.fromImage(tile[0]), mode)
        self.item(at).setIcon(icon)
        self._loaded[at] = tile[1]
        if self._seen.get(at, tile[1]) != tile[1]:
            del self._seen[at]
            self.changed.emit()

    def _show_failure(self, at: int, error: MedviewerError) -> None:
        title = self._session.frame_name(self.rows[at])
        self.item(at).setText(f"{title}\n{tr('cannot be opened')}")
        self.item(at).setToolTip(tooltip(self._reader.describe(error)))


def _read(path: Path) -> tuple[Image, dict[int, list[Roi]]]:
    image = open_image(path)
    return image, rois_by_frame(load_annotation(image))


def _tile(
    read: Callable[[], tuple[Image, dict[int, list[Roi]]]], row: Row, look: Look, *_: object
) -> tuple[QImage, str]:
    image, rois = read()
    lesions = [roi for roi in rois[row.frame] if roi.is_lesion]
    others = [roi for roi in rois[row.frame] if not roi.is_lesion]
    tile = picture(image, row.frame, look, lesions, COLOURS[row.state], others, theme.PROPOSED)
    return tile, outline_digest(lesions)


class ContactSheet(QWidget):
    def __init__(self, session: Session, shell: Shell, browser: Browser, reader: Reader) -> None:
        super().__init__()
        self.tiles = tiles = Tiles(session, shell, browser, reader)
        self.approve_all = button("", self._approve_all, primary=True)
        self.approve = button(tr("Approve"), lambda: tiles.mark(tiles.chosen, State.APPROVED))
        self.correct = button(tr("Correct"), lambda: tiles.open(tiles.chosen[0]))
        self.give_back = button(tr("Return…"), lambda: tiles.mark(tiles.chosen, State.RETURNED))
        self.exclude = button(tr("Exclude…"), lambda: tiles.mark(tiles.chosen, State.EXCLUDED))
        self.reassign = button(
            tr("Move to…"), lambda: move_images(session, shell, reader, tiles.chosen)
        )
        self.undo = button(tr("Undo"), tiles.undo)
        self.unseen = ElidedLabel(colour=theme.MUTED)
        shell.add_revealing(self.reassign)
        self.reassign.setToolTip(tr("Give the selected images to another patient or lesion"))
        self._for_chosen = (self.approve, self.correct, self.give_back, self.exclude, self.reassign)
        close_up = QCheckBox(tr("Close up"))
        close_up.setChecked(True)
        close_up.toggled.connect(self._set_close_up)
        row = QHBoxLayout()
        for widget in (self.approve_all, *self._for_chosen, self.undo):
            widget.setStyleSheet("padding: 4px 6px")
            row.addWidget(widget)
        row.addStretch(1)
        foot = QHBoxLayout()
        foot.addWidget(self.unseen, 1)
        foot.addWidget(close_up)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row)
        column.addWidget(tiles, 1)
        column.addLayout(foot)
        tiles.itemSelectionChanged.connect(self._show_buttons)
        tiles.changed.connect(self._show_buttons, Qt.ConnectionType.QueuedConnection)
        self._show_buttons()

    def show_rows(self, rows: Sequence[Row]) -> None:
        self.tiles.show_rows(rows, with_patient=len({row.patient for row in rows}) > 1)
        self._show_buttons()

    def _waiting(self) -> list[Row]:
        return [row for row in self.tiles.rows if row.state is State.DRAWN and not row.conflict]

    def _approve_all(self) -> None:
        self.tiles.mark(self._shown(), State.APPROVED)

    def _shown(self) -> list[Row]:
        seen = self.tiles.seen
        return [row for row in self._waiting() if row in seen]

    def _set_close_up(self, close_up: bool) -> None:
        self.tiles.close_up = close_up
        self.show_rows(self.tiles.rows)

    def _show_buttons(self) -> None:
        shown = len(self._shown())
        unseen = len(self._waiting()) - shown
        self.approve_all.setText(tr("Approve all shown ({count})").format(count=shown))
        self.approve_all.setEnabled(bool(shown))
        self.unseen.setText(tr("Scroll to see {count} more").format(count=unseen) * bool(unseen))
        self.undo.setEnabled(bool(self.tiles.markings))
        for widget in self._for_chosen:
            widget.setEnabled(bool(self.tiles.selectedItems()))
