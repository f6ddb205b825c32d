"""A patient's exam, its lesions, and the views that show each of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from medviewer.core.finding import Finding, Result
from medviewer.core.geometry import outline
from medviewer.core.measure import Size, SizeSource
from medviewer.core.request import Request
from medviewer.core.roi import Roi
from medviewer.core.size import Plane, largest_size, plane_of, size_rank


@dataclass(frozen=True)
class Patient:
    name: str
    """An id, a name or a folder. Where nothing names the patient, their first file."""
    named: bool = True
    key: str = ""
    id: str = ""
    full_name: str = ""
    birth_date: str = ""
    """YYYYMMDD, or empty."""
    sex: str = ""
    guessed: bool = False
    """Whether no more than their files' names tell who they are."""

    @property
    def title(self) -> str:
        return self.full_name or self.name


@dataclass(frozen=True)
class Exam:
    patient: Patient
    date: str
    """YYYYMMDD, or empty."""
    files: Mapping[Path, str]
    """Each with the name of the lesion that it is filed under, or with its eye."""
    key: str = ""
    """The same in every run, and after files were added, for as long as the folder stays put."""
    description: str = ""
    body_part: str = ""
    age_years: float | None = None
    """As the files state it."""
    maps: bool = False
    """Whether it is a day's Pentacam scans, with one file standing for each."""
    unstated: tuple[str, ...] = ()
    """The details that no file gives, and that a doctor may therefore enter."""

    @property
    def first(self) -> Path:
        return next(iter(self.files))

    @property
    def age(self) -> float | None:
        """In years, on the day of the exam."""
        born, day = self.patient.birth_date, self.date
        if not (born.isdecimal() and day.isdecimal() and born <= day):
            return self.age_years
        if years := (int(day) - int(born)) // 10_000:
            return years
        return (int(day[4:6]) - int(born[4:6]) - (day[6:] < born[6:])) % 12 / 12


@dataclass(frozen=True, eq=False)
class View:
    """A lesion on one frame. Its shape is measured, whether it was analysed or not."""

    request: Request
    roi: Roi
    result: Result | None = None
    finding: Finding | None = None
    """None if the shape was not analysed, or has changed since."""

    @property
    def file(self) -> Path:
        return self.result.file if self.result else self.request.image.path

    @property
    def frame(self) -> int:
        return self.request.frame

    @property
    def plane(self) -> Plane | None:
        return plane_of(self.roi)

    @cached_property
    def size(self) -> Size:
        return self.request.size_of(self.roi)

    @cached_property
    def height_over_width(self) -> float:
        points, calibration = outline(self.roi), self.request.calibration
        width, height = np.ptp(np.array(points), axis=0).tolist()
        spacing = calibration.spacing_at(points) if calibration else None
        aspect = spacing[0] / spacing[1] if spacing else self.request.image.pixel_aspect
        return height * aspect / width if width else 1.0

    @property
    def extent_mm(self) -> tuple[float, float] | None:
        """Its two axes: the one across the image, then the one along the beam."""
        size = self.size
        if size.unit != "mm" or size.short_axis is None:
            return None
        taller = self.height_over_width > 1
        return (size.short_axis, size.long_axis) if taller else (size.long_axis, size.short_axis)


@dataclass(frozen=True, eq=False)
class Lesion:
    views: tuple[View, ...]
    name: str = ""

    @property
    def reviewed(self) -> bool:
        """Whether a person drew or accepted it."""
        return any(view.roi.is_lesion for view in self.views)

    @property
    def findings(self) -> list[Finding]:
        return [view.finding for view in self.views if view.finding]

    def largest_view(self, plane: Plane) -> View | None:
        views = [view for view in self.views if view.plane is plane]
        return max(views, key=lambda view: size_rank(view.size), default=None)

    @property
    def measured_views(self) -> list[View]:
        """The view that counts in each plane. Where none is stated, each file may be another."""
        ranked = sorted(self.views, key=lambda view: size_rank(view.size))
        return list({view.plane or view.file: view for view in ranked}.values())[::-1]

    @property
    def size(self) -> Size | None:
        return largest_size(view.size for view in self.measured_views)

    @property
    def size_mm(self) -> float | None:
        """The largest dimension, on which advice depends."""
        # To a nanometre, so that floating-point error cannot put a size across a limit.
        return round(self.size.long_axis, 6) if self.size else None

    @property
    def diameters_mm(self) -> tuple[float, float, float] | None:
        """Length on the longitudinal view, then width and depth on the transverse one."""
        across, along = self.largest_view(Plane.TRANSVERSE), self.largest_view(Plane.LONGITUDINAL)
        if self.size and self.size.source is SizeSource.TYPED:
            return None  # Nobody said which of the three it is.
        if across and along and across.extent_mm and along.extent_mm:
            return (along.extent_mm[0], *across.extent_mm)
        return None

    @property
    def volume_ml(self) -> float | None:
        diameters = self.diameters_mm
        return math.pi / 6 * math.prod(diameters) / 1000 if diameters else None
