"""What a probability assumes, which figures stand beside it, and when there is none."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import medviewer
from medviewer.analyses.card import card_of
from medviewer.analyses.classical import ClassicalJudge
from medviewer.analyses.operating_point import OperatingPoint
from medviewer.analyses.performance import chance_refusal
from medviewer.analyses.thyroid.task import TASK
from medviewer.base.text import rate_text
from medviewer.core.finding import Status
from medviewer.core.image import Frame
from medviewer.core.request import Request
from medviewer.core.roi import Roi, Shape
from medviewer.demo.thyroid import SUSPICIOUS, thyroid_phantom
from medviewer.formats.images.opening import open_image
from medviewer.models.bundle import Bundle, load_bundle
from medviewer.models.catalog import find_model
from tests.radiomics.lesions import disc, json_lines, lesion, read_csv, run, save, speckle

STORED = Path(__file__).parents[1] / "samples" / "classical-model-v1"
AT_CHANCE = {"auc": 0.58, "auc_ci": [0.41, 0.74]}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    phantom = thyroid_phantom(SUSPICIOUS, seed=1)
    rois = [Roi("nodule", Shape.POLYGON, phantom.outline[::4])]
    return save(tmp_path_factory.mktemp("scan") / "a.png", phantom.pixels, rois, 0.075)


def with_card(folder, source, **changes):
    shutil.copytree(source, folder)
    description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    description["card"] |= changes
    (folder / "model.json").write_text(json.dumps(description), encoding="utf-8")
    return folder


def judged_by(folder, tmp_path, **options):
    path = save(tmp_path / "frame.png", speckle(grain=1), [lesion()], 0.3)
    return medviewer.analyze("gist", path, model=medviewer.load_model(folder), **options)[0]


def test_a_benign_nodule_that_read_87_percent_reads_23():
    point = OperatingPoint.of(find_model("thyroid-classifier"))
    assert (point.prevalence, round(point.adjusted(0.87), 2)) == (0.1, 0.23)


def test_the_rate_stands_in_the_json_the_table_and_the_text(scan, tmp_path, capsys):
    assert run("analyze", "thyroid", scan, "--json", "--out", tmp_path / "t.csv") == 0
    assert run("analyze", "thyroid", scan, "--json", "--prevalence", 0.3) == 0
    usual, own = json_lines(capsys)
    raw = usual["findings"][0]["model_probability"]
    assert (usual["prevalence"], own["prevalence"]) == (0.1, 0.3)
    assert own["findings"][0]["model_probability"] == raw
    odds = raw / (1 - raw) * (0.1 / 0.9) / (2141 / 850)
    assert usual["probability"] == pytest.approx(odds / (1 + odds))
    assert read_csv(tmp_path / "t.csv")[0]["prevalence"] == "0.1"
    assert run("analyze", "thyroid", scan) == 0
    assert "probability of malignancy, assuming a rate of 10%" in capsys.readouterr().out


@pytest.mark.parametrize(("rate", "text"), [(0.716, "72%"), (0.025, "2.5%"), (0.004, "0.4%")])
def test_a_rare_disease_is_not_rounded_away(rate, text):
    assert rate_text(rate) == text


def test_a_model_that_the_user_built_keeps_their_cohorts_rate(tmp_path):
    result = judged_by(STORED, tmp_path)
    assert result["prevalence"] == pytest.approx(10 / 21)
    assert result["probability"] == result["findings"][0]["model_probability"]


def test_the_second_opinion_assumes_the_same_rate_as_the_first(scan, tmp_path):
    source = find_model("thyroid-classifier").folder
    own = with_card(tmp_path / "own", source, clinical_prevalence=None, prevalence=0.3)
    (result,) = medviewer.analyze("thyroid", scan, model=medviewer.load_model(own))
    assert result["prevalence"] == 0.3
    expected = OperatingPoint.of(find_model("thyroid-svm"), 0.3).threshold
    assert result["findings"][0]["opinions"]["svm"]["threshold"] == pytest.approx(expected)


def test_evaluate_measures_on_the_scale_that_was_calibrated(scan, tmp_path):
    (result,) = medviewer.analyze("thyroid", scan)
    other = shutil.copy(scan, tmp_path / "b.png")
    (tmp_path / "m.csv").write_text(f"file,label\n{scan},malignant\n{other},benign", "utf-8")
    assert run("evaluate", "thyroid", tmp_path / "m.csv", "--out", tmp_path / "o", "--jobs", 1) == 0
    row = read_csv(tmp_path / "o" / "predictions.csv")[0]
    assert float(row["threshold"]) == 0.706
    raw = result["findings"][0]["model_probability"]
    assert float(row["probability"]) == pytest.approx(raw, abs=0.03)
    assert raw - result["probability"] > 0.1


def test_the_card_quotes_both_hospitals_test_sets(scan):
    result = TASK.load(())(Request(open_image(scan)))
    assert {fact.name: fact.text for fact in result.facts if not fact.detail} == {
        "Test set, TN5000": "sensitivity 93%, specificity 80%, AUC 0.93",
        "Test set, TN3K": "sensitivity 79%, specificity 79%, AUC 0.87",
    }
    assert result.to_json()["operating_point"]["specificity"] == 0.8
    card = card_of(result, result.findings[0])
    assert (card.advice, card.opinion.heading) == (None, "Model's opinion: suspicious")
    assert any(fact.text.startswith("DL") for fact in card.details)
    assert not any("FNA" in fact.text for fact in result.findings[0].facts)


def test_validation_figures_are_never_passed_off_as_a_test():
    bundle = find_model("thyroid-classifier")
    untested = replace(bundle, description={"card": {**bundle.card, "test": None}})
    assert OperatingPoint.of(untested).facts()[0].name == "Validation set, not a test"


@pytest.mark.parametrize(
    ("figures", "refused"),
    [
        (AT_CHANCE, True),
        ({"auc": 0.7, "auc_ci": [0.5, 0.9]}, True),
        ({"auc": 0.7, "auc_ci": None}, True),
        ({"auc": 0.7, "auc_ci": [0.51, 0.9]}, False),
        ({"auc": 1, "auc_ci": [0.16, 1], "n": 40, "n_positive": 20, "n_units": 4}, True),
        ({"auc": 1, "auc_ci": [0.48, 1], "n": 10, "n_positive": 5, "n_units": 10}, False),
    ],
)
def test_chance_is_judged_by_the_held_out_interval(figures, refused):
    card = {"validation": {"auc": 0.99, "auc_ci": [0.98, 1]}, "test": figures}
    assert bool(chance_refusal(Bundle(Path(), {"name": "m", "card": card}), {})) == refused


def test_a_stored_model_at_chance_measures_but_gives_no_probability(tmp_path):
    folder = with_card(tmp_path / "m", STORED, validation_by_patient=AT_CHANCE)
    result = judged_by(folder, tmp_path)
    (finding,) = result["findings"]
    assert (result["status"], result["probability"]) == ("cannot assess", None)
    assert "better than chance" in result["warnings"][0]
    assert finding["probability"] is None and finding["advice"]["band"] == "10-20 mm"
    # With clinical values it was shown to be better.
    assert judged_by(folder, tmp_path, clinical={"age": 60})["status"] == "assessed"


def test_a_network_at_chance_gives_no_probability_but_can_be_evaluated(scan, tmp_path):
    folder = with_card(tmp_path / "m", find_model("thyroid-classifier").folder, test=AT_CHANCE)
    analyze, request = TASK.load([load_bundle(folder)]), Request(open_image(scan))
    result = analyze(request)
    assert (result.status, result.findings[0].probability) == (Status.CANNOT_ASSESS, None)
    assert "better than chance" in result.warnings[0]
    assert analyze(replace(request, options={"measuring": True})).probability > 0.5


@pytest.mark.parametrize(("weight", "refused"), [(1, True), (0.001, False)])
def test_without_a_scale_there_is_no_probability_where_size_would_decide(weight, refused):
    judge = ClassicalJudge(load_bundle(STORED))
    model, frame = judge.model, Frame.from_8bit(speckle(grain=1))
    area = len(model.inputs)
    judge._radiomics.append("original_shape2D_PixelSurface")
    model.inputs = [*model.inputs, "original_shape2D_PixelSurface"]
    model.territory = replace(
        model.territory, columns=np.array([area]), median=np.array([99]), spread=np.array([99])
    )
    texture = model.predictors["image"]

    class BySize:
        calibration, columns = texture.calibration, np.array([area])

        def scores(self, values):
            return 2 + weight * np.nan_to_num(values[:, area] - 99)

        def effects(self, values):
            return np.zeros(1)

    model.predictors = {"image": BySize()}
    assert ("Mark a known length" in (judge(frame, disc(), None).refusal or "")) == refused
    assert judge(frame, disc(), (0.3, 0.3)).refusal is None
