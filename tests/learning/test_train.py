import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from medviewer.analyses.classical import ClassicalJudge
from medviewer.analyses.covariates import describe_column, encode
from medviewer.base.errors import InputError, MedviewerError
from medviewer.cli.main import main
from medviewer.core.geometry import polygon_mask
from medviewer.core.image import Frame
from medviewer.formats.images.opening import open_image
from medviewer.formats.tables.table import read_table
from medviewer.learning.builder.stored import load_run
from medviewer.learning.outputs import read_metrics
from medviewer.models.bundle import load_bundle
from tests.learning.studies import OUTLINE, QUICK, small_network, speckle, speckle_study

SAMPLE_MODEL = Path(__file__).parents[1] / "samples" / "classical-model-v1"
MASK = polygon_mask(OUTLINE, 48, 48)


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return speckle_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def model(manifest, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDVIEWER_HOME", str(tmp_path_factory.mktemp("home")))
        clinical = ["--clinical", "AGE", "site", "--set", "nested=yes"]
        assert run("train", "radiomics", manifest, "--out", out, *QUICK, *clinical) == 0
    return out


def test_training_leaves_a_model_and_a_report(model, manifest):
    metrics, bundle = read_metrics(model), load_bundle(model)
    assert (metrics["protocol"], metrics["n"], metrics["levels"]["frame"]["n"]) == (
        "nested",
        16,
        32,
    )
    assert metrics["auc"] > 0.9
    assert set(metrics["protocols"]["test"]["chosen"]) == {"image", "combined", "clinical"}
    assert len(read_table(model / "predictions.csv").rows) == 32
    assert (bundle.task, bundle.description["positive"]) == ("gist", ["GIST"])
    assert str(manifest.parent.parent) not in (model / "model.json").read_text(encoding="utf-8")
    variables = [row["Variable"] for row in read_table(model / "tables" / "table1.csv").rows]
    assert {"age, median (IQR)", "site: fundus", "site: missing"} <= set(variables)
    methods = (model / "methods.txt").read_text(encoding="utf-8")
    assert "16 patients" in methods
    assert "3-fold" in methods
    assert "PCA" not in methods
    report = (model / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;schwannoma" in report
    assert "<b>" not in report


@pytest.mark.parametrize("as_task", [False, True])
def test_evaluate_counts_and_names_the_images_with_no_scale(model, tmp_path, capsys, as_task):
    for name in ("scaled", "bare"):
        speckle(tmp_path / f"{name}.png", coarse=name == "bare", seed=99)
    (tmp_path / "m.csv").write_text("file,label,spacing_mm\nscaled.png,cyst,0.1\nbare.png,GIST,")
    subject = ["gist", "--model", model] if as_task else [model]
    run("evaluate", subject[0], tmp_path / "m.csv", *subject[1:], "--out", tmp_path / "out")
    metrics, bare = read_metrics(tmp_path / "out"), str(tmp_path / "bare.png")
    assert (metrics["missing_scale"], metrics["missing_scale_files"]) == (1, [bare])
    assert f"without the lesion's size (1): {bare}" in capsys.readouterr().err


def test_evaluate_names_a_blank_label_but_only_counts_a_pending_one(model, tmp_path):
    labels = {"a": "GIST", "b": "cyst", "blank": "", "later": "pending"}
    for seed, name in enumerate(labels, 200):
        speckle(tmp_path / f"{name}.png", coarse=name == "a", seed=seed)
    rows = (f"{name}.png,{label},0.1" for name, label in labels.items())
    (tmp_path / "m.csv").write_text("\n".join(["file,label,spacing_mm", *rows]))
    assert run("evaluate", model, tmp_path / "m.csv", "--out", tmp_path / "out", "--jobs", 1) == 1
    metrics = read_metrics(tmp_path / "out")
    assert metrics["failed"] == [{"file": str(tmp_path / "blank.png"), "error": "it has no label"}]
    assert {"label": "pending", "class": "left out", "patients": 1, "cases": 1} in metrics["labels"]


def test_evaluate_and_analyze_give_one_probability(model, tmp_path):
    manifest = speckle_study(tmp_path / "other", first_seed=100)
    assert run("evaluate", model, manifest, "--out", tmp_path, "--other-hospital", "--jobs", 1) == 0
    assert read_metrics(tmp_path)["auc"] == 1
    row = read_table(tmp_path / "predictions.csv").rows[0]
    frame = open_image(Path(row["file"])).read_frame(0)
    judge = ClassicalJudge(load_bundle(model))
    verdict = judge(frame, MASK, (0.1, 0.1), {"Age": 40, "site": "Fundus"})
    assert verdict.probability == pytest.approx(float(row["probability"]), abs=1e-5)
    assert verdict.clinical_used
    alone = judge(frame, MASK, (0.1, 0.1))
    assert not alone.clinical_used
    assert "from the image alone" in alone.warnings[-1]


def test_the_first_format_still_opens_explains_and_flags(tmp_path):
    judge = ClassicalJudge(load_bundle(SAMPLE_MODEL))
    frames = [open_image(speckle(tmp_path / f"{n}.png", n, seed=99)).read_frame(0) for n in (0, 1)]
    even, uneven = (judge(frame, MASK, (0.1, 0.1)) for frame in frames)
    assert even.probability < even.threshold < uneven.probability
    assert even.drivers[0].effect < 0 < uneven.drivers[0].effect
    assert not even.far
    stripes = np.tile(np.array([0, 0, 180, 180], np.uint8), (48, 12))
    assert judge(Frame.from_8bit(stripes), MASK, (0.1, 0.1)).far


def test_evaluate_says_that_the_first_format_knows_no_training_cases(tmp_path):
    run("evaluate", SAMPLE_MODEL, speckle_study(tmp_path, 6), "--out", tmp_path / "out")
    assert "no record of its training cases" in read_metrics(tmp_path / "out")["warnings"][0]


def test_a_model_that_answers_differently_is_refused(tmp_path):
    shutil.copytree(SAMPLE_MODEL, tmp_path, dirs_exist_ok=True)
    description = json.loads((tmp_path / "model.json").read_bytes())
    description["classical"]["predictors"]["image"]["calibration"]["frame"]["intercept"] += 1
    (tmp_path / "model.json").write_text(json.dumps(description))
    with pytest.raises(InputError, match="self-test"):
        ClassicalJudge(load_bundle(tmp_path))


@pytest.mark.parametrize(
    ("change", "words", "status", "message"),
    [
        (lambda lines: lines[:9], [], 1, "Too few cases: 2 positive and 2 negative"),
        (lambda lines: [x for x in lines if "oma" not in x], [], 1, "one class"),
        (
            lambda lines: [
                lines[0] + ",split",
                lines[1] + ",test",
                lines[2] + ",train",
                *lines[3:],
            ],
            [],
            1,
            "P00 is in both test and train",
        ),
        (lambda lines: [x.replace("GIST", "tumour") for x in lines], [], 2, "--positive"),
        (list, ["--clinical", "weight"], 2, "no column called weight"),
        (list, ["--clinical", "label"], 2, "cannot be an input"),
        (list, ["--set", "folds=1"], 2, "from 3 to 20"),
        (list, ["--set", "classifiers=net"], 2, "lightgbm"),
    ],
)
def test_a_study_that_cannot_work_is_explained(
    manifest, tmp_path, capsys, change, words, status, message
):
    changed = manifest.with_name("changed.csv")
    changed.write_text("\n".join(change(manifest.read_text("utf-8").splitlines())))
    assert run("train", "radiomics", changed, "--out", tmp_path, *words) == status
    assert message in capsys.readouterr().err
    assert not (tmp_path / "model.json").exists()


def test_fusion_on_whole_films_goes_on_past_a_bad_one(tmp_path, capsys):
    lines = ["file,label", "bad.png,normal"]
    (tmp_path / "bad.png").write_bytes(b"not a picture")
    for index in range(12):
        pixels = np.random.default_rng(index).normal(120, 10 + 20 * (index % 2), (224, 224))
        PIL.Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(tmp_path / f"{index}.png")
        lines.append(f"{index}.png,{('normal', 'pneumonia')[index % 2]}")
    (tmp_path / "m.csv").write_text("\n".join(lines))
    sets = ["--set", "classifiers=logistic,tree", "--set", "features=glcm+deep", "--set", "keep=3"]
    sets += ["--set", f"deep_model={small_network(tmp_path / 'network').folder}"]
    out = tmp_path / "model"
    assert run("train", "fusion", tmp_path / "m.csv", "--out", out, *QUICK, *sets) == 1
    assert "bad.png" in capsys.readouterr().err
    judge = ClassicalJudge(load_bundle(out))
    assert {name.partition("_")[0] for name in judge.model.inputs} == {"glcm", "deep"}
    verdict = judge(open_image(tmp_path / "1.png").read_frame(0), None, None)
    assert verdict.probability > verdict.threshold
    lasso = load_run(out).lasso
    assert np.count_nonzero(lasso["path"][:, -1]) == 3
    assert len(lasso["penalties"]) == lasso["path"].shape[1]


def test_a_task_is_scored_on_the_test_split_from_the_image_alone(data, tmp_path):
    folder = data / "thyroid-tn5000"
    rows = [row for row in read_table(folder / "manifest.csv").rows if row["split"] == "test"]
    PIL.Image.new("L", (400, 300)).save(tmp_path / "blank.png")
    lines = ["file,label,split,x0,y0,x1,y1", "blank.png,malignant,test", "m.csv,benign,train"]
    for label in ("benign", "malignant"):
        for row in [row for row in rows if row["label"] == label][:2]:
            box = [row[name] for name in ("x0", "y0", "x1", "y1")]
            lines.append(",".join([str(folder / row["file"]), label, "test", *box]))
    (tmp_path / "m.csv").write_text("\n".join(lines))
    assert run("evaluate", "thyroid", tmp_path / "m.csv", "--out", tmp_path) == 0
    metrics = read_metrics(tmp_path)
    assert (metrics["split"], metrics["n"], metrics["given_boxes"]["n"]) == ("test", 5, 4)
    assert metrics["ap50"] > 0.5
    assert metrics["false_boxes_per_frame"] <= 1
    blank = read_table(tmp_path / "predictions.csv").rows[0]
    assert (float(blank["probability"]), blank["findings"]) == (0, "0")


def test_clinical_columns_as_typed():
    size = describe_column("size", ["1,5 cm", "2cm", "N/A", "3"])
    assert np.array_equal(encode(size, ["1,5 cm", "", "3"]), [[1.5], [np.nan], [3]], equal_nan=True)
    assert describe_column("stage", ["4a", "4B", "4A ", "3"]).levels == ("3", "4a", "4b")
    with pytest.raises(MedviewerError, match="mixes units"):
        describe_column("size", [f"{n} mm" for n in range(10)] + ["2 cm"])
    with pytest.raises(MedviewerError, match="never seen antrum"):
        encode(describe_column("site", ["body", "fundus"]), ["antrum"])


def test_the_recipes_are_listed(capsys):
    assert run("train", "--list") == 0
    assert {"radiomics", "detector"} <= set(capsys.readouterr().out.split())
    assert run("train", "radiomics") == 2
