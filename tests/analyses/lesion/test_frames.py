"""Following boxes through a clip, and picking its frames."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks import scan_edits
from medviewer.analyses.clips.picking import pick_frames
from medviewer.analyses.clips.tracks import Tracker
from medviewer.analyses.lesion.analyzer import clip_finder
from medviewer.analyses.lesion.task import TASK
from medviewer.base.errors import CancelledError
from medviewer.core.image import Frame, Image
from medviewer.demo.eus import eus_phantom
from medviewer.demo.scans import write_phantom
from medviewer.formats.images.opening import open_image
from medviewer.library.patients import place_files
from medviewer.models.detector import Detection
from tests.analyses.lesion.scenes import COLUMNS, ROWS, disc_detector, scan, write_clip
from tests.formats.making import cli, write_picture

__all__ = ["cli", "disc_detector"]


@pytest.fixture(scope="module")
def finder():
    return clip_finder(TASK, outlines=False)


@pytest.fixture
def picked(finder, disc_detector, tmp_path):
    def pick(frames, count, time_ms=66):
        def read(index):
            return Frame.from_8bit(frames[index])

        clip = Image(tmp_path, ROWS, COLUMNS, read, len(frames), frame_time_ms=time_ms)
        return pick_frames(clip, finder, count)

    return pick


def sweep(radii):
    return [scan(number, radius) for number, radius in enumerate(radii)]


def numbers(picks):
    return sorted(pick.frame for pick in picks)


def box_around(radius):
    return 160 - radius, 120 - radius, 160 + radius, 120 + radius


def test_a_box_is_steady_bridges_gaps_and_ignores_a_flash():
    random, tracker, shown, raw = np.random.default_rng(0), Tracker(), [], []
    for step in range(60):
        box = tuple(np.array([100, 100, 200, 180]) + random.normal(0, 2, 4))
        seen = [Detection(box, 0.8 if step % 3 else 0.3)] * (step < 40 and step not in (20, 21, 22))
        tracker.see([*seen, *[Detection((300, 20, 380, 90), 0.99)] * (step == 10)], 0.5)
        shown.append(tracker.steady_boxes())
        raw.append(box)
    assert [len(boxes) for boxes in shown] == [0] * 2 + [1] * 42 + [0] * 16
    moves = [np.abs(np.diff(np.squeeze(boxes[5:40]), axis=0)).mean() for boxes in (shown, raw)]
    assert moves[0] < 0.4 * moves[1]


def test_the_largest_sharp_frames_are_picked_and_a_flash_is_not(picked):
    frames = sweep([0, 90, 0, 0, 0, 0, 0, 24, 30, 38, 46, 50, 52, 50, 46, 38, 30, 24, 0])
    frames[12] = cv2.GaussianBlur(frames[12], (0, 0), 1.5)
    assert numbers(picked(frames, 4)) == [10, 11, 13, 14]


@pytest.mark.parametrize("spoil", [scan_edits.with_calipers, scan_edits.with_doppler])
def test_marked_frames_are_picked_only_where_no_clean_one_exists(picked, spoil):
    radii = [30, 32, 40, 50, 50, 50]
    marked = [spoil(one, box_around(r)) for one, r in zip(sweep(radii), radii, strict=True)]
    mixed = [*map(scan_edits.as_rgb, sweep(radii)[:2]), *marked[2:]]
    assert numbers(picked(mixed, 4)) == [0, 1]
    assert len(picked(marked[2:], 2)) == 2


def test_a_frozen_frame_is_picked_and_searched_once(picked, disc_detector):
    frames = sweep([30, 34, 50, 36])
    picks = picked([*frames[:3], *[frames[2]] * 20, frames[3]], 9)
    assert numbers(picks) == [0, 1, 2, 23] and len(disc_detector) == 4


def test_without_a_lesion_it_says_so(picked):
    picks = picked([*sweep([0, 0, 0]), np.zeros((ROWS, COLUMNS), np.uint8)], 5)
    assert numbers(picks) == [0, 1, 2] and {pick.remark for pick in picks} == {"no lesion seen"}


def test_a_recording_is_sampled_and_can_be_cancelled(finder, disc_detector, tmp_path):
    empty, seen, read = scan(0), sweep([40, 44, 48]), []

    def frame(index):
        read.append(index)
        return Frame.from_8bit(seen[index // 6 % 3] if 1500 <= index < 1530 else empty)

    clip = Image(tmp_path, ROWS, COLUMNS, frame, 1900, frame_time_ms=1000 / 30)
    assert all(1500 <= pick.frame < 1530 for pick in pick_frames(clip, finder, 3))
    assert len(read) < 330
    with pytest.raises(CancelledError):
        pick_frames(clip, finder, cancel=lambda: True)


def test_the_command_keeps_pixels_scale_and_patients_apart(cli, tmp_path, disc_detector):
    frames, cases, out = sweep([30, 40, 50, 44]), tmp_path / "病例", tmp_path / "out"
    for patient in ("P1", "P2"):
        write_clip(cases / patient / "clip.avi", frames)
    write_picture(cases / "P1" / "still.png")
    (cases / "P2" / "broken.mp4").write_bytes(b"nothing")
    write_phantom(cases / "IM1.dcm", [replace(eus_phantom(), pixels=one) for one in frames])
    run = cli("frames", cases, "--count", 2, "--out", out, "--json")
    rows = [row for row in run.rows if "error" not in row]
    assert run.status == 1 and "broken.mp4" in run.err and len(rows) == 6
    stills = sorted(out.glob("*.png"))
    assert sorted(row["out"] for row in rows) == list(map(str, stills))
    assert len({one.patient for one in place_files(stills, [out]).values()}) == 3
    for row in rows:
        still, clip = open_image(out / row["out"]), open_image(cases / row["file"])
        assert np.array_equal(still.read_frame(0).rendered, clip.read_frame(row["frame"]).rendered)
        assert still.calibration == clip.calibration
    refused = cli("frames", cases / "P1" / "still.png", "--out", out)
    assert refused.status == 1 and "not a clip" in refused.err


def test_no_real_frame_is_picked_in_doppler_mode(finder, data):
    picks = pick_frames(open_image(data / "eus" / "healthy-1.mp4"), finder)
    assert len(picks) == 5 and max(numbers(picks)) < 30
