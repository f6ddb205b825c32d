"""Which boxes of different frames are one lesion. Nothing else follows boxes through a clip."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.core.finding import Finding
from medviewer.core.geometry import box_iou
from medviewer.core.image import Image
from medviewer.core.patient import View
from medviewer.core.types import Box

if TYPE_CHECKING:
    from medviewer.models.detector import Detection, Detector

# A box that continues a track needs far less confidence than one that stands alone.
FAINT_SHARE = 0.5
"""Of the detector's threshold."""
_LEAST_FOLLOWED_SCORE = 0.1
_LEAST_OVERLAP = 0.3
_MOST_MISSED_STEPS = 4
_SURE_FOR_STEPS = 20
_NEIGHBOURS = (1, 2, -1, -2)
"""Forwards first, which is how video decodes."""


@dataclass(eq=False)
class Track:
    box: Box
    """Where it is now, without the detector's jitter."""
    sightings: dict[int, "Detection"] = field(default_factory=dict)
    """By step: a frame, or a look at every few frames."""
    missed: int = 0
    sure_at: list[int] = field(default_factory=list)
    """The steps at which the detector reached its threshold."""
    model: str = ""
    best: Finding | None = None
    """The lesion outlined on its best frame."""

    @property
    def lost(self) -> bool:
        return self.missed > _MOST_MISSED_STEPS

    @property
    def confirmed(self) -> bool:
        """A lesion that is seen in a single frame is none."""
        return len(self.sightings) > 1 and bool(self.sure_at)

    @property
    def best_frame(self) -> int | None:
        """The widest cut that the detector is sure of, since size decides the advice."""
        return max(self.sightings, key=self.merit, default=None)

    def merit(self, step: int) -> float:
        # The median with its neighbours, so that one loose box cannot win.
        near = [self.sightings.get(step + offset, self.sightings[step]) for offset in (-1, 0, 1)]
        merits = [(s.box[2] - s.box[0]) * (s.box[3] - s.box[1]) * s.score for s in near]
        return min(merits[1], median(merits)) + 1e-3 * merits[1]

    def extend(self, step: int, detections: Sequence["Detection"]) -> "Detection | None":
        """Take the one that continues it, if any does."""
        near = [each for each in detections if _continues(self.box, each.box)]
        found = max(near, key=lambda each: box_iou(self.box, each.box) * each.score, default=None)
        if found is None:
            self.missed += 1
            return None
        # A tremble is damped, and a real move is followed at once.
        pull = min(0.2 + 1.5 * (1 - box_iou(self.box, found.box)), 1.0)
        x0, y0, x1, y1 = (a + pull * (b - a) for a, b in zip(self.box, found.box, strict=True))
        self.box, self.missed, self.sightings[step] = (x0, y0, x1, y1), 0, found
        return found


class Tracker:
    """Follows every lesion, one look after another."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        """Those in sight, the oldest first."""
        self._step = -1

    def see(self, detections: Iterable["Detection"], threshold: float) -> None:
        """The next look's detections, the best first, with the faint ones."""
        self._step += 1
        free = list(detections)
        for track in self.tracks:
            if found := track.extend(self._step, free):
                free.remove(found)
        self.tracks = [track for track in self.tracks if not track.lost]
        for found in free:
            if not any(_continues(track.box, found.box) for track in self.tracks):
                self.tracks.append(Track(found.box, {self._step: found}))
        for track in self.tracks:
            if not track.missed and track.sightings[self._step].score >= threshold:
                track.sure_at.append(self._step)

    def steady_boxes(self) -> list[Box]:
        """To draw on a playing clip. A box is slow to come and slow to go, so it never blinks."""
        return [
            track.box
            for track in self.tracks
            if len(track.sightings) > 2 and len(track.sure_at) > 1
            if self._step - track.sure_at[-2] < _SURE_FOR_STEPS
        ]


def is_clip(image: Image) -> bool:
    """The pages of a TIFF may have nothing to do with each other."""
    return image.frame_count > 1 and bool(image.frame_time_ms or image.modality)


def seen_again(
    image: Image, frame: int, box: Box, look: Callable[[int], Sequence["Detection"]]
) -> bool:
    """Whether a frame next to this one shows the lesion too."""
    for index in (frame + offset for offset in _NEIGHBOURS):
        with suppress(InputError):
            if 0 <= index < image.frame_count and any(_continues(box, d.box) for d in look(index)):
                return True
    return False


def follow_lesion(
    image: Image,
    frame: int,
    box: Box,
    detector: "Detector",
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> Track:
    """Walk forwards and backwards from `frame` until the lesion leaves the picture."""
    track, visited = Track(box, model=detector.bundle.name), 0
    for frames in (range(frame, image.frame_count), range(frame - 1, -1, -1)):
        track.box, track.missed = box, 0
        for index in frames:
            stop_if(cancel)
            progress(visited, image.frame_count, tr("Following the nodule"))
            visited += 1
            grey = image.read_frame(index).grey()
            track.extend(index, detector.detect(grey, _LEAST_FOLLOWED_SCORE))
            if track.lost:
                break
    return replace(track, sightings=dict(sorted(track.sightings.items())))


def same_lesions(views: Iterable[View]) -> list[list[View]]:
    """Joins what the detector found in one place on a clip's analysed frames. Others stay alone."""
    lesions: list[list[View]] = []
    by_clip: dict[Path, list[list[View]]] = defaultdict(list)
    frames: dict[Path, dict[int, int]] = defaultdict(dict)
    for view in sorted(views, key=lambda view: view.frame):
        if not (view.finding and view.finding.roi_id is None and is_clip(view.request.image)):
            lesions.append([view])
            continue
        steps, box = frames[view.file], view.finding.box
        step = steps.setdefault(view.frame, len(steps))
        for lesion in by_clip[view.file]:
            last = lesion[-1]
            is_recent = 0 < step - steps[last.frame] <= _MOST_MISSED_STEPS + 1
            if is_recent and last.finding and _continues(last.finding.box, box):
                lesion.append(view)
                break
        else:
            lesions.append([view])
            by_clip[view.file].append(lesions[-1])
    return lesions


def _continues(last: Box, box: Box) -> bool:
    return box_iou(last, box) >= _LEAST_OVERLAP
