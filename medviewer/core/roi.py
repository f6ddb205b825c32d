"""Shapes drawn on an image, as immutable values."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from medviewer.base.text import tr
from medviewer.core.calibration import Calibration
from medviewer.core.types import Point

CALIPER_LABEL = "caliper"
ANGLE_LABEL = "angle"
MEASURE_LABELS = (CALIPER_LABEL, ANGLE_LABEL)


class Shape(StrEnum):
    """labelme's shape types, and the ellipse."""

    POLYGON = "polygon"
    RECTANGLE = "rectangle"  # two opposite corners
    ORIENTED_RECTANGLE = "oriented_rectangle"  # four corners
    CIRCLE = "circle"  # centre, then a point on the rim
    ELLIPSE = "ellipse"  # the four corners of its oriented bounding box
    MASK = "mask"  # the first and the last pixel of the bitmap in `Roi.mask_png`
    LINE = "line"
    LINESTRIP = "linestrip"
    POINT = "point"
    POINTS = "points"

    @property
    def has_area(self) -> bool:
        return self not in (Shape.LINE, Shape.LINESTRIP, Shape.POINT, Shape.POINTS)


class ReviewState(StrEnum):
    PROPOSED = "proposed"  # by a model; nobody has accepted it
    DRAWN = "drawn"
    APPROVED = "approved"
    RETURNED = "returned"


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Roi:
    label: str
    shape: Shape
    points: tuple[Point, ...]
    frame: int = 0
    id: str = field(default_factory=new_id)
    revision: int = 1
    state: ReviewState = ReviewState.DRAWN
    author: str = ""
    """The person who drew, accepted or last changed it."""
    model: str = ""
    """The model that proposed it; empty if a person drew it."""
    score: float | None = None
    lesion_id: str = ""
    group_id: int | None = None
    description: str = ""
    flags: Mapping[str, bool] = field(default_factory=dict, hash=False)
    mask_png: bytes | None = field(default=None, repr=False)
    attributes: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """JSON values of ours, one key per feature (``tirads``, ``review``)."""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Keys written by other tools, saved back untouched."""
    frame_by_rate: int | None = field(default=None, compare=False)
    """The frame number as a release saved it that found a video's frames by the frame rate."""
    renumbered: bool = False
    """Whether that number may have shown another picture than it does now."""

    @property
    def needs_look(self) -> bool:
        """Whether somebody has yet to say that it lies on the right picture."""
        return self.renumbered and self.frame_by_rate == self.frame

    @property
    def encloses_area(self) -> bool:
        enough = 3 if self.shape is Shape.POLYGON else 2
        return self.shape.has_area and len(self.points) >= enough

    @property
    def is_lesion(self) -> bool:
        """Whether it may be measured as a lesion or trained on."""
        return self.encloses_area and self._is_trusted

    @property
    def lesion_key(self) -> str:
        """Shared by linked views. One takes another's, so the other's file need not change."""
        return self.lesion_id or self.id

    @property
    def is_line(self) -> bool:
        """Whether it is a straight line that a person stands behind, such as calipers."""
        return self.shape is Shape.LINE and self._is_trusted and len(self.points) == 2

    @property
    def is_angle(self) -> bool:
        """The corner is its middle point. Where only listed labels will do, an attribute tells."""
        named = self.label == ANGLE_LABEL or bool(self.attributes.get(ANGLE_LABEL))
        return named and self.shape is Shape.LINESTRIP and len(self.points) == 3

    @property
    def _is_trusted(self) -> bool:
        return self.state is not ReviewState.PROPOSED and not self.needs_look

    def edited(self, **changes: Any) -> "Roi":
        """The next revision. An edit accepts a proposal and withdraws an approval."""
        return replace(self, **{"state": ReviewState.DRAWN, **changes}, revision=self.revision + 1)


@dataclass(frozen=True)
class Annotation:
    """Everything stored for one image."""

    rois: tuple[Roi, ...] = ()
    flags: Mapping[str, bool] = field(default_factory=dict)
    calibration: Calibration | None = None
    """A scale that the user marked. It wins over the file's own."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """JSON values of ours, one key per feature."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Keys written by other tools, saved back untouched."""

    @property
    def warnings(self) -> tuple[str, ...]:
        frames = sorted({roi.frame for roi in self.rois if roi.needs_look})
        if not frames:
            return ()
        text = tr(
            "Shapes that an earlier medviewer saved may lie on the wrong frame of this video "
            "(frames {frames}, counted from 0). They are left out until you check them in the "
            "window."
        )
        return (text.format(frames=", ".join(map(str, frames[:8])) + "…" * (len(frames) > 8)),)

    def lesions(self, frame: int) -> tuple[Roi, ...]:
        return tuple(roi for roi in self.rois if roi.is_lesion and roi.frame == frame)

    def lines(self, frame: int) -> tuple[Roi, ...]:
        return tuple(roi for roi in self.rois if roi.is_line and roi.frame == frame)
