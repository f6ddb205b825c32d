"""Faster R-CNN, cut down to run in tens of milliseconds on one core."""

import torch
from torch import nn
from torch.nn import functional
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import Conv2dNormActivation, MultiScaleRoIAlign, nms, roi_align

from medviewer.deep import backbones
from medviewer.deep.detector.roi_align import batch_roi_align

_PROPOSAL_WIDTH = 128
_POOLED_WIDTH = 64
_POOLED_SIDE = 7
_STRIDE = 8
_HEAD_WIDTH = 256
_PROPOSALS = 24
_MOST_BOXES = 10

Maps = dict[str, torch.Tensor]


class _Trunk(nn.Module):
    """One merged map for the proposals, and the maps that the box head pools from."""

    out_channels = _PROPOSAL_WIDTH

    def __init__(self, backbone: str, context: bool, channels: int, pretrained: bool) -> None:
        super().__init__()
        self.body = backbones.backbone(backbone, channels=channels, pretrained=pretrained)
        self.channels = channels
        _, fine, middle, coarse = self.body.widths
        self.middle = Conv2dNormActivation(middle, _PROPOSAL_WIDTH, 1, activation_layer=None)
        self.coarse = Conv2dNormActivation(coarse, _PROPOSAL_WIDTH, 1, activation_layer=None)
        self.merge = Conv2dNormActivation(_PROPOSAL_WIDTH, _PROPOSAL_WIDTH)
        self.fine = Conv2dNormActivation(fine, _POOLED_WIDTH, 1, activation_layer=None)
        self.deep = Conv2dNormActivation(_PROPOSAL_WIDTH, _POOLED_WIDTH, 1, activation_layer=None)
        self.mix = None if context else Conv2dNormActivation(_POOLED_WIDTH, _POOLED_WIDTH)

    def forward(self, image: torch.Tensor) -> Maps:
        _, fine, middle, coarse = self.body(backbones.level(image, self.channels))
        merged = self.merge(self.middle(middle) + _doubled(self.coarse(coarse)))
        shallow, deep = self.fine(fine), _doubled(self.deep(merged))
        if self.mix is None:
            return {"proposals": merged, "shallow": shallow, "deep": deep}
        return {"proposals": merged, "pooled": self.mix(shallow + deep)}


class _ContextPool(nn.Module):
    """Li H. et al.: a shallow and a deep layer, each L2-normalised, of the box and its surround."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.full((4 * _POOLED_WIDTH,), _POOLED_WIDTH**0.5))
        self.narrow = nn.Conv2d(4 * _POOLED_WIDTH, _POOLED_WIDTH, 1)

    def forward(self, maps: Maps, rois: torch.Tensor) -> torch.Tensor:
        half = (rois[:, 3:] - rois[:, 1:3]) / 2
        surround = torch.cat([rois[:, :1], rois[:, 1:3] - half, rois[:, 3:] + half], dim=1)
        parts = [_pool(maps[name], at) for at in (rois, surround) for name in ("shallow", "deep")]
        joined = torch.cat([functional.normalize(part, dim=1) for part in parts], dim=1)
        return self.narrow(joined * self.scale[:, None, None]).relu()


class LesionDetector(FasterRCNN):
    """With two `classes`, it tells benign from malignant as it detects."""

    def __init__(
        self,
        backbone: str,
        classes: int = 1,
        context: bool = False,
        channels: int = 1,
        pretrained: bool = True,
    ) -> None:
        super().__init__(
            _Trunk(backbone, context, channels, pretrained),
            rpn_anchor_generator=AnchorGenerator(((18, 29, 46, 73, 116, 184),), ((0.6, 1.0, 1.6),)),
            rpn_pre_nms_top_n_test=200,
            rpn_post_nms_top_n_test=_PROPOSALS,
            rpn_nms_thresh=0.6,
            box_roi_pool=MultiScaleRoIAlign(["pooled"], _POOLED_SIDE, 2),
            box_head=TwoMLPHead(_POOLED_WIDTH * _POOLED_SIDE**2, _HEAD_WIDTH),
            box_predictor=FastRCNNPredictor(_HEAD_WIDTH, 1 + classes),
        )
        self.context = _ContextPool() if context else None

    def forward(self, image: torch.Tensor) -> Maps:
        """One image in; its boxes, best first, and a score for each class."""
        maps = self.backbone(image)
        (proposals,), _ = self.rpn(image_list(image), {"0": maps["proposals"]})
        logits, deltas = self.judge(maps, functional.pad(proposals, (1, 0)))
        boxes = self.roi_heads.box_coder.decode_single(deltas, proposals)
        rows, columns = image.shape[-2:]
        boxes = torch.min(boxes.clamp(min=0), boxes.new_tensor([int(columns), int(rows)] * 2))
        scores = logits.softmax(dim=1)[:, 1:]
        # Lesions hardly overlap, so a second box on the same one is suppressed early.
        kept = nms(boxes, scores.sum(dim=1), 0.3)[:_MOST_BOXES]
        return {"boxes": boxes[kept], "scores": scores[kept], "features": maps["proposals"]}

    def judge(self, maps: Maps, rois: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Class logits and one box correction for each (image, x0, y0, x1, y1)."""
        pooled = _pool(maps["pooled"], rois) if self.context is None else self.context(maps, rois)
        logits, deltas = self.roi_heads.box_predictor(self.roi_heads.box_head(pooled))
        return logits, deltas[:, 4:8]


def image_list(images: torch.Tensor) -> ImageList:
    return ImageList(images, [tuple(images.shape[-2:])] * len(images))


def _pool(features: torch.Tensor, rois: torch.Tensor) -> torch.Tensor:
    if features.requires_grad and torch.is_grad_enabled():
        boxes = rois[:, 1:].view(len(features), -1, 4) / _STRIDE
        return batch_roi_align(features, boxes, _POOLED_SIDE)
    return roi_align(
        features.float(), rois, _POOLED_SIDE, 1 / _STRIDE, sampling_ratio=2, aligned=True
    )


def _doubled(features: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(features, scale_factor=2.0)
