"""A lesion's one size, wherever it is shown, and how it is worded."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any

import numpy as np

from medviewer.base.text import tr, tr_later
from medviewer.core.calibration import Calibration
from medviewer.core.geometry import outline, roi_box, roi_mask
from medviewer.core.measure import Size, SizeSource, long_span, measure_outline, scaled_points
from medviewer.core.roi import CALIPER_LABEL, Roi, Shape
from medviewer.core.types import Array

FORM_ATTRIBUTE = "tirads"
"""The key in `Roi.attributes` of the form that holds a lesion's plane and typed size."""

_LEAST_SHARED_SPAN = 0.4
"""Of calipers and the lesion under them. A shorter line measures a part, a longer the organ."""
_ELONGATED = 1.2


class Plane(StrEnum):
    TRANSVERSE = tr_later("transverse")
    LONGITUDINAL = tr_later("longitudinal")


def lesion_size(lesion: Roi, shapes: Sequence[Roi], calibration: Calibration | None) -> Size:
    """The doctor's calipers on it, else their typed size, else its outline or its box's sides.

    `shapes` are those of its frame.
    """
    drawn = _drawn_size(lesion, calibration)
    long_axis, short_axis, unit = _caliper_axes(lesion, shapes, calibration, drawn)
    typed_mm = typed_size_mm(lesion)
    if long_axis and (unit == "mm" or not typed_mm):
        source = SizeSource.CALIPERS
    elif typed_mm:
        short_axis = short_axis if unit == "mm" else None
        long_axis, unit, source = typed_mm, "mm", SizeSource.TYPED
    else:
        long_axis, source = drawn.long_axis, drawn.source
    short_source = SizeSource.CALIPERS
    if short_axis is None and unit == drawn.unit:
        short_axis, short_source = drawn.short_axis, drawn.source
    if short_axis is None or (source is not drawn.source and short_axis > long_axis):
        short_axis, short_source = None, source
    area = drawn.area if unit == drawn.unit else None
    return Size(long_axis, short_axis, area, unit, source, short_source)


def drawn_source(lesion: Roi) -> SizeSource:
    is_box = lesion.shape in (Shape.RECTANGLE, Shape.ORIENTED_RECTANGLE)
    return SizeSource.BOX if is_box else SizeSource.OUTLINE


def size_rank(size: Size) -> tuple[bool, int, float]:
    """Of two views in one plane, the higher counts: the doctor's measurement, then the larger."""
    order = (SizeSource.BOX, SizeSource.OUTLINE, SizeSource.TYPED, SizeSource.CALIPERS)
    return size.unit == "mm", order.index(size.source), size.long_axis


def largest_size(planes: Iterable[Size]) -> Size | None:
    """From one size a plane; None without millimetres. A typed size speaks for every plane."""
    known = [size for size in planes if size.unit == "mm"]
    if any(size.source is SizeSource.TYPED for size in known):
        known = [size for size in known if size.source in (SizeSource.TYPED, SizeSource.CALIPERS)]
    return max(known, key=lambda size: size.long_axis, default=None)


def typed_size_mm(lesion: Roi) -> float | None:
    """The largest dimension, as typed into the lesion's form."""
    typed = _entered(lesion, "size_mm")
    return typed if isinstance(typed, int | float) and 0 < typed < math.inf else None


def plane_of(lesion: Roi) -> Plane | None:
    return next((plane for plane in Plane if plane == _entered(lesion, "plane")), None)


def _entered(lesion: Roi, key: str) -> Any:
    form = lesion.attributes.get(FORM_ATTRIBUTE)
    return form.get(key) if isinstance(form, Mapping) else None


def size_text(size: Size, *, brief: bool = False) -> str:
    """The axes, and where they come from unless that is the outline. `brief` names only a box."""
    axes = [
        _number(axis, size.unit) for axis in (size.long_axis, size.short_axis) if axis is not None
    ]
    text = f"{' × '.join(axes)} {_unit(size.unit)}"
    if brief:
        return with_source(text, size.source) if size.source is SizeSource.BOX else text
    if size.short_source is size.source:
        return with_source(text, size.source)
    return f"{text} ({tr(size.source)} × {tr(size.short_source)})"


def with_source(text: str, source: SizeSource) -> str:
    return text if source is SizeSource.OUTLINE else f"{text} ({tr(source)})"


