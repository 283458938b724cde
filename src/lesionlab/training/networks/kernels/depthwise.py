"""Depthwise convolutions with a fast backward pass on a CPU.

In bfloat16 PyTorch has no optimised kernel for most of these gradients, and its fallback takes
longer than the whole rest of a training step. In float32 only that of the weights is slow.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lesionlab.core.types import Array
from lesionlab.training.networks.kernels.numbers import stored, widen


class DepthwiseConv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if torch.is_grad_enabled():
            return _Depthwise.apply(input, self.weight, self.stride[0])
        return super().forward(input)


def fits(layer: nn.Conv2d) -> bool:
    return (
        layer.groups == layer.in_channels == layer.out_channels
        and layer.bias is None
        and layer.dilation == (1, 1)
        and layer.kernel_size in ((3, 3), (5, 5), (7, 7))
        and layer.padding == (layer.kernel_size[0] // 2,) * 2
        and layer.stride in ((1, 1), (2, 2))
    )


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
        weight = weight.to(inputs.dtype)
        context.save_for_backward(inputs, weight)
        context.stride = stride
        return functional.conv2d(inputs, weight, None, stride, weight.shape[2] // 2, 1, len(weight))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, weight = context.saved_tensors
        stride, side = context.stride, weight.shape[2]
        gradient = gradients[0].contiguous(memory_format=torch.channels_last)
        to_inputs = _input_gradient(inputs, weight, gradient, stride)
        per_image = torch.from_numpy(
            _weight_gradients(stored(inputs), stored(gradient), side, stride)
        )
        return to_inputs, per_image.sum(0).permute(2, 0, 1).unsqueeze(1).contiguous(), None


def _input_gradient(inputs: Tensor, weight: Tensor, gradient: Tensor, stride: int) -> Tensor:
    margin, groups = weight.shape[2] // 2, len(weight)
    if inputs.dtype == torch.float32:
        geometry = [stride] * 2, [margin] * 2, [1, 1], False, [0, 0], groups
        return torch.ops.aten.convolution_backward(
            gradient, inputs, weight, None, *geometry, [True, False, False]
        )[0]
    spread = gradient
    if stride > 1:
        spread = torch.zeros_like(inputs, memory_format=torch.channels_last)
        spread[:, :, ::stride, ::stride] = gradient
    return functional.conv2d(spread, weight.flip(2, 3), None, 1, margin, 1, groups)


@numba.njit(parallel=True, fastmath=True, cache=True)
def _weight_gradients(inputs: Array, gradient: Array, side: int, stride: int) -> Array:
    count, height, width, channels = inputs.shape
    sums = np.zeros((count, side, side, channels), np.float32)
    for n in numba.prange(count):
        for y in range(gradient.shape[1]):
            top = y * stride - side // 2
            for i in range(max(0, -top), min(side, height - top)):
                for x in range(gradient.shape[2]):
                    left = x * stride - side // 2
                    outer = gradient[n, y, x]
                    for j in range(max(0, -left), min(side, width - left)):
                        inner, total = inputs[n, top + i, left + j], sums[n, i, j]
                        for c in range(channels):
                            total[c] += widen(inner[c]) * widen(outer[c])
    return sums
