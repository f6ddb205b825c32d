"""The scale that measurements on an image use, and scales that the user marked."""

import base64
import hashlib
import math
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.base.errors import InputError, UsageError, writing
from medviewer.base.storage import write_atomic
from medviewer.base.text import tr
from medviewer.core.calibration import Calibration
from medviewer.core.image import Image
from medviewer.core.roi import Annotation
from medviewer.core.types import Array, Point
from medviewer.formats.annotations.labelme import json_bytes, read_json
from medviewer.formats.images.marks import (
    FORMAT_VERSION,
    calibration_from_json,
    calibration_to_json,
    is_placeholder,
)
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.ruler import Ruler, find_ruler
from medviewer.formats.reading import decoding

SCALES_FILE = ".medviewer-scales.json"
MARKED = "user"
REUSED = "user, reused"
CONFIRMED = "user, confirmed"

_SHORTEST_LINE_PX = 5


@dataclass(frozen=True)
class Scale:
    calibration: Calibration | None
    warnings: tuple[str, ...] = ()
    """About a reused scale. The file's own are in `Image.warnings`."""
    other_depths: tuple[Calibration, ...] = ()
    """In a clip, the scales that were marked on a depth ruler that this frame does not have."""

    def under(self, annotation: Annotation | None) -> "Scale":
        """The scale that the user marked on the image wins, where it holds."""
        marked = annotation and annotation.calibration
        if not marked or marked in self.other_depths or is_placeholder(marked):
            return self
        return Scale(marked)


@dataclass(frozen=True)
class _Pictures:
    """Stands in for a ruler: the very pictures that the user said to have one depth."""

    digests: frozenset[str]

    def is_on(self, grey: Array) -> bool:
        return picture_digest(grey) in self.digests


@dataclass(frozen=True)
class _Layout:
    size: tuple[int, int]
    ruler: Ruler | _Pictures
    calibration: Calibration


def effective_scale(
    image: Image,
    annotation: Annotation | None = None,
    output_folder: Path | None = None,
    frame: int = 0,
) -> Scale:
    """The user's scale for this frame, else the file's, else one marked on a like frame."""
    marked = annotation.calibration if annotation else None
    return frame_scale(image, marked, output_folder, frame).under(annotation)


def common_scale(
    image: Image, annotation: Annotation | None, output_folder: Path | None
) -> Calibration | None:
    """The scale that holds on every frame, for a copy that can state only one."""
    frames = range(image.frame_count)
    scales = (effective_scale(image, annotation, output_folder, n).calibration for n in frames)
    first = next(scales)
    return first if first and all(other == first for other in scales) else None


def frame_scale(
    image: Image, marked: Calibration | None, output_folder: Path | None, frame: int
) -> Scale:
    """What holds without the image's `marked` scale, and whether that one holds on this frame."""
    is_clip = image.frame_count > 1
    if image.calibration and not is_clip:
        return Scale(image.calibration)
    try:
        layouts = [
            layout
            for path in _scales_files(image, output_folder)
            for layout in _layouts(path)
            if layout.size == (image.rows, image.columns)
        ]
    except InputError as error:
        return Scale(image.calibration, () if image.calibration else (str(error),))
    # A clip and its annotation may have been copied away from the folder's scales.
    known = [layout.calibration for layout in layouts]
    if is_clip and marked and marked.source == MARKED and marked not in known:
        layouts += _own_layouts(image, marked)
    if not layouts:
        return Scale(image.calibration)
    grey = image.read_frame(frame).grey()
    ruled = [layout for layout in layouts if isinstance(layout.ruler, Ruler)]
    fitting = [layout.calibration for layout in ruled if layout.ruler.is_on(grey)]
    others = tuple(own.calibration for own in ruled if is_clip and own.calibration not in fitting)
    if image.calibration or fitting:
        return Scale(image.calibration or replace(fitting[0], source=REUSED), (), others)
    digest = picture_digest(grey)
    for layout in layouts:
        if isinstance(layout.ruler, _Pictures) and digest in layout.ruler.digests:
            taken = tr("The scale was marked on another frame, said to be at the same depth.")
            return Scale(replace(layout.calibration, source=CONFIRMED), (taken,), others)
    if not ruled:
        return Scale(None)
    differs = tr(
        "The depth ruler differs from that of the frames whose scale was marked, so sizes are in "
        "pixels. Mark a known length on this frame."
    )
    return Scale(None, (differs,), others)


def marked_calibration(
    start: Point, end: Point, length_mm: float, pixel_aspect: float = 1.0
) -> Calibration:
    length_px = math.hypot(end[0] - start[0], (end[1] - start[1]) * pixel_aspect)
    if length_px < _SHORTEST_LINE_PX or not 0 < length_mm < math.inf:
        raise UsageError(tr("Mark a longer line, and give its length in millimetres."))
    column_mm = length_mm / length_px
    return Calibration.uniform((column_mm * pixel_aspect, column_mm), MARKED)


