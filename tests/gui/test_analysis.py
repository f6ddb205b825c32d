import csv
import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLabel, QPushButton

from medviewer.base.errors import InputError
from medviewer.core.calibration import Calibration
from medviewer.core.finding import Fact, Finding, HeatMap, Result, Status
from medviewer.core.geometry import box_iou, corners, roi_box
from medviewer.core.roi import ReviewState
from medviewer.formats.annotations.labelme import read_annotation
from medviewer.gui.analysis import runner
from tests.gui.driving import PATIENCE_MS, notices, open_path, press, settle
from tests.gui.pictures import add_foreign_shape, box, write_pictures

FOUND = (20.0, 20.0, 60.0, 70.0)


class ScriptedAnalyzer:
    """Stands in for the models where a test needs to decide when and what they answer."""

    def __init__(self):
        self.requests, self.gate, self.status = [], threading.Event(), Status.ASSESSED
        self.gate.set()

    def __call__(self, request, progress, cancel):
        self.requests.append(request)
        self.gate.wait(60)
        answer = Result(request.image.path, request.frame, "thyroid", Status.NO_MODEL)
        if self.status is Status.NO_MODEL:
            return answer
        heat, facts = HeatMap(np.ones((4, 4), np.float32), FOUND), (Fact("Note", "<b>x</b>"),)
        found = Finding(FOUND, corners(FOUND), 0.9, 0.83, heat_map=heat, facts=facts)
        drawn = [replace(found, roi_id=roi.id, roi_revision=roi.revision) for roi in request.rois]
        return replace(
            answer,
            status=self.status,
            probability=0.83,
            threshold=0.5,
            findings=(*drawn,) or (found,),
        )


@pytest.fixture
def analyzer(monkeypatch, qtbot, window, tmp_path):
    scripted = ScriptedAnalyzer()
    monkeypatch.setattr(runner, "loaded_analyzer", lambda *_: scripted)
    write_pictures(tmp_path)
    open_path(qtbot, window, tmp_path)
    return scripted


@pytest.fixture
def nodules(data, tmp_path):
    """Real scans, each with the box that its makers drew."""
    with (data / "thyroid-tn5000" / "manifest.csv").open(encoding="utf-8") as stream:
        rows = [row for row in csv.DictReader(stream) if row["split"] == "val"][:3]
    (tmp_path / "scans").mkdir()
    return {
        shutil.copyfile(
            data / "thyroid-tn5000" / row["file"], tmp_path / "scans" / f"{number}.avif"
        ): tuple(float(row[key]) for key in ("x0", "y0", "x1", "y1"))
        for number, row in enumerate(rows)
    }


def analyze(qtbot, window):
    press(window, "Q")
    settle(qtbot, window)


def panel_text(window):
    labels = window.shell.layout.show_panel("results").findChildren(QLabel)
    return "\n".join(label.text() for label in labels if label.isVisible())


def click(window, text):
    buttons = window.shell.layout.show_panel("results").findChildren(QPushButton)
    next(own for own in buttons if own.text() == text and own.isVisible()).click()


def test_a_real_scan_is_analysed_accepted_edited_and_found_again(qtbot, new_window, nodules):
    path, true_box = next(iter(nodules.items()))
    window = new_window()
    view = window.viewport.canvas.view
    open_path(qtbot, window, path.parent)
    analyze(qtbot, window)
    assert window.viewport.result.status is Status.ASSESSED
    assert "probability of malignancy" in panel_text(window)
    assert "not a medical device" in panel_text(window)
    proposed = window.viewport.document.rois[0]
    assert (proposed.state, proposed.model) == (ReviewState.PROPOSED, "thyroid-detector")
    assert box_iou(roi_box(proposed), true_box) > 0.5

    click(window, "Accept")
    assert window.viewport.document.find(proposed.id).is_lesion
    assert "Out of date" not in panel_text(window)

    x, y = proposed.points[1]
    start, end = view.to_screen((x, y)).toPoint(), view.to_screen((x + 25, y + 15)).toPoint()
    qtbot.mouseMove(view.viewport(), start)
    qtbot.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseMove(view.viewport(), end)
    qtbot.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=end)
    settle(qtbot, window)
    assert "Out of date" in panel_text(window)
    assert window.close()

    window = new_window()
    open_path(qtbot, window, path.parent)
    kept = window.viewport.document.find(proposed.id)
    assert (kept.state, kept.revision) == (ReviewState.DRAWN, 2)
    assert len(kept.points) == len(proposed.points)
    pairs = zip(kept.points, proposed.points, strict=True)
    (moved,) = [new for new, old in pairs if new != pytest.approx(old, abs=0.01)]
    assert moved == pytest.approx((x + 25, y + 15), abs=2)


