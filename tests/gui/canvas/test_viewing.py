from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QDialog

from medviewer.core.finding import Finding, HeatMap, Result, Status
from medviewer.core.image import Frame
from medviewer.core.measure import Size
from medviewer.gui.canvas.paint import BACKGROUND
from medviewer.gui.canvas.picture import windowed
from tests.gui.canvas.hand import CTRL, MIDDLE, RIGHT, SHIFT, SQUARE, near, square


def test_zoom_keeps_the_point_under_the_pointer(hand):
    view, place, fitted = hand.canvas.view, hand.screen((300, 80)), hand.canvas.view.zoom
    hand.wheel((300, 80), 4, CTRL)
    assert view.zoom == pytest.approx(fitted * 1.25**4)
    assert np.array(view.to_image(QPointF(place))) == near((300, 80))
    hand.keys("Ctrl+0")
    assert view.screen_scale == (1, 1)
    hand.keys("Ctrl+=", "Ctrl+=", "Ctrl+-")
    assert view.zoom == pytest.approx(1.25)
    hand.keys("Ctrl+F")
    assert view.zoom == fitted
    hand.keys("Ctrl+Shift+F")
    assert 400 * view.zoom == pytest.approx(hand.viewport.width(), abs=15)


def test_the_picture_pans_and_the_zoom_lasts_to_the_next_image(hand):
    def centre():
        return np.array(hand.canvas.view.to_image(QPointF(hand.viewport.rect().center())))

    hand.wheel((200, 150), -1)
    assert centre() == near((200, 150))
    hand.document.add([square()])
    hand.keys("Ctrl+A", "Z", "Delete")
    assert centre() == near((150, 150))
    hand.drag((150, 150), (130, 150), button=MIDDLE)
    hand.drag((170, 150), (170, 140))
    assert centre() == near((170, 160))
    hand.wheel((170, 160), -1)
    hand.wheel((170, 160), -1, SHIFT)
    assert (centre() > (175, 165)).all()
    looked_at = centre()
    hand.keys("D")
    hand.settle()
    assert centre() == near(looked_at)


def test_window_and_invert_change_the_screen_but_not_the_frame(hand):
    hand.keys("I")
    assert hand.colour_at((200, 150)) == (215,) * 3
    hand.keys("I")
    hand.drag((200, 200), (200, 180), (200, 140), button=RIGHT)
    brighter = hand.colour_at((200, 150))[0]
    assert brighter > 80
    hand.keys("L")
    hand.drag((200, 150), (200, 170))
    assert hand.colour_at((200, 150))[0] < brighter
    assert (hand.window.viewport.frame.grey() == 40).all()
    hand.keys("Shift+L")
    assert hand.colour_at((200, 150)) == (40,) * 3
    hand.keys("I", "D")
    hand.settle()
    assert hand.colour_at((200, 150)) == (80,) * 3
    assert not hand.window.shell.actions["invert"].isChecked()


def test_the_histogram_windows_a_16_bit_picture(hand, tmp_path):
    values = np.repeat(np.array([[0, 1000, 1100, 60000]], np.uint16), 50, axis=1).repeat(50, 0)
    PIL.Image.fromarray(values).save(tmp_path / "deep.png")
    hand.open(tmp_path / "deep.png")
    hand.window.shell.actions["brightness_contrast"].trigger()
    panel = hand.canvas.findChild(QDialog)
    panel.band.setRegion((1000, 1100))
    assert [hand.colour_at((x, 25))[0] for x in (75, 125)] == [0, 255]
    assert (panel.level.value(), panel.window_width.value()) == (1050, 100)
    panel.level.setValue(1100)
    assert hand.colour_at((125, 25))[0] == 128
    panel.close()


def test_a_window_on_monochrome1_keeps_high_values_dark():
    values = np.array([[-5, 0, 10, 20]], np.int16)
    frame = Frame(values, np.zeros((1, 4), np.uint8), inverted=True)
    assert windowed(frame, (0, 10), invert=False).tolist() == [[255, 255, 0, 0]]
    assert windowed(frame, (0, 10), invert=True).tolist() == [[0, 0, 255, 255]]


def test_pixels_that_are_not_square_are_shown_so(hand, data):
    hand.open(data / "dicom/us/color-px.dcm")
    across, down = hand.canvas.view.screen_scale
    assert down / across == pytest.approx(4 / 3)


def test_a_result_goes_stale_with_its_shape_and_never_follows_to_another_image(hand):
    hand.document.add([roi := square()])
    heat = HeatMap(np.ones((4, 4), np.float32), (100, 100, 200, 200))
    finding = Finding(
        heat.box, SQUARE, None, 0.873, Size(12, 8, 70, "mm"), roi.id, roi.revision, heat
    )
    result = Result(hand.window.viewport.image.path, 0, "thyroid", Status.ASSESSED, "m", 0.873, 0.5)
    result = replace(result, findings=(finding,))
    shown, bare = hand.canvas.result_item, (40, 40, 40)
    hand.canvas.show_result(result)
    assert shown.marks[0].caption == "Model: 87% · 12.0 × 8.0 mm"
    size = hand.viewport.size()
    disclaimer = (
        hand.window.grab()
        .toImage()
        .pixelColor(hand.viewport.mapTo(hand.window, QPoint(size.width() - 4, size.height() - 12)))
    )
    assert disclaimer != BACKGROUND
    hand.canvas.set_heat_opacity(0)
    assert hand.colour_at((150, 150)) == bare
    hand.canvas.set_heat_opacity(1)
    assert hand.colour_at((150, 150)) == (255, 240, 110)
    assert hand.colour_at((250, 150)) == bare

    hand.drag((200, 200), (220, 220))
    assert shown.marks[0].caption == "Out of date: analyze again"
    assert "87" not in shown.marks[0].caption
    hand.keys("Ctrl+Z")
    assert "87" in shown.marks[0].caption
    hand.drag((100, 100), (80, 80))
    assert shown.marks[0].caption == "Out of date: analyze again"
    hand.keys("Delete")
    assert shown.marks == []

    whole = replace(result, findings=(), probability=0.9999)
    hand.window.viewport.set_result(whole)
    assert shown.headline.caption == "Model: >99%"
    hand.window.reader.set_blind(lambda path: "case")
    assert shown.result is None
    hand.window.reader.set_blind(None)
    hand.keys("D")
    hand.settle()
    hand.canvas.show_result(whole)
    assert shown.result is None
