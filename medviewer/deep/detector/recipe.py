"""Training Faster R-CNN: on its own to propose boxes, or to classify them too."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from torch import nn

from medviewer.base.errors import UsageError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.deep.boxing import model_boxed
from medviewer.deep.calibration import disease_labels, fit_calibration
from medviewer.deep.detector.loss import DetectorLoss
from medviewer.deep.detector.network import LesionDetector
from medviewer.deep.detector.samples import FILM, ONE_ORGAN, PICTURES, WHITE_LIGHT, DetectorSamples
from medviewer.deep.export import load_weights
from medviewer.deep.job import HELD_OUT, Job, restore
from medviewer.deep.loop import Schedule, fit, predict
from medviewer.formats.tables.table import fold
from medviewer.learning.evaluation import box_scores
from medviewer.learning.evaluation.networks import prediction_row, score_rows
from medviewer.learning.recipes import Training
from medviewer.learning.scans import Scan
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import shipped_models
from medviewer.models.classifier import calibrated
from medviewer.models.detector import Detection, detect_with

_DEFAULTS = {
    "backbone": "resnet18-slim",
    "width": 320,
    "height": 224,
    "batch": 8,
    "rate": 1e-3,
    "pictures": ONE_ORGAN,
    "repeats": "",
    "boxes": "",
    "miss_cost": 3.0,
    "looks": "1",
    "precision": "float",
}
_FINE_TUNING_RATE = 4e-4
_FINE_TUNING_SAMPLES = 2400
_EPOCHS = 12

Found = list[tuple[Scan, list[Detection]]]


def train(training: Training, progress: Progress, cancel: Cancel) -> Bundle:
    """Unless told to start elsewhere, fine-tune a shipped detector, which needs no network."""
    job = Job(training, progress, cancel, _DEFAULTS)
    if training.start_from is None and (shipped := _nearest_shipped(job)):
        job = Job(replace(training, start_from=str(shipped.folder)), progress, cancel, _DEFAULTS)
    return _train(job, joint=False)


def train_joint(training: Training, progress: Progress, cancel: Cancel) -> Bundle:
    """Li H. et al., 2018. ``head=plain`` leaves out their layers, for comparison."""
    job = Job(training, progress, cancel, {**_DEFAULTS, "backbone": "resnet18", "head": "context"})
    job.choice("head", ("context", "plain"))
    return _train(job, joint=True)


def _nearest_shipped(job: Job) -> Bundle | None:
    """The task's own detector for such pictures, or else the one that knows any organ."""
    colour = job.settings["pictures"] == WHITE_LIGHT
    fitting = [m for m in shipped_models() if m.kind == "detector" and m.white_light == colour]
    tasks = (job.training.task, "lesion")
    return next((model for task in tasks for model in fitting if model.task == task), None)


def _train(job: Job, joint: bool) -> Bundle:
    settings, parent = job.settings, job.parent("detector")
    pictures = _pictures(job, parent)
    preprocessing = _preprocessing(job, parent, pictures)
    by_split, boxed = _frames(job, pictures, joint)
    cases = [scan.case for scans in by_split.values() for scan in scans]
    positive = disease_labels(cases, job) if joint else frozenset()
    network, design = _network(job, parent, joint, 3 if pictures == WHITE_LIGHT else 1)
    frames = job.repeated([*by_split["train"], *boxed], lambda scan: scan.source)
    # Where most frames are normal, the others are repeated until they make half of an epoch.
    sick = [scan for scan in frames if scan.lesions]
    frames += sick * max(0, round(len(frames) / len(sick)) - 2)
    epochs, rate = _EPOCHS, settings["rate"]
    if parent:
        epochs = max(2, math.ceil(_FINE_TUNING_SAMPLES / len(frames)))
        rate = rate if "rate" in job.training.settings else _FINE_TUNING_RATE
    width, height = preprocessing["size"]
    samples = DetectorSamples(frames, width, height, dict.fromkeys(positive, 2), pictures)
    schedule = Schedule(job.training.epochs or epochs, settings["batch"], rate)

    def validation(judged: nn.Module) -> float:
        found = _detect(judged, by_split["val"], preprocessing, job)
        if joint:
            return _malignancy_scores({"val": found}, positive)["val"]["auc"]
        return box_scores.detection_metrics([box_scores.match(*p) for p in found], 0.5)["ap50"]

    check = partial(validation, network) if joint else None
    fit(DetectorLoss(network), samples, len(frames), schedule, job.run, check=check)
    network = job.as_shipped(network, samples, len(frames), validation)

    found = {s: _detect(network, by_split[s], preprocessing, job) for s in HELD_OUT if by_split[s]}
    matched = {s: [box_scores.match(*pair) for pair in pairs] for s, pairs in found.items()}
    threshold = box_scores.display_threshold(matched["val"], settings["miss_cost"])
    scores = {split: _scores(by_split[split], matched[split], threshold) for split in matched}
    rows = [{**row, "split": s} for s in matched for frame in matched[s] for row in frame.rows]
    card: dict[str, Any] = {
        "started_from": job.training.start_from or "imagenet",
        **job.teachers("boxes"),
    }
    if pictures == FILM:
        card["population"] = job.population(scan.case for scan in by_split["train"])
    description: dict[str, Any] = {
        "kind": "detector",
        "task": job.training.task or ("thyroid" if joint else ""),
        "classes": ["benign", "malignant"] if joint else ["lesion"],
        "design": design,
        "preprocessing": preprocessing,
        "threshold": threshold,
        "card": card | ({"model_labelled_frames": len(boxed)} if boxed else {}),
    }
    if joint:
        for split, judged in _malignancy_scores(found, positive).items():
            scores[split] = {**judged, **scores[split]}
    shape = (1, design["channels"], height, width)
    return job.store(network, shape, description, scores, rows, checked=["features"])


