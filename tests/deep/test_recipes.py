"""Each recipe runs through the real command line, at a size that takes seconds."""

import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest

from medviewer.cli.main import main
from medviewer.deep.classifier.networks import MapClassifier
from medviewer.deep.job import restore
from medviewer.deep.loop import predict
from medviewer.deep.thyroid.li import darknet19
from medviewer.models.bundle import load_bundle
from medviewer.models.catalog import find_model
from medviewer.models.classifier import Classifier, classifier_inputs
from medviewer.models.session import Network, pattern

SMALL = ["--set", "size=64", "--set", "batch=10"]
SMALL_DETECTOR = ["--set", "width=128", "--set", "height=96"]
# Arithmetic differs between CPUs, so a network may misorder two of the 16 pairs of test cases.
LEARNT_AUC = 0.85


def train(recipe, manifest, out, *options, epochs=1, start="scratch"):
    start_from = ["--from", start] if start else []
    arguments = [recipe, str(manifest), "--out", str(out), "--epochs", str(epochs), *start_from]
    assert main(["train", *arguments, *options]) == 0
    assert not list(out.glob("checkpoint*"))
    return load_bundle(out), json.loads((out / "metrics.json").read_text())


def evaluate(bundle, manifest, out):
    assert main(["evaluate", str(bundle.folder), str(manifest), "--out", str(out)]) == 0
    return json.loads((out / "metrics.json").read_text())


def probabilities(folder):
    with (folder / "predictions.csv").open(encoding="utf-8-sig") as stream:
        rows = [row for row in csv.DictReader(stream) if row["split"] == "test"]
    return [float(row["probability"]) for row in rows]


def test_classifier_learns_and_its_export_agrees_with_torch(blobs, tmp_path):
    bundle, metrics = train(
        "classifier", blobs, tmp_path / "m", *SMALL, epochs=25, start="imagenet"
    )
    assert metrics["auc"] > LEARNT_AUC
    evaluate(bundle, blobs, tmp_path / "scored")
    assert probabilities(tmp_path / "scored") == pytest.approx(
        probabilities(bundle.folder), abs=0.01
    )
    image = pattern((1, 2, 64, 64), 200.0)[..., ::-1].copy()
    exported, original = (
        Network(bundle).run(image=image),
        predict(restore(bundle, MapClassifier), image),
    )
    for name, values in original.items():
        np.testing.assert_allclose(exported[name], values, atol=1e-3)

    teachers = ["--set", f"teachers={bundle.folder}", "--set", f"descriptors={blobs}"]
    pupil, _ = train("classifier", blobs, tmp_path / "pupil", *SMALL, *teachers)
    assert list(pupil.card["teachers"]) == ["m"]


def test_chest_classifier_judges_whole_images(blobs, tmp_path):
    bundle, _ = train(
        "chest-classifier", blobs, tmp_path, *SMALL, "--set", "backbone=resnet18-slim"
    )
    opinion = Classifier(bundle).classify(np.full((300, 200), 90, np.uint8))
    assert (bundle.task, opinion.heat_map.box) == ("chest", (0, 0, 200, 300))


def test_a_chest_card_quotes_each_source_and_knows_its_patients(blobs, tmp_path):
    header, *rows = blobs.read_text().splitlines()
    for name, age in (("children", 4), ("adults", 64)):
        folder = shutil.copytree(blobs.parent, tmp_path / name)
        lines = [f"{header},age", *(f"{row.replace(',p', f',{name}')},{age}" for row in rows)]
        (folder / "manifest.csv").write_text("\n".join(lines))
    manifests = [str(tmp_path / name / "manifest.csv") for name in ("children", "adults")]
    arguments = ["train", "chest-classifier", *manifests, "--out", str(tmp_path / "m"), *SMALL]
    arguments += ["--epochs", "1", "--from", "scratch", "--set", "backbone=resnet18-slim"]
    for wrong in ("repeats=2", "titles=One", "clinic=16|Ours"):
        assert main([*arguments, "--set", wrong]) == 2
    settings = ("repeats=1,2", "titles=Children|Adults", "clinic=0.2|Our audit")
    assert main([*arguments, *(word for each in settings for word in ("--set", each))]) == 0
    card = load_bundle(tmp_path / "m").card
    tests = [(test["title"], test["n"]) for test in (card["test"], *card["further_tests"])]
    assert tests == [("Children", 8), ("Adults", 8)]
    assert card["population"]["age_years"] == [4, 69]
    assert card["clinical_prevalence"] == {"rate": 0.2, "source": "Our audit"}


