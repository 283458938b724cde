"""Arrays that wait on disk, because all of them together would not fit in memory."""

import threading
from collections.abc import Hashable
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from lesionlab.core.types import Array


class Shelf:
    """One-dimensional arrays by key, in a temporary `file`. Threads may share it."""

    def __init__(self, file: IO[bytes], dtype: DTypeLike) -> None:
        self._file, self._dtype, self._lock = file, np.dtype(dtype), threading.Lock()
        self._spans: dict[Hashable, tuple[int, int]] = {}
        self._end = 0

    def __contains__(self, key: Hashable) -> bool:
        return key in self._spans

    def __setitem__(self, key: Hashable, values: Array) -> None:
        with self._lock:
            self._file.seek(self._end)
            self._spans[key] = self._end, self._file.write(values.tobytes())
            self._end += values.nbytes

    def __getitem__(self, key: Hashable) -> Array:
        start, length = self._spans[key]
        with self._lock:
            self._file.seek(start)
            return np.frombuffer(self._file.read(length), self._dtype)
