"""Finding lesions in any organ, without a diagnosis."""

import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks import scan_edits
from benchmarks.scan_edits import pixels_of, request_for
from medviewer.analyses.lesion.task import TASK
from medviewer.analyses.registry import TASKS
from medviewer.base.errors import UsageError
from medviewer.core.finding import Status
from medviewer.core.geometry import box_iou
from medviewer.core.image import Frame, to_grey
from medviewer.core.request import Request
from medviewer.core.roi import Annotation, ReviewState, Roi, Shape
from medviewer.demo.eus import eus_phantom
from medviewer.demo.scans import write_phantom
from medviewer.formats.images.opening import open_image
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import choose_part, find_model
from medviewer.models.detector import Detection, Detector
from medviewer.models.outliner import Outliner
from medviewer.models.screen import Screen
from tests.analyses.lesion.scenes import disc_detector, scan, write_clip
from tests.formats.making import annotate, cli, write_picture
from tests.reports.pdf_reading import page_texts

__all__ = ["cli", "disc_detector"]

DIAGNOSIS = re.compile(r"benign|malignan|suspicious|probability of|opinion", re.IGNORECASE)


@pytest.fixture(scope="module")
def analyze():
    return TASK.load(())


@pytest.fixture(scope="module")
def polyp(data):
    return pixels_of(data / "polyps/images/0001.avif")


def eus(data, name, frame):
    return open_image(data / "eus" / f"{name}.mp4").read_frame(frame).rendered


def for_white_light(name):
    bundle = find_model(name)
    description = {"name": f"white {bundle.kind}", "task": "lesion"}
    preprocessing = {**bundle.description["preprocessing"], "colour": True}
    return Bundle(
        bundle.folder, bundle.description | description | {"preprocessing": preprocessing}
    )


def test_a_lesion_is_boxed_outlined_and_measured_but_never_diagnosed(cli, tmp_path, disc_detector):
    phantom = replace(eus_phantom(), pixels=scan(0, 40))
    write_phantom(path := tmp_path / "scan.dcm", [phantom], body_part="LIVER")
    (row,) = cli("analyze", "lesion", path, "--json", "--jobs", 1).rows
    (found,) = row["findings"]
    assert (row["status"], row["probability"], found["probability"]) == ("assessed", None, None)
    assert found["box"] == [120, 80, 201, 161] and len(found["outline"]) > 8
    assert found["size_mm"] == pytest.approx([81 * 0.13] * 2, rel=0.2)
    (lesion,) = cli("analyze", "lesion", path, "--json", "--by", "lesion", "--jobs", 1).rows
    assert (lesion["status"], lesion["probability"], lesion["advice"]) == ("assessed", None, None)
    for by in ("frame", "lesion"):
        assert not DIAGNOSIS.search(cli("analyze", "lesion", path, "--by", by, "--jobs", 1).out)
    assert cli("report", "lesion", path, "--out", tmp_path / "a.pdf").status == 0
    assert not DIAGNOSIS.search(" ".join(page_texts(tmp_path / "a.pdf")))


def test_every_sort_of_ultrasound_is_taken_as_ultrasound(analyze, data, polyp, disc_detector):
    plain = eus(data, "healthy-1", 0)
    with_inset = plain.copy()
    with_inset[-160:, :200] = cv2.resize(polyp, (200, 160))
    scans = {
        "tinted": scan_edits.tinted(to_grey(plain)),
        "Doppler": eus(data, "healthy-1", 49),
        "elastogram": eus(data, "cancer-2", 49),
        "inset": with_inset,
        "side by side": np.hstack([plain, cv2.resize(polyp, (600, 600))]),
        "radial": eus_phantom().pixels,
        "heart": pixels_of(data / "dicom/us/US-PAL-8-10x-echo"),
    }
    for name, pixels in scans.items():
        result = analyze(request_for(pixels))
        assert result.status is not Status.CANNOT_ASSESS, name
        assert result.details["picture"] == "ultrasound", name
    assert set(disc_detector) == {("lesion-detector", 2)}
    assert not Screen.of(Frame.from_8bit(with_inset)).picture[-160:, :200].any()


def test_a_film_or_another_picture_is_refused_with_the_reason(analyze, data):
    film = analyze(request_for(pixels_of(scan_edits.held_out_rows("chest-adult", 1)[0]["file"])))
    assert film.status is Status.CANNOT_ASSESS and "X-ray" in film.warnings[0]
    for name in ("vl/JPEGwithIcon.dcm", "other/CT_small.dcm"):
        other = analyze(request_for(pixels_of(data / "dicom" / name)))
        assert other.status is Status.CANNOT_ASSESS and not other.findings, name
        assert other.details["can_overrule"]


def test_white_light_gets_its_own_models_and_their_terms(polyp, disc_detector, monkeypatch):
    outlined = []
    monkeypatch.setattr(Outliner, "outline", lambda self, *shown: outlined.append(self.bundle.name))
    models = [for_white_light(name) for name in ("lesion-detector", "outliner")]
    analyze = TASK.load(models)
    result = analyze(request_for(cv2.circle(polyp.copy(), (150, 150), 30, (16, 9, 9), cv2.FILLED)))
    assert (disc_detector, set(outlined)) == ([("white detector", 3)], {"white outliner"})
    assert result.details["models"]["detector"]["name"] == result.model == "white detector"
    assert any("commercial" in warning for warning in result.warnings)
    on_screen = analyze(request_for(scan_edits.on_screen(polyp)[0]))
    assert on_screen.details["picture"] == "white light"
    assert not any("commercial" in one for one in analyze(request_for(scan(0, 40))).warnings)
    for task in ("thyroid", "gist", "chest"):
        with pytest.raises(UsageError, match="white-light detector"):
            TASKS[task].choose(models[:1])
    assert not choose_part("lesion", "detector", models).white_light


