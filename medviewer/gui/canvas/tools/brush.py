"""Adding a brush stroke to a shape, and taking one away."""

import numpy as np
from PySide6.QtGui import QPainterPath

from medviewer.core.geometry import as_points, outline, roi_mask
from medviewer.core.roi import Roi, Shape
from medviewer.core.types import Array
from medviewer.gui.canvas.paint import polygon
from medviewer.gui.canvas.tools.reshape import Points, area

_TOLERANCE_PX = 0.3
_CRUMB_AREA_PX = 4
_FINE_SIDE_PX = 2000


class Stroke:
    """The area that a round brush covered, inside an image of `rows` by `columns`."""

    def __init__(self, points: Points, radius: float, rows: int, columns: int) -> None:
        import cv2

        self.points, self._radius, self._size = np.array(points), radius, (rows, columns)
        origin = np.maximum(self.points.min(axis=0) - radius - 1, 0)
        extent = np.minimum(self.points.max(axis=0) + radius + 1, (columns, rows)) - origin
        scale = min(8.0, _FINE_SIDE_PX / float(extent.max()))
        width, height = np.maximum(extent * scale, 1).astype(int)
        fine = _covered((self.points - origin) * scale, radius * scale, height, width)
        # Qt's own stroker crosses itself, which its boolean operations do not survive.
        self.path = QPainterPath()
        for contour in cv2.findContours(fine, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            border = cv2.approxPolyDP(contour, min(_TOLERANCE_PX, radius / 8) * scale, closed=True)
            self.path.addPolygon(polygon(as_points((border[:, 0] + 0.5) / scale + origin)))
            self.path.closeSubpath()

    def touches(self, roi: Roi) -> bool:
        if roi.shape is Shape.MASK and (roi_mask(roi, *self._size) & self._mask()).any():
            return True
        return roi.shape.has_area and len(roi.points) > 1 and self.path.intersects(_path(roi))

    def border(self) -> Points:
        """Its outer border, so that painting around a lesion fills it."""
        return next(iter(_borders(self.path)), ())

    def added_to(self, roi: Roi) -> Roi | None:
        if roi.shape is Shape.MASK:
            return _as_mask(roi, roi_mask(roi, *self._size) | self._mask())
        borders = _borders(_path(roi).united(self.path))
        return roi.edited(shape=Shape.POLYGON, points=borders[0]) if borders else roi

    def taken_from(self, roi: Roi) -> Roi | None:
        """None if nothing is left. What has holes or several pieces becomes a mask."""
        if roi.shape is not Shape.MASK:
            borders = _borders(_path(roi).subtracted(self.path))
            if len(borders) == 1:
                return roi.edited(shape=Shape.POLYGON, points=borders[0])
            if not borders:
                return None
        mask, covered = roi_mask(roi, *self._size), self._mask()
        return _as_mask(roi, mask & ~covered) if (mask & covered).any() else roi

    def _mask(self) -> Array:
        return _covered(self.points, self._radius, *self._size) > 0


def _covered(points: Array, radius: float, rows: int, columns: int) -> Array:
    import cv2

    fraction_bits = 4
    line = np.rint((np.vstack([points[:1], points]) - 0.5) * 2**fraction_bits).astype(np.int32)
    mask = np.zeros((rows, columns), dtype=np.uint8)
    thickness = max(1, round(2 * radius - 1))
    return cv2.polylines(mask, [line], False, (1,), thickness, cv2.LINE_8, fraction_bits)


def _path(roi: Roi) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(polygon(outline(roi)))
    path.closeSubpath()
    return path


def _borders(path: QPainterPath) -> list[Points]:
    """Largest first, without crumbs."""
    rings = [
        tuple((point.x(), point.y()) for point in ring.toList())
        for ring in path.toSubpathPolygons()
    ]
    rings = [ring[:-1] if ring[0] == ring[-1] else ring for ring in rings if len(ring) > 3]
    return sorted((ring for ring in rings if area(ring) >= _CRUMB_AREA_PX), key=area, reverse=True)


def _as_mask(roi: Roi, mask: Array) -> Roi | None:
    from medviewer.formats.images.mask import bitmap_roi

    ys, xs = np.nonzero(mask)
    if not len(xs):
        return None
    crop = mask[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1]
    bitmap = bitmap_roi(crop, int(xs.min()), int(ys.min()), roi.label)
    return roi.edited(shape=Shape.MASK, points=bitmap.points, mask_png=bitmap.mask_png)
