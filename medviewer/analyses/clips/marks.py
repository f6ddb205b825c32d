"""What spoils a frame for measuring: blur and calipers."""

import cv2
import numpy as np

from medviewer.core.types import Array

_WIDEST_PX = 1200
_DARKEST_TISSUE = 10
_CHANCE = 2.2


def _rays(*radii: int, diagonal: bool) -> Array:
    down, across = np.abs(np.mgrid[-5:6, -5:6])
    on_ray = down == across if diagonal else down * across == 0
    return (on_ray & np.isin(np.maximum(down, across), radii)).astype(np.uint8)


# The arms of "+" and of "×", the gaps between them, and how much brighter the arms must be.
# The centre is left out, as many scanners leave it out.
_CROSSES = (
    (_rays(3, 4, diagonal=False), _rays(3, diagonal=True), 22),
    (_rays(3, 4, diagonal=True), _rays(4, 5, diagonal=False), 25),
)


def sharpness(grey: Array) -> float:
    """Change between neighbours over change four pixels apart, whatever the gain."""
    rows, columns = grey.shape
    middle = grey[rows // 5 : rows - rows // 5, columns // 5 : columns - columns // 5]

    def change(down: int, across: int) -> float:
        moved = middle[down:, across:]
        return cv2.norm(moved, middle[: len(moved), : moved.shape[1]], cv2.NORM_L1)

    if min(middle.shape) <= 4:
        return 0.0
    return change(0, 1) * change(1, 0) / (change(0, 4) * change(4, 0) + 1)


def has_calipers(grey: Array) -> bool:
    """Whether a bright cross lies on tissue. Speckle is never thin in two directions at once."""
    if grey.shape[1] > _WIDEST_PX:
        grey = cv2.resize(grey, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_LINEAR)
    ground = cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    ink, on_tissue = cv2.subtract(grey, ground), cv2.blur(ground, (15, 15)) >= _DARKEST_TISSUE
    # The coarser the speckle, the more like a cross it can be by chance.
    by_chance = _CHANCE * cv2.mean(ink, on_tissue.view(np.uint8))[0]
    for arms, gaps, least in _CROSSES:
        contrast = cv2.subtract(cv2.erode(ink, arms, borderValue=0), cv2.dilate(ink, gaps))
        if np.any((contrast >= max(least, by_chance)) & on_tissue):
            return True
    return False
