"""An opened image file, and one decoded frame of it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.calibration import Calibration
from medviewer.core.types import Array

_MACHINE_NAME = re.compile(r"[0-9a-f.-]{24,}(\.dcm)?")


@dataclass(frozen=True, eq=False)
class Frame:
    values: Array
    """Measured values (rows, columns), or RGB (rows, columns, 3). Never palette indices."""
    rendered: Array
    """uint8, grey or RGB, as the viewer first shows it. The user's window never changes it."""
    levels: tuple[float, float] = (0.0, 255.0)
    """The values that `rendered` shows at the two ends of its grey scale."""
    inverted: bool = False
    """Whether `rendered` shows high values dark (MONOCHROME1)."""

    @classmethod
    def from_8bit(cls, pixels: Array) -> "Frame":
        return cls(values=pixels, rendered=pixels)

    def grey(self) -> Array:
        """The uint8 grey picture that every network sees."""
        return to_grey(self.rendered)


def to_grey(pixels: Array) -> Array:
    """BT.601 luma of uint8 RGB, rounded to whole values; grey passes through."""
    if pixels.ndim == 2:
        return pixels
    import cv2

    return cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY)


@dataclass(frozen=True)
class Subject:
    """Who and what an image shows. Empty where the file does not say."""

    patient_name: str = ""
    patient_id: str = ""
    birth_date: str = ""
    sex: str = ""
    age_years: float | None = None
    study_uid: str = ""
    study_date: str = ""
    study_description: str = ""
    series_uid: str = ""
    series_description: str = ""
    body_part: str = ""
    view_position: str = ""
    instance_number: float | None = None

    @property
    def display_name(self) -> str:
        """Without DICOM's separators."""
        return " ".join(self.patient_name.replace("^", " ").replace("=", " ").split())

    def title_for(self, file: Path) -> str:
        """Where a PACS named the file by a UID or a digest; else empty."""
        if self.instance_number is None or not _MACHINE_NAME.fullmatch(file.name):
            return ""
        return tr("Image {number}").format(number=f"{self.instance_number:.0f}")

    @property
    def is_result(self) -> bool:
        """Whether medviewer made it from an exam's images. A PACS hands those back with them."""
        return self.series_description.endswith(DISCLAIMER)


@dataclass(frozen=True)
class Tag:
    code: str
    name: str
    value: str
    depth: int = 0


@dataclass(frozen=True, eq=False)
class Image:
    path: Path
    rows: int
    columns: int
    read_frame: Callable[[int], Frame] = field(repr=False)
    """Decodes one frame (from 0) on demand. Thread-safe; raises InputError."""
    frame_count: int = 1
    modality: str | None = None
    calibration: Calibration | None = None
    pixel_aspect: float = 1.0
    """A pixel's height over its width, for display."""
    frame_time_ms: float | None = None
    subject: Subject = Subject()
    synthetic: bool = False
    """A generated phantom, which every result must say."""
    warnings: tuple[str, ...] = ()
    read_tags: Callable[[], tuple[Tag, ...]] = field(default=tuple, repr=False)
    details: Mapping[str, str] = field(default_factory=dict)
    """Facts about the file, such as ``format``."""
    count_frames: "Callable[[Progress, Cancel], Image] | None" = field(default=None, repr=False)
    """Set while `frame_count` is only a video's own claim. It gives the image with the true one."""
    unsure_frame: Callable[[int], int | None] = field(default=lambda frame: None, repr=False)
    """For a number from when a video's frames were found by its frame rate: the frame at which to
    look first. None where it showed the same picture as now, however it was reached."""
    frame_by_rate: Callable[[int], int | None] = field(default=lambda frame: None, repr=False)
    """The frame that a jump to this number showed then, if it can be told."""
    directions: tuple[str, str] = ("", "")
    """The patient's, towards the right and the bottom edge, in DICOM's letters LRAPHF."""
    laterality: str = ""
    """"L" or "R" where the file says which of a pair of organs it shows."""
