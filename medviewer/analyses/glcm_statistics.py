"""The six GLCM statistics of the pneumonia study, defined as in scikit-image."""

import numpy as np

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.core.types import Array

GLCM_NAMES = tuple(
    f"glcm_{name}"
    for name in ("contrast", "dissimilarity", "ASM", "energy", "correlation", "homogeneity")
)
_FILM_SIDE_PX = 224
# Distance 2 at 0°, 45°, 90° and 135°, rounded to whole pixels.
_OFFSETS = ((0, 2), (1, 1), (2, 0), (1, -1))


def glcm_statistics(grey: Array, mask: Array | None = None) -> Array:
    """Of uint8 pixels under a mask, or of the whole image brought to one size."""
    if mask is None:
        import cv2

        grey = cv2.resize(grey, (_FILM_SIDE_PX, _FILM_SIDE_PX), interpolation=cv2.INTER_AREA)
        mask = np.ones(grey.shape, bool)
    rows, columns = np.nonzero(mask)
    padded = np.pad(np.where(mask, grey.astype(np.int32), -1), 2, constant_values=-1)
    first = padded[rows + 2, columns + 2]
    found = []
    for down, right in _OFFSETS:
        second = padded[rows + 2 + down, columns + 2 + right]
        if (paired := second >= 0).any():
            found.append(_statistics(first[paired], second[paired]))
    if not found:
        raise MedviewerError(tr("the outline is too small to measure its texture"))
    return np.mean(found, axis=0)


def _statistics(first: Array, second: Array) -> list[float]:
    counts = np.bincount(first * 256 + second, minlength=256**2).reshape(256, 256)
    second_moment = ((counts + counts.T) ** 2).sum() / (2 * len(first)) ** 2
    gaps = (first - second).astype(float)
    contrast, variance = (gaps**2).mean(), np.concatenate([first, second]).var()
    correlation = 1 - contrast / (2 * variance) if variance else 1.0
    homogeneity = (1 / (1 + gaps**2)).mean()
    dissimilarity = np.abs(gaps).mean()
    return [contrast, dissimilarity, second_moment, second_moment**0.5, correlation, homogeneity]
