"""Array types. Every size is (height, width)."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Image: TypeAlias = NDArray[Any]  # height x width x 3, RGB, uint8
Mask: TypeAlias = NDArray[np.bool_]  # height x width
Size: TypeAlias = tuple[int, int]
