"""Boxes on a film never contradict the verdict, or change it."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.scan_edits import request_for
from medviewer.analyses.chest.opacities import Opacities
from medviewer.core.image import Subject
from medviewer.core.roi import Roi, Shape
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import find_model
from tests.analyses.lesion.scenes import disc_detector, scan

__all__ = ["disc_detector"]


@pytest.fixture(scope="module")
def opacities():
    shipped = find_model("chest-detector")
    card = {"card": {"population": {"age_years": [18, 89]}}}
    return Opacities(Bundle(shipped.folder, shipped.description | card), "opacity")


@pytest.mark.parametrize(
    ("radius", "probability", "age", "boxes", "words"),
    [
        (30, 0.9, 50, 1, "1 boxed for you to check."),
        (30, 0.9, None, 1, "this file states no age"),
        (30, 0.4, 50, 1, "does not look like pneumonia"),
        (30, 0.05, 50, 0, "does not rule one out"),
        (0, 0.9, 50, 0, "rests on the whole film"),
        (30, 0.9, 3, 0, "knows only patients aged 18 to 89"),
    ],
)
def test_boxes_are_worded_by_the_verdict(
    opacities, disc_detector, radius, probability, age, boxes, words
):
    request = request_for(scan(0, radius))
    request = replace(request, image=replace(request.image, subject=Subject(age_years=age)))
    found, meaning = opacities(request, request.image.read_frame(0), probability, 0.5)
    assert len(found) == boxes and words in meaning


def test_accepted_boxes_replace_the_detectors_and_other_shapes_do_not(opacities, disc_detector):
    lung, own = (Roi(name, Shape.RECTANGLE, ((5, 5), (60, 70))) for name in ("lung", "Opacity"))
    request = request_for(scan(0, 30))
    frame = request.image.read_frame(0)
    (found,), _ = opacities(replace(request, rois=(lung,)), frame, 0.9, 0.5)
    assert found.score and np.allclose(found.box, (130, 90, 191, 151))
    (found,), meaning = opacities(replace(request, rois=(lung, own)), frame, 0.01, 0.5)
    assert (found.roi_id, found.score) == (own.id, None) and "by a person" in meaning
