"""Squeeze-and-excitation whose backward pass stays channels-last.

PyTorch lays the mean's gradient out channels-first, and adding the two layouts is slow.
"""

from typing import Any

import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor


class FastSqueezeExcite(SqueezeExcite):
    def forward(self, x: Tensor) -> Tensor:
        x, mean = _WithMean.apply(x)
        return x * self.gate(self.conv_expand(self.act1(self.conv_reduce(mean))))


class _WithMean(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor) -> tuple[Tensor, Tensor]:
        return maps.view_as(maps), maps.mean((2, 3), keepdim=True)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        to_maps, to_mean = gradients
        return to_maps.add_(to_mean / to_maps[0, 0].numel())