def largest_text(size_mm: float) -> str:
    """The guidelines' limits are multiples of 5 mm, and 9.97 mm must not read as 10.0."""
    shown = round(size_mm, 1)
    number = f"{shown:.1f}"
    if not shown % 5 and shown != size_mm:
        text = tr("just under {mm:.1f}") if size_mm < shown else tr("just over {mm:.1f}")
        number = text.format(mm=shown)
    return tr("{mm} mm").format(mm=number)


def length_text(length: float, unit: str) -> str:
    return f"{_number(length, unit)} {_unit(unit)}"


def _number(length: float, unit: str) -> str:
    return f"{length:.1f}" if unit == "mm" else f"{length:.0f}"


def _unit(unit: str) -> str:
    return tr("mm") if unit == "mm" else tr("px")


def _drawn_size(lesion: Roi, calibration: Calibration | None) -> Size:
    border = outline(lesion)
    size = measure_outline(border, calibration)
    if drawn_source(lesion) is SizeSource.BOX:
        # A box's diagonal is no diameter of the lesion inside it.
        scaled, _ = scaled_points(border, calibration)
        short_side, long_side = sorted(math.dist(*scaled[at : at + 2]) for at in (0, 1))
        return Size(long_side, short_side, size.area, size.unit, SizeSource.BOX, SizeSource.BOX)
    if lesion.shape is Shape.MASK:
        row_mm, column_mm = (calibration.spacing_at(border) if calibration else None) or (1.0, 1.0)
        return replace(size, area=_pixel_count(lesion) * row_mm * column_mm)
    return size


def _pixel_count(mask: Roi) -> int:
    """Unlike its outline, this leaves out a mask's holes and takes in all its pieces."""
    x0, y0, x1, y1 = roi_box(mask)
    at_origin = replace(mask, points=tuple((x - x0, y - y0) for x, y in mask.points))
    return int(roi_mask(at_origin, int(y1 - y0), int(x1 - x0)).sum())


def _caliper_axes(
    lesion: Roi, shapes: Sequence[Roi], calibration: Calibration | None, drawn: Size
) -> tuple[float | None, float | None, str]:
    """The longest calipers on the lesion, the longest across those, and their unit."""
    lines = [scaled_points(line.points, calibration) for line in calipers_on(lesion, shapes)]
    unit = "mm" if any(own == "mm" for _, own in lines) else drawn.unit
    spans = sorted((ends[1] - ends[0] for ends, own in lines if own == unit), key=_length)
    if not spans:
        return None, None, unit
    longest = spans[-1]
    if across := [span for span in spans if _crosses(span, longest)]:
        return _length(longest), _length(across[-1]), unit
    # A depth measured alone must not pass for the largest dimension.
    short_axis = drawn.short_axis or 0
    if (
        unit == drawn.unit
        and drawn.long_axis > _ELONGATED * short_axis
        and _length(longest) < (drawn.long_axis + short_axis) / 2
        and _crosses(longest, long_span(scaled_points(outline(lesion), calibration)[0]))
    ):
        return None, _length(longest), unit
    return _length(longest), None, unit


def calipers_on(lesion: Roi, shapes: Sequence[Roi]) -> list[Roi]:
    """Calipers over two lesions belong to the one whose edges they meet best."""
    return [
        line
        for line in shapes
        if line.is_line
        and (fit := _fit(line, lesion)) >= _LEAST_SHARED_SPAN
        and all(_fit(line, other) <= fit for other in shapes if other.is_lesion)
    ]


def _fit(line: Roi, lesion: Roi) -> float:
    """The share of their joint span that both cover; 0 unless the line is centred on it."""
    import cv2

    # Where only listed labels are allowed, calipers carry the lesion's.
    if line.label not in (CALIPER_LABEL, lesion.label):
        return 0.0
    start, end = np.array(line.points, dtype=float)
    length, border = _length(end - start), np.array(outline(lesion), dtype=float)
    hull = cv2.convexHull(border.astype(np.float32))
    if not length or cv2.pointPolygonTest(hull, ((start + end) / 2).tolist(), False) < 0:
        return 0.0
    along = (border - start) @ (end - start) / length
    first, last = float(along.min()), float(along.max())
    if abs(first + last - length) > (last - first) / 2:
        return 0.0
    return (min(last, length) - max(first, 0)) / (max(last, length) - min(first, 0))


def _length(span: Array) -> float:
    return float(np.hypot(*span))


def _crosses(first: Array, second: Array) -> bool:
    return abs(float(first @ second)) < _length(first) * _length(second) * math.sqrt(0.5)
