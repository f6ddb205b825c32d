"""Turning, flipping, inverting and magnifying change the screen, and nothing else."""

from itertools import combinations

import numpy as np
import PIL.Image
import pydicom
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from medviewer.base.text import DISCLAIMER
from medviewer.core.calibration import Calibration
from medviewer.core.roi import Roi, Shape
from medviewer.demo.scans import write_phantom
from medviewer.demo.thyroid import SOLID, thyroid_phantom
from medviewer.gui.analysis.runner import shown_request
from medviewer.gui.canvas.corners import Corners, Line, edge_letters, paint_corners
from medviewer.gui.canvas.orientation import Orientation
from medviewer.gui.study.blind_cover import COVER_RGB
from medviewer.reports.marks import line_text
from tests.gui.canvas.hand import near, square

# What each key does to the screen, said without the code under test.
KEYS = {
    "Ctrl+]": lambda grid: np.rot90(grid, -1),
    "Ctrl+[": np.rot90,
    "Shift+H": np.fliplr,
    "Shift+V": np.flipud,
    **dict.fromkeys(("I", "Shift+Z", "Shift+T"), lambda grid: grid),
}
QUARTERS = np.array([[20, 60], [100, 180]], np.uint8)


@pytest.fixture
def quartered(hand, tmp_path):
    PIL.Image.fromarray(QUARTERS.repeat(150, 0).repeat(200, 1)).save(tmp_path / "quarters.png")
    return hand.open(tmp_path / "quarters.png")


def corner_texts(canvas):
    corners = canvas.view.corners()
    return [line.text for line in (*corners.top_left, *corners.top_right, *corners.bottom_right)]


@settings(max_examples=20, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    keys=st.lists(st.sampled_from(list(KEYS)), max_size=5),
    start=st.tuples(st.integers(10, 180), st.integers(10, 130)),
    end=st.tuples(st.integers(220, 390), st.integers(170, 290)),
)
@example(keys=["Ctrl+]", "Shift+H", "I", "Shift+Z"], start=(20, 30), end=(300, 200))
def test_no_way_of_looking_changes_coordinates_or_what_a_model_sees(quartered, keys, start, end):
    hand, original = quartered, QUARTERS.repeat(150, 0).repeat(200, 1)
    hand.document.undo_stack.setIndex(0)
    hand.canvas.set_inverted(False)
    hand.document.add([square()])
    before = hand.rois
    hand.keys("Shift+R", *keys)
    assert hand.rois == before

    expected = 255 - QUARTERS if keys.count("I") % 2 else QUARTERS
    for key in keys:
        expected = KEYS[key](expected)
    hand.canvas.conceal(True)
    hand.canvas.view.pointer = None
    screen, middle = hand.viewport.grab().toImage(), hand.viewport.rect().center()
    hand.canvas.conceal(False)
    shown = [
        [screen.pixelColor(middle.x() + dx, middle.y() + dy).red() for dx in (-30, 30)]
        for dy in (-30, 30)
    ]
    assert shown == expected.tolist()
    upright = (expected == QUARTERS).all() or (expected == 255 - QUARTERS).all()
    assert bool(corner_texts(hand.canvas)) != upright

    hand.keys("R")
    hand.drag(start, end)
    assert hand.rois[:1] == before and np.array(hand.rois[1].points) == near((start, end))
    assert hand.saved("quarters.json").rois[1].points == hand.rois[1].points
    request = shown_request(hand.window.viewport, hand.window.choices)
    assert (request.image.read_frame(0).grey() == original).all()
    assert (hand.canvas.frame.grey() == original).all() and request.rois == hand.rois


def test_editing_follows_the_screen_and_the_next_image_is_upright(hand):
    hand.document.add([square()])
    hand.keys("Ctrl+]", "Ctrl+A", "Right")
    assert hand.roi.points[0] == (100, 95)
    assert corner_texts(hand.canvas) == ["Turned 90°"]
    assert hand.colour_at((200, 95)) == (242, 245, 248)  # its handle
    hand.drag((200, 95), (220, 80))
    assert hand.points[1] == near((220, 80))
    hand.keys("D")
    hand.settle()
    assert hand.canvas.view.orientation == Orientation() and not corner_texts(hand.canvas)