def remember_scale(
    image: Image,
    frame: int,
    calibration: Calibration,
    line: tuple[Point, Point],
    output_folder: Path | None = None,
) -> bool:
    """Keep the scale for like frames in and below the folder: the image's, unless one is given.

    False if the frame has no depth ruler, without which no other frame is known to be alike.
    """
    grey = image.read_frame(frame).grey()
    ruler = find_ruler(grey, line)
    if ruler is None:
        return False
    path = (output_folder or image.path.parent) / SCALES_FILE
    layout = _Layout((image.rows, image.columns), ruler, calibration)
    _write(path, [layout, *_other_layouts(path, image, frame)])
    return True


def confirm_scale(
    marked: Image, digests: Iterable[str], calibration: Calibration, output_folder: Path | None
) -> None:
    """Give a marked picture's scale to those, by `picture_digest`, that the user says are alike."""
    path = (output_folder or marked.path.parent) / SCALES_FILE
    layout = _Layout((marked.rows, marked.columns), _Pictures(frozenset(digests)), calibration)
    # Its earlier companions lose their scale: the user may just have corrected it.
    grey, earlier = marked.read_frame(0).grey(), _layouts(path) if path.exists() else ()
    kept = [old for old in earlier if isinstance(old.ruler, Ruler) or not old.ruler.is_on(grey)]
    with writing(path):
        _write(path, [layout, *kept])


def picture_digest(grey: Array) -> str:
    return hashlib.sha256(grey.tobytes()).hexdigest()[:24]


def forget_scale(image: Image, output_folder: Path | None = None, frame: int = 0) -> None:
    """Stop reusing the scales that were marked on frames like this one."""
    for path in _scales_files(image, output_folder):
        kept = _other_layouts(path, image, frame)
        if len(kept) < len(_layouts(path)):
            _write(path, kept)


def _own_layouts(clip: Image, marked: Calibration) -> list[_Layout]:
    with decoding(clip.path):
        stamp = clip.path.stat().st_mtime_ns
    ruler = _ruler_of(clip.path, stamp, min(max(marked.frame, 0), clip.frame_count - 1))
    return [_Layout((clip.rows, clip.columns), ruler, marked)] if ruler else []


@lru_cache(maxsize=32)
def _ruler_of(path: Path, stamp: object, frame: int) -> Ruler | None:
    return find_ruler(open_image(path).read_frame(frame).grey())


def _scales_files(image: Image, output_folder: Path | None) -> Iterator[Path]:
    folders = (output_folder, *image.path.absolute().parents)
    paths = (folder / SCALES_FILE for folder in folders if folder)
    return (path for path in paths if os.path.isfile(path))  # noqa: PTH113 - never raises


def _other_layouts(path: Path, image: Image, frame: int) -> list[_Layout]:
    grey = image.read_frame(frame).grey()
    layouts = _layouts(path) if path.exists() else ()
    return [old for old in layouts if not (old.size == grey.shape and old.ruler.is_on(grey))]


def _layouts(path: Path) -> tuple[_Layout, ...]:
    with decoding(path):
        status = path.stat()
        return _read(path, (status.st_mtime_ns, status.st_size, status.st_ino))


@lru_cache(maxsize=32)
def _read(path: Path, stamp: object) -> tuple[_Layout, ...]:
    content = read_json(path)
    if content["version"] > FORMAT_VERSION:
        raise InputError(path, tr("was written by a later medviewer; update this one"))
    return (*map(_layout, content["layouts"]), *map(_confirmed, content.get("confirmed", ())))


def _confirmed(stored: Any) -> _Layout:
    if not (calibration := calibration_from_json(stored["calibration"])):
        raise ValueError(tr("a scale does not fit its frame"))
    pictures = _Pictures(frozenset(stored["pictures"]))
    return _Layout((stored["rows"], stored["columns"]), pictures, calibration)


def _layout(stored: Any) -> _Layout:
    left, top, width, height = stored["ruler_box"]
    packed = base64.b64decode(stored["ruler_pattern"])
    pattern = np.frombuffer(zlib.decompressobj().decompress(packed, width * height), np.uint8)
    calibration = calibration_from_json(stored["calibration"])
    if not calibration or left + width > stored["columns"] or top + height > stored["rows"]:
        raise ValueError(tr("a scale does not fit its frame"))
    ruler = Ruler(left, top, pattern.reshape(height, width))
    return _Layout((stored["rows"], stored["columns"]), ruler, calibration)


def _write(path: Path, layouts: list[_Layout]) -> None:
    lists: dict[str, list[dict[str, Any]]] = {"layouts": []}
    for layout in layouts:
        (rows, columns), ruler = layout.size, layout.ruler
        stored: dict[str, Any] = {"rows": rows, "columns": columns}
        stored["calibration"] = calibration_to_json(layout.calibration)
        if isinstance(ruler, _Pictures):
            lists.setdefault("confirmed", []).append(stored | {"pictures": sorted(ruler.digests)})
            continue
        pattern = base64.b64encode(zlib.compress(ruler.pattern.tobytes())).decode()
        box = [ruler.left, ruler.top, *ruler.pattern.shape[::-1]]
        lists["layouts"].append(stored | {"ruler_box": box, "ruler_pattern": pattern})
    write_atomic(path, json_bytes({"version": FORMAT_VERSION, **lists}))
    _read.cache_clear()
