"""A detection as a shape that gives the same size and probability when it is analysed again."""

from collections.abc import Sequence

from medviewer.core.finding import Finding, Result
from medviewer.core.geometry import bounds, box_iou, corners, outline, roi_box
from medviewer.core.patient import View
from medviewer.core.request import Request
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.core.types import Box, Point

_ATTRIBUTE = "detection"
_FORMAT_VERSION = 1


def shape_of(found: Finding) -> Roi:
    """Its outline, or its box where no outliner traced one."""
    shape, points = Shape.POLYGON, as_stored(found.outline)
    ellipse = ellipse_in(found.box)
    if len(points) < 3 or (len(points) == len(ellipse) and points == as_stored(ellipse)):
        shape, points = Shape.RECTANGLE, box_points(found.box)
    detection = {
        "version": _FORMAT_VERSION,
        "box": [float(edge) for edge in found.box],
        "bounds": list(bounds(points)),
    }
    return Roi("", shape, points, state=ReviewState.PROPOSED, attributes={_ATTRIBUTE: detection})


def views_of(request: Request, result: Result | None) -> list[View]:
    """Every drawn ROI, with its finding unless that is stale, and then every detection."""
    findings = result.findings if result else ()
    analysed = {(finding.roi_id, finding.roi_revision): finding for finding in findings}
    drawn = [(roi, analysed.get((roi.id, roi.revision))) for roi in request.rois]
    detected = [(shape_of(finding), finding) for finding in findings if finding.roi_id is None]
    return [View(request, roi, result, finding) for roi, finding in (*drawn, *detected)]


def is_mark(roi: Roi, label: str) -> bool:
    """On an image that is judged whole. A film's other shapes, such as its lungs, are none."""
    return bool(label) and (roi.label.casefold() == label or _ATTRIBUTE in roi.attributes)


def judged_box(roi: Roi) -> Box:
    """The detector's box, as long as the shape that it proposed keeps its extent."""
    own = roi_box(roi)
    match roi.attributes.get(_ATTRIBUTE):
        case {"box": [float(x0), float(y0), float(x1), float(y1)], "bounds": [*extent]}:
            if tuple(extent) == own and box_iou(own, (x0, y0, x1, y1)) > 0:
                return x0, y0, x1, y1
    return own


def box_points(box: Box) -> tuple[Point, ...]:
    """The corners of a proposed rectangle."""
    return as_stored((box[:2], box[2:]))


def as_stored(points: Sequence[Point]) -> tuple[Point, ...]:
    return tuple((round(float(x), 2), round(float(y), 2)) for x, y in points)


def ellipse_in(box: Box) -> tuple[Point, ...]:
    return outline(Roi("", Shape.ELLIPSE, corners(box)))
