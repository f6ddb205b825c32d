"""Gestures and timing run on a stand-in that can be held up; quality on the shipped network."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from medviewer.core.geometry import bounds, corners, dice, polygon_mask
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.demo.eus import eus_phantom
from medviewer.demo.scans import write_phantom
from medviewer.demo.thyroid import SOLID, thyroid_phantom, thyroid_sweep
from medviewer.gui.canvas.tools.outlining import Outlining
from tests.gui.canvas.hand import CTRL, RIGHT, SHIFT, SQUARE, near, proposal, square
from tests.gui.driving import notices


class BoxOutliner:
    """Answers with the box around the prompt, a pixel smaller for each click outside."""

    bundle = SimpleNamespace(name="stand-in", white_light=False)

    def __init__(self):
        self.calls, self.threads, self.finds = [], set(), True
        self.may_answer = threading.Event()
        self.may_answer.set()

    def outline(self, grey, box=None, inside=(), outside=()):
        self.may_answer.wait(30)
        self.calls.append((box is not None, len(inside), len(outside)))
        self.threads.add(threading.get_ident())
        around = [(x + step, y + step) for x, y in inside for step in (-10, 10)]
        x0, y0, x1, y1 = bounds([*(corners(box) if box else ()), *around])
        return corners((x0, y0, x1 - len(outside), y1)) if self.finds else ()


@pytest.fixture
def outliner(monkeypatch):
    stand_in = BoxOutliner()
    monkeypatch.setattr(Outlining, "_outliner", lambda self, chosen: stand_in)
    yield stand_in
    stand_in.may_answer.set()


def test_clicks_correct_one_shape_and_undo_takes_them_back(hand, outliner):
    hand.keys("S")
    hand.drag((100, 100), (200, 200))
    hand.settle()
    first = hand.roi
    assert hand.points == near(SQUARE)
    assert (first.model, first.author, first.is_lesion) == (
        "stand-in",
        hand.window.reader.name,
        True,
    )
    for options in ({}, {"modifiers": SHIFT}, {"button": RIGHT}):
        hand.click((250, 150), **options)
        hand.settle()
    assert (hand.roi.id, hand.roi.revision) == (first.id, 4)
    hand.keys("Ctrl+Z", "Ctrl+Z")
    hand.click((150, 250), modifiers=CTRL)
    hand.settle()
    assert outliner.calls == [(True, 0, 0), (True, 1, 0), (True, 1, 1), (True, 1, 2), (True, 2, 0)]
    assert threading.get_ident() not in outliner.threads

    hand.click((330, 50))
    hand.settle()
    assert len(hand.rois) == 2
    hand.keys("Esc")
    assert [roi.id for roi in hand.saved().rois] == [first.id]


def test_a_late_outline_never_lands_on_the_next_image(hand, outliner):
    hand.keys("S")
    outliner.may_answer.clear()
    hand.drag((100, 100), (200, 200))
    hand.keys("D")
    hand.qtbot.waitUntil(lambda: hand.window.viewport.image.path.name == "2.png")
    outliner.may_answer.set()
    hand.settle()
    assert hand.rois == ()
    assert not hand.canvas.tool.busy
    (kept,) = hand.saved("1.json").rois
    assert (kept.shape, kept.is_lesion) == (Shape.RECTANGLE, False)


def test_accept_and_go_on_waits_for_the_outlines(hand, outliner):
    hand.keys("S")
    outliner.may_answer.clear()
    hand.drag((100, 100), (200, 200))
    hand.drag((250, 100), (300, 200))
    hand.keys("G")
    hand.qtbot.wait(20)
    assert hand.window.viewport.image.path.name == "1.png"
    outliner.may_answer.set()
    assert len(hand.saved("1.json").rois) == 2
    assert hand.window.viewport.image.path.name == "2.png"


def test_a_proposed_box_is_outlined_in_its_place(hand, outliner):
    hand.document.add([box := proposal()])
    hand.keys("Ctrl+A", "Shift+S")
    hand.settle()
    hand.keys("Esc")
    assert (hand.roi.id, hand.roi.label, hand.roi.shape) == (box.id, "nodule", Shape.POLYGON)


@pytest.mark.parametrize("tool", ["S", "B"])
def test_a_click_inside_an_outline_adds_no_second_lesion(hand, outliner, tool):
    calipers = Roi("caliper", Shape.LINE, ((100, 150), (200, 150)))
    hand.document.add([drawn := square("cyst"), calipers, square("other", 180)])
    hand.keys(tool)
    hand.click((150, 150))
    hand.settle()
    assert hand.rois[0].points == drawn.points and hand.document.selection == (drawn.id,)
    hand.click((150, 150))
    hand.settle()
    assert len(hand.rois) == 3 and len(outliner.calls) == (tool == "S")


def test_a_box_around_a_proposal_redraws_it_and_one_inside_an_outline_is_new(hand, outliner):
    hand.document.add([box := proposal()])
    hand.keys("S")
    hand.drag((95, 95), (190, 190))
    hand.settle()
    assert (hand.roi.id, hand.roi.is_lesion) == (box.id, True)
    hand.drag((120, 120), (150, 150))
    hand.settle()
    assert len(hand.rois) == 2


def test_finding_nothing_is_said_and_stops_the_advance(hand, outliner):
    outliner.finds = False
    outliner.may_answer.clear()
    hand.keys("S")
    hand.click((100, 100))
    hand.keys("G")
    outliner.may_answer.set()
    hand.settle()
    assert (hand.rois, hand.window.viewport.image.path.name) == ((), "1.png")
    assert "No lesion" in hand.hint
    assert not hand.canvas.tool.busy


def test_a_missing_model_is_said(hand, monkeypatch):
    monkeypatch.setattr("medviewer.models.catalog.shipped_models", list)
    hand.keys("S")
    hand.drag((100, 100), (200, 200))
    hand.settle()
    assert "No outliner model" in notices(hand.window)[0]
    assert hand.rois == ()
    assert not hand.canvas.tool.busy


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    frames, path = thyroid_sweep(SOLID, seed=5), tmp_path_factory.mktemp("sweep") / "clip.dcm"
    write_phantom(path, frames)
    return frames, path.read_bytes()


@pytest.fixture
def clip(hand, sweep, tmp_path):
    (tmp_path / "clip.dcm").write_bytes(sweep[1])
    return hand.open(tmp_path / "clip.dcm")


def go_to(hand, frame):
    hand.window.browser.set_frame(frame)
    hand.settle()


def test_shapes_belong_to_their_frame(clip):
    clip.keys("R")
    clip.drag((100, 100), (200, 200))
    go_to(clip, 3)
    assert not clip.canvas.shapes.items
    clip.keys("Delete")
    clip.drag((120, 100), (220, 200))
    assert [roi.frame for roi in clip.saved("clip.json").rois] == [0, 3]
    clip.keys("Ctrl+PgUp")
    clip.settle()
    assert list(clip.canvas.shapes.items) == [clip.rois[0].id]


def test_carrying_proposes_and_never_replaces_a_persons_work(outliner, clip):
    clip.keys("R")
    clip.drag((100, 100), (200, 200))
    source = clip.roi
    clip.keys("C")
    clip.settle()
    carried = clip.rois[1]
    assert clip.window.viewport.frame_index == carried.frame == 1
    assert (carried.state, carried.model) == (ReviewState.PROPOSED, "stand-in")
    assert (carried.lesion_id, carried.shape) == (source.id, Shape.RECTANGLE)

    clip.keys("Shift+C")
    clip.settle()
    every_frame = list(range(clip.window.viewport.image.frame_count))
    assert [roi.frame for roi in clip.rois] == every_frame
    clip.keys("G")
    clip.settle()
    accepted = clip.rois[2]
    assert (accepted.is_lesion, clip.window.viewport.frame_index) == (True, 3)

    go_to(clip, 0)
    clip.keys("Shift+C")
    clip.settle()
    assert sorted(roi.frame for roi in clip.rois) == every_frame
    assert clip.document.on_frame(2) == (accepted,)
    assert "frame 3" in clip.hint


def overlap(hand, roi, phantom):
    return dice(hand.mask(roi), polygon_mask(phantom.outline, *phantom.pixels.shape[:2]))


def drag_loose_box(hand, phantom):
    x0, y0, x1, y1 = bounds(phantom.outline)
    hand.drag((x0 - (x1 - x0) * 0.1, y0), (x1, y1 + (y1 - y0) * 0.1))
    hand.settle()


@pytest.mark.parametrize(
    "make",
    [lambda: eus_phantom(seed=6), lambda: thyroid_phantom(SOLID, seed=1)],
    ids=["eus", "thyroid"],
)
def test_the_shipped_outliner_finds_a_phantoms_lesion(hand, tmp_path, make):
    write_phantom(tmp_path / "phantom.dcm", [phantom := make()])
    hand.open(tmp_path / "phantom.dcm")
    hand.keys("S")
    drag_loose_box(hand, phantom)
    assert hand.roi.model == "outliner"
    assert overlap(hand, hand.roi, phantom) > 0.88

    hand.keys("Esc")
    centre = np.mean(phantom.outline, axis=0)
    hand.click(tuple(centre))
    hand.settle()
    assert overlap(hand, hand.roi, phantom) > 0.75
    x, y = (centre + 0.85 * (hand.points[0] - centre)).astype(int)
    assert hand.mask()[y, x]
    hand.click((x + 0.5, y + 0.5), modifiers=SHIFT)
    hand.settle()
    assert not hand.mask()[y, x]


def test_the_shipped_outliner_follows_a_nodule_through_a_clip(clip, sweep):
    frames = sweep[0]
    start = len(frames) // 3
    go_to(clip, start)
    clip.keys("S")
    drag_loose_box(clip, frames[start])
    clip.keys("Shift+C")
    clip.settle()
    assert len(clip.rois) > len(frames) // 3
    assert min(overlap(clip, roi, frames[roi.frame]) for roi in clip.rois[: start + 1]) > 0.85
