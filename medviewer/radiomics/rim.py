"""The lesion's border and the tissue around it: what a doctor reads as margin, halo and shadow.

The lesion is first brought to one size, and brightness enters only as ratios, so no value depends
on the pixel size and little on the gain. Any change to a value needs new names: models store them.
"""

import math

import cv2
import numpy as np

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.core.types import Array, Spacing
from medviewer.radiomics.overlays import fill_in, find_calipers

_DIAMETER = 96
"""Of a circle with the lesion's area, in the pixels that the widths below are in."""
_BAND, _HALO, _AROUND, _BELOW = 5, 10, 24, 48
_LARGEST_SIDE = 1024
_DARK = 4.0
"""Added to grey levels, so that ratios of black regions stay finite."""


def rim_features(grey: Array, mask: Array, spacing_mm: Spacing | None = None) -> Array:
    """The values of RIM_NAMES; NaN where the frame ends before the tissue that one needs.

    `grey` is uint8. The spacing matters only where pixels are not square.
    """
    picture, inside = _to_one_size(grey, mask, spacing_mm or (1.0, 1.0))
    # Negative inside the lesion.
    distance = _distance(~inside) - _distance(inside)
    return np.array([*_border(inside, distance), *_tissue(picture, inside, distance)], np.float32)


def _to_one_size(grey: Array, mask: Array, spacing_mm: Spacing) -> tuple[Array, Array]:
    area = np.count_nonzero(mask) * math.prod(spacing_mm)
    left, top, width, height = cv2.boundingRect((mask != 0).astype(np.uint8))
    longest = max(height * spacing_mm[0], width * spacing_mm[1])
    zoom = min(_DIAMETER / math.sqrt(4 * area / math.pi), _LARGEST_SIDE / longest)
    down, across = (zoom * step for step in spacing_mm)
    rows, columns = math.ceil(_BELOW / down), math.ceil(_BELOW / across)
    piece = np.s_[
        max(top - rows, 0) : top + height + rows, max(left - columns, 0) : left + width + columns
    ]
    picture = np.ascontiguousarray(grey[piece])
    # Calipers sit on the very edge that is measured.
    if (marks := find_calipers(picture)).any():
        picture = fill_in(picture, marks)
    size = max(round(picture.shape[1] * across), 2), max(round(picture.shape[0] * down), 2)
    method = cv2.INTER_AREA if max(down, across) < 1 else cv2.INTER_LINEAR
    picture, cover = (
        cv2.resize(layer.astype(np.float32), size, interpolation=method)
        for layer in (picture, mask[piece] != 0)
    )
    if not (cover >= 0.5).any():
        raise MedviewerError(tr("the ROI is too thin to have a rim"))
    return picture, cover >= 0.5


def _distance(mask: Array) -> Array:
    found = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.minimum(found, _LARGEST_SIDE)


def _border(inside: Array, distance: Array) -> list[float]:
    filled = inside.astype(np.uint8)
    border = max(cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    hull = cv2.convexHull(border)
    within_hull = cv2.fillConvexPoly(np.zeros_like(filled), hull, 1) > 0
    smooth = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), _BAND) >= 0.5
    points = np.argwhere(inside)
    spread = np.cov(points.T, bias=True) + np.eye(2) / 12
    offsets = np.argwhere(np.ones_like(inside)) - points.mean(axis=0)
    ellipse = ((offsets @ np.linalg.inv(spread) * offsets).sum(axis=1) <= 4).reshape(inside.shape)
    depth, width = np.ptp(points, axis=0) + 1
    # Staircases of pixels would count as length.
    length = cv2.arcLength(cv2.approxPolyDP(border, 1, True), True)
    return [
        inside.sum() / max(within_hull.sum(), 1),
        cv2.arcLength(hull, True) / max(length, 1),
        _distance(np.pad(within_hull, 1))[1:-1, 1:-1][~inside].max(initial=0) / _DIAMETER,
        (smooth ^ inside).sum() / inside.sum(),
        (ellipse & inside).sum() / (ellipse | inside).sum(),
        depth / width,
        abs(np.linalg.eigh(spread)[1][0, 1]),
    ]


def _tissue(picture: Array, inside: Array, distance: Array) -> list[float]:
    level = np.log(cv2.GaussianBlur(picture, (0, 0), 1.5) + _DARK)

    def mean(where: Array) -> float:
        return float(level[where].mean()) if where.any() else math.nan

    def between(low: float, high: float) -> Array:
        return (distance > low) & (distance <= high)

    inner, outer, around = between(-_BAND, 0), between(0, _BAND), between(0, _AROUND)
    rise, outward = np.gradient(level), np.gradient(cv2.GaussianBlur(distance, (0, 0), 2))
    slopes = (rise[0] * outward[0] + rise[1] * outward[1])[between(-2, 2)]
    edge = [math.nan] * 3
    if slopes.size:
        steepness = np.abs(slopes)
        edge = [steepness.mean(), np.percentile(steepness, 25)]
        edge.append(abs(slopes.mean()) / (slopes.std() + 1e-6))
    under = np.maximum.accumulate(inside, axis=0) & between(_BAND, _BELOW)
    over = np.maximum.accumulate(inside[::-1], axis=0)[::-1] & between(_BAND, _AROUND)
    beside = under.any(axis=1, keepdims=True) & ~inside.any(axis=0) & (distance > _BAND)
    return [
        mean(outer) - mean(inner),
        *edge,
        mean(inner) - mean(distance <= -2 * _BAND),
        mean(between(0, _HALO)) - mean(between(_HALO, _AROUND)),
        mean(inside) - mean(around),
        float(level[around].std()) if around.any() else math.nan,
        mean(under) - mean(beside),
        mean(under) - mean(over),
    ]
