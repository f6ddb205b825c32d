import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.gui.shell.config import Config
from tests.gui.canvas.hand import (
    ALT,
    CTRL,
    LEFT,
    RIGHT,
    SHIFT,
    SQUARE,
    Hand,
    near,
    proposal,
    square,
)


def test_a_drag_is_one_undo_step_and_stops_at_the_edge(hand):
    hand.document.add([square()])
    hand.drag((150, 150), (160, 150), (170, 160), (180, 170))
    assert hand.points == near(np.add(SQUARE, (30, 20)))
    hand.drag((180, 170), (0, 170))
    assert hand.points[:, 0].min() == 0
    hand.keys("Ctrl+Z", "Ctrl+Z")
    assert hand.roi.points == SQUARE
    hand.keys("Ctrl+Y")
    assert np.array(hand.saved().rois[0].points) == near(np.add(SQUARE, (30, 20)))


def test_escape_abandons_a_drag(hand):
    hand.document.add([square()])
    hand.down((150, 150))
    hand.move((250, 150), LEFT)
    assert hand.canvas.shapes.items[hand.roi.id].roi.points != SQUARE
    hand.keys("Esc")
    hand.up((250, 150))
    assert hand.canvas.shapes.items[hand.roi.id].roi.points == hand.roi.points == SQUARE


def test_vertices_are_moved_added_and_removed(hand):
    hand.document.add([square()])
    hand.drag((201, 201), (230, 220))
    hand.drag((150, 100), (150, 70), modifiers=ALT)
    assert hand.points == near([(100, 100), (150, 70), (200, 100), (230, 220), (100, 200)])
    hand.click((200, 100), modifiers=ALT | SHIFT)
    hand.move((100, 200))
    hand.keys("Backspace")
    assert hand.points == near([(100, 100), (150, 70), (230, 220)])
    hand.click((100, 100), modifiers=ALT | SHIFT)
    assert len(hand.points) == 3


def test_each_shape_keeps_its_kind_when_a_handle_is_pulled(hand):
    for shape, points, pull, expected in (
        (Shape.RECTANGLE, SQUARE[::2], [(200, 100), (50, 80)], [(50, 80), (100, 200)]),
        (Shape.CIRCLE, SQUARE[:2], [(200, 100), (100, 130)], [(100, 100), (100, 130)]),
        (Shape.CIRCLE, SQUARE[:2], [(100, 100), (120, 130)], [(120, 130), (220, 130)]),
        (
            *(Shape.ELLIPSE, SQUARE, [(200, 150), (260, 170)]),
            [(100, 100), (260, 100), (260, 200), (100, 200)],
        ),
        (
            *(Shape.ORIENTED_RECTANGLE, SQUARE, [(200, 200), (260, 170)]),
            [(100, 100), (260, 100), (260, 170), (100, 170)],
        ),
    ):
        hand.document.add([Roi("lesion", shape, points)])
        hand.drag(*pull)
        assert hand.roi.shape is shape
        assert hand.points == near(expected)
        hand.keys("Delete")


def test_an_ellipse_turns_by_its_round_handle(hand):
    hand.keys("E")
    hand.drag((140, 130), (260, 170))
    hand.keys("V")
    hand.drag((260 + 24 / hand.canvas.view.screen_scale[0], 150), (200, 250))
    assert np.ptp(hand.points, axis=0) == pytest.approx([40, 120], abs=2)


def test_the_smaller_of_nested_shapes_is_picked_and_can_be_moved(hand):
    small = Roi("small", Shape.RECTANGLE, ((147, 147), (153, 153)))
    hand.document.add([small, square()])
    hand.drag((150, 150), (170, 150))
    assert np.array(hand.rois[0].points) == near([(167, 147), (173, 153)])


def test_several_shapes_are_selected_nudged_and_deleted_together(hand):
    hand.document.add([first := square(), second := square(dx=150)])
    hand.click((150, 150))
    hand.click((300, 150), modifiers=CTRL)
    hand.keys("Right", "Right", "Up", "Shift+Left")
    assert [roi.points[0] for roi in hand.rois] == [(109, 95), (259, 95)]
    hand.click((300, 150), modifiers=CTRL)
    assert hand.document.selection == (first.id,)
    hand.keys("Ctrl+Right")
    assert hand.document.selection == (second.id,)
    hand.click((20, 20))
    assert hand.document.selection == ()
    hand.keys("Ctrl+A", "Delete")
    assert hand.rois == ()


def test_a_locked_shape_survives_every_edit(hand):
    hand.document.add([square()])
    hand.canvas.labels.choose("other")
    hand.click((150, 150))
    hand.keys("Ctrl+Shift+L")
    locked = hand.roi
    hand.drag((150, 150), (180, 180))
    hand.drag((100, 100), (80, 80))
    hand.click((150, 100), modifiers=ALT)
    hand.keys("Left", "2", "Delete", "Ctrl+X", "Ctrl+E")
    assert hand.roi is locked
    assert "locked" in hand.hint
    assert hand.saved().rois[0].attributes == {"locked": True}
    hand.keys("Ctrl+Shift+L", "Delete")
    assert hand.rois == ()


def test_copies_are_new_shapes(hand):
    original = square(description="note", lesion_id="a", state=ReviewState.APPROVED, revision=7)
    hand.document.add([original])
    hand.keys("Ctrl+A", "Ctrl+C", "Ctrl+D")
    duplicate = hand.rois[1]
    assert duplicate.points[0][0] > 100
    hand.keys("D")
    hand.settle()
    hand.keys("Ctrl+V")
    pasted = hand.saved("2.json").rois[0]
    assert (pasted.points, pasted.description) == (SQUARE, "note")
    assert (pasted.revision, pasted.state, pasted.lesion_id) == (1, ReviewState.DRAWN, "")
    assert len({original.id, duplicate.id, pasted.id}) == 3


