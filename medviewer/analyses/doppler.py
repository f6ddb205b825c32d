"""Finding Doppler colour on an ultrasound frame, whatever its tint, calipers and text."""

import cv2
import numpy as np

from medviewer.core.types import Array, Box

# Chroma is in 8-bit YCbCr units. JPEG fringes stay under half of this, and flow lies far above.
_LEAST_CHROMA = 28
_STRONGEST_TINT = 0.45


def has_doppler(rendered: Array, box: Box) -> bool:
    """Whether colour inside `box` forms patches, or is too plentiful to be caliper lines."""
    if rendered.ndim == 2:
        return False
    rows, columns = rendered.shape[:2]
    x0, y0, x1, y1 = np.clip(np.rint(box), 0, (columns, rows, columns, rows)).astype(int)
    crop = rendered[y0:y1, x0:x1]
    stroke = round(5 * max(1, columns / 720)) | 1
    least_patches_px = max(2 * stroke**2, 0.003 * crop.size / 3)
    if not crop.size or not_grey_px(crop) < least_patches_px:
        return False
    coloured = _coloured(crop, _tint(rendered))
    patches = cv2.morphologyEx(
        coloured.view(np.uint8),
        cv2.MORPH_OPEN,
        np.ones((stroke, stroke), np.uint8),
        borderType=cv2.BORDER_CONSTANT,
        borderValue=0,
    )
    if np.count_nonzero(patches) >= least_patches_px:
        return True
    # Fine vessels are as thin as calipers, but red or blue, where calipers are yellow or green.
    red, green, blue = cv2.split(crop.astype(np.int16))
    flow = coloured & ((red - green > 60) | (blue - green > 40))
    return bool(np.count_nonzero(flow) >= max(18 * stroke**2, 0.06 * coloured.size))


def colour_patches(rendered: Array) -> Array:
    """Where solid colour lies, on a coarse grid: flow, an elastogram or their colour bar."""
    step = max(2, rendered.shape[1] // 400)
    size = rendered.shape[1] // step, len(rendered) // step
    small = cv2.resize(rendered, size, interpolation=cv2.INTER_NEAREST)
    if small.ndim == 2 or not not_grey_px(small):
        return np.zeros(small.shape[:2], bool)
    coloured = _coloured(small, _tint(small)).view(np.uint8)
    return cv2.morphologyEx(coloured, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)).view(bool)


def not_grey_px(pixels: Array) -> int:
    """A quick count that spares most frames the rest of the arithmetic."""
    red, green, blue = cv2.split(np.ascontiguousarray(pixels))
    return int(np.count_nonzero(cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green)) > 20))


def _tint(rendered: Array) -> Array:
    """Chroma per unit of brightness in the middle of the picture: sepia or blue B-mode maps."""
    rows, columns = rendered.shape[:2]
    middle = rendered[rows // 5 : rows - rows // 5 : 5, columns // 5 : columns - columns // 5 : 5]
    luma, chroma = _luma_and_chroma(middle)
    lit = luma > 25
    if not lit.any():
        return np.zeros(2)
    tint = np.median(chroma[lit] / luma[lit, None], axis=0)
    return tint if np.hypot(*tint) <= _STRONGEST_TINT else np.zeros(2)


def _coloured(pixels: Array, tint: Array) -> Array:
    luma, chroma = _luma_and_chroma(pixels)
    if strength := float(tint @ tint):
        # A tint's strength varies along its grey scale, but its hue does not.
        explained = np.clip(chroma @ tint / strength, 0, 2 * luma)
        chroma = chroma - explained[..., None] * tint
    return np.hypot(chroma[..., 0], chroma[..., 1]) > _LEAST_CHROMA


def _luma_and_chroma(pixels: Array) -> tuple[Array, Array]:
    converted = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2YCrCb).astype(np.float32)
    return converted[..., 0], converted[..., 1:] - 128
