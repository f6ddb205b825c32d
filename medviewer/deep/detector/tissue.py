"""Changes to the tissue of a real frame: fainter and deeper lesions, other probes, no lesion.

The public sets mostly show dark lesions close under a linear probe. Other organs do not.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from medviewer.core.geometry import bounds
from medviewer.core.types import Array
from medviewer.deep.augment import Random, spread
from medviewer.learning.scans import Lesion, Scan
from medviewer.models.view import View, centre, extent, grow

_DARKEST_HOST = 25
_NOISE_FLOOR = 12.0
_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)


def border_of(lesion: Lesion) -> Array:
    """Its outline, or else the ellipse inside its box."""
    if lesion.border is not None:
        return lesion.border
    circle = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
    return circle * extent(lesion.box) / 2 + centre(lesion.box)


def grafted(picture: Array, donor: Scan, place: Array, random: Random) -> Array | None:
    """With the donor's lesion inside the outline `place`, only a little darker or brighter.

    None where there is no tissue to hold it.
    """
    rows, columns = picture.shape
    x0, y0, x1, y1 = np.clip(grow(bounds(place), 0.25, 0.25), 0, (columns, rows) * 2).astype(int)
    if min(x1 - x0, y1 - y0) < 12:
        return None
    host = picture[y0:y1, x0:x1].astype(np.float32)
    inside = cv2.fillPoly(np.zeros_like(host), [np.rint(place - (x0, y0)).astype(np.int32)], 1)
    around = host[inside == 0]
    if min(len(around), inside.sum()) < 20 or np.percentile(around, 15) < _DARKEST_HOST:
        return None
    core = grow(donor.lesions[0].box, -0.15, -0.15)
    texture = View.of(core, x1 - x0, y1 - y0).sample(donor.grey) + np.float32(_NOISE_FLOOR)
    texture = (texture / cv2.blur(texture, ((x1 - x0) // 2, (y1 - y0) // 2))).clip(0.5, 1.6)
    speckle = (host + _NOISE_FLOOR) / (cv2.blur(host, (5, 5)) + _NOISE_FLOOR)
    ratio = random.uniform(0.5, 0.85) if random.random() < 0.6 else random.uniform(1.2, 1.7)
    lesion = float(np.median(around)) * ratio * speckle * texture ** random.uniform(0.2, 0.8)
    softness = min(host.shape) * random.uniform(0.015, 0.05) + 0.4
    share = cv2.GaussianBlur(inside, (0, 0), softness)
    mixed = host + share * (lesion - host)
    if random.random() < 0.3:
        halo = 4 * share * (1 - share)
        mixed *= 1 - random.uniform(0.1, 0.4) * halo
    result = picture.copy()
    result[y0:y1, x0:x1] = mixed.clip(0, 255)
    return result


def elsewhere(border: Array, width: int, height: int, random: Random) -> Array:
    """The outline at another size and depth."""
    box = bounds(border)
    side = height * 0.24 * spread(random, 0.75)
    shape = (border - centre(box)) / extent(box) * (side * spread(random, 0.3), side)
    return shape + random.uniform(0.2, 0.8, 2) * (width, height)


def as_sector(
    picture: Array, borders: Sequence[Array], random: Random
) -> tuple[Array, list[Array]]:
    """Bent into the fan of a curved probe, and its outlines with it."""
    rows, columns = picture.shape
    half, near = np.radians(random.uniform(25, 80)), random.uniform(0.12, 0.5)
    reach, top = np.sin(half) * random.uniform(0.8, 1), near * np.cos(half)
    x = np.linspace(-reach, reach, columns, dtype=np.float32)[None]
    y = np.linspace(top, 1, rows, dtype=np.float32)[:, None]
    across = (np.arctan2(x, y) / half + 1) * columns / 2
    down = (np.hypot(x, y) - near) / (1 - near) * rows
    fan = cv2.remap(picture, across.astype(np.float32), down, cv2.INTER_LINEAR)

    def bent(border: Array) -> Array:
        u, v = (border / (columns, rows)).clip(0, 1).T
        angle, radius = (2 * u - 1) * half, near + v * (1 - near)
        xs = (radius * np.sin(angle) / reach + 1) * columns / 2
        return np.column_stack([xs, (radius * np.cos(angle) - top) / (1 - top) * rows])

    return fan, [bent(border) for border in borders]


def without_lesions(scan: Scan, random: Random) -> Scan:
    """With the columns that hold its lesions cut out, unless too little would remain."""
    boxes = np.array([grow(lesion.box, 0.15, 0) for lesion in scan.lesions])
    return _joined(scan, boxes[:, 0].min(), boxes[:, 2].max(), (), random)


def with_seam(scan: Scan, random: Random) -> Scan:
    """With healthy columns cut out, so that a seam does not mean health."""
    x0, _, x1, _ = scan.area
    width = (x1 - x0) * random.uniform(0.08, 0.25)
    start = random.uniform(x0, x1 - width)
    boxes = [grow(lesion.box, 0.3, 0) for lesion in scan.lesions]
    if any(box[0] < start + width and start < box[2] for box in boxes):
        return scan
    return _joined(scan, start, start + width, scan.lesions, random)


def _joined(scan: Scan, start: float, end: float, kept: Sequence[Lesion], random: Random) -> Scan:
    x0, y0, x1, y1 = scan.area
    left, right = int(max(start, x0)), int(min(end, x1))
    if not 0 < right - left < 0.5 * (x1 - x0):
        return scan
    first, second = scan.grey[:, :left], scan.grey[:, right:]
    fade = min(int((x1 - x0) * random.uniform(0.01, 0.04)), left, second.shape[1])
    share = np.linspace(0, 1, fade)
    seam = first[:, left - fade :] * (1 - share) + second[:, :fade] * share
    grey = np.hstack([first[:, : left - fade], seam.astype(np.uint8), second[:, fade:]])
    gone = right - left + fade

    def moved(lesion: Lesion) -> Lesion:
        a, b, c, d = lesion.box
        if a < right:
            return lesion
        border = None if lesion.border is None else lesion.border - (gone, 0)
        return replace(lesion, box=(a - gone, b, c - gone, d), border=border)

    return replace(scan, grey=grey, area=(x0, y0, x1 - gone, y1), lesions=tuple(map(moved, kept)))
