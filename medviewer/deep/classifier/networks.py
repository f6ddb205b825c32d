"""The classifiers that ship: a backbone whose last map is its own heat map."""

import math
from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from medviewer.deep import backbones, device

Outputs = dict[str, torch.Tensor]

_SMOOTHING = 0.03
_TEACHERS_SHARE = 0.8
_TWINS_SHARE = 0.25
_TWINS_WEIGHT = 1.5


class MapClassifier(nn.Module):
    """The logit is the mean of a map of evidence, so the map is exactly what decided."""

    def __init__(self, backbone: str, prompts: int, size: int, pretrained: bool = True) -> None:
        super().__init__()
        self.body = backbones.backbone(backbone, prompts=prompts, pretrained=pretrained, size=size)
        self.evidence = nn.Conv2d(self.body.widths[-1], 1, 1)
        self.planes = 1 + prompts

    def forward(self, image: torch.Tensor) -> Outputs:
        features = self.body(backbones.level(image[:, : self.planes]))[-1]
        heat = self.evidence(functional.dropout(features, 0.1, self.training))[:, 0]
        return {"logit": heat.float().mean((1, 2)), "heat": heat, "features": features.mean((2, 3))}


class ClassifierLoss(nn.Module):
    """Learns the labels, and the opinion of any teachers, who see a clean and larger picture."""

    def __init__(self, network: nn.Module, teachers: Sequence[nn.Module] = ()) -> None:
        super().__init__()
        self.network = network
        # A tuple is not registered, which keeps the teachers out of checkpoints and optimizers.
        self._teachers = tuple(
            teacher.to(device.device(), memory_format=torch.channels_last).eval()
            for teacher in teachers
        )

    def forward(self, batch: Outputs) -> torch.Tensor:
        image, known = batch["image"], batch["known"]
        truth = batch["truth"] * (1 - 2 * _SMOOTHING) + _SMOOTHING
        if "twin" in batch:
            count = math.ceil(len(image) * _TWINS_SHARE)
            logit = self.network(torch.cat([image, batch["twin"][:count]]))["logit"].float()
            apart = (logit[:count].sigmoid() - logit[-count:].sigmoid()).abs().mean()
            return _cross_entropy(logit[:-count], truth, known) + _TWINS_WEIGHT * apart
        if not self._teachers:
            return _cross_entropy(self.network(image)["logit"], truth, known)
        # Teachers know the training cases by heart; on blends of two they still have an opinion.
        share = (torch.rand_like(truth) * 2 - 1.0).clamp(min=0) / 2
        logit = self.network(_blend(image, share))["logit"]
        with torch.no_grad():
            clean = _blend(batch["clean"], share)
            taught = torch.stack([teacher(clean)["logit"] for teacher in self._teachers]).mean(0)
        copied = functional.binary_cross_entropy_with_logits(logit / 2, (taught / 2).sigmoid()) * 4
        labelled = _cross_entropy(logit, truth, known * (share == 0))
        return _TEACHERS_SHARE * copied + (1 - _TEACHERS_SHARE) * labelled


def _blend(images: torch.Tensor, share: torch.Tensor) -> torch.Tensor:
    return torch.lerp(images, images.roll(1, 0), share[:, None, None, None])


def _cross_entropy(logit: torch.Tensor, truth: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
    losses = functional.binary_cross_entropy_with_logits(logit.float(), truth, reduction="none")
    return (losses * known).sum() / known.sum().clamp(min=1)
