"""Batch normalisation and activation in two passes over memory each way; PyTorch takes five."""

import math
from typing import Any

import numba
import numpy as np
import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn

from lesionlab.core.types import Array
from lesionlab.training.networks.kernels.numbers import narrow, stored, widen

_CHUNKS = 16  # fixed, so that sums do not depend on the number of threads
_kernel = numba.njit(parallel=True, fastmath=True, cache=True, error_model="numpy")
_F = np.float32
# Each activation is its input times a gate, up to a ceiling. The gate is a sigmoid for SiLU, or
# else a line between 0 and 1. These are the line's rise and level, and the ceiling.
_NO_CEILING = 1e38  # not infinity, which `fastmath` assumes away
_SHAPES: dict[type, tuple[float, float, float]] = {
    nn.SiLU: (0, 0, _NO_CEILING),
    nn.Identity: (0, 1, _NO_CEILING),
    nn.Hardswish: (1 / 6, 0.5, _NO_CEILING),
    nn.ReLU: (1e12, 0, _NO_CEILING),
    nn.ReLU6: (1e12, 0, 6),
}


def fits(layer: BatchNormAct2d) -> bool:
    plain = layer.affine and layer.track_running_stats and layer.momentum is not None
    return plain and type(layer.act) in _SHAPES and type(layer.drop) is nn.Identity


class FusedBatchNorm(BatchNormAct2d):
    def forward(self, x: Tensor) -> Tensor:
        if torch.jit.is_tracing():  # an export needs PyTorch's own operations
            return super().forward(x)
        return _Normalise.apply(x, self.weight, self.bias, self)


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor, layer: Any) -> Tensor:
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        rows, count = _rows(inputs), inputs.numel() // len(weight)
        mean, variance = layer.running_mean.numpy(), layer.running_var.numpy()
        if layer.training:
            first, second = _per_channel(_moments(rows), len(weight)) / count
            spread = (second - first**2).clip(0)
            mean += layer.momentum * (first - mean)
            variance += layer.momentum * (spread * count / max(1, count - 1) - variance)
            mean, variance = first, spread
        inverse = 1 / np.sqrt(variance + layer.eps)
        scale = weight.detach().numpy() * inverse
        shift = bias.detach().numpy() - mean * scale
        outputs = torch.empty_like(inputs)
        rise, level, ceiling = map(_F, _SHAPES[type(layer.act)])
        activation = type(layer.act) is nn.SiLU, rise, level, ceiling
        _activate(rows, _tiled(rows, scale, shift), _rows(outputs), *activation)
        context.save_for_backward(inputs)
        context.found = mean.copy(), inverse, scale, shift, activation, layer.training
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (inputs,) = context.saved_tensors
        mean, inverse, scale, shift, activation, training = context.found
        rows, to_inputs = _rows(inputs), torch.empty_like(inputs)
        factors = _tiled(rows, scale, shift, mean)
        sums = _through_activation(
            rows, _rows(gradients[0]), factors, _rows(to_inputs), *activation
        )
        to_bias, centred = _per_channel(sums, len(scale))
        # What reaches each input through the batch's own mean and variance.
        share = scale * training / (inputs.numel() // len(scale))
        slope = -share * centred * inverse**2
        factors = _tiled(rows, scale, slope, -share * to_bias - slope * mean)
        _through_statistics(rows, factors, _rows(to_inputs))
        to_weight = torch.from_numpy((centred * inverse).astype(_F))
        return to_inputs, to_weight, torch.from_numpy(to_bias.astype(_F)), None


def _rows(tensor: Tensor) -> Array:
    """Several pixels to a row, so that even few channels fill the vector registers."""
    channels = tensor.shape[1]
    pixels = math.gcd(tensor.numel() // channels, 128 // math.gcd(channels, 128))
    return stored(tensor).reshape(-1, pixels * channels)


def _tiled(rows: Array, *per_channel: Array) -> Array:
    return np.tile(np.array(per_channel, _F), rows.shape[1] // len(per_channel[0]))


def _per_channel(sums: Array, channels: int) -> Array:
    return sums.reshape(2, -1, channels).sum(axis=1, dtype=float)


@numba.njit(inline="always")
def _sigmoid(z: np.float32) -> Any:
    """By the [7/6] Padé approximant of tanh, within 5e-5; unlike `exp`, it vectorises."""
    x = min(max(z * _F(0.5), _F(-4.97)), _F(4.97))
    s = x * x
    top = x * (_F(135135) + s * (_F(17325) + s * (_F(378) + s)))
    return _F(0.5) + _F(0.5) * top / (_F(135135) + s * (_F(62370) + s * (_F(3150) + s * _F(28))))


@numba.njit(inline="always")
def _clipped(z: np.float32) -> Any:
    return min(max(z, _F(0)), _F(1))


@_kernel
def _moments(rows: Array) -> Array:
    sums = np.zeros((2, _CHUNKS, rows.shape[1]), _F)
    for chunk in numba.prange(_CHUNKS):
        first, second = sums[0, chunk], sums[1, chunk]
        for r in range(len(rows) * chunk // _CHUNKS, len(rows) * (chunk + 1) // _CHUNKS):
            row = rows[r]
            for c in range(len(row)):
                x = widen(row[c])
                first[c] += x
                second[c] += x * x
    return sums


@_kernel
def _activate(
    rows: Array, factors: Array, outputs: Array, silu: bool, rise: _F, level: _F, ceiling: _F
) -> None:
    scale, shift = factors[0], factors[1]
    for r in numba.prange(len(rows)):
        row, output = rows[r], outputs[r]
        for c in range(len(row)):
            z = widen(row[c]) * scale[c] + shift[c]
            gate = _sigmoid(z) if silu else _clipped(z * rise + level)
            output[c] = narrow(min(z * gate, ceiling), row)


@_kernel
def _through_activation(
    rows: Array,
    gradients: Array,
    factors: Array,
    outputs: Array,
    silu: bool,
    rise: _F,
    level: _F,
    ceiling: _F,
) -> Array:
    """Write the gradient before the activation; give its sum, and that times the centred input."""
    scale, shift, mean = factors[0], factors[1], factors[2]
    sums = np.zeros((2, _CHUNKS, rows.shape[1]), _F)
    for chunk in numba.prange(_CHUNKS):
        plain, centred = sums[0, chunk], sums[1, chunk]
        for r in range(len(rows) * chunk // _CHUNKS, len(rows) * (chunk + 1) // _CHUNKS):
            row, gradient, output = rows[r], gradients[r], outputs[r]
            for c in range(len(row)):
                z = widen(row[c]) * scale[c] + shift[c]
                if silu:
                    gate = _sigmoid(z)
                    change = gate * (_F(1) - gate)
                else:
                    gate = _clipped(z * rise + level)
                    change = rise if gate * (_F(1) - gate) > 0 else _F(0)
                slope = gate + z * change if z < ceiling else _F(0)
                output[c] = narrow(widen(gradient[c]) * slope, row)
            for c in range(len(row)):
                plain[c] += widen(output[c])
                centred[c] += widen(output[c]) * (widen(row[c]) - mean[c])
    return sums


@_kernel
def _through_statistics(rows: Array, factors: Array, gradients: Array) -> None:
    scale, slope, offset = factors[0], factors[1], factors[2]
    for r in numba.prange(len(rows)):
        row, gradient = rows[r], gradients[r]
        for c in range(len(row)):
            gradient[c] = narrow(
                widen(gradient[c]) * scale[c] + widen(row[c]) * slope[c] + offset[c], row
            )
