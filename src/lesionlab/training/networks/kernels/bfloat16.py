"""NumPy and Numba have no bfloat16, so kernels work on its bits."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from lesionlab.core.types import Array


def bits(tensor: Tensor) -> Array:
    """Batch x height x width x channels; a view if the tensor is channels-last."""
    return tensor.detach().permute(0, 2, 3, 1).contiguous().view(torch.uint16).numpy()


@numba.njit(inline="always")
def widen(half: np.uint16) -> Any:
    return np.uint32(np.uint32(half) << np.uint32(16)).view(np.float32)


@numba.njit(inline="always")
def narrow(value: np.float32) -> Any:
    rounded = np.uint32(np.float32(value).view(np.uint32) + np.uint32(0x8000))
    return np.uint16(rounded >> np.uint32(16))
