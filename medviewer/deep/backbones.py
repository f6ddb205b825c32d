"""Feature extractors. Each returns its stages' maps, finest first, and lists their `widths`."""

import re

import safetensors.torch
import timm
import torch
from timm.layers import resample_abs_pos_embed
from timm.models import adapt_input_conv
from torch import nn

from medviewer.base.errors import MedviewerError, UsageError
from medviewer.base.text import tr

_SOURCES = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet18-slim": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    # torchvision's older weights also learn under plain SGD, which those above hardly do.
    "resnet18-tv": "timm/resnet18.tv_in1k",
    "resnet18-tv-slim": "timm/resnet18.tv_in1k",
    "resnet50-tv": "timm/resnet50.tv_in1k",
    "efficientnet-b0": "timm/efficientnet_b0.ra_in1k",
    "mobilenetv4-small": "timm/mobilenetv4_conv_small.e2400_r224_in1k",
    "dinov2-small": "facebook/dinov2-small",
    "dinov2-slim": "facebook/dinov2-small",
}
# The first eight of twelve blocks fit the size and time that a shipped model may take.
_VIT_DEPTHS = {"dinov2-small": 12, "dinov2-slim": 8}
_VIT_NAMES = {
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.": "",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "attention.attention": "attn",
    "layer_scale": "ls",
    "lambda1": "gamma",
    "layernorm": "norm",
}


class ResNet(nn.Module):
    def __init__(self, name: str, channels: int, prompts: int, pretrained: bool) -> None:
        super().__init__()
        design = name.partition("-")[0]
        self.body = timm.create_model(
            design, in_chans=channels + prompts, num_classes=0, drop_path_rate=0.1
        )
        if pretrained:
            weights = {k: v for k, v in _download(name).items() if not k.startswith("fc.")}
            weights["conv1.weight"] = _first_layer(weights["conv1.weight"], channels, prompts)
            self.body.load_state_dict(weights)
        if name.endswith("-slim"):
            for block in self.body.modules():
                if isinstance(block, timm.models.resnet.BasicBlock):
                    _halve(block)
        self.widths = [stage["num_chs"] for stage in self.body.feature_info[1:]]

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        body = self.body
        maps = [body.maxpool(body.act1(body.bn1(body.conv1(image))))]
        for layer in (body.layer1, body.layer2, body.layer3, body.layer4):
            maps.append(layer(maps[-1]))
        return maps[1:]


class MobileNetwork(nn.Module):
    """EfficientNet or MobileNet."""

    def __init__(self, name: str, channels: int, prompts: int, pretrained: bool) -> None:
        super().__init__()
        design = _SOURCES[name].removeprefix("timm/").partition(".")[0]
        self.body = timm.create_model(
            design, in_chans=channels + prompts, features_only=True, out_indices=(1, 2, 3, 4)
        )
        if pretrained:
            weights = _download(name)
            first = "conv_stem.weight"
            weights[first] = _first_layer(weights[first], channels, prompts)
            self.body.load_state_dict({key: weights[key] for key in self.body.state_dict()})
        self.widths = self.body.feature_info.channels()

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        return self.body(image)


