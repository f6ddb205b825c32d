"""What a frame shows: an endoscope's view or a scan, and which part of the screen to search."""

from dataclasses import dataclass

import cv2
import numpy as np

from medviewer.core.image import Frame, to_grey
from medviewer.core.types import Array, Box
from medviewer.models.scan_area import scan_area

LEAST_SPECKLE = 0.04
"""The `graininess` of ultrasound."""
_CELLS = 48
_LEAST_MUCOSA = 0.65
# How far the colours of equally bright cells lie apart. A tint gives under 3.1, mucosa over 3.9.
_LEAST_VARIETY = 3.5
_TWIN_WIDTH = 256
_LEAST_TWIN_LIKENESS = 0.4


@dataclass(frozen=True, eq=False)
class Screen:
    white_light: bool
    picture: Array
    """What a detector is shown: the colours of an endoscope's view, or one grey scan."""
    left: int = 0
    """Where `picture` begins. It is half of a split screen that shows one scan twice."""
    inset: tuple[slice, slice] | None = None
    """An endoscopic picture beside the scan. It is black in `picture`."""

    @classmethod
    def of(cls, frame: Frame) -> "Screen":
        rendered = frame.rendered
        cells = _cells(rendered) if rendered.ndim == 3 else None
        if cells is not None and _is_mucosa(cells):
            return cls(True, rendered)
        grey, inset = frame.grey(), None if cells is None else _inset(rendered, cells)
        if inset:
            grey = grey.copy()
            grey[inset] = 0
        if (seam := _twin_seam(grey)) is None:
            return cls(False, grey, inset=inset)
        if cells is not None:
            # One twin carries the Doppler or the elastogram, and the other is the plain one.
            halves = np.hsplit(np.ptp(cells, axis=2) > 12, [seam * _CELLS // grey.shape[1]])
            if halves[0].sum() > halves[1].sum():
                return cls(False, grey[:, seam:], seam, inset)
        return cls(False, grey[:, :seam], inset=inset)

    def in_frame(self, box: Box) -> Box:
        return box[0] + self.left, box[1], box[2] + self.left, box[3]

    def in_picture(self, box: Box) -> Box:
        return box[0] - self.left, box[1], box[2] - self.left, box[3]


def is_white_light(rendered: Array) -> bool:
    """Whether mucosa fills the picture. A tinted scan is as red, but has one colour a shade."""
    return rendered.ndim == 3 and _is_mucosa(_cells(rendered))


def graininess(grey: Array) -> float:
    """The usual fine contrast of the lit tissue: over 0.04 for speckle, less in a film."""
    x0, y0, x1, y1 = map(round, scan_area(grey))
    fine = cv2.resize(grey[y0:y1, x0:x1], (192, 192), interpolation=cv2.INTER_AREA).astype(float)
    smooth = cv2.blur(fine, (7, 7))
    contrast = (np.abs(fine - smooth) / (smooth + 10))[smooth > 20]
    return float(np.median(contrast)) if contrast.size else 0.0


def _cells(rendered: Array) -> Array:
    """Mean colours, in which speckle and the fringes of compression cancel out."""
    side = 4 * _CELLS
    sample = cv2.resize(rendered, (side, side), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sample, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)


def _reddish(cells: Array) -> Array:
    red, green, blue = cv2.split(cells.astype(np.int16))
    return (red - green > np.maximum(red // 10, 5)) & (red > blue)


def _is_mucosa(cells: Array) -> bool:
    reddish, luma = _reddish(cells), to_grey(cells)
    if reddish.mean() < 0.05:
        return False
    # A processor's flat panels and lines of text are neither mucosa nor scan.
    uneven = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 1
    others = (uneven & (luma > 20) & ~reddish).view(np.uint8)
    scan = cv2.morphologyEx(others, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    if reddish.sum() < _LEAST_MUCOSA * (reddish.sum() + scan.sum()):
        return False
    colours = cells[reddish].astype(float)
    brightness = colours @ (0.299, 0.587, 0.114)
    chroma = (colours[:, ::2] - brightness[:, None])[np.argsort(brightness)]
    return bool(np.median(np.hypot(*np.diff(chroma, axis=0).T)) >= _LEAST_VARIETY)


def _inset(rendered: Array, cells: Array) -> tuple[slice, slice] | None:
    patches = cv2.connectedComponentsWithStats(_reddish(cells).view(np.uint8))[2][1:]
    x, y, width, height, area = max(patches.tolist(), key=lambda one: one[4], default=[0] * 5)
    at_rim = min(x, y, _CELLS - x - width, _CELLS - y - height) <= _CELLS // 6
    if area < max(0.01 * _CELLS**2, 0.6 * width * height) or not at_rim:
        return None
    rows, columns = (
        slice(max(start - 1, 0) * side // _CELLS, (start + length + 1) * side // _CELLS)
        for start, length, side in ((y, height, len(rendered)), (x, width, rendered.shape[1]))
    )
    return (rows, columns) if is_white_light(rendered[rows, columns]) else None


def _twin_seam(grey: Array) -> int | None:
    """The column between two copies of one scan, which is known by its speckle.

    Two different views stay together: a shadow can look like a seam, and would halve a lesion.
    """
    sample = cv2.resize(grey, (2 * _TWIN_WIDTH, 64), interpolation=cv2.INTER_NEAREST)
    lines = cv2.resize(sample, (_TWIN_WIDTH, 64), interpolation=cv2.INTER_AREA).astype(np.float32)
    # Clipped, so that text and ruler marks count for no more than speckle.
    speckle = (cv2.blur(lines, (3, 1)) - cv2.blur(lines, (13, 1))).clip(-4, 4)
    power = np.abs(np.fft.rfft(speckle, 2 * _TWIN_WIDTH)) ** 2
    echoes = np.fft.irfft(power.sum(axis=0))
    least, most = round(0.28 * _TWIN_WIDTH), round(0.56 * _TWIN_WIDTH)
    shift = least + int(echoes[least:most].argmax())
    # Perfect twins share half of the whole picture's energy. A grid echoes at half the shift too.
    echo = echoes[shift] - max(echoes[shift // 2 - 1 : shift // 2 + 2].max(), 0)
    if 2 * echo <= _LEAST_TWIN_LIKENESS * echoes[0]:
        return None
    shared = (speckle[:, :-shift] * speckle[:, shift:]).sum(axis=0).clip(0).cumsum()
    first, last = np.searchsorted(shared, shared[-1] * np.array([0.02, 0.98]))
    return round((first + last + shift) / 2 * grey.shape[1] / _TWIN_WIDTH)
