"""Pick frames: the best frames of the open clip, and one key that takes them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QFileDialog, QListWidget, QListWidgetItem, QVBoxLayout

from medviewer.analyses.clips.picking import USUAL_COUNT, Pick, pick_frames
from medviewer.analyses.lesion.analyzer import clip_finder
from medviewer.analyses.lesion.task import TASK
from medviewer.analyses.registry import TASKS
from medviewer.base.aliases import outside_archives
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.geometry import corners
from medviewer.core.image import Image
from medviewer.core.types import Array
from medviewer.formats.images.opening import open_image
from medviewer.gui.analysis.runner import proposal_label
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.canvas.picture import to_qimage
from medviewer.gui.lesion.taking import Taking
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.dialog import JobDialog
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.reports.marks import PROPOSAL, Mark
from medviewer.reports.overlay import painted

_OFFERED = 8
_TILE = QSize(184, 138)


class PicksDialog(JobDialog):
    """It does not block the window, since a whole recording takes minutes."""

    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        browser: Browser,
        choices: Choices,
        reader: Reader,
    ) -> None:
        super().__init__(shell, tr("Pick frames"), tr("Take the ticked frames (Enter)"))
        assert viewport.image
        self._shell, self._folder, self._browser = shell, folder, browser
        self._clip = clip = viewport.image.path
        task, chosen = TASKS[choices.task], choices.models
        self._taking = Taking(
            clip,
            replace(folder.places, redirect=None),
            proposal_label(shell, viewport, task.lesion_label or TASK.lesion_label),
            reader.name,
            tuple(folder.saver.guards),
        )
        self.picks: list[Pick] = []
        self.tiles = QListWidget()
        self.tiles.setViewMode(QListWidget.ViewMode.IconMode)
        self.tiles.setIconSize(_TILE)
        self.tiles.setMovement(QListWidget.Movement.Static)
        self.tiles.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.tiles.setGridSize(_TILE + QSize(26, 36))
        self.tiles.itemDoubleClicked.connect(self._go_to)
        self.tiles.itemChanged.connect(lambda: self.go.setEnabled(bool(self._ticked())))
        self.note = label(role="muted")
        column = QVBoxLayout(self.form)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.tiles, 1)
        column.addWidget(self.note)
        self.elsewhere = button(tr("Save in another folder…"), self._save_elsewhere)
        self.elsewhere.setAutoDefault(False)
        self.buttons.insertWidget(0, self.elsewhere)
        self.resize(905, 450)
        reader.blind_changed.connect(self._abandon)

        def work(progress: Progress, cancel: Cancel) -> list[tuple[Pick, Array]]:
            image = open_image(clip, quick=True)  # A decoder of its own leaves the window's alone.
            picks = pick_frames(image, clip_finder(task, chosen), _OFFERED, progress, cancel)
            return [(pick, _tile(image, pick)) for pick in picks]

        self.progress.run(work, self._offer, self._fail, self.close)

    def start(self) -> None:
        # What is written among a zip's unpacked members would be lost with them.
        if outside_archives(self._clip) != self._clip:
            self._save_elsewhere()
        else:
            self._take(None)

    def _offer(self, found: list[tuple[Pick, Array]]) -> None:
        self.picks = [pick for pick, _ in found]
        seen = any(pick.finding for pick in self.picks)
        for rank, (pick, tile) in enumerate(found):
            text = tr("Frame {number}").format(number=pick.frame + 1)
            icon = QIcon(QPixmap.fromImage(to_qimage(tile)))
            icon.addPixmap(icon.pixmap(_TILE), QIcon.Mode.Selected)
            item = QListWidgetItem(icon, "\n".join(filter(None, (text, pick.remark))))
            wanted = rank < USUAL_COUNT and (pick.finding or not seen)
            item.setCheckState(Qt.CheckState.Checked if wanted else Qt.CheckState.Unchecked)
            self.tiles.addItem(item)
        text = tr("They are saved beside the clip, for the same patient. Double-click shows one.")
        terms = dict.fromkeys(text for pick in self.picks for text in pick.terms)
        self.note.setText(" ".join([text, *terms, tr(DISCLAIMER)]))
        self.go.setFocus()

    def _fail(self, problem: object) -> None:
        self.conclude("", ())
        self.elsewhere.hide()
        self.complain(problem)

    def _abandon(self) -> None:
        self.progress.drop()
        self.close()

    def _go_to(self, item: QListWidgetItem) -> None:
        self._browser.open_path(self._clip, self.picks[self.tiles.row(item)].frame)

    def _ticked(self) -> list[Pick]:
        states = (self.tiles.item(row).checkState() for row in range(self.tiles.count()))
        return [p for p, state in zip(self.picks, states, strict=False) if state.value]

    def _save_elsewhere(self) -> None:
        if self._ticked() and not self.progress.running:
            beside = str(outside_archives(self._clip).parent)
            if name := QFileDialog.getExistingDirectory(self, tr("Pick frames"), beside):
                self._take(Path(name))

    def _take(self, elsewhere: Path | None) -> None:
        if picks := self._ticked():
            self._folder.saver.flush()  # A scale that was just marked on the clip counts.
            self.run(partial(self._taking, picks, elsewhere), partial(self._taken, elsewhere))

    def _taken(self, elsewhere: Path | None, stills: list[Path]) -> None:
        text = tr("Frames saved in {folder}: {count}.")
        self._shell.notify(text.format(folder=stills[0].parent.name, count=len(stills)), "info")
        if not elsewhere and (folder := self._folder.path) == self._taking.places.folder and folder:
            recursive = self._shell.settings.get("session.recursive", True)
            self._browser.open_folder(folder, min(stills), recursive=recursive)
            self._folder.grown.emit()
        self.close()


def _tile(image: Image, pick: Pick) -> Array:
    zoom = min(_TILE.width() / image.columns, _TILE.height() / image.rows)
    pixels = image.read_frame(pick.frame).rendered
    small = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    points = [(x * zoom, y * zoom) for x, y in corners(pick.finding.box)] if pick.finding else []
    return painted(small, [Mark(points, colour=PROPOSAL)] if points else [], weight=0.6)
