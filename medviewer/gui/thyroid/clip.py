"""Following the selected nodule through a clip, and offering its best frame."""

from dataclasses import replace

from PySide6.QtWidgets import QVBoxLayout, QWidget

from medviewer.analyses.clips.tracks import Track
from medviewer.analyses.detections import shape_of
from medviewer.analyses.loaded import loaded_analyzer
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.core.geometry import box_iou, corners, roi_box
from medviewer.core.roi import Roi
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.canvas.result import MarksItem
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.reports.marks import DOTTED, Mark

_KEY = "thyroid track"


class ClipControls(QWidget):
    def __init__(
        self, shell: Shell, viewport: Viewport, browser: Browser, choices: Choices, reader: Reader
    ) -> None:
        super().__init__()
        self._viewport, self._browser = viewport, browser
        self._choices, self._reader = choices, reader
        self._selected: Roi | None = None
        self._followed: Roi | None = None
        self.track: Track | None = None
        self.follow_button = button(tr("Follow through the clip"), self._follow)
        self.best_button = button("", self._go_to_best, primary=True)
        self.summary = label(role="muted")
        self.progress = ProgressRow(shell.workers, "clip")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.follow_button, self.progress, self.summary, self.best_button):
            layout.addWidget(widget)
        viewport.image_changed.connect(self._forget)
        choices.task_changed.connect(self._forget)
        reader.blind_changed.connect(self._forget)
        viewport.frame_changed.connect(self._draw)
        self._forget()

    def set_nodule(self, roi: Roi | None) -> None:
        self._selected = roi
        self.follow_button.setEnabled(roi is not None)

    def _forget(self) -> None:
        self.progress.drop()
        self.track = None
        for widget in (self.summary, self.best_button):
            widget.hide()
        is_clip = self._viewport.image is not None and self._viewport.image.frame_count > 1
        self.setVisible(is_clip and not self._reader.blind)
        self._draw()

    def _follow(self) -> None:
        roi = self._selected
        image, chosen = self._viewport.image, self._choices.models
        if image is None or roi is None:
            return

        def work(progress: Progress, cancel: Cancel) -> Track:
            analyzer = loaded_analyzer("thyroid", chosen)
            return analyzer.follow(image, roi.frame, roi_box(roi), progress, cancel)

        self._forget()
        self._followed = roi
        self.progress.run(work, self._show_track)

    def _show_track(self, track: Track) -> None:
        self.track = track
        self.summary.setText(tr("The detector does not see this nodule on any frame."))
        self.summary.show()
        if track.best_frame is not None:
            first, last = min(track.sightings) + 1, max(track.sightings) + 1
            text = tr("Seen from frame {first} to {last}.")
            self.summary.setText(text.format(first=first, last=last))
            text = tr("Go to the best frame ({frame})")
            self.best_button.setText(text.format(frame=track.best_frame + 1))
            self.best_button.show()
        self._draw()

    def _go_to_best(self) -> None:
        """Its outline arrives as a proposal, linked to the nodule that was followed."""
        document, roi, track = self._viewport.document, self._followed, self.track
        if not (document and roi and track and track.best) or track.best_frame is None:
            return
        frame, sighting = track.best_frame, track.sightings[track.best_frame]
        there = [each for each in document.on_frame(frame) if each.shape.has_area]
        if not any(box_iou(roi_box(each), sighting.box) > 0.5 for each in there):
            proposal = replace(
                shape_of(track.best),
                label=roi.label,
                frame=frame,
                model=track.model,
                score=sighting.score,
                lesion_id=roi.lesion_key,
            )
            document.add([proposal], tr("Propose the best frame"))
        self._browser.set_frame(frame)

    def _draw(self) -> None:
        self._viewport.canvas.remove_overlay(_KEY)
        if self.track and (sighting := self.track.sightings.get(self._viewport.frame_index)):
            mark = Mark(corners(sighting.box), colour=theme.ACCENT, dashes=DOTTED)
            self._viewport.canvas.add_overlay(_KEY, MarksItem([mark]))
