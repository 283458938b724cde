"""What was fitted but can be neither an ONNX graph nor arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lesionlab.core.types import Array


@dataclass(frozen=True)
class InMemory:
    run: Callable[[Array], Any]  # on one example
    reason: str  # why it cannot be saved

    def __call__(self, example: Array) -> Any:
        return self.run(example)