def test_the_scale_bar_of_a_turned_image_measures_its_rows(hand):
    hand.canvas.set_calibration(Calibration.uniform((0.5, 0.1), "test"))
    hand.keys("Ctrl+]")
    width_px, text = hand.canvas.view.scale_bar()
    assert width_px / hand.canvas.view.screen_scale[1] * 0.5 == pytest.approx(float(text[:-3]))


def test_the_magnifier_enlarges_and_never_looks_under_the_blind_cover(quartered):
    hand = quartered
    hand.move((185, 60))
    assert hand.colour_at((215, 60)) == (60,) * 3
    hand.keys("Shift+Z")
    assert hand.colour_at((215, 60)) == (20,) * 3
    hand.window.shell.workers.close()  # so that the frame stays wholly covered
    hand.keys("Ctrl+B")
    assert hand.colour_at((215, 60)) == COVER_RGB


def test_corner_text_names_the_patient_and_side_but_not_to_a_blind_reader(hand, tmp_path):
    write_phantom(path := tmp_path / "one" / "scan.dcm", [thyroid_phantom(SOLID, seed=1)])
    dataset = pydicom.dcmread(path)
    dataset.PatientName, dataset.PatientID, dataset.StudyDate = "Test^Ann", "7", "20240102"
    dataset.PatientOrientation, dataset.ImageLaterality = ["L", "F"], "R"
    dataset.save_as(path)
    view = hand.open(path).canvas.view
    assert corner_texts(hand.canvas) == ["Test Ann · 7", "2024-01-02", "Right side"]

    def left_and_top():
        letters = edge_letters(view.corners().directions, view.orientation)
        return letters.get((-1, 0)), letters.get((0, -1))

    assert left_and_top() == ("R", "H")
    hand.keys("Shift+H")
    assert left_and_top() == ("L", "H")
    hand.keys("Ctrl+]")
    assert left_and_top() == ("F", "L")
    hand.window.reader.set_blind(lambda path: "case")
    assert corner_texts(hand.canvas) == ["Flipped left to right · Turned 90°"]
    assert left_and_top() == (None, None)


@pytest.mark.parametrize("width", [180, 260, 380, 900])
def test_the_scale_bar_and_the_corner_text_never_overlap(qapp, width):
    left, right = (
        [Line("A Rather Long Name · 0123456789")],
        [Line("Prior · 2024-01-02", alert=True)],
    )
    corners = Corners(left, right, [Line(DISCLAIMER), Line("Linked scale")], ("L", "F"))
    screen = QImage(width, 300, QImage.Format.Format_RGB32)
    with QPainter(screen) as painter:
        places = paint_corners(painter, corners, Orientation(), (140, "10 mm"))
    assert len(places) == 9 and all(map(QRectF(screen.rect()).contains, places))
    assert not any(first.intersects(second) for first, second in combinations(places, 2))


def test_an_angle_is_saved_as_a_line_strip_and_is_never_a_lesion(hand):
    hand.keys("Shift+M")
    hand.click((200, 100), (100, 100), (200, 200))
    (saved,) = hand.saved().rois
    assert (saved.shape, saved.label, saved.is_angle) == (Shape.LINESTRIP, "angle", True)
    assert not saved.is_lesion and not saved.is_line and "angle" not in hand.canvas.labels.labels
    assert float(hand.canvas.shapes.items[saved.id].caption[:-1]) == pytest.approx(45, abs=0.6)


def test_an_angle_is_measured_in_the_patient_where_pixels_are_not_square():
    angle = Roi("angle", Shape.LINESTRIP, ((20, 0), (0, 0), (20, 10)))
    assert line_text(angle, None) == "26.6°"
    assert line_text(angle, None, 2) == "45.0°"
    assert line_text(angle, Calibration.uniform((0.2, 0.1), "test"), 2) == "45.0°"
