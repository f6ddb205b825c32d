"""A shape's measurements in words."""

from collections.abc import Sequence

from medviewer.base.text import tr
from medviewer.core.calibration import Calibration
from medviewer.core.roi import Roi, Shape
from medviewer.core.size import lesion_size, size_text
from medviewer.reports.marks import line_text


def size_texts(
    roi: Roi, calibration: Calibration | None, shapes: Sequence[Roi] = (), pixel_aspect: float = 1.0
) -> tuple[str, str]:
    """Size and area; or a length or angle; or nothing, for points. `shapes` are its frame's."""
    if roi.shape in (Shape.LINE, Shape.LINESTRIP) and roi.points:
        return line_text(roi, calibration, pixel_aspect), ""
    if not roi.encloses_area:
        return "", ""
    size = lesion_size(roi, shapes, calibration)
    area = "" if size.area is None else f"{_area(size.area, size.unit)}²"
    return size_text(size, brief=True), area


def _area(area: float, unit: str) -> str:
    return f"{area:.1f} {tr('mm')}" if unit == "mm" else f"{area:.0f} {tr('px')}"
