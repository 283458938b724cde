"""One kernel for float32 and bfloat16. NumPy and Numba lack the second, so they get its bits."""

from typing import Any

import numba
import numpy as np
import torch
from numba.extending import overload
from torch import Tensor

from lesionlab.core.types import Array


def stored(tensor: Tensor) -> Array:
    """Batch x height x width x channels; a view if the tensor is channels-last."""
    tensor = tensor.detach().permute(0, 2, 3, 1).contiguous()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def widen(number: Any) -> Any:
    """A stored number as a float32. Only kernels can call it."""
    raise NotImplementedError


def narrow(value: Any, like: Array) -> Any:
    """A float32 as `like` stores it. Only kernels can call it."""
    raise NotImplementedError


@overload(widen)
def _widen(number: Any) -> Any:
    def from_bits(number: Any) -> Any:
        return np.uint32(np.uint32(number) << np.uint32(16)).view(np.float32)

    def unchanged(number: Any) -> Any:
        return number

    return from_bits if number == numba.uint16 else unchanged


@overload(narrow)
def _narrow(value: Any, like: Any) -> Any:
    def to_bits(value: Any, like: Any) -> Any:
        rounded = np.uint32(np.float32(value).view(np.uint32) + np.uint32(0x8000))
        return np.uint16(rounded >> np.uint32(16))

    def unchanged(value: Any, like: Any) -> Any:
        return value

    return to_bits if like.dtype == numba.uint16 else unchanged