def test_a_split_screen_gives_its_lesion_once_on_the_plain_side(analyze, data, disc_detector):
    one = scan_edits.as_rgb(scan(0, 40))
    doppler = scan_edits.with_doppler(one, (30, 30, 130, 100))
    for halves, left in (((doppler, one), 440), ((one, doppler), 120)):
        (found,) = analyze(request_for(np.hstack(halves))).findings
        assert found.box[0] == left
    assert len(analyze(request_for(np.hstack([scan(0, 40), scan(1, 40)]))).findings) == 2
    assert 380 < Screen.of(Frame.from_8bit(eus(data, "cancer-2", 49))).left < 420


@pytest.mark.parametrize("task", ["lesion", "gist", "thyroid"])
def test_what_one_frame_of_a_clip_shows_is_not_reported(cli, tmp_path, disc_detector, task):
    frames = [scan(n, 30 * (n in (1, 5, 6, 7)), (160 + n, 120)) for n in range(8)]
    phantom = eus_phantom()
    write_phantom(
        tmp_path / "a.dcm", [replace(phantom, pixels=one) for one in frames], body_part=""
    )
    words = "analyze", task, tmp_path / "a.dcm", "--json", "--overrule", "--jobs", 1
    rows = cli(*words, "--every", 1).rows
    assert [row["frame"] for row in rows if row["findings"]] == [5, 6, 7]
    assert any("this frame alone" in warning for warning in rows[1]["warnings"])
    assert len(disc_detector) == 8
    (lesion,) = cli(*words, "--every", 1, "--by", "lesion").rows
    assert sorted(view["frame"] for view in lesion["views"]) == [5, 6, 7]


def test_a_faint_box_counts_beside_a_sure_one(analyze, tmp_path, monkeypatch):
    threshold = find_model("lesion-detector").threshold
    scores = iter([0.6 * threshold, 0.99, 0.6 * threshold])
    monkeypatch.setattr(
        Detector, "detect", lambda *_, **__: [Detection((90, 80, 200, 160), next(scores))]
    )
    clip = open_image(write_clip(tmp_path / "a.avi", [scan(0), scan(1)]))
    assert len(analyze(Request(clip)).findings) == 1
    assert analyze(request_for(scan(0))).status is Status.NO_FINDING


def test_gist_borrows_the_detector_but_judges_only_what_was_accepted(disc_detector):
    from tests.cli.test_outputs import MODEL

    task, model = TASKS["gist"], find_model(MODEL)
    analyze, request = task.load([model]), request_for(scan(0, 40))
    result = analyze(request)
    (found,) = result.findings
    assert result.details["models"]["detector"]["name"] == "lesion-detector"
    assert result.probability is None and "only a proposal" in result.warnings[0]
    roi = Roi("lesion", Shape.POLYGON, found.outline, state=ReviewState.PROPOSED, score=0.9)
    assert "only a proposal" in analyze(replace(request, rois=(roi,))).warnings[0]
    accepted = analyze(replace(request, rois=(roi.edited(),)))
    assert not any("only a proposal" in warning for warning in accepted.warnings)
    own = find_model("thyroid-detector")
    assert task.detector([own]) is own and TASKS["chest"].detector().task == "chest"


def test_evaluate_counts_hits_and_the_false_boxes_of_normal_frames(cli, tmp_path, disc_detector):
    rows = ["file,label,patient"]
    cases = (
        ("benign", 40, True),
        ("malignant", 0, True),
        ("normal", 30, False),
        ("normal", 0, False),
    )
    for number, (label, radius, drawn) in enumerate((*cases, ("malignant", 30, False))):
        path = write_picture(tmp_path / f"{number}.png", scan(number, radius))
        if drawn:
            annotate(path, Annotation((Roi(label, Shape.RECTANGLE, ((120, 80), (200, 160))),)))
        rows.append(f"{path.name},{label},p{number}")
    (tmp_path / "cases.csv").write_text("\n".join(rows))
    assert cli("evaluate", "lesion", tmp_path / "cases.csv", "--out", tmp_path / "out").status == 0
    metrics = json.loads((tmp_path / "out/metrics.json").read_text("utf-8"))
    assert (metrics["first_box_hits"], metrics["false_boxes_per_normal_frame"]) == (0.5, 0.5)
    assert metrics["frames"] == 4 and metrics["auc"] is None


def test_the_shipped_models_find_most_real_polyps(analyze, data):
    hits = 0
    for row in (rows := scan_edits.held_out_rows("polyps", 6)):
        x, y, width, height = cv2.boundingRect(to_grey(pixels_of(data / "polyps" / row["mask"])))
        result = analyze(request_for(pixels_of(row["file"])))
        assert result.model == "polyp-detector"
        hits += any(
            box_iou(one.box, (x, y, x + width, y + height)) > 0.5 for one in result.findings
        )
    assert hits >= len(rows) / 2
