"""Array types. Every size is (height, width)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Image = NDArray[Any]  # height x width x 3, RGB, uint8
type Mask = NDArray[np.bool_]  # height x width
type Size = tuple[int, int]
