"""A window of an image, resampled to a network's input size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from medviewer.core.geometry import bounds, corners
from medviewer.core.types import Array, Box


@dataclass(frozen=True, eq=False)
class View:
    matrix: Array
    """The 2×3 map from image coordinates to input coordinates."""
    width: int
    height: int

    @classmethod
    def of(
        cls, window: Box, width: int, height: int, *, degrees: float = 0.0, mirror: bool = False
    ) -> "View":
        """Stretch `window` over the input, after turning the image about the window's centre."""
        x0, y0, x1, y1 = window
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        zoom = np.diag([(-width if mirror else width) / (x1 - x0), height / (y1 - y0)])
        linear = zoom @ np.array([[cos, -sin], [sin, cos]])
        shift = np.array([width, height]) / 2 - linear @ np.array([x0 + x1, y0 + y1]) / 2
        return cls(np.column_stack([linear, shift]), width, height)

    def to_input(self, points: Array) -> Array:
        return np.asarray(points, dtype=float) @ self.matrix[:, :2].T + self.matrix[:, 2]

    def to_image(self, points: Array) -> Array:
        inverse = cv2.invertAffineTransform(self.matrix)
        return np.asarray(points, dtype=float) @ inverse[:, :2].T + inverse[:, 2]

    def box_to_input(self, box: Box) -> Box:
        """The box around the inscribed ellipse, so that turning does not inflate a lesion."""
        x0, y0, x1, y1 = box
        centre = self.to_input(np.array([x0 + x1, y0 + y1]) / 2)
        half = np.hypot(*(self.matrix[:, :2] * [(x1 - x0) / 2, (y1 - y0) / 2]).T)
        return bounds(np.array([centre - half, centre + half]))

    def sample(self, grey: Array, within: Box | None = None) -> Array:
        """The view's pixels, grey or RGB; black beyond the image, or beyond `within`."""
        rows, columns = grey.shape[:2]
        shrink = 1 / np.hypot(*self.matrix[:, :2])
        seen = bounds(self.to_image(np.array(corners((0, 0, self.width, self.height)))))
        limit = within or (0, 0, columns, rows)
        reach = 2 * float(shrink.max()) + 2
        left, top = (int(max(seen[i] - reach, limit[i], 0)) for i in (0, 1))
        right = math.ceil(min(seen[2] + reach, limit[2], columns))
        bottom = math.ceil(min(seen[3] + reach, limit[3], rows))
        if right <= left or bottom <= top:
            return np.zeros((self.height, self.width, *grey.shape[2:]), dtype=np.uint8)
        part = grey[top:bottom, left:right]
        if shrink.max() > 1.1:
            # Without this blur, speckle aliases and the result depends on the export's size.
            sigma_x, sigma_y = (0.45 * np.sqrt(np.maximum(shrink**2 - 1, 0.01))).tolist()
            part = cv2.GaussianBlur(part, (0, 0), sigma_x, sigmaY=sigma_y)
        # OpenCV counts from pixel centres; our coordinates count from their corners.
        shift = self.to_input(np.array([left + 0.5, top + 0.5])) - 0.5
        matrix = np.column_stack([self.matrix[:, :2], shift])
        return cv2.warpAffine(part, matrix, (self.width, self.height), flags=cv2.INTER_LINEAR)


def grow(box: Box, share_x: float, share_y: float) -> Box:
    """Move each side outward by a share of the box's width or height."""
    x0, y0, x1, y1 = box
    dx, dy = (x1 - x0) * share_x, (y1 - y0) * share_y
    return x0 - dx, y0 - dy, x1 + dx, y1 + dy


def around(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def extent(box: Box) -> tuple[float, float]:
    return box[2] - box[0], box[3] - box[1]


def union(first: Box, second: Box) -> Box:
    return bounds(np.array([*first, *second]).reshape(4, 2))
