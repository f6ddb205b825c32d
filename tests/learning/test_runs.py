import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import medviewer
from medviewer.analyses.card import card_of
from medviewer.base.errors import InputError
from medviewer.base.progress import never_cancel
from medviewer.cli.main import main
from medviewer.core.finding import Finding, Result, Status
from medviewer.formats.tables.table import read_table
from medviewer.learning.builder import runs
from medviewer.learning.builder.design import make_design
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.pipelines import Fit, Pipeline, Rows, list_pipelines
from medviewer.learning.builder.rad_score import apply_rad_score, fit_rad_score
from medviewer.learning.builder.stored import load_run, save_run
from medviewer.learning.metrics import auc
from medviewer.learning.outputs import read_metrics
from medviewer.models.bundle import load_bundle
from tests.learning.studies import QUICK, noise_cohort, outline_image, speckle, speckle_study

SMALL = [*QUICK, "--set", "filters=original"]
DESIGN = [
    *SMALL,
    "--set",
    "extras=rim",
    "--clinical",
    "age",
    "site",
    "--subgroups",
    "age=55",
    "site",
]


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Hospital B has no scale, a site of its own, and a normal frame with no outline."""
    folder = tmp_path_factory.mktemp("study")
    header, *lines = speckle_study(folder, patients=24).read_text("utf-8").splitlines()
    other = [x.replace(",0.1,", ",,").replace("body", "antrum") + ",B" for x in lines[32:]]
    speckle(folder / "P23" / "clear.png", False, 999).with_suffix(".json").unlink()
    other.append("P23/clear.png,normal,P23,,83,,B")
    own = [f"{line},A" for line in lines[:32]]
    for name, rows in {"both": own + other, "a": own, "b": other}.items():
        (folder / f"{name}.csv").write_text("\n".join([f"{header},hospital", *rows]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDVIEWER_HOME", str(folder / "home"))
        words = ["--out", folder / "held", "--hold-out", "hospital=b", *DESIGN]
        assert run("train", "radiomics", folder / "both.csv", *words) == 0
        assert run("train", "radiomics", folder / "a.csv", "--out", folder / "alone", *DESIGN) == 0
    return folder


def test_held_out_patients_leave_no_trace_in_the_model(study):
    held, alone = (load_bundle(study / name) for name in ("held", "alone"))
    assert held.description["sha256"] == alone.description["sha256"]
    assert held.description["classical"] == alone.description["classical"]
    assert load_run(study / "held").model_version == held.version


def test_the_sets_stand_side_by_side(study):
    record, metrics = load_run(study / "held"), read_metrics(study / "held")
    assert [(one.key, len(one.patients)) for one in record.sets] == [
        ("training", 11),
        ("test", 5),
        ("external-1", 8),
    ]
    assert all({"image", "combined", "clinical"} <= set(one.scores) for one in record.sets)
    assert (metrics["protocol"], metrics["n"], metrics["sets"]["test"]["n"]) == ("external", 8, 5)
    rows = read_table(study / "held" / "predictions.csv").rows
    assert {row["patient"] for row in rows} == {f"P{number}" for number in range(16, 24)}
    other = record.set("external-1")
    assert (other.flow.images, other.flow.losses[0].images) == (17, 1)
    assert "16 of 16 ROIs have no scale" in " ".join(other.notes)
    assert "No training patient had antrum" in " ".join(other.notes)
    assert other.patients.groups["age"].tolist() == ["≥ 55"] * 8
    assert other.patients.clinical["age"].tolist() == [56, 77, 58, 79, 60, 81, 62, 83]
    assert (record.internal.uses, load_run(study / "alone").internal.uses) == (1, 2)


def test_another_folder_joins_the_run_and_each_use_counts(study, tmp_path):
    model = Path(shutil.copytree(study / "alone", tmp_path / "model"))
    before = {name: (model / name).read_bytes() for name in ("model.json", "paper.docx")}
    assert run("evaluate", model, study / "b.csv", "--out", tmp_path / "1", "--jobs", 1) == 0
    joined, held = load_run(model).set("external-1"), load_run(study / "held").set("external-1")
    for role, scores in held.scores.items():
        assert joined.scores[role].probability == pytest.approx(scores.probability, abs=1e-5)
    assert joined.patients.rad_score == pytest.approx(held.patients.rad_score, abs=1e-5)
    assert (model / "model.json").read_bytes() == before["model.json"]
    assert (model / "paper.docx").read_bytes() != before["paper.docx"]
    assert read_metrics(model)["sets"]["external-1"]["n"] == 8

    copies = tmp_path / "copies"
    for number in range(16, 24):
        shutil.copytree(study / f"P{number}", copies / f"P{number}")
    (model / "paper.docx").write_bytes(b"the author's own words")
    words = ["--out", tmp_path / "2", "--set", f"table={study / 'b.csv'}", "--jobs", 1]
    assert run("evaluate", model, copies, *words) == 0
    assert [(one.key, one.uses) for one in load_run(model).elsewhere] == [("external-1", 2)]
    assert (model / "paper.docx").read_bytes() == b"the author's own words"
    assert (tmp_path / "2" / "paper" / "paper.docx").is_file()

    assert run("evaluate", model, study / "a.csv", "--out", tmp_path / "3", "--jobs", 1) == 0
    record = load_run(model)
    assert (len(record.elsewhere), record.internal.uses) == (1, 3)


def test_a_run_is_repeated_listed_and_compared(study, tmp_path, capsys):
    assert run("train", "--repeat", study / "held", "--out", tmp_path / "again", "--jobs", 1) == 0
    assert "the same model as before" in capsys.readouterr().err
    assert run("runs", "--json") == 0
    (listed,) = map(json.loads, capsys.readouterr().out.splitlines())
    assert (listed["name"], listed["sets"]["external-1"]["uses"]) == ("again", 1)
    assert run("runs", study / "held", study / "alone") == 0
    assert "External set (hospital = b): AUC" in capsys.readouterr().out
    assert run("train", "--repeat", study / "held", "--out", tmp_path / "x", "--seed", 3) == 2


def test_a_record_reads_back_whole_and_a_damaged_one_is_named(study, tmp_path):
    save_run(load_run(study / "held"), tmp_path)
    content = (tmp_path / "run.json").read_text("utf-8")
    assert json.loads(content) == json.loads((study / "held" / "run.json").read_text("utf-8"))
    for text, message in ((content[:-9], "damaged"), ('{"format_version": 2}', "newer")):
        (tmp_path / "run.json").write_text(text)
        with pytest.raises(InputError, match=message):
            load_run(tmp_path)


def test_the_wrongly_judged_come_with_their_files(study):
    record = load_run(study / "held")
    other = record.set("external-1")
    everyone = replace(other.scores["combined"], threshold=np.zeros(8))
    record = replace(record, sets=(replace(other, scores={"combined": everyone}),))
    misses = runs.wrongly_judged(record, "external-1")
    assert sorted(miss.patient for miss in misses) == ["P16", "P18", "P20", "P22"]
    assert all(Path(view.file).parent.name == x.patient for x in misses for view in x.views)


def test_three_classes_in_training_evaluation_and_analysis(data, tmp_path):
    names = ["GIST", "leiomyoma", "schwannoma"]
    rows = []
    # An analysis refuses what is not ultrasound, so each lesion is painted into a real scan.
    for number, scan in enumerate(sorted((data / "breast" / "images").iterdir())[:30]):
        path = tmp_path / f"{number}.png"
        mean, spread = ((100, 30), (100, 12), (50, 12))[number % 3]
        pixels = np.array(PIL.Image.open(scan).convert("L"))
        pixels[:48, :48] = np.random.default_rng(number).normal(mean, spread, (48, 48)).clip(0, 200)
        PIL.Image.fromarray(pixels).save(path, compress_level=1)
        outline_image(path)
        rows.append(f"{path.name},{names[number % 3]},p{number}")
    for name, own in (("learn", rows[:24]), ("other", rows[24:])):
        (tmp_path / f"{name}.csv").write_text("\n".join(["file,label,patient", *own]))
    model, words = tmp_path / "model", [*SMALL, "--set", "nested=yes", "--classes", *names]
    assert run("train", "radiomics", tmp_path / "learn.csv", "--out", model, *words) == 0
    metrics = read_metrics(model)
    assert metrics["auc"] == pytest.approx(
        np.mean([x["auc"] for x in metrics["per_class"].values()])
    )
    assert metrics["auc"] > 0.9
    assert np.sum(metrics["confusion_matrix"], axis=1).tolist() == [8, 8, 8]

    assert run("evaluate", model, tmp_path / "other.csv", "--out", tmp_path / "e", "--jobs", 1) == 0
    assert read_metrics(tmp_path / "e")["confusion_matrix"] == (2 * np.eye(3)).tolist()
    row = read_table(tmp_path / "e" / "predictions.csv").rows[-1]
    loaded = medviewer.load_model(model)
    (result,) = medviewer.analyze("gist", row["file"], model=loaded, overrule=True)
    (lesion,) = medviewer.analyze("gist", row["file"], model=loaded, overrule=True, by="lesion")
    for found in (result["findings"][0], lesion):
        assert found["predicted_class"] == "schwannoma"
        expected = {name: float(row[f"probability_{name}"]) for name in names}
        assert found["class_probabilities"] == pytest.approx(expected, abs=1e-4)
    shown = Finding((0, 0, 1, 1), (), probability=0.01, details=result["findings"][0])
    card = card_of(Result(Path(), 0, "gist", Status.ASSESSED, probability=0.01), shown)
    assert card.opinion.heading == "Model's opinion: schwannoma"


def test_the_rad_score_is_out_of_fold_and_its_formula_finds_the_signal():
    def fitted(cohort):
        return fit_rad_score(cohort, make_design(cohort, Options(folds=4), 0), 10, never_cancel)

    noise = noise_cohort(0, patients=120, features=400)
    formula, scores = fitted(noise)
    assert auc(noise.truth, apply_rad_score(formula, noise)) > 0.8
    assert auc(noise.truth, scores["nested"]) < 0.62
    formula, _ = fitted(noise_cohort(0, patients=120, signal=1.5))
    assert set(formula.names[:3]) == {"feature0", "feature1", "feature2"}
    assert formula.errors.mean(axis=0).min() < 0.6 * formula.errors.mean(axis=0)[0]


def test_the_default_adds_rim_and_deep_features_where_they_apply():
    def blocks(options):
        return {block for one in list_pipelines(options, False) for block in one.blocks}

    assert blocks(Options().settled(200)) == {"radiomics", "rim", "deep"}
    assert blocks(Options().settled(3279)) == {"radiomics", "rim"}
    assert blocks(Options().settled(0)) == {"radiomics"}
    assert blocks(Options().changed({"selection": "pca"}).settled(200)) == {"radiomics"}


def test_an_averaged_pipeline_scores_the_mean_of_its_blocks():
    cohort = noise_cohort(0, features=6, signal=1)
    cohort = replace(cohort, names=["a", "b", "rim_c", "rim_d", "e", "f"])
    fit = Fit(cohort, Rows.of(cohort), np.ones(60, bool), Options(), 0)
    first, second, both = (
        fit.scores(
            Pipeline(blocks, "lasso", "logistic", len(blocks) > 1), [{"C": 1}], cohort.values
        )
        for blocks in (("radiomics",), ("rim",), ("radiomics", "rim"))
    )
    assert both == pytest.approx((first + second) / 2, abs=1e-5)
