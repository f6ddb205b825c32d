"""Cases decoded into frames with their lesions, for training and scoring networks."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.core.geometry import bounds, outline
from medviewer.core.image import to_grey
from medviewer.core.roi import Shape
from medviewer.core.types import Array, Box
from medviewer.formats.images.opening import open_image
from medviewer.models.scan_area import scan_area

_CHUNK = 64


@dataclass(frozen=True, eq=False)
class Lesion:
    case: Case
    box: Box
    border: Array | None
    """None if only a box was drawn."""


@dataclass(frozen=True, eq=False)
class Scan:
    cases: tuple[Case, ...]
    frame: int
    grey: Array
    area: Box
    lesions: tuple[Lesion, ...]
    zoom: float = 1.0
    """The size of `grey`, and of all coordinates here, relative to the file's."""
    rgb: Array | None = None
    """Read only for white-light models."""

    @property
    def picture(self) -> Array:
        return self.grey if self.rgb is None else self.rgb

    @property
    def case(self) -> Case:
        return self.cases[0]

    @property
    def source(self) -> str:
        """The name of the data set's folder."""
        return self.case.source


def read_scans(
    cases: Sequence[Case],
    failures: list[InputError],
    progress: Progress,
    cancel: Cancel,
    longest_px: int | None = None,
    colour: bool = False,
) -> Iterator[Scan]:
    """One scan a frame. Frames larger than `longest_px` are shrunk, to fit in memory."""
    frames: dict[tuple[Path, int], list[Case]] = defaultdict(list)
    for case in cases:
        for frame in sorted({roi.frame for roi in case.rois} or {0}):
            frames[case.file, frame].append(case)
    keys = list(frames)
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for start in range(0, len(keys), _CHUNK):
            stop_if(cancel)
            progress(start, len(keys), tr("Reading images"))
            chunk = keys[start : start + _CHUNK]
            for job in [pool.submit(_read, frames[k], k[1], longest_px, colour) for k in chunk]:
                try:
                    yield job.result()
                except InputError as error:
                    failures.append(error)


def _read(cases: list[Case], frame: int, longest_px: int | None, colour: bool) -> Scan:
    read = open_image(cases[0].file).read_frame(frame)
    picture = np.dstack([read.rendered] * 3)[..., :3].copy() if colour else read.grey()
    rows, columns = picture.shape[:2]
    zoom = min(1.0, (longest_px or max(rows, columns)) / max(rows, columns))
    if zoom < 1:
        picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    lesions = []
    for case in cases:
        for roi in (roi for roi in case.rois if roi.frame == frame):
            border = np.array(outline(roi)).clip(0, (columns, rows)) * zoom
            if np.ptp(border, axis=0).min() < 1:
                raise InputError(case.file, tr("an ROI is empty or lies outside the image"))
            drawn = None if roi.shape is Shape.RECTANGLE else border
            lesions.append(Lesion(case, bounds(border), drawn))
    grey, rgb = to_grey(picture), picture if colour else None
    return Scan(tuple(cases), frame, grey, scan_area(grey), tuple(lesions), zoom, rgb)
