"""An encoder with a class head and a light mask decoder."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Size
from lesionlab.training.networks.encoders import early_layers, fixed_input_size, stage_names

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_CELL_SPREAD = 0.85  # a standard deviation, in cells
_SKIN_WEIGHT = 0.03  # against 1 for a cell of lesion


class ImageNetwork(nn.Module):
    """Takes uint8 images (batch, height, width, 3), so that no caller can normalise differently."""

    mean: Tensor
    scale: Tensor
    channels_last = True

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        colours = _IMAGENET | getattr(encoder, "pretrained_cfg", {})
        self.register_buffer("mean", 255 * torch.tensor(colours["mean"]).view(3, 1, 1))
        self.register_buffer("scale", 1 / 255 / torch.tensor(colours["std"]).view(3, 1, 1))

    def normalise(self, images: Tensor) -> Tensor:
        return (images.permute(0, 3, 1, 2).float() - self.mean) * self.scale


class MapEncoder(ImageNetwork):
    """A timm encoder that gives its last feature map, and one for each stage from stride 4 on."""

    def __init__(self, encoder: Any, size: Size) -> None:
        super().__init__(encoder)
        self.stages = [name for stride, name in sorted(stage_names(encoder).items()) if stride >= 4]
        self.fixed_size = fixed_input_size(encoder)
        try:
            with torch.no_grad():
                last, maps = self.eval().encode(torch.zeros(1, *size, 3, dtype=torch.uint8))
        except (RuntimeError, AssertionError, AttributeError, TypeError) as error:
            raise LesionlabError(
                f"The encoder cannot take {size[0]}x{size[1]} images ({error}); choose another."
            ) from None
        if last.ndim != 4 or last.shape[1] != encoder.num_features:
            raise LesionlabError("The encoder gives no feature map; choose another.")
        self.map_widths = [m.shape[1] for m in maps]

    def encode(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        pixels = self.normalise(images)
        if self.fixed_size:
            return self._encode_patches(pixels, self.fixed_size)
        # Hooks, since the papers' encoders (Inception, Xception, VGG) lack `forward_intermediates`.
        maps: list[Tensor] = []
        hooks = [
            self.encoder.get_submodule(name).register_forward_hook(
                lambda _, __, out: maps.append(out)
            )
            for name in self.stages
        ]
        try:
            return self.encoder.forward_features(pixels), maps
        finally:
            for hook in hooks:
                hook.remove()

    def _encode_patches(self, pixels: Tensor, size: Size) -> tuple[Tensor, list[Tensor]]:
        if pixels.shape[2:] != size:
            pixels = functional.interpolate(pixels, size, mode="bilinear")
        depth = len(self.encoder.feature_info)
        # A plain transformer has one stride, so three of its blocks stand in for stages.
        blocks = sorted({(depth - 1) * n // 3 for n in (1, 2, 3)})
        maps = self.encoder.forward_intermediates(
            pixels,
            indices=None if len(self.stages) > 1 else blocks,
            norm=True,
            intermediates_only=True,
        )
        return maps[-1], maps


def appearance_of(last: Tensor, maps: list[Tensor]) -> Tensor:
    """The last stage has learned to see every image as some lesion, so it is left out."""
    pooled = [functional.adaptive_avg_pool2d(m, 1).flatten(1) for m in maps[:-1] or [last]]
    return torch.cat(pooled, dim=1) * 1  # an output of its own, even if it equals the embedding


class LesionNet(MapEncoder):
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
        self.frozen: list[nn.Module] = []
        super().__init__(encoder, size)
        self.frozen = early_layers(encoder, frozen_stride)
        for layer in self.frozen:
            layer.requires_grad_(False)
        widths = [encoder.num_features, *dense]
        hidden = [
            m for a, b in zip(widths, dense, strict=False) for m in (nn.Linear(a, b), nn.ReLU())
        ]
        output = nn.Linear(widths[-1], class_count)
        nn.init.zeros_(output.bias)
        nn.init.normal_(output.weight, std=0.01)
        self.head = nn.Sequential(nn.Dropout(dropout), *hidden, output)
        self.decoder = MaskDecoder(self.map_widths) if outline else None
        self.lesion_pooling = lesion_pooling and outline
        # Strided convolutions with padding centre each cell on its top-left corner; patches do not.
        stem = next(layer for layer in encoder.modules() if isinstance(layer, nn.Conv2d))
        self.cell_centre = 0.5 if stem.padding == (0, 0) else 0.0
        if self.lesion_pooling:  # evidence is also weighed by the outline in the middle of the cell
            self.cell_centre = (self.cell_centre + 0.5) / 2
        self.eval()

    def train(self, mode: bool = True) -> LesionNet:
        super().train(mode)
        for layer in self.frozen:
            layer.eval()
        return self

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return self.outputs_of(*self.encode(images))

    def outputs_of(self, last: Tensor, maps: list[Tensor]) -> dict[str, Tensor]:
        outputs = {"mask": self.decoder(maps)} if self.decoder else {}
        if self.lesion_pooling:
            weights = _cell_weights(outputs["mask"], 2 ** (len(maps) - 1), last.shape[2:])
        else:
            weights = torch.ones_like(last[:, :1])
        embedding = functional.adaptive_avg_pool2d(last * weights.to(last.dtype), 1).flatten(1)
        outputs["scores"] = self.head(embedding)
        if self.training:
            outputs |= {f"stage {n}": found for n, found in enumerate(reversed(maps))}
        else:
            outputs["embedding"] = embedding
            outputs["appearance"] = appearance_of(last, maps)
            cells = weights * self.head(last.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
            rows, columns = (_spread(int(n), self.cell_centre).to(cells) for n in last.shape[2:])
            outputs["evidence"] = rows @ cells @ columns.T
        return outputs


def _spread(count: int, centre: float) -> Tensor:
    """From `count` cells to twice as many: each is spread around the place that it really sees.

    The mean stays the same, so the evidence still averages to the score.
    """
    offsets = (torch.arange(2 * count)[:, None] + 0.5) / 2 - (torch.arange(count) + centre)
    return 2 * (-((offsets / _CELL_SPREAD) ** 2) / 2).softmax(dim=0)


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
            if maps[level].shape[2:] == maps[-1].shape[2:]:  # a plain transformer's one stride
                side = functional.interpolate(
                    side, [2 * n for n in merged.shape[2:]], mode="bilinear"
                )
            grown = functional.interpolate(merged, side.shape[2:], mode="bilinear")
            merged = self.blocks[level](side + grown)
        return self.output(merged)[:, 0]
