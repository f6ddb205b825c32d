"""Boxes that follow the lesions while a clip plays. They are neither saved nor reported."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from medviewer.analyses.clips.tracks import Tracker
from medviewer.analyses.registry import TASKS
from medviewer.base.errors import MedviewerError
from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.geometry import corners
from medviewer.core.image import Frame, Image
from medviewer.gui.browsing.playback import PlaybackBar
from medviewer.gui.canvas.result import MarksItem
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.models.bundle import Bundle
from medviewer.reports.marks import PROPOSAL, Mark

if TYPE_CHECKING:
    from medviewer.analyses.lesions import LesionFinder, Sight

_KEY = "live boxes"
_LONGEST_STEP = 15
"""In frames. After a longer one, what was followed is somewhere else."""


class LiveBoxes(QObject):
    """The detector takes the newest frame whenever it is free, so the clip never waits for it."""

    def __init__(
        self, shell: Shell, viewport: Viewport, choices: Choices, reader: Reader, bar: PlaybackBar
    ) -> None:
        super().__init__(viewport)
        self._shell, self._viewport, self._bar = shell, viewport, bar
        self._choices, self._reader = choices, reader
        self.on = False
        self.marks: list[Mark] = []
        self._item: MarksItem | None = None
        self._tracker, self._frame = Tracker(), 0
        self._busy = self._failed = False
        self._said: set[str] = set()
        self._loaded: tuple[object, LesionFinder] | None = None
        """Used on the worker's thread alone."""
        viewport.frame_changed.connect(self._on_frame)
        viewport.result_changed.connect(lambda: self._forget() if viewport.result else None)
        for signal in (
            viewport.image_changed,
            choices.task_changed,
            choices.models_changed,
            reader.blind_changed,
        ):
            signal.connect(self._forget)

    def switch(self, on: bool) -> None:
        self.on = on
        self._forget()

    def _on_frame(self) -> None:
        viewport = self._viewport
        step, self._frame = viewport.frame_index - self._frame, viewport.frame_index
        wanted = self.on and self._bar.playing and not (self._reader.blind or self._failed)
        if not (wanted and viewport.image and viewport.frame):
            if step and not self._failed:  # A pause leaves the boxes on its frame.
                self._forget()
            return
        if not 0 <= step <= _LONGEST_STEP:
            self._tracker = Tracker()
        # Drawn with the frame, since a second painting of each would cost as much as the detector.
        self._draw()
        if not self._busy:
            self._busy = True
            task, chosen = self._choices.task, self._choices.models
            work = partial(self._look, viewport.image, viewport.frame, task, chosen)
            take = partial(self._take, self._tracker)
            self._shell.workers.start(work, take, self._fail, lane=_KEY, key=_KEY)

    def _look(
        self, image: Image, frame: Frame, task: str, chosen: tuple[Bundle, ...], *_: object
    ) -> tuple["Sight", list[str]]:
        from medviewer.analyses.input import ultrasound_modality_cause
        from medviewer.analyses.lesion.analyzer import clip_finder
        from medviewer.analyses.lesions import Sight, terms_of
        from medviewer.models.screen import Screen

        if ultrasound_modality_cause(image):
            return Sight(), []
        if self._loaded is None or self._loaded[0] != (task, chosen):
            self._loaded = (task, chosen), clip_finder(TASKS[task], chosen, outlines=False)
        finder, screen = self._loaded[1], Screen.of(frame)
        return finder.look(screen, hurried=True), terms_of(
            finder.parts_for(screen.white_light).values()
        )

    def _take(self, tracker: Tracker, seen: tuple["Sight", list[str]]) -> None:
        self._busy = False
        sight, terms = seen
        tracker.see(sight.detections, sight.threshold)
        if tracker.steady_boxes():
            text = tr("The boxes are a model's proposals. {disclaimer}.")
            text = " ".join([text.format(disclaimer=tr(DISCLAIMER)), *terms])
            if text not in self._said:
                self._said.add(text)
                self._shell.notify(text)

    def _fail(self, error: MedviewerError) -> None:
        self._forget()
        self._failed = True
        text = tr("There are no live boxes: {cause}").format(cause=error)
        self._shell.notify(text, "warning", key=_KEY)

    def _draw(self) -> None:
        self.marks = [Mark(corners(box), colour=PROPOSAL) for box in self._tracker.steady_boxes()]
        if self.marks or self._item:
            self._viewport.canvas.remove_overlay(_KEY)
            self._item = MarksItem(self.marks) if self.marks else None
        if self._item:
            self._viewport.canvas.add_overlay(_KEY, self._item)

    def _forget(self) -> None:
        self._shell.workers.cancel(_KEY)
        self._tracker, self._busy, self._failed, self._said = Tracker(), False, False, set()
        self._draw()