class VisionTransformer(nn.Module):
    """DINOv2's ViT-S/14. `size` is the input's side, a multiple of 14."""

    # At a CNN's learning rate, a transformer forgets its pretraining.
    rate_scale = 0.05

    def __init__(
        self, channels: int, prompts: int, pretrained: bool, size: int, depth: int = 12
    ) -> None:
        super().__init__()
        self.body = timm.create_model(
            "vit_small_patch14_dinov2",
            img_size=size,
            in_chans=channels + prompts,
            drop_path_rate=0.1,
        )
        if pretrained:
            weights = _timm_names(_download("dinov2-small"))
            first = "patch_embed.proj.weight"
            weights[first] = _first_layer(weights[first], channels, prompts)
            weights["pos_embed"] = resample_abs_pos_embed(weights["pos_embed"], [size // 14] * 2)
            self.body.load_state_dict(weights)
        self.body.blocks = self.body.blocks[:depth]
        for above, block in enumerate(reversed(self.body.blocks)):
            block.rate_scale = 2 * self.rate_scale * 0.85**above
        self._stages = [depth * quarter // 4 - 1 for quarter in range(1, 5)]
        if prompts:
            # The prompts' weights start at zero and have everything to learn.
            self.body.patch_embed.rate_scale = 0.2
        self.widths = [self.body.embed_dim] * 4

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        return self.body.forward_intermediates(
            image, indices=self._stages, norm=True, intermediates_only=True
        )


def backbone(
    name: str, *, channels: int = 1, prompts: int = 0, pretrained: bool = True, size: int = 224
) -> nn.Module:
    """`prompts` are further input planes, such as a box, that pretraining knows nothing of."""
    if name not in _SOURCES:
        message = tr("There is no backbone called {name}. Choose from: {names}")
        raise UsageError(message.format(name=name, names=", ".join(_SOURCES)))
    if name in _VIT_DEPTHS:
        return VisionTransformer(channels, prompts, pretrained, size, _VIT_DEPTHS[name])
    family = ResNet if name.startswith("resnet") else MobileNetwork
    return family(name, channels, prompts, pretrained)


def level(image: torch.Tensor, channels: int = 1) -> torch.Tensor:
    """Bring the picture's planes to one brightness and contrast, and the prompts to 0 or 2.

    Black is left out of the statistics, so a border or a mask changes nothing.
    """
    picture = image[:, :channels]
    lit = (image[:, :1] > 0.5).to(picture.dtype)
    count = lit.sum((2, 3), keepdim=True) + 1
    mean = picture.sum((2, 3), keepdim=True) / count
    squares = ((picture - mean) * lit).square().sum((1, 2, 3), keepdim=True)
    spread = (squares / (count * channels)).sqrt()
    return torch.cat([(picture - mean) / (spread + 8), image[:, channels:] / 127.5], dim=1)


def _download(name: str) -> dict[str, torch.Tensor]:
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(_SOURCES[name], "model.safetensors")
    except OSError as error:
        message = tr(
            "The pretrained weights {source} are not on this computer and could not be "
            "downloaded. Start from an installed model, or from scratch, with --from."
        )
        raise MedviewerError(message.format(source=_SOURCES[name])) from error
    weights = safetensors.torch.load_file(path)
    return {key: v.float() if v.is_floating_point() else v for key, v in weights.items()}


def _first_layer(rgb: torch.Tensor, channels: int, prompts: int) -> torch.Tensor:
    blank = rgb.new_zeros(len(rgb), prompts, *rgb.shape[2:])
    return torch.cat([rgb if channels == 3 else adapt_input_conv(channels, rgb), blank], dim=1)


def _halve(block: nn.Module) -> None:
    """Keep the more influential half of a block's inner channels: half the time and size."""
    influence = block.bn1.weight.abs() * block.conv2.weight.square().sum((0, 2, 3)).sqrt()
    kept = influence.argsort(descending=True)[: len(influence) // 2].sort().values
    block.conv1.weight = nn.Parameter(block.conv1.weight.data[kept])
    block.conv2.weight = nn.Parameter(block.conv2.weight.data[:, kept])
    block.conv1.out_channels = block.conv2.in_channels = len(kept)
    narrow = nn.BatchNorm2d(len(kept))
    narrow.load_state_dict({k: v[kept] if v.ndim else v for k, v in block.bn1.state_dict().items()})
    block.bn1 = narrow


def _timm_names(published: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    weights = {}
    for name, value in published.items():
        for old, new in _VIT_NAMES.items():
            name = name.replace(old, new)
        weights[name] = value
    del weights["mask_token"]
    for name in [name for name in weights if re.search(r"attn\.query\.", name)]:
        parts = [weights.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        weights[name.replace("query", "qkv")] = torch.cat(parts)
    return weights