def test_shipped_detector_is_fine_tuned_offline(blobs, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    bundle, metrics = train(
        "detector", blobs, tmp_path / "m", *SMALL_DETECTOR, epochs=12, start=None
    )
    shipped = find_model("lesion-detector")
    assert bundle.card["started_from"] == shipped.name
    assert bundle.card["data"][1:] == shipped.card["data"]
    assert bundle.card["earlier_training"][-1]["command"] == shipped.card["command"]
    assert metrics["ap50"] > 0.8
    assert evaluate(bundle, blobs, tmp_path / "scored")["ap50"] == pytest.approx(
        metrics["ap50"], abs=0.02
    )


def with_rows(blobs, folder, change):
    """A copy of the manifest, each row as `change` returns it."""
    folder = shutil.copytree(blobs.parent, folder)
    with blobs.open() as stream:
        rows = [change(at, row) for at, row in enumerate(csv.DictReader(stream))]
    with (folder / blobs.name).open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder / blobs.name


def test_only_frames_named_negative_count_as_normal(blobs, tmp_path):
    def change(at, row):
        if at % 4 < 2:
            return row
        return row | {"mask": "", "label": "healthy" if at % 4 == 2 else "not outlined yet"}

    manifest = with_rows(blobs, tmp_path / "cases", change)
    options = [*SMALL_DETECTOR, "--negative", "Healthy", "--set", "pictures=any-organ"]
    _, metrics = train("detector", manifest, tmp_path / "m", *options, start=None)
    assert (metrics["frames"], metrics["lesions"], metrics["normal_frames"]) == (6, 4, 2)


def test_frames_without_a_box_are_model_labelled_and_the_card_says_so(blobs, tmp_path):
    manifest = with_rows(blobs, tmp_path / "cases", lambda at, row: row | {"mask": ""})
    options = [*SMALL, "--set", "boxes=lesion-detector"]
    bundle, metrics = train("classifier", manifest, tmp_path / "m", *options)
    assert metrics["n"] == 8
    assert bundle.card["model_labelled_frames"] > 16
    assert list(bundle.card["teachers"]) == ["lesion-detector"]


def test_an_int8_network_keeps_its_answers_and_can_be_fine_tuned(blobs, tmp_path):
    options = [*SMALL, "--set", "precision=int8", "--set", "backbone=resnet18-tv-slim"]
    bundle, _ = train("classifier", blobs, tmp_path / "m", *options, epochs=10, start="imagenet")
    assert (bundle.folder / "model.onnx").stat().st_size < 7e6
    assert min(bundle.card["validation_by_precision"].values()) > LEARNT_AUC
    evaluate(bundle, blobs, tmp_path / "scored")
    assert probabilities(tmp_path / "scored") == pytest.approx(
        probabilities(bundle.folder), abs=1e-4
    )
    grey = np.asarray(PIL.Image.open(blobs.parent / "0.png"))
    image = classifier_inputs(bundle.description["preprocessing"], grey, (30, 20, 90, 70))[0]
    restored = predict(restore(bundle, MapClassifier), image)["features"]
    assert np.corrcoef(restored[0], Network(bundle).run(image=image)["features"][0])[0, 1] > 0.9


@pytest.mark.parametrize("recipe", ["detector", "outliner"])
def test_a_white_light_model_is_shown_colour(blobs, tmp_path, recipe):
    small = SMALL if recipe == "outliner" else SMALL_DETECTOR
    bundle, _ = train(recipe, blobs, tmp_path / "m", *small, "--set", "pictures=white-light")
    assert bundle.white_light
    assert evaluate(bundle, blobs, tmp_path / "scored")["lesions"] == 8


def test_a_classifier_is_fine_tuned_at_another_size(blobs, tmp_path):
    bundle, _ = train("classifier", blobs, tmp_path, *SMALL, start="thyroid-classifier")
    assert bundle.description["preprocessing"]["size"] == 64


def test_outliner_is_fine_tuned_and_scored_alike_by_both_runtimes(blobs, tmp_path):
    bundle, metrics = train(
        "outliner", blobs, tmp_path / "m", "--set", "rate=0.0001", start="outliner"
    )
    assert metrics["dice"] > 0.85
    assert evaluate(bundle, blobs, tmp_path / "scored")["dice"] == pytest.approx(
        metrics["dice"], abs=0.03
    )


def test_li_ensemble_weights_its_members_by_validation_auc(blobs, tmp_path):
    bundle, metrics = train("thyroid-li-ensemble", blobs, tmp_path / "m", *SMALL)
    aucs = {name: member["auc"] for name, member in metrics["validation"]["members"].items()}
    shares = {name: value / sum(aucs.values()) for name, value in aucs.items()}
    assert bundle.card["weights"] == pytest.approx(shares, abs=1e-3)
    assert metrics["patients"]["auc"] is not None


def test_darknet19_has_the_published_size():
    assert sum(parameter.numel() for parameter in darknet19(3, 1000).parameters()) == 20_842_376


def test_ma_averages_views_and_reports_its_svm_baselines(blobs, tmp_path):
    bundle, metrics = train("thyroid-ma", blobs, tmp_path / "m", *SMALL, "--set", "views=3")
    names = {f"{kind}{end}" for kind in ("cnn", "glcm", "histogram") for end in ("", "+pca")}
    assert set(metrics["baselines"]) == names
    assert metrics["baselines"]["histogram"]["auc"] == 1.0
    evaluate(bundle, blobs, tmp_path / "scored")
    assert probabilities(tmp_path / "scored") == pytest.approx(
        probabilities(bundle.folder), abs=0.02
    )


@pytest.mark.parametrize("head", ["context", "plain"])
def test_li_rcnn_detects_and_classifies(blobs, tmp_path, head):
    options = [*SMALL_DETECTOR, "--set", f"head={head}", "--set", "backbone=resnet18-slim"]
    bundle, metrics = train("thyroid-li-rcnn", blobs, tmp_path, *options)
    assert bundle.description["design"]["context"] == (head == "context")
    scores = Network(bundle).run(image=pattern((1, 1, 96, 128), 255.0))["scores"]
    assert scores.shape[1] == 2
    assert None not in (metrics["auc"], metrics["ap50"])


def test_buda_learns_the_described_signs_and_skips_the_missing(blobs, tmp_path):
    options = [*SMALL, "--set", f"descriptors={blobs}"]
    bundle, metrics = train("thyroid-buda", blobs, tmp_path, *options, epochs=15)
    assert metrics["auc"] > LEARNT_AUC
    assert list(bundle.card["descriptors"]) == ["hypoechoic"]
    assert bundle.card["descriptors"]["hypoechoic"]["auc"] > 0.9
    assert bundle.description["risk_cuts"] == sorted(bundle.description["risk_cuts"])


def test_two_processes_under_torchrun_train_one_model(blobs, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    command = ["-m", "medviewer", "train", "thyroid-buda", str(blobs), "--out", str(tmp_path)]
    done = subprocess.run(
        [*torchrun, *command, "--epochs", "15", *SMALL], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "metrics.json").read_text())["auc"] > LEARNT_AUC
    Network(load_bundle(tmp_path)).self_test()


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--set", "colour=red"], "no setting colour"), (["--set", "rate=fast"], "needs a number")],
)
def test_a_wrong_setting_is_named(blobs, tmp_path, capsys, options, words):
    assert main(["train", "classifier", str(blobs), "--out", str(tmp_path), *options]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("recipe", ["detector", "classifier"])
def test_unreadable_images_are_named_when_too_few_remain(tmp_path, capsys, recipe):
    rows = ["file,label,patient,x0,y0,x1,y1"]
    for number in range(10):
        (tmp_path / f"scan{number}.png").write_bytes(b"")
        rows.append(f"scan{number}.png,benign,p{number},1,1,9,9")
    (tmp_path / "cases.csv").write_text("\n".join(rows))
    assert main(["train", recipe, str(tmp_path / "cases.csv"), "--out", str(tmp_path / "m")]) == 1
    message = capsys.readouterr().err
    assert "10 inputs were left out" in message and "scan0.png" in message