def test_shapes_are_kept_for_the_next_image_only_when_asked(hand):
    hand.document.add([square(), proposal()])
    hand.keys("D")
    hand.settle()
    assert hand.rois == ()
    hand.keys("A")
    hand.settle()
    hand.keys("Ctrl+P", "D")
    assert [roi.points for roi in hand.saved("2.json").rois] == [SQUARE]
    hand.keys("A")
    hand.settle()
    assert len(hand.rois) == 2


def test_ctrl_shift_carries_the_shapes_over_once(hand):
    hand.document.add([square()])
    QTest.keyClick(hand.window.windowHandle(), Qt.Key.Key_D, CTRL | SHIFT)
    assert [roi.points for roi in hand.saved("2.json").rois] == [SQUARE]
    QTest.keyClick(hand.window.windowHandle(), Qt.Key.Key_D)
    hand.settle()
    assert hand.window.viewport.image.path.name == "3.png"
    assert hand.rois == ()


def test_shapes_hide_while_a_key_is_held_and_until_toggled_back(hand):
    hand.document.add([square()])
    bare, border = (40, 40, 40), (150, 200)
    assert hand.colour_at(border) != bare
    QTest.keyPress(hand.canvas.view, Qt.Key.Key_H)
    assert hand.colour_at(border) == bare
    QTest.keyRelease(hand.canvas.view, Qt.Key.Key_H)
    assert hand.colour_at(border) != bare

    hand.keys("T")
    hand.click((150, 150))
    assert (hand.colour_at(border), hand.document.selection) == (bare, ())
    hand.keys("T")
    assert hand.colour_at(border) != bare


def test_proposals_are_accepted_corrected_or_dismissed(hand):
    hand.document.add([proposal(10), proposal(110), proposal(210), proposal(310)])
    hand.drag((50, 140), (50.5, 140))
    assert hand.rois[0].state is ReviewState.PROPOSED
    hand.keys("Y")
    hand.drag((190, 180), (195, 220))
    hand.click((250, 140))
    hand.settle()
    QTest.mouseClick(hand.window.shell.layout.panel("shapes").dismiss, LEFT)

    accepted, corrected, waiting = hand.saved().rois
    me = hand.window.reader.name
    assert (accepted.is_lesion, accepted.revision, accepted.author) == (True, 1, me)
    assert (corrected.is_lesion, corrected.revision, corrected.author) == (True, 2, me)
    assert (waiting.is_lesion, waiting.author) == (False, "")
    assert {roi.model for roi in hand.rois} == {"finder"}


def test_a_proposal_is_dashed_and_a_drawn_shape_is_not(hand):
    hand.document.add([proposal()])

    def gaps():
        picture = hand.viewport.grab().toImage()
        places = (hand.screen((x, 180)) for x in range(105, 175))
        return sum(picture.pixelColor(place).getRgb()[:3] == (40, 40, 40) for place in places)

    assert gaps() > 10
    hand.keys("Y")
    assert gaps() == 0


def test_one_key_accepts_and_goes_on(hand):
    hand.document.add([proposal()])
    hand.look()
    hand.keys("G")
    assert hand.saved("1.json").rois[0].is_lesion
    assert hand.window.viewport.image.path.name == "2.png"


@pytest.mark.parametrize("key", ["G", "Y"])
def test_a_proposal_outside_the_view_is_shown_before_it_is_accepted(hand, key):
    hand.canvas.view.fit_box((10, 100, 110, 180))
    hand.document.add([proposal(20), proposal(310)])
    hand.look()
    hand.keys(key)
    assert [roi.is_lesion for roi in hand.saved("1.json").rois] == [True, False]
    assert hand.window.viewport.image.path.name == "1.png" and "not been in view" in hand.hint
    hand.keys(key)
    assert [roi.is_lesion for roi in hand.saved("1.json").rois] == [True, True]
    assert not hand.window.shell.actions["accept_and_advance"].autoRepeat()


def test_a_proposal_that_arrives_with_the_key_is_not_accepted(hand):
    hand.document.add([proposal()])
    hand.window.shell.actions["accept_and_advance"].trigger()
    assert not hand.roi.is_lesion and hand.window.browser.path.name == "1.png"


def test_going_on_accepts_no_twin_of_a_lesion_that_was_outlined_by_hand(hand):
    hand.document.add([proposal(), square(), proposal(300)])
    hand.look()
    hand.keys("G")
    assert [roi.is_lesion for roi in hand.saved("1.json").rois] == [False, True, True]
    assert hand.window.viewport.image.path.name == "2.png"


def test_the_right_button_offers_what_applies_to_the_shape_under_it(hand):
    hand.document.add([proposal()])
    hand.click((140, 140), button=RIGHT)
    menu = QApplication.activePopupWidget()
    names = {action.objectName() for action in menu.actions()}
    menu.close()
    assert {"accept_proposal", "edit_label", "delete_shape"} <= names
    assert "carry_next" not in names


def test_labelmes_configuration_applies(qtbot, new_window, pictures):
    colours = {"label_colors": {"lesion": [1, 2, 3]}}
    config = Config(epsilon=40, shortcuts={"create_circle": ("F4",)}, keep_prev=True, other=colours)
    hand = Hand(qtbot, new_window(config)).open(pictures)
    hand.document.add([square()])
    hand.drag((88, 88), (60, 60))
    assert hand.points[0] == near((60, 60))
    assert hand.canvas.shapes.items[hand.roi.id].colour.getRgb()[:3] == (1, 2, 3)
    hand.keys("F4", "D")
    hand.settle()
    assert hand.window.shell.actions["create_circle"].isChecked()
    assert len(hand.rois) == 1