def test_prelabelling_proposes_only_where_there_is_no_annotation(qtbot, window, nodules):
    shown, annotated, untouched = nodules
    before = add_foreign_shape(annotated, "theirs").read_bytes()
    (shown.parent / "empty.png").write_bytes(b"")
    open_path(qtbot, window, shown.parent)
    window.shell.actions["prelabel"].trigger()
    next(own for own in window.findChildren(QDialog) if own.isVisible()).accept()
    qtbot.waitUntil(lambda: bool(notices(window)), timeout=PATIENCE_MS)
    settle(qtbot, window)
    assert "Images with proposals: 2" in notices(window)[0]
    assert "empty.png: is empty" in notices(window)[0]
    assert annotated.with_suffix(".json").read_bytes() == before
    assert window.viewport.document.proposals(0)
    for path in (shown, untouched):
        roi = read_annotation(path.with_suffix(".json")).rois[0]
        assert (roi.state, roi.model) == (ReviewState.PROPOSED, "thyroid-detector")
        assert box_iou(roi_box(roi), nodules[path]) > 0.5


def test_a_proposal_is_made_once_and_can_be_dismissed(qtbot, window, analyzer):
    analyze(qtbot, window)
    analyze(qtbot, window)
    assert [roi_box(roi) for roi in window.viewport.document.proposals(0)] == [FOUND]
    assert "83%" in panel_text(window)
    assert "<b>x</b>" in panel_text(window)
    extras = window.shell.layout.show_panel("results").extras
    extras.heat.click()
    extras.opacity.setValue(15)
    assert window.viewport.canvas.result_item.heat_opacity == 0.15
    click(window, "Dismiss")
    settle(qtbot, window)
    assert window.viewport.document.rois == ()
    assert "83%" not in panel_text(window)


def test_a_drawn_shape_is_analysed_as_drawn_until_it_changes(qtbot, window, analyzer):
    document = window.viewport.document
    document.add([box()])
    analyze(qtbot, window)
    assert analyzer.requests[0].rois == document.rois
    document.replace([document.rois[0].edited(points=((5.0, 5.0), (50.0, 50.0)))])
    settle(qtbot, window)
    assert "Out of date" in panel_text(window)
    assert "83%" not in panel_text(window)
    press(window, "Ctrl+Z")
    settle(qtbot, window)
    assert "83%" in panel_text(window)
    scale = Calibration.uniform((0.1, 0.1), "user")
    document.set_annotation(replace(document.annotation, calibration=scale), "Scale")
    assert window.viewport.result is None


def test_a_result_stays_with_its_image(qtbot, window, analyzer):
    analyze(qtbot, window)
    first = window.viewport.result
    press(window, "D")
    settle(qtbot, window)
    assert window.viewport.result is None
    assert "83%" not in panel_text(window)
    press(window, "A")
    settle(qtbot, window)
    assert window.viewport.result is first


@pytest.mark.parametrize("way_out", ["move on", "cancel"])
def test_a_late_result_lands_nowhere(qtbot, window, analyzer, tmp_path, way_out):
    analyzer.gate.clear()
    press(window, "Q")
    qtbot.waitUntil(lambda: bool(analyzer.requests))
    press(window, "D") if way_out == "move on" else click(window, "Cancel")
    analyzer.gate.set()
    settle(qtbot, window)
    assert (window.viewport.result, window.viewport.document.rois) == (None, ())
    assert not list(tmp_path.glob("*.json"))


def test_no_model_offers_training_and_a_damaged_one_is_named(qtbot, window, analyzer, monkeypatch):
    analyzer.status = Status.NO_MODEL
    analyze(qtbot, window)
    with qtbot.waitSignal(window.choices.train_requested) as asked:
        click(window, "Train a model…")
    assert asked.args == ["thyroid"]

    def refuse(*_):
        raise InputError("model.onnx", "the model is damaged")

    window.shell.layout.show_page("images")
    monkeypatch.setattr(runner, "loaded_analyzer", refuse)
    window.viewport.analyze_requested.emit()
    settle(qtbot, window)
    assert "model.onnx: the model is damaged" in panel_text(window)
