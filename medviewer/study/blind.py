"""Which pixels of a frame are kept from a blinded reader."""

from collections.abc import Iterable

import cv2
import numpy as np

from medviewer.base.progress import Cancel, never_cancel, stop_if
from medviewer.core.calibration import Calibration
from medviewer.core.geometry import box_mask
from medviewer.core.image import Image
from medviewer.core.types import Array, Box
from medviewer.models.scan_area import scan_area
from medviewer.models.text.frames import first_view, search, search_again, second_view
from medviewer.radiomics.overlays import find_calipers
from medviewer.reports.marks import COVER_RGB

_BLACK, _INK_ABOVE_BLACK = 16, 110
_WIDER_THAN_A_STROKE = np.ones((1, 7), np.uint8)
_LETTER_GAP = np.ones((5, 21), np.uint8)
_TALLEST_LINE_PX = 40


def find_writing(image: Image, frame: int, cancel: Cancel = never_cancel) -> list[Box]:
    """The text of a frame, and of the rest of its stretch. Too slow for the GUI thread."""
    shape = image.rows, image.columns
    boxes = search(first_view(image, frame), np.ones(shape, bool))
    stop_if(cancel)
    return [*boxes, *search_again(second_view(image, frame), box_mask(boxes, shape))[0]]


def covered(image: Image, index: int) -> Array:
    """A frame in RGB, as a blind reader may see it."""
    frame = image.read_frame(index)
    pixels = frame.rendered
    pixels = np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels[..., :3].copy()
    pixels[revealing_pixels(frame.grey(), image.calibration, find_writing(image, index))] = (
        COVER_RGB
    )
    return pixels


def revealing_pixels(grey: Array, calibration: Calibration | None, writing: Iterable[Box]) -> Array:
    """The screen around the scan, and the writing and calipers on it."""
    declared = [region.box for region in calibration.regions if region.box] if calibration else []
    hidden = np.ones(grey.shape, dtype=bool)
    for box in declared or [scan_area(grey)]:
        left, top, right, bottom = np.clip(box, 0, None).astype(int)
        hidden[top : bottom + 1, left : right + 1] = False
    square = np.ones((3, 3), np.uint8)
    on_black = cv2.erode(grey, square) <= _BLACK
    thin = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, _WIDER_THAN_A_STROKE) >= _INK_ABOVE_BLACK
    # No echo rises from black within one pixel, but the dimmest writing does.
    marks = find_calipers(grey) | (on_black & thin)
    # A cover in the shape of the letters could be read as well, so they are joined into bars.
    bars = cv2.dilate(cv2.morphologyEx(marks.view(np.uint8), cv2.MORPH_CLOSE, _LETTER_GAP), square)
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(bars)[2][1:]:
        if height <= _TALLEST_LINE_PX:
            hidden[top : top + height, left : left + width] = True
    return hidden | (bars > 0) | box_mask(writing, grey.shape)
