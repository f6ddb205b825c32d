"""What each network is shown. Training and inference both build their inputs here.

Inputs are (channels, rows, columns) from 0 to 255: the picture first, then any prompts.
"""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import PIL.Image

from medviewer.core.types import Array, Box, Point
from medviewer.models.view import View, around, centre, extent, grow

# The part of a frontal film that holds the lungs, as shares of its width and height. Side
# markers, arms and the chin lie outside; they tell how a film was taken, not what it shows.
_CHEST = ((0.27, 0.04), (0.73, 0.04), (0.87, 0.20), (0.95, 0.55), (0.95, 0.93))
_CHEST_OUTLINE = (*_CHEST, *((1 - x, y) for x, y in reversed(_CHEST[2:])))


def planes(picture: Array) -> Array:
    """A grey or RGB picture with its channels first."""
    return picture[None] if picture.ndim == 2 else picture.transpose(2, 0, 1)


def nodule_window(box: Box, scan: Box) -> Box:
    """A square on the nodule, with a margin of tissue that does not shrink with the nodule."""
    side = 1.2 * max(extent(box)) + 0.15 * math.sqrt(math.prod(extent(scan)))
    return around(*centre(box), side, side)


def patch_window(box: Box, scan: Box, offset: Point) -> Box:
    """Ma's patch: one size per scan, centred inside the nodule. `offset` is in the unit disc."""
    (x, y), (width, height) = centre(box), extent(box)
    side = 0.38 * math.sqrt(math.prod(extent(scan)))
    return around(x + offset[0] * width / 2, y + offset[1] * height / 2, side, side)


def patch_offsets(count: int) -> list[Point]:
    """Points spread evenly over the unit disc, the first at its centre."""
    turn = math.pi * (3 - math.sqrt(5))
    radii = [math.sqrt(index / count) for index in range(count)]
    return [(r * math.cos(i * turn), r * math.sin(i * turn)) for i, r in enumerate(radii)]


def nodule_input(picture: Array, view: View, box: Box) -> Array:
    return np.stack([picture, _box_plane(view, box)])


def film_picture(grey: Array, size: int) -> Array:
    """Stretched square by Pillow's bicubic filter, as the training films were."""
    film = PIL.Image.fromarray(grey)
    return np.asarray(film.resize((size, size), PIL.Image.Resampling.BICUBIC, reducing_gap=3))


def film_input(picture: Array) -> Array:
    # Zero is kept for "outside", which the network leaves out when it levels the brightness.
    return (np.maximum(picture, 1) * chest_mask(len(picture)))[None]


@cache
def chest_mask(size: int) -> Array:
    vertices = np.rint(np.array(_CHEST_OUTLINE) * size).astype(np.int32)
    return cv2.fillPoly(np.zeros((size, size), np.uint8), [vertices], 1)


def outline_window(box: Box) -> Box:
    return grow(box, 0.25, 0.25)


def click_window(click: Point, scan: Box) -> Box:
    """A first look around a click, when the lesion's size is not yet known."""
    side = math.sqrt(math.prod(extent(scan)))
    return around(*click, side, side)


def outliner_input(
    picture: Array, view: View, box: Box | None, inside: Sequence[Point], outside: Sequence[Point]
) -> Array:
    prompt = np.zeros(picture.shape[:2], np.uint8) if box is None else _box_plane(view, box)
    clicks = (_click_plane(view, inside), _click_plane(view, outside))
    return np.stack([*planes(picture), prompt, *clicks])


def _box_plane(view: View, box: Box) -> Array:
    """Each pixel's share inside the box, so that a small move makes a small change."""
    x0, y0, x1, y1 = view.box_to_input(box)
    xs, ys = np.arange(view.width, dtype=np.float32), np.arange(view.height, dtype=np.float32)
    across = (np.minimum(xs + 1, x1) - np.maximum(xs, x0)).clip(0, 1)
    down = (np.minimum(ys + 1, y1) - np.maximum(ys, y0)).clip(0, 1)
    return np.outer(down * 255, across).astype(np.uint8)


def _click_plane(view: View, clicks: Sequence[Point]) -> Array:
    plane = np.zeros((view.height, view.width), np.uint8)
    for click in clicks:
        x, y = view.to_input(np.array(click)).clip(-1e4, 1e4)
        cv2.circle(plane, (int(x), int(y)), max(2, view.width // 28), 255, cv2.FILLED)
    return plane