def _pictures(job: Job, parent: Bundle | None) -> str:
    """Unless the user says otherwise, a model goes on with the sort of picture that it knows."""
    if parent and "pictures" not in job.training.settings:
        if parent.white_light:
            return WHITE_LIGHT
        if parent.description["preprocessing"]["input"] == "film":
            return FILM
    return job.choice("pictures", PICTURES)


def _preprocessing(job: Job, parent: Bundle | None, pictures: str) -> dict[str, Any]:
    size = [job.settings["width"], job.settings["height"]]
    if (
        any(side % 32 or not 96 <= side <= 704 for side in size)
        or "resnet" not in job.settings["backbone"]
    ):
        raise UsageError(tr("A detector needs a ResNet, and sides from 96 to 704 in steps of 32"))
    if parent and "width" not in job.training.settings:
        size = parent.description["preprocessing"]["size"]
    shown: dict[str, Any] = {"input": "film" if pictures == FILM else "scan", "size": size}
    shown["looks"] = int(job.choice("looks", ("1", "2")))
    return shown | ({"colour": True} if pictures == WHITE_LIGHT else {})


def _frames(job: Job, pictures: str, joint: bool) -> tuple[dict[str, list[Scan]], list[Scan]]:
    """The frames by split, and further ones with model-labelled boxes.

    A frame with no ROI counts as normal only under a label that ``--negative`` names.
    """
    healthy = set() if joint else set(map(fold, job.training.negative))

    def known(case: Case) -> bool:
        return bool(case.rois) or fold(case.label) in healthy

    def wanted(case: Case) -> bool:
        return known(case) or bool(job.settings["boxes"] and case.label and case.split == "train")

    scans = job.scans(films=pictures == FILM, colour=pictures == WHITE_LIGHT, wanted=wanted)
    by_split = {
        split: [scan for scan in scans if scan.case.split == split and known(scan.case)]
        for split in ("train", *HELD_OUT)
    }
    train, val = (sum(bool(scan.lesions) for scan in by_split[s]) for s in ("train", "val"))
    job.require(train, val, tr("a box or an outline"))
    return by_split, model_boxed([s for s in scans if not known(s.case)], job, several=True)


def _network(
    job: Job, parent: Bundle | None, joint: bool, channels: int
) -> tuple[nn.Module, dict[str, Any]]:
    design = {"backbone": job.settings["backbone"], "classes": 1 + joint, "channels": channels}
    design["context"] = job.settings.get("head") == "context"
    if parent is None:
        return LesionDetector(**design, pretrained=job.pretrained), design
    inherited = {"channels": 1, **parent.description.get("design", {})}
    if joint and inherited.get("classes") == 1:
        # A plain detector lends its backbone and proposals to one that also classifies.
        design["backbone"] = inherited["backbone"]
        network = LesionDetector(**design, pretrained=False)
        load_weights(network, parent, whole=False)
        return network, design
    if (inherited.get("classes"), inherited["channels"]) != (1 + joint, channels):
        raise UsageError(tr("this model has another design than the recipe's"))
    return restore(parent, LesionDetector), inherited


def _detect(
    network: nn.Module, scans: Sequence[Scan], preprocessing: Mapping[str, Any], job: Job
) -> Found:
    found = []
    for done, scan in enumerate(scans):
        stop_if(job.run.cancel)
        job.run.progress(done, len(scans), tr("Scoring held-out cases"))
        boxes = detect_with(partial(predict, network), preprocessing, scan.picture, scan.area)
        found.append((scan, [box for box in boxes if box.score >= box_scores.LOWEST_SCORE]))
    return found


def _scores(
    scans: Sequence[Scan], frames: Sequence[box_scores.Matched], threshold: float
) -> dict[str, Any]:
    by_source: dict[str, list[box_scores.Matched]] = {}
    for scan, frame in zip(scans, frames, strict=True):
        by_source.setdefault(scan.source, []).append(frame)
    scores = box_scores.detection_metrics(frames, threshold)
    if len(by_source) > 1:
        scores["by_source"] = {
            name: box_scores.detection_metrics(part, threshold) for name, part in by_source.items()
        }
    return scores


def _malignancy_scores(found: Mapping[str, Found], positive: frozenset[str]) -> dict[str, Any]:
    """Each frame judged by its best box."""

    def judged(pairs: Found) -> tuple[list[bool], list[float]]:
        shares = [(boxes[0].malignancy or 0.0) if boxes else 0.0 for _, boxes in pairs]
        logits = [math.log((share + 1e-6) / (1 - share + 1e-6)) for share in shares]
        return [any(case.label in positive for case in scan.cases) for scan, _ in pairs], logits

    calibration, threshold = fit_calibration(*judged(found["val"]))
    scores = {}
    for split, pairs in found.items():
        rows = [
            prediction_row(scan.case, scan.frame, truth, calibrated(logit, calibration))
            for (scan, _), truth, logit in zip(pairs, *judged(pairs), strict=True)
        ]
        scores[split] = score_rows(rows, threshold)
    return scores
