import json
import shutil

import numpy as np
import pytest

import medviewer
from medviewer.analyses import lesions
from medviewer.analyses.gist.advice import size_advice
from medviewer.core.geometry import bounds, dice, polygon_mask
from medviewer.core.roi import Roi, Shape
from medviewer.demo.eus import eus_phantom
from medviewer.demo.scans import write_phantom
from medviewer.models.bundle import write_bundle
from medviewer.models.catalog import user_models_folder
from medviewer.models.detector import Detection
from tests.radiomics.lesions import annotate, lesion, save, speckle, trained_model


@pytest.fixture
def model(tmp_path_factory):
    return medviewer.load_model(trained_model(tmp_path_factory))


def analyze(tmp_path, pixels, rois=None, spacing_mm=0.3, **options):
    path = save(tmp_path / "frame.png", pixels, [lesion()] if rois is None else rois, spacing_mm)
    (result,) = medviewer.analyze("gist", path, **options)
    return result


@pytest.mark.parametrize(
    ("long_mm", "band"),
    [(9.96, "under 10 mm"), (10, "10-20 mm"), (20 + 1e-12, "10-20 mm"), (20.04, "over 20 mm")],
)
def test_advice_compares_the_size_before_rounding(long_mm, band):
    assert size_advice(long_mm).band == band


def test_without_a_model_a_box_is_outlined_measured_and_advised_on(tmp_path):
    phantom, path = eus_phantom(long_mm=24), tmp_path / "eus.dcm"
    write_phantom(path, [phantom], body_part="STOMACH")
    x0, y0, x1, y1 = bounds(phantom.outline)
    annotate(path, [Roi("lesion", Shape.RECTANGLE, ((x0 - 3, y0 - 3), (x1 + 3, y1 + 3)))])
    (result,) = medviewer.analyze("gist", path)
    (finding,) = result["findings"]
    assert (result["status"], result["model"], result["probability"]) == ("no model", None, None)
    assert "Build one" in result["warnings"][0]
    masks = (
        polygon_mask(each, *phantom.pixels.shape) for each in (finding["outline"], phantom.outline)
    )
    assert dice(*masks) > 0.85
    assert finding["size_mm"][0] == pytest.approx(24, abs=2.5)
    assert (finding["score"], finding["probability"]) == (None, None)
    assert finding["advice"]["band"] == "over 20 mm"


def test_without_a_scale_there_are_no_millimetres_and_no_advice(tmp_path):
    result = analyze(tmp_path, speckle(), spacing_mm=None)
    assert (result["findings"][0]["size_mm"], result["findings"][0]["advice"]) == (None, None)
    assert any("scale is unknown" in warning for warning in result["warnings"])


def test_the_users_model_judges_new_lesions_and_says_why(tmp_path, model):
    fine, coarse = (analyze(tmp_path, speckle(99, grain=grain), model=model) for grain in (1, 3))
    assert (fine["status"], fine["model"]) == ("assessed", "my-gist")
    assert fine["probability"] > fine["threshold"] > coarse["probability"]
    (finding,) = fine["findings"]
    assert finding["probability"] == fine["probability"]
    assert finding["drivers"][0]["name"].startswith("original_")
    assert finding["drivers"][0]["effect"] > 0 and not finding["far_from_training"]


def test_an_installed_model_is_the_default(tmp_path, model):
    shutil.copytree(model.folder, user_models_folder() / "mine")
    assert analyze(tmp_path, speckle())["model"] == "my-gist"


def test_the_users_own_detector_finds_lesions_where_none_is_drawn(tmp_path, model, monkeypatch):
    class Detector:
        def __init__(self, bundle):
            assert bundle.name == "my-detector"
            self.bundle = bundle

        def detect(self, grey, min_score, hurried=False):
            return detections

    monkeypatch.setattr(lesions, "Detector", Detector)
    description = {"name": "my-detector", "kind": "detector", "task": "gist"}
    write_bundle(user_models_folder() / "mine", description, {})
    detections = [Detection((30, 25, 80, 65), 0.9)]
    (finding,) = analyze(tmp_path, speckle(), [], model=model)["findings"]
    assert finding["score"] == 0.9 and 0 < finding["probability"] < 1
    detections = []
    assert analyze(tmp_path, speckle(), [], model=model)["status"] == "no finding"


def test_an_roi_unlike_the_training_cases_gets_no_probability(tmp_path, model):
    pixels = speckle()
    pixels[25:65, 30:80] = np.indices((40, 50)).sum(axis=0) % 2 * 190
    result = analyze(tmp_path, pixels, model=model)
    assert result["findings"][0]["far_from_training"]
    assert (result["status"], result["probability"]) == ("cannot assess", None)
    assert "too far from the cases" in result["warnings"][0]


def test_clinical_values_come_from_the_lesion_before_the_run(tmp_path, model):
    def judged(own, **options):
        rois = [lesion(attributes={"clinical": own})]
        return analyze(tmp_path, speckle(grain=2), rois, model=model, **options)

    alone, young, old = judged({}), judged({"age": "41"}), judged({}, clinical={"Age": 80})
    assert [each["findings"][0]["clinical_used"] for each in (alone, young, old)] == [0, 1, 1]
    assert any("image alone" in warning for warning in alone["warnings"])
    assert young["probability"] != old["probability"]
    assert judged({"age": "41"}, clinical={"Age": 80})["probability"] == young["probability"]
    wrong = judged({"site": "elbow"})
    assert wrong["status"] == "cannot assess" and "elbow" in wrong["warnings"][0]


def test_what_cannot_be_judged_gets_no_probability(tmp_path, model, monkeypatch):
    monkeypatch.setattr(
        lesions.Detector, "detect", lambda *_, **__: [Detection((30, 25, 80, 65), 0.99)]
    )
    doppler = np.dstack([speckle()] * 3)
    doppler[35:55, 45:65] = (220, 20, 20)
    for pixels, rois, reason in (
        (speckle(), [], "only a proposal"),
        (doppler, None, "Doppler"),
        (speckle() * 0, None, "blank"),
    ):
        result = analyze(tmp_path, pixels, rois, model=model)
        assert (result["status"], result["probability"]) == ("cannot assess", None)
        assert reason in result["warnings"][0]
        assert len(result["findings"]) == 1


def test_a_model_of_another_disease_never_speaks_of_gist(tmp_path, model):
    def relabelled(task, positive="malignant", negative="leiomyoma"):
        folder = shutil.copytree(model.folder, tmp_path / f"for-{task}-{positive}-{negative}")
        description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        description |= {"task": task, "positive": [positive], "classes": [negative, positive]}
        (folder / "model.json").write_text(json.dumps(description))
        return medviewer.load_model(folder)

    result = analyze(tmp_path, speckle(), model=relabelled(""))
    assert result["probability_of"] == "malignant"
    assert "not built for GIST. It gives the probability of malignancy." in result["warnings"][0]
    for negative, named in (("leiomyoma", None), ("间质瘤（低危）", "GIST (high risk)")):
        result = analyze(
            tmp_path, speckle(), model=relabelled("gist", "GIST (high risk)", negative)
        )
        assert result["probability_of"] == named
    for label, named in (("high risk", "high risk"), ("non-GIST", "non-GIST"), ("间质瘤", None)):
        result = analyze(tmp_path, speckle(), model=relabelled("gist", label))
        assert result["probability_of"] == named
    with pytest.raises(medviewer.MedviewerError, match="trained for thyroid"):
        analyze(tmp_path, speckle(), model=relabelled("thyroid"))
