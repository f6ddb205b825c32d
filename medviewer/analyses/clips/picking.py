"""The few sharp, different frames of a clip that show a lesion largest."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from medviewer.analyses.clips.marks import has_calipers, sharpness
from medviewer.analyses.clips.tracks import Track, Tracker
from medviewer.analyses.doppler import colour_patches, has_doppler
from medviewer.analyses.input import pixel_cause, ultrasound_modality_cause
from medviewer.analyses.lesions import LesionFinder, Sight, terms_of
from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.core.finding import Finding
from medviewer.core.image import Frame, Image
from medviewer.core.types import Array, Box
from medviewer.models.scan_area import scan_area
from medviewer.models.screen import Screen
from medviewer.models.view import grow, union

USUAL_COUNT = 5
_LOOK_MS, _RECORDING_LOOK_MS = 66, 200
_LONGEST_CLIP_MS = 60_000
_MOST_LOOKS = 20_000
_THUMBNAIL = 40
_COLOUR_CELLS = (20, 20)
_LEAST_COLOUR = 2e-4
_BLURRED = 0.6
"""Of the sharpness of the clip's crisp frames."""


@dataclass(frozen=True)
class Pick:
    frame: int
    finding: Finding | None
    """None where the detector saw no lesion, and the frame is only sharp and different."""
    lesion: int
    """The same for the picks of one lesion."""
    model: str
    marked: bool
    """It has calipers or colour, as no frame of the lesion is without."""
    terms: Sequence[str] = ()
    """What must be said of the model."""

    @property
    def remark(self) -> str:
        remarks = [tr("no lesion seen")] * (not self.finding) + [tr("has marks")] * self.marked
        return ", ".join(remarks)


@dataclass(frozen=True, eq=False)
class _Look:
    """All that is kept of a frame: about 2 kB."""

    frame: int
    thumbnail: Array
    sharpness: float
    white_light: bool
    colour: Array
    """The coloured share of each cell of the screen, out of 255."""
    flow: bool
    """Whether colour lies in a lesion."""
    calipers: bool
    frozen: bool
    tracks: tuple[Track, ...]
    step: int


