"""A generated chest film: the shadows of a few ellipsoids. It is a sketch, and fools nobody."""

import numpy as np

from medviewer.core.geometry import as_points
from medviewer.core.types import Array, Point
from medviewer.demo.speckle import Phantom, blob, mottle, soft_mask, stamp

PIXEL_MM = 0.62
_SIDE = 600


def chest_phantom(*, opacity: bool, seed: int = 0) -> Phantom:
    """With `opacity`, a patch in the right lower zone. One `seed` is one person."""
    rng, shape = np.random.default_rng(seed), (_SIDE, _SIDE)
    y, x = np.indices(shape, dtype=np.float32) / _SIDE * 2 - 1
    side = np.abs(x)

    def through(across: Array, centre: Point, radii: Point, power: float = 2) -> Array:
        reach = np.abs((across - centre[0]) / radii[0]) ** power
        return np.sqrt(np.clip(1 - reach - np.abs((y - centre[1]) / radii[1]) ** power, 0, None))

    body = np.maximum(through(x, (0, 0.4), (0.9, 1.25), 4), 0.7 * through(x, (0, -1), (0.25, 0.6)))
    body = np.maximum(body, 0.55 * through(side, (0.75, -0.55), (0.5, 0.24)))
    dome = 0.46 + 0.06 * (x > 0) + 1.5 * (side - 0.36) ** 2
    heart = np.maximum(through(x, (0.1, 0.28), (0.36, 0.33)), through(x, (0.1, -0.3), (0.1, 0.1)))
    lungs = through(side - 0.07 * y, (0.38, 0.2), (0.33, 0.95), 2.6) ** 0.6
    lungs *= np.clip((dome - y) * 25, 0, 1) * np.clip(1 - 1.6 * heart, 0.12, 1)
    hilum = np.exp(-((side - 0.2) ** 2 + (y + 0.02) ** 2 / 3) / 0.05)
    vessels = np.exp(-6 * mottle(shape, (16, 24), rng) ** 2) * (0.02 + 0.14 * hilum)
    ribs = np.clip(3 * np.cos((y - 1.1 * (side - 0.2) ** 2) * 43) - 1, 0, 1)
    ribs *= through(x, (0, 0.1), (0.8, 0.9), 4) * np.clip(side * 8 - 0.5, 0, 1)
    spine = np.clip((0.085 - side) * 40, 0, 1) * (0.85 + 0.15 * np.tanh(4 * np.cos(y * 55) + 3))
    collar = np.exp(-(((y + 0.55 + 0.22 * side) / 0.028) ** 4)) * np.clip((side - 0.1) * 20, 0, 1)
    film = 0.68 * body + lungs * (vessels - 0.52) + 0.08 * ribs + 0.14 * (spine + collar * body)
    film -= 0.2 * through(x, (0, -0.7), (0.04, 0.5), 4)
    border = blob((0.29 * _SIDE, 0.62 * _SIDE), (0.085 * _SIDE, 0.075 * _SIDE), 0.08, rng)
    if opacity:
        film += soft_mask(border, shape, 12) * lungs * (0.36 + 0.04 * mottle(shape, (9, 9), rng))
    pixels = np.clip(255 * film + rng.normal(8, 2, shape), 0, 255).astype(np.uint8)
    return Phantom(stamp(pixels), PIXEL_MM, as_points(border) if opacity else ())
