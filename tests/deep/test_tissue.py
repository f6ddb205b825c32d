"""Augmentation may change a frame freely, as long as each box stays on its lesion."""

from pathlib import Path

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from medviewer.core.case import Case
from medviewer.core.geometry import bounds, box_iou
from medviewer.deep.classifier.samples import Example, at_one_rate
from medviewer.deep.detector import tissue
from medviewer.learning.scans import Lesion, Scan

seeded = settings(max_examples=40, derandomize=True, deadline=None)
scenes = st.tuples(st.integers(70, 250), st.integers(70, 170), st.integers(0, 999))


def scan_with_disc(x, y, source=""):
    grey = cv2.circle(np.full((240, 320), 80, np.uint8), (x, y), 25, 250, cv2.FILLED)
    case = Case(Path("scan.png"), "", "", source=source)
    lesion = Lesion(case, (x - 25, y - 25, x + 25, y + 25), None)
    return Scan((case,), 0, grey, (0, 0, 320, 240), (lesion,))


def bright_box(picture):
    return bounds(np.argwhere(picture > 165)[:, ::-1])


@seeded
@given(scenes)
def test_an_outline_bends_with_its_sector(scene):
    scan, random = scan_with_disc(*scene[:2]), np.random.default_rng(scene[2])
    fan, (border,) = tissue.as_sector(scan.grey, [tissue.border_of(scan.lesions[0])], random)
    assert box_iou(bright_box(fan), bounds(border)) > 0.85
    assert fan[-1, 0] == 0


@seeded
@given(scenes)
def test_a_cut_removes_a_lesion_whole_or_moves_its_box(scene):
    scan, random = scan_with_disc(*scene[:2]), np.random.default_rng(scene[2])
    healthy, seamed = tissue.without_lesions(scan, random), tissue.with_seam(scan, random)
    assert (healthy.lesions, healthy.grey.max()) == ((), 80)
    assert box_iou(bright_box(seamed.grey), seamed.lesions[0].box) > 0.9


@seeded
@given(scenes)
def test_a_graft_is_faint_and_needs_tissue(scene):
    donor, random = scan_with_disc(*scene[:2]), np.random.default_rng(scene[2])
    place, host = tissue.border_of(donor.lesions[0]), np.full((240, 320), 100, np.uint8)
    grafted = tissue.grafted(host, donor, place, random)
    assert 10 <= abs(int(grafted[scene[1], scene[0]]) - 100) <= 90
    assert tissue.grafted(host * 0, donor, place, random) is None


def test_every_hospital_is_weighted_to_the_largest_ones_rate():
    counts = {("large", True): 6, ("large", False): 2, ("small", True): 1, ("small", False): 3}
    examples = []
    for (source, truth), count in counts.items():
        scan = scan_with_disc(99, 99, source)
        examples += [Example(scan, scan.case, None, truth)] * count
    small = [one for one in at_one_rate(examples) if one.scan.source == "small"]
    assert np.average([one.truth for one in small], weights=[one.weight for one in small]) == 0.75
