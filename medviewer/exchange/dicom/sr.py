"""A frame's shapes and their sizes as a DICOM measurement report (TID 1500)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from highdicom import sr
from pydicom.sr.coding import Code

from medviewer.base.text import tr
from medviewer.core.geometry import as_points, outline, roi_mask, simplify
from medviewer.core.measure import SizeSource, measure_path
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.core.size import drawn_source, lesion_size
from medviewer.core.types import Array, Point
from medviewer.exchange.dicom.source import PRODUCT, UTF8, new_series, tracking_uid, uid_of
from medviewer.formats.annotations.drawing import Page
from medviewer.formats.annotations.outlines import keyhole_outlines
from medviewer.formats.dicom.header import Dataset

_SERIES_NUMBER = 902
_MOST_POINTS = 8000
"""GraphicData holds 64 kB."""

_LENGTH = Code("410668003", "SCT", "Length")
_LONG_AXIS = Code("103339001", "SCT", "Long axis")
_SHORT_AXIS = Code("103340004", "SCT", "Short axis")
_AREA = Code("42798000", "SCT", "Area")
_UNITS = {"mm": Code("mm", "UCUM", "millimeter"), "px": Code("{pixels}", "UCUM", "pixels")}
_AREA_UNITS = {"mm": Code("mm2", "UCUM", "square millimeter"), "px": _UNITS["px"]}
_METHODS = {
    SizeSource.CALIPERS: "Calipers",
    SizeSource.TYPED: "Typed by the doctor",
    SizeSource.OUTLINE: "Outline",
    SizeSource.BOX: "Sides of a box",
}


def measurement_report(page: Page, source: Dataset) -> Dataset | None:
    frames = [page.frame + 1] if page.image.frame_count > 1 else None
    image = sr.SourceImageForRegion(source.SOPClassUID, source.SOPInstanceUID, frames)
    groups = [group for roi in page.annotation.rois for group in _groups(roi, page, image)]
    if not groups:
        return None
    device = sr.DeviceObserverIdentifyingAttributes(uid_of(PRODUCT), name=PRODUCT)
    observer = sr.ObserverContext(sr.CodedConcept("121007", "DCM", "Device"), device)
    report = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer),
        Code("363679005", "SCT", "Imaging procedure"),
        groups,
    )
    return sr.ComprehensiveSR(
        [source],
        report[0],
        manufacturer=PRODUCT,
        is_complete=True,
        specific_character_set=UTF8,
        **new_series(_SERIES_NUMBER, page),
    )


def _groups(roi: Roi, page: Page, image: Any) -> list[Any]:
    tracking = sr.TrackingIdentifier(tracking_uid(roi), roi.label or "ROI")
    if roi.state is ReviewState.PROPOSED:
        page.skip(roi, tr("nobody has accepted this proposal"))
        return []
    if roi.shape in (Shape.POINT, Shape.POINTS):
        regions = [sr.ImageRegion("POINT", np.array([point]), image) for point in roi.points]
        return [sr.PlanarROIMeasurementsAndQualitativeEvaluations(tracking, r) for r in regions]
    if len(roi.points) < 2 or (roi.shape.has_area and not roi.is_lesion):
        page.skip(roi, tr("it has too few points to enclose an area"))
        return []
    if roi.is_angle:
        page.skip(roi, tr("the report holds lengths and areas, and it is an angle"))
        return []
    if not roi.shape.has_area:
        length, unit = measure_path(roi.points, page.calibration)
        where = sr.CoordinatesForMeasurement("POLYLINE", _graphic(roi.points), image)
        caliper = sr.Measurement(
            _LENGTH, round(length, 3), _UNITS[unit], referenced_coordinates=[where]
        )
        return [sr.MeasurementsAndQualitativeEvaluations(tracking, measurements=[caliper])]
    borders = [outline(roi)]
    if roi.shape is Shape.MASK:
        islands = keyhole_outlines(roi_mask(roi, page.image.rows, page.image.columns))
        borders = [as_points(own) for own in sorted(islands, key=_box_area, reverse=True)]
    return [
        sr.PlanarROIMeasurementsAndQualitativeEvaluations(
            tracking,
            sr.ImageRegion("POLYLINE", _graphic((*border, border[0])), image),
            finding_type=Code("52988006", "SCT", "Lesion"),
            measurements=None if piece else _sizes(roi, page),
        )
        for piece, border in enumerate(borders)
    ]


def _box_area(points: Array) -> float:
    return float(np.ptp(points, axis=0).prod())


def _sizes(lesion: Roi, page: Page) -> list[Any]:
    """The whole lesion's, so a mask in pieces has them once, with its largest."""
    size = lesion_size(lesion, page.annotation.rois, page.calibration)
    drawn = drawn_source(lesion)
    values = (
        (_LONG_AXIS, size.long_axis, _UNITS, size.source),
        (_SHORT_AXIS, size.short_axis, _UNITS, size.short_source),
        (_AREA, size.area, _AREA_UNITS, drawn),
    )
    return [
        sr.Measurement(
            name,
            round(value, 3),
            units[size.unit],
            method=Code(source.value, "99MEDVIEWER", _METHODS[source]),
        )
        for name, value, units, source in values
        if value is not None and source
    ]


def _graphic(points: Sequence[Point]) -> Any:
    kept, tolerance_px = np.array(points, dtype=float), 0.05
    while len(kept) > _MOST_POINTS:
        kept = simplify(np.array(points), tolerance_px)
        kept = np.vstack([kept, kept[:1]]) if points[0] == points[-1] else kept
        tolerance_px *= 2
    return kept
