"""What lies on an image: the geometry, colours and captions of shapes, findings and heat maps.

The canvas draws these live, and `overlay` turns them into pixels for everything else.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medviewer.base.text import short_probability, tr
from medviewer.core.calibration import Calibration
from medviewer.core.finding import HeatMap
from medviewer.core.geometry import outline
from medviewer.core.measure import measure_angle, measure_path
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.core.size import length_text
from medviewer.core.types import Array, Point

INK = "#ffd600"
PLAIN = "#f2f5f8"
PROPOSAL = "#ffb020"
SUSPICIOUS = "#ff7a6e"
MUTED = "#a3adb8"
COVER_RGB = (24, 28, 34)
"""Over what a blind reader may not see."""
PLATE = (10, 13, 18, 205)
"""Red, green, blue and alpha behind a caption."""

DASHED, DOTTED = (7, 6), (1, 3)
"""The lengths of a dash and of its gap, in screen pixels."""

# Value, then red, green, blue and alpha: cold areas stay clear.
_HEAT_RAMP = np.array(
    [
        (0.0, 60, 20, 140, 0),
        (0.3, 150, 40, 130, 130),
        (0.65, 245, 100, 40, 230),
        (1.0, 255, 240, 110, 255),
    ]
)


@dataclass(frozen=True)
class Mark:
    points: Sequence[Point]
    """In image pixels."""
    caption: str = ""
    colour: str = INK
    dashes: tuple[int, ...] = ()
    closed: bool = True
    joined: bool = True
    """False for loose points."""
    caption_below: bool = False


def line_text(roi: Roi, calibration: Calibration | None, pixel_aspect: float = 1.0) -> str:
    """An angle in degrees; of any other open line, its length."""
    if roi.is_angle:
        return f"{measure_angle(roi.points, calibration, pixel_aspect):.1f}°"
    return length_text(*measure_path(roi.points, calibration))


def shape_mark(
    roi: Roi, caption: str = "", colour: str = INK, *, border: Sequence[Point] | None = None
) -> Mark:
    """A proposal is dashed and amber wherever it is shown. `border` spares tracing it again."""
    proposed = roi.state is ReviewState.PROPOSED
    return Mark(
        outline(roi) if border is None else border,
        caption,
        PROPOSAL if proposed else colour,
        DASHED if proposed else (),
        closed=roi.shape.has_area,
        joined=roi.shape not in (Shape.POINT, Shape.POINTS),
    )


def finding_mark(
    points: Sequence[Point],
    probability: float | None,
    threshold: float | None,
    prevalence: float | None,
    note: str = "",
) -> Mark:
    """Never green: a model that sees nothing has not cleared the patient."""
    opinion, colour = "", PLAIN
    if probability is not None:
        opinion = tr("Model: {opinion}").format(opinion=short_probability(probability, prevalence))
        colour = SUSPICIOUS if threshold is not None and probability >= threshold else PLAIN
    # Below, since the name of the shape stands above it.
    return Mark(points, " · ".join(filter(None, (opinion, note))), colour, caption_below=True)


def stale_mark(points: Sequence[Point]) -> Mark:
    """The old number is withheld: it describes a shape that is no longer there."""
    return Mark(points, tr("Out of date: analyze again"), MUTED, DOTTED, caption_below=True)


def heat_colours(heat_map: HeatMap) -> Array:
    """uint8 RGBA, to be stretched over the map's box."""
    values = np.nan_to_num(heat_map.values)
    channels = [np.interp(values, _HEAT_RAMP[:, 0], ramp) for ramp in _HEAT_RAMP.T[1:]]
    return np.dstack(channels).astype(np.uint8)
