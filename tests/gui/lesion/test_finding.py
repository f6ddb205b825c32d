"""Find, live boxes and Pick frames in the real window."""

import threading
from dataclasses import replace

import pydicom
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from medviewer.core.roi import ReviewState
from medviewer.demo.eus import eus_phantom
from medviewer.demo.scans import write_phantom
from medviewer.gui.browsing.playback import PlaybackBar
from medviewer.gui.lesion.live import LiveBoxes
from medviewer.gui.lesion.picks import PicksDialog
from medviewer.gui.study.session import Session
from medviewer.library.exams import find_exams
from medviewer.library.store.folder import start_study
from medviewer.models.detector import Detector
from tests.analyses.lesion.scenes import disc_detector, scan, write_clip
from tests.gui.driving import PATIENCE_MS, open_path, press, settle

__all__ = ["disc_detector"]

SWEEP = [scan(number, 30 + 2 * number) for number in range(8)]


def write_dicom(path, frames):
    write_phantom(path, [replace(eus_phantom(), pixels=one) for one in frames], body_part="LIVER")
    return path


def take_frames(qtbot, window):
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    press(window, "Shift+K")
    dialog = window.findChildren(PicksDialog)[-1]
    settle(qtbot, window)
    QTest.keyClick(dialog.tiles, Qt.Key.Key_Return)
    settle(qtbot, window)


def test_find_proposes_a_measured_outline_and_no_opinion(qtbot, window, tmp_path, disc_detector):
    open_path(qtbot, window, write_dicom(tmp_path / "a.dcm", SWEEP[:1]))
    assert not window.shell.actions["pick_frames"].isEnabled()
    press(window, "Shift+F")
    settle(qtbot, window)
    (roi,) = window.viewport.document.rois
    assert (roi.state, roi.label, roi.model) == (ReviewState.PROPOSED, "lesion", "lesion-detector")
    panel = window.shell.layout.panel("results")
    said = " ".join(one.text() for one in panel.findChildren(QLabel) if one.isVisible())
    assert " mm" in said and "opinion" not in said and "%" not in said


def test_find_leaves_another_exam_its_own_analysis(qtbot, window, tmp_path, disc_detector):
    (folder := tmp_path / "exams").mkdir()
    for name, frame in zip("ab", SWEEP, strict=False):
        write_phantom(
            folder / f"{name}.dcm", [replace(eus_phantom(), pixels=frame)], body_part="THYROID"
        )
        dataset = pydicom.dcmread(folder / f"{name}.dcm")
        dataset.PatientID, dataset.StudyInstanceUID = name, pydicom.uid.generate_uid()
        dataset.save_as(folder / f"{name}.dcm")
    open_path(qtbot, window, folder)
    press(window, "Shift+F")
    settle(qtbot, window)
    assert window.choices.task == "lesion"
    (other,) = set(folder.glob("*.dcm")) - {window.viewport.image.path}
    open_path(qtbot, window, other)
    assert window.choices.task == "thyroid"


def test_boxes_follow_a_playing_clip_off_the_gui_thread(
    qtbot, window, tmp_path, disc_detector, monkeypatch
):
    threads, detect = set(), Detector.detect
    monkeypatch.setattr(
        Detector,
        "detect",
        lambda *given, **named: threads.add(threading.get_ident()) or detect(*given, **named),
    )
    open_path(qtbot, window, write_clip(tmp_path / "a.avi", SWEEP * 12))
    live, bar = window.findChild(LiveBoxes), window.findChild(PlaybackBar)
    press(window, "Space")
    qtbot.waitUntil(lambda: bool(live.marks), timeout=PATIENCE_MS)
    bar.pause()
    assert len(live.marks) == 1 and threading.get_ident() not in threads
    assert not window.viewport.document.rois
    window.shell.actions["live_boxes"].trigger()
    settle(qtbot, window)
    assert not live.marks
    disc_detector.clear()
    press(window, "Space")
    with qtbot.waitSignals([window.viewport.frame_changed] * 2, timeout=PATIENCE_MS):
        pass
    assert not disc_detector


def test_a_dicom_clips_frames_keep_its_patient_date_and_scale(
    qtbot, window, tmp_path, disc_detector
):
    open_path(qtbot, window, write_dicom(tmp_path / "IM1.dcm", SWEEP))
    clip = window.viewport.image
    take_frames(qtbot, window)
    still = window.viewport.image
    assert still.frame_count == 1 and len(window.folder.files.paths) == 6
    assert still.calibration.spacing_mm == pytest.approx(clip.calibration.spacing_mm)
    assert (still.modality, still.subject.body_part) == ("US", "LIVER")
    assert [roi.state for roi in window.viewport.document.rois] == [ReviewState.PROPOSED]
    (exam,) = find_exams([tmp_path])
    assert len(exam.files) == 6
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*") if path.is_file()}
    open_path(qtbot, window, clip.path)
    take_frames(qtbot, window)
    assert window.viewport.image.frame_count == 1
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*.*") if path.is_file()}


def test_a_nameless_videos_frames_join_the_study_as_one_patient(
    qtbot, window, tmp_path, disc_detector
):
    clip = write_clip(tmp_path / "recording.avi", SWEEP)
    start_study(tmp_path)
    open_path(qtbot, window, clip)
    take_frames(qtbot, window)
    places = window.findChild(Session).study.places
    assert len(places) == 6 and len({place.patient for place in places.values()}) == 1
