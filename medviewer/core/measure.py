"""Lengths and areas, in millimetres only where the scale is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from medviewer.base.text import tr_later
from medviewer.core.calibration import Calibration
from medviewer.core.types import Array, Point


class SizeSource(StrEnum):
    CALIPERS = tr_later("calipers")
    TYPED = tr_later("typed")
    OUTLINE = tr_later("outline")
    BOX = tr_later("box")


@dataclass(frozen=True)
class Size:
    long_axis: float
    """Of an outline, the greatest distance between two of its points."""
    short_axis: float | None
    """The width at right angles to the long axis; None if only that one was measured."""
    area: float | None
    unit: str
    """"mm" or "px"."""
    source: SizeSource = SizeSource.OUTLINE
    """Of the long axis, on which advice rests."""
    short_source: SizeSource = SizeSource.OUTLINE
    """Another where the doctor measured only one axis."""

    @property
    def axes_mm(self) -> tuple[float, float | None] | None:
        return (self.long_axis, self.short_axis) if self.unit == "mm" else None


def measure_outline(points: Sequence[Point], calibration: Calibration | None) -> Size:
    """Plain geometry. A lesion's size is `lesion_size`."""
    scaled, unit = scaled_points(points, calibration)
    longest = long_span(scaled)
    long_axis = float(np.hypot(*longest))
    across = np.array([-longest[1], longest[0]]) / (long_axis or 1.0)
    x, y = (scaled - scaled[0]).T
    area = abs(float(x @ np.roll(y, -1) - y @ np.roll(x, -1))) / 2
    return Size(long_axis, float(np.ptp(scaled @ across)), area, unit)


def long_span(points: Array) -> Array:
    """The step between the two points that lie furthest apart."""
    import cv2

    corners: Array = cv2.convexHull(points.astype(np.float32), returnPoints=False)
    hull = points[corners.ravel()]
    # In blocks, since the hull of a smooth outline may have thousands of corners.
    spans = (
        _longest_span(hull[start : start + 64], hull[start:]) for start in range(0, len(hull), 64)
    )
    return max(spans, key=lambda span: float(span @ span))


def measure_path(points: Sequence[Point], calibration: Calibration | None) -> tuple[float, str]:
    """The length of an open line, and its unit."""
    scaled, unit = scaled_points(points, calibration)
    return float(np.hypot(*np.diff(scaled, axis=0).T).sum()), unit


def measure_angle(
    points: Sequence[Point], calibration: Calibration | None, pixel_aspect: float = 1.0
) -> float:
    """In degrees, at the middle one of three points, as it is in the patient."""
    scaled, unit = scaled_points(points, calibration)
    start, corner, end = scaled * (1.0, pixel_aspect if unit == "px" else 1.0)
    first, second = complex(*(start - corner)), complex(*(end - corner))
    return abs(float(np.angle(first * second.conjugate(), deg=True)))


def _longest_span(starts: Array, ends: Array) -> Array:
    spans = (starts[:, None] - ends[None]).reshape(-1, 2)
    return spans[np.einsum("ij,ij->i", spans, spans).argmax()]


def scaled_points(points: Sequence[Point], calibration: Calibration | None) -> tuple[Array, str]:
    array = np.asarray(points, dtype=float)
    spacing = calibration.spacing_at(points) if calibration else None
    return (array * spacing[::-1], "mm") if spacing else (array, "px")
