import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medviewer.core.geometry import box_iou, dice, polygon_mask
from medviewer.formats.images.opening import open_image
from medviewer.learning.evaluation.box_scores import Matched, detection_metrics
from medviewer.models.catalog import find_model
from medviewer.models.detector import Detection, merged
from medviewer.models.outliner import Outliner
from medviewer.models.scan_area import scan_area
from medviewer.models.view import View, around


@given(st.floats(60, 240), st.floats(0.47, 0.93), st.floats(-180, 180), st.booleans())
def test_a_view_puts_a_spot_where_it_maps_its_coordinates(width, aspect, degrees, mirror):
    grey = np.zeros((200, 240), np.uint8)
    grey[100:108, 124:132] = 255
    view = View.of(around(120, 100, width, width * aspect), 96, 64, degrees=degrees, mirror=mirror)
    moments = cv2.moments(view.sample(grey))
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert found == pytest.approx(view.to_input(np.array([128, 104])), abs=0.15)
    assert view.to_image(found) == pytest.approx([128, 104], abs=0.3)


@pytest.mark.parametrize("panel", [0, 40])
def test_the_scan_is_found_inside_a_screen_with_text(data, panel):
    scan = open_image(data / "breast/images/case001.jpg").read_frame(0).grey()[:300, 60:400]
    screen = np.full((720, 960), panel, np.uint8)
    screen[150:450, 300:640] = scan
    for line in range(20):
        cv2.putText(screen, "GAIN 54 DR 60 MI 0.9", (740, 60 + 22 * line), 0, 0.5, 255)
    assert box_iou(scan_area(screen), (300, 150, 640, 450)) > 0.8


@pytest.mark.parametrize("shape", [(1, 1), (5, 900), (300, 400)])
def test_a_blank_or_tiny_image_is_its_own_scan_area(shape):
    assert scan_area(np.zeros(shape, np.uint8)) == (0, 0, shape[1], shape[0])


def test_outliner_follows_a_disc_and_obeys_further_clicks():
    random = np.random.default_rng(0)
    disc = cv2.circle(np.zeros((300, 400), np.uint8), (200, 150), 50, 1, cv2.FILLED) > 0
    speckle = cv2.GaussianBlur(random.rayleigh(1, disc.shape), (0, 0), 1.2)
    grey = (np.where(disc, 25, 100) * speckle).clip(0, 255).astype(np.uint8)
    outliner, box = Outliner(find_model("outliner")), (140, 95, 255, 212)

    def mask(**prompt):
        return polygon_mask(outliner.outline(grey, **prompt), *grey.shape)

    assert dice(mask(box=box), disc) > 0.93
    assert dice(mask(inside=[(205, 140)]), disc) > 0.9
    assert not mask(box=box, outside=[(240, 150)])[150, 240]
    assert mask(box=box, inside=[(262, 150)])[150, 262]


def test_average_precision_of_a_known_ranking():
    def frame(unit, *found):
        return Matched(unit, 1, [{"score": score, "hit": hit} for score, hit in found])

    frames = [frame("a", (0.9, 1)), frame("b", (0.8, 0), (0.7, 1)), frame("c", (0.1, 0))]
    metrics = detection_metrics(frames, threshold=0.5)
    assert metrics["ap50"] == pytest.approx((1 + 2 / 3) / 3)
    assert metrics["false_boxes_per_frame"] == pytest.approx(1 / 3)
    assert metrics["recall"] == pytest.approx(2 / 3)


def test_two_looks_share_their_boxes_and_halve_a_lone_one():
    first = [Detection((0, 0, 10, 10), 0.9), Detection((50, 50, 60, 60), 0.8)]
    both, lone = merged(first, [Detection((4, 0, 10, 10), 0.3)])
    assert (*both.box, both.score) == pytest.approx((1, 0, 10, 10, 0.6))
    assert (*lone.box, lone.score) == pytest.approx((50, 50, 60, 60, 0.4))
    assert [each.score for each in merged(first, first)] == [0.9, 0.8]
