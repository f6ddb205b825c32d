"""A frame with its shapes drawn on it, which every PACS can show."""

from collections.abc import Mapping

import numpy as np
import PIL.Image
import PIL.ImageDraw

from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.core.size import lesion_size, size_text
from medviewer.core.types import Array
from medviewer.exchange.dicom.source import capture, new_series
from medviewer.formats.annotations.drawing import Page
from medviewer.formats.dicom.header import Dataset
from medviewer.reports.marks import line_text, shape_mark
from medviewer.reports.overlay import font, painted

_SERIES_NUMBER = 903
_MOST_LINES = 30
_MOST_LETTERS = 40


def secondary_capture(
    page: Page, source: Dataset, numbers: Mapping[str, str] | None = None
) -> Dataset:
    """`numbers` are a report's, by the shapes' ids. Without them, the shapes are counted."""
    result = capture(
        _drawn(page, numbers),
        page,
        study_instance_uid=source.StudyInstanceUID,
        **new_series(_SERIES_NUMBER, page),
    )
    result.copy_patient_and_study_information(source)
    return result


def _drawn(page: Page, numbers: Mapping[str, str] | None) -> Array:
    """The legend goes below the frame, so that pixel positions and the scale stay valid."""
    rois = []
    for roi in page.annotation.rois:
        if roi.state is ReviewState.PROPOSED:
            page.skip(roi, tr("nobody has accepted this proposal"))
        else:
            rois.append(roi)
    counted = [
        (str(at) if numbers is None else numbers.get(roi.id, ""), roi)
        for at, roi in enumerate(rois, 1)
    ]
    lines = [f"{roi.label[:_MOST_LETTERS]}  {_size(roi, page)}" for roi in rois]
    if numbers is None:  # A report's titles hold their numbers.
        lines = [f"{at}  {line}" for at, line in enumerate(lines, 1)]
    lines = [" ".join(line.splitlines()) for line in lines[:_MOST_LINES]]
    lines += [tr("Synthetic image")] * page.image.synthetic + [tr(DISCLAIMER)]
    rows, columns = page.image.rows, page.image.columns
    size_px = max(12, columns // 50)
    letters, step = font(size_px), round(1.4 * size_px)
    width = max(columns, round(max(map(letters.getlength, lines))) + step)
    marks = [shape_mark(roi, number) for number, roi in counted]
    frame = painted(page.image.read_frame(page.frame).rendered, marks, weight=max(1, columns / 700))
    picture = PIL.Image.new("RGB", (width, rows + step * (len(lines) + 1)))
    picture.paste(PIL.Image.fromarray(frame))
    pen = PIL.ImageDraw.Draw(picture)
    for index, line in enumerate(lines):
        pen.text((step / 2, rows + step * (index + 0.5)), line, "white", letters)
    return np.asarray(picture)


def _size(roi: Roi, page: Page) -> str:
    if roi.shape in (Shape.LINE, Shape.LINESTRIP):
        return line_text(roi, page.calibration, page.image.pixel_aspect)
    if not roi.is_lesion:
        return ""
    return size_text(lesion_size(roi, page.annotation.rois, page.calibration))