def pick_frames(
    image: Image,
    finder: LesionFinder,
    count: int = USUAL_COUNT,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> list[Pick]:
    """The best first. There are fewer than `count` where the rest are repeats or spoilt."""
    if cause := ultrasound_modality_cause(image):
        text = tr("is neither ultrasound nor endoscopy: {cause}")
        raise InputError(image.path, text.format(cause=cause))
    image = image.count_frames(progress, cancel) if image.count_frames else image
    if image.frame_count == 1:
        raise InputError(image.path, tr("is a single picture, not a clip"))
    looks = list(_looks(image, finder, progress, cancel))
    if not looks:
        raise InputError(image.path, tr("has no frame that shows a picture"))
    picks: list[Pick] = []
    lesions: dict[Track | None, int] = {}
    chosen = list(_choose(looks, count))
    for look, track, marked in sorted(chosen, key=lambda one: one[0].frame):  # as video decodes
        stop_if(cancel)
        finding, parts = None, finder.parts_for(look.white_light)
        if track:
            frame = image.read_frame(look.frame)
            finding = finder.outlined(track.sightings[look.step], frame, look.white_light)
        model, lesion = (
            parts["detector"].name if track else "",
            lesions.setdefault(track, len(picks)),
        )
        picks.append(Pick(look.frame, finding, lesion, model, marked, terms_of(parts.values())))
    ranks = [look.frame for look, *_ in chosen]
    return sorted(picks, key=lambda pick: ranks.index(pick.frame))


def _frames(image: Image, progress: Progress, cancel: Cancel) -> Iterator[tuple[float, int, Frame]]:
    """The sharpest of every few frames of a clip, or five frames a second of a recording."""
    period_ms, total = image.frame_time_ms or _LOOK_MS, image.frame_count
    is_recording = total * period_ms > _LONGEST_CLIP_MS
    stride = round((_RECORDING_LOOK_MS if is_recording else _LOOK_MS) / period_ms)
    stride = max(stride, math.ceil(total / _MOST_LOOKS))
    for start in range(0, total, stride):
        stop_if(cancel)
        progress(start, total, tr("Looking through the frames"))
        read = []
        for index in range(start, min(start + (1 if is_recording else stride), total)):
            try:
                frame = image.read_frame(index)
            except InputError:  # One damaged frame must not cost the recording.
                continue
            read.append((sharpness(frame.grey()), index, frame))
        yield from sorted(read, key=lambda one: -one[0])[:1]


def _looks(
    image: Image, finder: LesionFinder, progress: Progress, cancel: Cancel
) -> Iterator[_Look]:
    tracker, sight = Tracker(), Sight()
    searched = previous = np.zeros((_THUMBNAIL, _THUMBNAIL), np.uint8)
    for step, (sharp, index, frame) in enumerate(_frames(image, progress, cancel)):
        screen = Screen.of(frame)
        grey = frame.grey() if screen.white_light else screen.picture
        if pixel_cause(grey):
            tracker.see((), 1.0)
            continue
        thumbnail = _thumbnail(grey)
        if cv2.absdiff(thumbnail, searched).max() > 2:  # A frozen screen is searched once.
            sight, searched = finder.look(screen, hurried=True), thumbnail
        tracker.see(sight.detections, sight.threshold)
        colour, calipers = np.zeros(_COLOUR_CELLS, np.uint8), False
        if not screen.white_light:
            boxes = [screen.in_picture(each.box) for each in sight.detections]
            colour, calipers = _colour(frame, screen), has_calipers(_measured_part(grey, boxes))
        flow = colour.any() and any(has_doppler(frame.rendered, d.box) for d in sight.detections)
        tracks = tuple(track for track in tracker.tracks if not track.missed)
        frozen, previous = bool(_repeats(previous[None], thumbnail)[0]), thumbnail
        yield _Look(
            index,
            thumbnail,
            sharp,
            screen.white_light,
            colour,
            bool(flow),
            calipers,
            frozen,
            tracks,
            step,
        )


def _thumbnail(grey: Array) -> Array:
    sample = cv2.resize(grey, (8 * _THUMBNAIL,) * 2, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(sample, (_THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA)


def _colour(frame: Frame, screen: Screen) -> Array:
    rendered = frame.rendered
    if screen.inset:
        rendered = rendered.copy()
        rendered[screen.inset] = 0
    patches = colour_patches(rendered) * np.uint8(255)
    return cv2.resize(patches, _COLOUR_CELLS, interpolation=cv2.INTER_AREA)


def _measured_part(grey: Array, boxes: Sequence[Box]) -> Array:
    """Where calipers may lie. At the scan's rim, scanners draw marks of their own."""
    area = grow(scan_area(grey), -0.08, -0.08)
    for box in boxes:
        area = union(area, grow(box, 0.1, 0.1))
    x0, y0, x1, y1 = (max(round(edge), 0) for edge in area)
    return grey[y0:y1, x0:x1]


def _repeats(thumbnails: Array, one: Array) -> Array:
    """Which show the same picture, but for calipers, a clock and the noise of compression."""
    changed = np.maximum(thumbnails, one) - np.minimum(thumbnails, one) > 4
    return changed.mean(axis=(1, 2)) < 0.025


def _choose(looks: Sequence[_Look], count: int) -> Iterator[tuple[_Look, Track | None, bool]]:
    """Frames with a lesion come before those without, and a scan before an endoscope's view."""
    tracks = [_largest_lesion(look) for look in looks]
    found = np.array([track is not None for track in tracks])
    white = np.array([look.white_light for look in looks])
    kept = white == white[found if found.any() else slice(None)].all()
    pool = kept & (found if found.any() else True)
    sharp = np.array([look.sharpness for look in looks]) + 1e-6
    sharp = np.minimum(sharp / (0.9 * np.percentile(sharp[pool], 90)), 1)
    # Blur also hides calipers, so a blurred frame does not count as the clean one.
    kept &= sharp >= _BLURRED
    pool &= kept
    blemishes = _blemishes(looks, pool)
    kept &= blemishes <= blemishes[pool].min()
    merits = sharp**3 * [_merit(*pair) for pair in zip(looks, tracks, strict=True)]
    thumbnails = np.stack([look.thumbnail for look in looks])
    novelty, taken = np.ones(len(looks)), Counter[Track | None]()
    while kept.any() and taken.total() < count:
        among = kept & found if (kept & found).any() else kept
        # Each further frame of one lesion is worth less, so that a second lesion has its turn.
        worth = merits * novelty * [0.85 ** taken[track] for track in tracks]
        best = int(np.where(among, worth, -1).argmax())
        yield looks[best], tracks[best], bool(blemishes[best])
        taken[tracks[best]] += 1
        one = thumbnails[best]
        kept &= ~_repeats(thumbnails, one)
        apart = (np.maximum(thumbnails, one) - np.minimum(thumbnails, one)).mean(axis=(1, 2))
        novelty = np.minimum(novelty, 0.4 + 0.6 * apart / max(np.median(apart[pool]), 1e-6))


def _largest_lesion(look: _Look) -> Track | None:
    confirmed = (track for track in look.tracks if track.confirmed)
    return max(confirmed, key=lambda track: track.merit(look.step), default=None)


def _blemishes(looks: Sequence[_Look], pool: Array) -> Array:
    """Colour counts beyond what the screen always has, such as a logo."""
    colour = np.stack([look.colour for look in looks])
    usual = np.minimum(1.3 * colour[pool].min(axis=0), 255).astype(np.uint8)
    coloured = (np.maximum(colour, usual) - usual).mean(axis=(1, 2)) > 255 * _LEAST_COLOUR
    coloured |= [look.flow for look in looks]
    return 2 * coloured + np.array([look.calipers for look in looks])


def _merit(look: _Look, track: Track | None) -> float:
    shown = track.merit(look.step) if track else float(look.thumbnail.std())
    # Calipers come after the freeze, in more forms than are recognised.
    return 0.8 * shown if look.frozen else shown
