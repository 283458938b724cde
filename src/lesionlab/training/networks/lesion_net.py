"""An encoder with a class head and a light mask decoder."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Size
from lesionlab.training.networks.encoders import early_layers, stage_names

_SKIN_WEIGHT = 0.03  # against 1 for a cell of lesion


class ImageNetwork(nn.Module):
    """Takes uint8 images (batch, height, width, 3), so that no caller can normalise differently."""

    mean: Tensor
    scale: Tensor

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.register_buffer(
            "mean", 255 * torch.tensor(encoder.pretrained_cfg["mean"]).view(3, 1, 1)
        )
        self.register_buffer(
            "scale", 1 / 255 / torch.tensor(encoder.pretrained_cfg["std"]).view(3, 1, 1)
        )

    def normalise(self, images: Tensor) -> Tensor:
        return (images.permute(0, 3, 1, 2).float() - self.mean) * self.scale


class LesionNet(ImageNetwork):
    def __init__(
        self,
        encoder: Any,
        size: Size,
        class_count: int,
        *,
        outline: bool,
        dropout: float,
        frozen_stride: int,
        dense: tuple[int, ...] = (),
        lesion_pooling: bool = False,
    ) -> None:
        super().__init__(encoder)
        self.stages = [name for stride, name in sorted(stage_names(encoder).items()) if stride >= 4]
        self.frozen = early_layers(encoder, frozen_stride)
        for layer in self.frozen:
            layer.requires_grad_(False)
        try:
            with torch.no_grad():
                last, maps = self.eval().encode(torch.zeros(1, *size, 3, dtype=torch.uint8))
        except (RuntimeError, AssertionError, AttributeError) as error:
            raise LesionlabError(
                f"The encoder cannot take {size[0]}x{size[1]} images ({error}); choose another."
            ) from None
        if last.ndim != 4 or last.shape[1] != encoder.num_features:
            raise LesionlabError("The encoder gives no feature map; choose a convolutional one.")
        widths = [encoder.num_features, *dense]
        hidden = [
            m for a, b in zip(widths, dense, strict=False) for m in (nn.Linear(a, b), nn.ReLU())
        ]
        output = nn.Linear(widths[-1], class_count)
        nn.init.zeros_(output.bias)
        nn.init.normal_(output.weight, std=0.01)
        self.head = nn.Sequential(nn.Dropout(dropout), *hidden, output)
        self.decoder = MaskDecoder([m.shape[1] for m in maps]) if outline else None
        self.lesion_pooling = lesion_pooling and outline

    def train(self, mode: bool = True) -> "LesionNet":
        super().train(mode)
        for layer in self.frozen:
            layer.eval()
        return self

    def encode(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        maps: list[Tensor] = []
        hooks = [
            self.encoder.get_submodule(name).register_forward_hook(
                lambda _, __, out: maps.append(out)
            )
            for name in self.stages
        ]
        try:
            return self.encoder.forward_features(self.normalise(images)), maps
        finally:
            for hook in hooks:
                hook.remove()

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        last, maps = self.encode(images)
        outputs = {"mask": self.decoder(maps)} if self.decoder else {}
        if self.lesion_pooling:
            weights = _cell_weights(outputs["mask"], 2 ** (len(maps) - 1), last.shape[2:])
        else:
            weights = torch.ones_like(last[:, :1])
        embedding = functional.adaptive_avg_pool2d(last * weights.to(last.dtype), 1).flatten(1)
        outputs["scores"] = self.head(embedding)
        if not self.training:
            outputs["embedding"] = embedding
            # The last stage has learned to see every image as some lesion, so it is left out.
            pooled = [functional.adaptive_avg_pool2d(m, 1).flatten(1) for m in maps[:-1]]
            outputs["appearance"] = torch.cat(pooled, dim=1) if pooled else embedding * 1
            outputs["evidence"] = weights * self.head(last.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return outputs


def _cell_weights(mask: Tensor, stride: int, size: torch.Size) -> Tensor:
    """How much of each cell is lesion, with a mean of 1.

    Under a plain mean a network parks its verdict in a corner cell, which it finds by the padding.
    """
    shares = functional.avg_pool2d(mask.detach().float().sigmoid()[:, None], stride, ceil_mode=True)
    weights = functional.interpolate(shares, size) + _SKIN_WEIGHT
    return weights / weights.mean((2, 3), keepdim=True)


class MaskDecoder(nn.Module):
    """A feature pyramid that narrows as it grows, ending at the finest map it is given."""

    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        widths = [16] + [32] * (len(channels) - 1)
        self.sides = nn.ModuleList(
            nn.Conv2d(c, w, 1) for c, w in zip(channels, widths, strict=True)
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(w, finer, 3, padding=1, bias=False), nn.BatchNorm2d(finer), nn.ReLU()
            )
            for w, finer in zip(widths, [16, *widths], strict=False)
        )
        self.output = nn.Conv2d(16, 1, 3, padding=1)

    def forward(self, maps: list[Tensor]) -> Tensor:
        merged = self.blocks[-1](self.sides[-1](maps[-1]))
        for level in reversed(range(len(maps) - 1)):
            side = self.sides[level](maps[level])
            grown = functional.interpolate(merged, side.shape[2:], mode="bilinear")
            merged = self.blocks[level](side + grown)
        return self.output(merged)[:, 0]
