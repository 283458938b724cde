"""The unit that recipes are made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from lesionlab.core.types import Size
from lesionlab.pipeline.sample import Sample

# What fitting leaves behind: ONNX graphs as bytes, and arrays.
Parts: TypeAlias = Mapping[str, Any]
Action: TypeAlias = Callable[[Sample], None]


@dataclass(frozen=True, kw_only=True)
class Step:
    """One stage of a pipeline. The dataclass fields of a subclass are its settings."""

    name: ClassVar[str]
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}

    @property
    def fitted(self) -> bool:
        """Whether the step learns from data."""
        return False

    def needs(self) -> set[str]:
        """The fields of a Sample, besides the image, that an earlier step must fill."""
        return set()

    def provides(self) -> set[str]:
        return set()

    def input_size(self) -> Size | None:
        """The size that this step reduces the image to, which lets the decoder skip detail."""
        return None

    def start(self, parts: Parts) -> Action:
        """Return the thread-safe function that applies this step to a sample."""
        return self.apply

    def apply(self, sample: Sample) -> None:
        raise NotImplementedError
