"""Li X. et al., 2019: ResNet-50 and Darknet-19, each weighted by its share of their AUCs."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit
from torch import nn

from medviewer.analyses.thyroid.patient import patient_score
from medviewer.base.progress import Cancel, Progress
from medviewer.deep.backbones import level
from medviewer.deep.classifier.networks import ClassifierLoss, MapClassifier, Outputs
from medviewer.deep.classifier.samples import ClassifierSamples, lesion_examples, truths
from medviewer.deep.classifier.training import Classification
from medviewer.deep.job import Job
from medviewer.deep.loop import Schedule, fit
from medviewer.learning.metrics import auc, binary_metrics
from medviewer.learning.recipes import Training
from medviewer.models.bundle import Bundle

_EPOCHS = 30
_EDGE = 1e-6
# Channels by stage. Within a stage the kernels alternate between 3×3 and 1×1.
_DARKNET_STAGES = (
    (32,),
    (64,),
    (128, 64, 128),
    (256, 128, 256),
    (512, 256, 512, 256, 512),
    (1024, 512, 1024, 512, 1024),
)


def darknet19(channels: int, classes: int) -> nn.Sequential:
    """Up to its map of class scores. No ImageNet weights of it are published for timm."""
    layers: list[nn.Module] = []
    for stage in _DARKNET_STAGES:
        layers += [nn.MaxPool2d(2)] if layers else []
        for index, width in enumerate(stage):
            convolution = nn.Conv2d(
                channels, width, 1 if index % 2 else 3, padding=1 - index % 2, bias=False
            )
            layers += [convolution, nn.BatchNorm2d(width), nn.LeakyReLU(0.1)]
            channels = width
    return nn.Sequential(*layers, nn.Conv2d(channels, classes, 1))


class _Darknet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = darknet19(1, 1)

    def forward(self, image: torch.Tensor) -> Outputs:
        heat = self.layers(level(image[:, :1]))[:, 0].float()
        return {"logit": heat.mean((1, 2)), "heat": heat, "features": heat.flatten(1)}


class _Ensemble(nn.Module):
    def __init__(self, members: Sequence[nn.Module], weights: Sequence[float]) -> None:
        super().__init__()
        self.members, self.weights = nn.ModuleList(members), weights

    def forward(self, image: torch.Tensor) -> Outputs:
        first, second = (member(image) for member in self.members)
        chance = (
            self.weights[0] * first["logit"].sigmoid() + self.weights[1] * second["logit"].sigmoid()
        )
        heat = self.weights[0] * first["heat"] + self.weights[1] * second["heat"]
        chance = chance.clamp(_EDGE, 1 - _EDGE)
        return {"logit": (chance / (1 - chance)).log(), "heat": heat}


def train(training: Training, progress: Progress, cancel: Cancel) -> Bundle:
    job = Job(training, progress, cancel, {"size": 224, "batch": 32, "rate": 0.02})
    size = job.size() // 32 * 32
    work = Classification(job, lesion_examples(job.scans()), {"input": "nodule", "size": size})
    members = {
        "resnet50": MapClassifier("resnet50-tv", 0, size, job.pretrained),
        "darknet19": _Darknet(),
    }
    epochs = training.epochs or _EPOCHS
    schedule = Schedule(epochs, job.settings["batch"], job.settings["rate"], 0.0005, "sgd")
    samples, logits = ClassifierSamples(work.train, work.preprocessing), {}
    for name, member in members.items():
        check = partial(work.validation_auc, member)
        fit(ClassifierLoss(member), samples, len(work.train), schedule, job.run, name, check)
        logits[name] = work.logits(member)
    aucs = np.array([auc(truths(work.val), found["val"]) + _EDGE for found in logits.values()])
    weights = (aucs / aucs.sum()).tolist()
    joined = {
        split: logit(
            np.dot(weights, [expit(found[split]) for found in logits.values()]).clip(
                _EDGE, 1 - _EDGE
            )
        )
        for split in work.held_out()
    }
    decision, scores, rows = work.scored(joined)
    alone = {name: work.scored(found)[1] for name, found in logits.items()}
    for split, figures in scores.items():
        figures["members"] = {name: alone[name][split] for name in members}
        own = [row for row in rows if row["split"] == split]
        figures["patients"] = _patient_metrics(own, decision["threshold"])
    card = {"weights": dict(zip(members, weights, strict=True))}
    ensemble = _Ensemble(list(members.values()), weights)
    return work.store(ensemble, "thyroid", (decision, scores, rows), {"card": card})


def _patient_metrics(rows: Sequence[dict[str, Any]], threshold: float) -> dict[str, Any] | None:
    """None where the manifest names no patients."""
    patients = defaultdict(list)
    for row in rows:
        if row["patient"]:
            patients[row["unit"], row["patient"]].append(row)
    if not patients:
        return None
    truth = [any(row["truth"] for row in own) for own in patients.values()]
    score = [patient_score([row["probability"] for row in own]) for own in patients.values()]
    return binary_metrics(truth, score, threshold, [unit for unit, _ in patients])
