"""Training the prompted outliner."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.geometry import bounds
from medviewer.core.types import Array
from medviewer.deep.detector.samples import ONE_ORGAN, WHITE_LIGHT
from medviewer.deep.job import HELD_OUT, Job, restore
from medviewer.deep.loop import Schedule, fit, predict
from medviewer.deep.outliner.network import OutlinerLoss, PromptedOutliner
from medviewer.deep.outliner.samples import OutlinerSamples
from medviewer.learning.evaluation.box_scores import Outline, Row, outline_metrics, outline_rows
from medviewer.learning.recipes import Training
from medviewer.learning.scans import Lesion, Scan
from medviewer.models.bundle import Bundle
from medviewer.models.outliner import outline_with
from medviewer.models.session import require_kind
from medviewer.models.view import grow

_DEFAULTS = {
    "backbone": "resnet18-slim",
    "size": 128,
    "batch": 32,
    "rate": 1.5e-3,
    "teacher": "",
    "pictures": ONE_ORGAN,
    "repeats": "",
    "precision": "float",
}
_EPOCHS = 30


def train(training: Training, progress: Progress, cancel: Cancel) -> Bundle:
    job = Job(training, progress, cancel, _DEFAULTS)
    colour = job.choice("pictures", (ONE_ORGAN, WHITE_LIGHT)) == WHITE_LIGHT
    design = {"backbone": job.settings["backbone"], "size": job.size(), "channels": 1 + 2 * colour}
    if parent := job.parent("outliner"):
        colour = parent.white_light
        network, design = restore(parent, PromptedOutliner), job.inherited_design(parent)
    else:
        network = PromptedOutliner(**design, pretrained=job.pretrained)
    scans, size = job.scans(colour=colour), design["size"]
    lesions = {
        split: [(s, lesion) for s in scans if s.case.split == split for lesion in s.lesions]
        for split in ("train", "val")
    }
    drawn, checked = ([p for p in part if p[1].border is not None] for part in lesions.values())
    job.require(len(drawn), len(checked), tr("an outline"))
    card: dict[str, Any] = {}
    for teacher in job.models("teacher")[:1]:
        labelled = _model_labelled(
            teacher, [p for p in lesions["train"] if p[1].border is None], job
        )
        drawn += labelled
        card = {**job.teachers("teacher"), "model_labelled_outlines": len(labelled)}
    drawn = job.repeated(drawn, lambda pair: pair[0].source)
    schedule = Schedule(training.epochs or _EPOCHS, job.settings["batch"], job.settings["rate"])
    samples = OutlinerSamples(drawn, size)
    fit(OutlinerLoss(network), samples, len(drawn), schedule, job.run)

    def scored(judged: nn.Module, splits: Sequence[str]) -> list[Row]:
        outline, random = _outline(judged, size), np.random.default_rng(0)
        rows: list[Row] = []
        for done, scan in enumerate(held := [s for s in scans if s.case.split in splits]):
            stop_if(cancel)
            progress(done, len(held), tr("Scoring held-out cases"))
            place = {"split": scan.case.split, "source": scan.source}
            rows += [row | place for row in outline_rows(scan, outline, random)]
        return rows

    network = job.as_shipped(
        network,
        samples,
        len(drawn),
        lambda judged: outline_metrics(scored(judged, ["val"]))["dice"],
    )
    rows = scored(network, HELD_OUT)
    scores = {split: _scores(part) for split, part in _grouped(rows, "split").items()}
    description = {
        "kind": "outliner",
        "task": training.task,
        "classes": ["lesion"],
        "design": design,
        "preprocessing": {"input": "prompted", "size": size} | ({"colour": True} if colour else {}),
        "card": card,
    }
    return job.store(network, (1, 4 + 2 * colour, size, size), description, scores, rows)


def _outline(network: nn.Module, size: int) -> Outline:
    def mask(image: Array) -> Array:
        return predict(network, image[None])["mask"][0, 0]

    return partial(outline_with, mask, size)


def _model_labelled(
    teacher: Bundle, boxed: Sequence[tuple[Scan, Lesion]], job: Job
) -> list[tuple[Scan, Lesion]]:
    """The teacher's outlines of lesions that have only a box, stretched to fit that box."""
    require_kind(teacher, "outliner")
    outline = _outline(restore(teacher, PromptedOutliner), teacher.description["design"]["size"])
    labelled = []
    for done, (scan, lesion) in enumerate(boxed):
        stop_if(job.run.cancel)
        job.run.progress(done, len(boxed), tr("Outlining boxes"))
        if border := outline(scan.picture, grow(lesion.box, 0.03, 0.03), ()):
            (start, end), (low, high) = np.reshape([bounds(border), lesion.box], (2, 2, 2))
            fitted = low + (np.array(border) - start) / np.maximum(end - start, 1) * (high - low)
            labelled.append((scan, replace(lesion, border=fitted)))
    return labelled


def _scores(rows: Sequence[Row]) -> Row:
    parts = _grouped(rows, "source")
    return outline_metrics(rows) | {"by_source": {n: outline_metrics(p) for n, p in parts.items()}}


def _grouped(rows: Sequence[Row], key: str) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row)
    return groups
