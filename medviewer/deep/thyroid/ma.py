"""Ma et al., 2017: a shallow and a deep CNN, trained apart and then fused, on nodule patches."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn
from torch.nn import functional

from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.geometry import corners, roi_mask
from medviewer.core.roi import Roi, Shape
from medviewer.core.types import Array
from medviewer.deep.backbones import backbone, level
from medviewer.deep.classifier.networks import ClassifierLoss, Outputs
from medviewer.deep.classifier.samples import ClassifierSamples, Example, lesion_examples, truths
from medviewer.deep.classifier.training import Classification
from medviewer.deep.job import Job
from medviewer.deep.loop import Schedule, fit
from medviewer.learning.recipes import Training
from medviewer.models.bundle import Bundle
from medviewer.radiomics.extract import extract
from medviewer.radiomics.settings import Settings

_DEFAULTS = {"size": 225, "views": 32, "batch": 10, "rate": 0.02}
_EPOCHS = 12
_FEATURES = 256
_HISTOGRAM_BINS = 32
_GLCM = (
    "Autocorrelation",
    "ClusterProminence",
    "ClusterShade",
    "Contrast",
    "Correlation",
    "DifferenceEntropy",
    "Idm",
    "JointEnergy",
    "JointEntropy",
    "MaximumProbability",
    "SumEntropy",
    "SumSquares",
)


class _ResponseNorm(nn.Module):
    """Local response normalisation; torch's own module does not export to ONNX."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        near = (torch.arange(channels)[:, None] - torch.arange(channels)).abs() <= 2
        self.register_buffer("neighbours", near.float()[..., None, None])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return (
            features * (1 + 2e-5 * functional.conv2d(features.square(), self.neighbours)) ** -0.75
        )


class _Branch(nn.Module):
    """Convolutions, then the fully connected features that the fusion sums."""

    def __init__(self, deep: bool, pretrained: bool) -> None:
        super().__init__()
        resnet = backbone("resnet18-tv", pretrained=pretrained)
        self.deep = deep
        # No ImageNet weights exist for a network of our own sizes, beyond ResNet's first layer.
        self.layers = (
            resnet
            if deep
            else nn.Sequential(
                resnet.body.conv1,
                resnet.body.bn1,
                nn.PReLU(64),
                nn.MaxPool2d(3, 2),
                _ResponseNorm(64),
                nn.Conv2d(64, 96, 5, stride=2),
                nn.PReLU(96),
                nn.MaxPool2d(3, 2),
                _ResponseNorm(96),
                nn.Conv2d(96, 192, 3, padding=1),
                nn.PReLU(192),
            )
        )
        self.connected = nn.Sequential(
            nn.Linear(512 if deep else 192, _FEATURES), nn.PReLU(_FEATURES), nn.Dropout(0.5)
        )

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        picture = level(image[:, :1])
        maps = self.layers(picture)[-1] if self.deep else self.layers(picture)
        return self.connected(maps.mean((2, 3)))


class _Fused(nn.Module):
    def __init__(self, branches: Sequence[nn.Module]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)
        # One logit is a softmax over two classes.
        self.decide = nn.Linear(_FEATURES, 1)

    def forward(self, image: torch.Tensor) -> Outputs:
        features = torch.stack([branch(image) for branch in self.branches]).sum(dim=0)
        return {"logit": self.decide(features)[:, 0].float(), "features": features}


def train(training: Training, progress: Progress, cancel: Cancel) -> Bundle:
    job = Job(training, progress, cancel, _DEFAULTS)
    settings = job.settings
    size = min(max(settings["size"], 64), 672)
    preprocessing = {"input": "patches", "size": size, "views": settings["views"]}
    work = Classification(job, lesion_examples(job.scans()), preprocessing)
    samples, epochs = ClassifierSamples(work.train, preprocessing), training.epochs or _EPOCHS
    branches = {"shallow": _Branch(False, job.pretrained), "deep": _Branch(True, job.pretrained)}
    schedule = Schedule(epochs, settings["batch"], settings["rate"], 0.0005, "sgd")
    for name, branch in branches.items():
        alone = _Fused([branch])
        check = partial(work.validation_auc, alone, 1)
        fit(ClassifierLoss(alone), samples, len(work.train), schedule, job.run, name, check)
    fused = _Fused(list(branches.values()))
    gentle = Schedule(max(1, epochs // 3), settings["batch"], settings["rate"] / 4, 0.0005, "sgd")
    fit(ClassifierLoss(fused), samples, len(work.train), gentle, job.run, "fused")
    decision, scores, rows = work.scored(work.logits(fused))
    baselines = _svm_baselines(work, fused)
    for split, figures in scores.items():
        figures["baselines"] = {name: found[split] for name, found in baselines.items()}
    return work.store(fused, "thyroid", (decision, scores, rows), {})


def _svm_baselines(work: Classification, network: nn.Module) -> dict[str, Any]:
    splits = {"train": work.train, **work.held_out()}
    features: dict[str, dict[str, Array]] = {"cnn": {}, "glcm": {}, "histogram": {}}
    for split, examples in splits.items():
        features["cnn"][split] = work.outputs(network, examples, views=2)["features"]
        textures = []
        for done, example in enumerate(examples):
            stop_if(work.job.run.cancel)
            work.job.run.progress(done, len(examples), tr("Measuring texture"))
            textures.append(_texture(example))
        for name, values in zip(("glcm", "histogram"), zip(*textures, strict=True), strict=True):
            features[name][split] = np.nan_to_num(np.array(values))
    baselines = {}
    for name, by_split in features.items():
        for suffix, steps in (("", []), ("+pca", [PCA(0.95)])):
            svm = make_pipeline(StandardScaler(), *steps, SVC(class_weight="balanced"))
            svm.fit(by_split["train"], truths(work.train))
            margins = {split: svm.decision_function(by_split[split]) for split in work.held_out()}
            baselines[name + suffix] = work.scored(margins)[1]
    return baselines


def _texture(example: Example) -> tuple[list[float], Array]:
    """GLCM statistics and the grey histogram of the ellipse inside the nodule's box."""
    grey = example.scan.grey
    mask = roi_mask(Roi("", Shape.ELLIPSE, corners(example.box or (0, 0, 0, 0))), *grey.shape)
    names = [f"original_glcm_{name}" for name in _GLCM]
    values = extract(grey, mask, None, Settings(bin_width=8.0), names).values
    histogram = np.histogram(grey[mask], _HISTOGRAM_BINS, (0, 256), density=True)[0]
    return [values[name] for name in names], histogram
