"""A small encoder and decoder that turns a picture and its prompts into a mask."""

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation

from medviewer.deep import backbones

_WIDTH = 48
_FINE_WIDTH = 16


class PromptedOutliner(nn.Module):
    """The mask's logits come at half the input's size."""

    def __init__(
        self, backbone: str, size: int, channels: int = 1, pretrained: bool = True
    ) -> None:
        super().__init__()
        self.channels = channels
        self.body = backbones.backbone(
            backbone, channels=channels, prompts=3, pretrained=pretrained, size=size
        )
        self.laterals = nn.ModuleList(Conv2dNormActivation(w, _WIDTH, 1) for w in self.body.widths)
        self.merges = nn.ModuleList(Conv2dNormActivation(_WIDTH, _WIDTH) for _ in range(3))
        self.narrow = Conv2dNormActivation(_WIDTH, _FINE_WIDTH, 1)
        self.detail = Conv2dNormActivation(channels + 3, _FINE_WIDTH, stride=2)
        self.head = nn.Sequential(
            Conv2dNormActivation(_FINE_WIDTH, _FINE_WIDTH), nn.Conv2d(_FINE_WIDTH, 1, 1)
        )
        self.sides = (size // 16, size // 8, size // 4, size // 2)

    def forward(self, image: torch.Tensor) -> dict[str, torch.Tensor]:
        image = backbones.level(image, self.channels)
        maps = [
            narrow(found) for narrow, found in zip(self.laterals, self.body(image), strict=True)
        ]
        merged = maps.pop()
        for merge, side in zip(self.merges, self.sides, strict=False):
            merged = merge(_resized(merged, side) + _resized(maps.pop(), side))
        fine = _resized(self.narrow(merged), self.sides[-1]) + self.detail(image)
        return {"mask": self.head(fine)}


class OutlinerLoss(nn.Module):
    def __init__(self, network: PromptedOutliner) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        logits = self.network(batch["image"])["mask"].float()
        truth = functional.avg_pool2d(batch["mask"], 2)
        chance, pixels = logits.sigmoid(), (1, 2, 3)
        dice = (2 * (chance * truth).sum(pixels) + 1) / ((chance + truth).sum(pixels) + 1)
        return functional.binary_cross_entropy_with_logits(logits, truth) + 1 - dice.mean()


def _resized(features: torch.Tensor, side: int) -> torch.Tensor:
    if int(features.shape[-1]) == side:
        return features
    return functional.interpolate(features, (side, side), mode="bilinear")
