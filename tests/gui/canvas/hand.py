"""A mouse and a keyboard on the real window, with places given in image pixels."""

import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from medviewer.core.geometry import roi_mask
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.formats.annotations.labelme import read_annotation
from tests.gui.driving import open_path, press, settle

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
MIDDLE, NO_BUTTON = Qt.MouseButton.MiddleButton, Qt.MouseButton.NoButton
PLAIN, CTRL = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier
SHIFT, ALT = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.AltModifier
SQUARE = ((100, 100), (200, 100), (200, 200), (100, 200))


def near(points):
    """Equal but for the rounding of the mouse to whole screen pixels."""
    return pytest.approx(np.array(points, dtype=float), abs=0.8)


def write_pictures(folder, count=3):
    folder.mkdir(exist_ok=True)
    for number in range(1, count + 1):
        PIL.Image.new("L", (400, 300), 40 * number).save(folder / f"{number}.png")
    return folder


def square(label="lesion", dx=0, **fields):
    return Roi(label, Shape.POLYGON, tuple((x + dx, y) for x, y in SQUARE), **fields)


def proposal(x=100):
    points = (x, 100), (x + 80, 180)
    return Roi("nodule", Shape.RECTANGLE, points, state=ReviewState.PROPOSED, model="finder")


class Hand:
    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.canvas = qtbot, window, window.viewport.canvas
        self.viewport = window.viewport.canvas.view.viewport()

    @property
    def document(self):
        return self.window.viewport.document

    @property
    def rois(self):
        return self.document.rois

    @property
    def roi(self):
        (roi,) = self.rois
        return roi

    @property
    def points(self):
        return np.array(self.roi.points)

    @property
    def hint(self):
        return self.window.statusBar().currentMessage()

    def mask(self, roi=None):
        return roi_mask(roi or self.roi, self.canvas.image.rows, self.canvas.image.columns)

    def open(self, path):
        open_path(self.qtbot, self.window, path)
        self.canvas.setFocus()
        return self

    def settle(self):
        settle(self.qtbot, self.window)

    def saved(self, name="1.json"):
        self.settle()
        return read_annotation(self.window.folder.path / name)

    def keys(self, *keys):
        for key in keys:
            press(self.window, key)

    def look(self):
        self.viewport.repaint()

    def refocus(self):
        """What a window manager does when a dialog closes."""
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)
        self.canvas.setFocus()

    def screen(self, point):
        return self.canvas.view.to_screen(point).toPoint()

    def move(self, point, held=NO_BUTTON, modifiers=PLAIN):
        self._move(self.screen(point), held, modifiers)

    def down(self, point, modifiers=PLAIN):
        self.move(point, modifiers=modifiers)
        QTest.mousePress(self.viewport, LEFT, modifiers, self.screen(point))

    def up(self, point, modifiers=PLAIN):
        QTest.mouseRelease(self.viewport, LEFT, modifiers, self.screen(point))

    def click(self, *points, modifiers=PLAIN, button=LEFT):
        for point in points:
            self.move(point, modifiers=modifiers)
            QTest.mouseClick(self.viewport, button, modifiers, self.screen(point))

    def double_click(self, point):
        self.click(point)
        QTest.mouseDClick(self.viewport, LEFT, PLAIN, self.screen(point))
        self.up(point)

    def drag(self, *points, modifiers=PLAIN, button=LEFT):
        places = [self.screen(point) for point in points]
        self._move(places[0], NO_BUTTON, modifiers)
        QTest.mousePress(self.viewport, button, modifiers, places[0])
        for place in places[1:]:
            self._move(place, button, modifiers)
        self.viewport.repaint()
        QTest.mouseRelease(self.viewport, button, modifiers, places[-1])

    def wheel(self, point, notches, modifiers=PLAIN):
        place, turn = QPointF(self.screen(point)), QPointF(0, 120 * notches).toPoint()
        phase = Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(place, place, turn * 0, turn, NO_BUTTON, modifiers, phase, False)
        QApplication.sendEvent(self.viewport, event)

    def colour_at(self, point):
        return self.viewport.grab().toImage().pixelColor(self.screen(point)).getRgb()[:3]

    def _move(self, place, held, modifiers):
        place = QPointF(place)
        event = QMouseEvent(QEvent.Type.MouseMove, place, place, NO_BUTTON, held, modifiers)
        QApplication.sendEvent(self.viewport, event)
