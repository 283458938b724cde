"""The unit that recipes are made of."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pkgutil import resolve_name
from typing import Any, ClassVar

from lesionlab.core.types import Size
from lesionlab.pipeline.sample import Sample

# What fitting leaves behind: ONNX graphs as bytes, arrays, or something that stays in memory.
type Parts = Mapping[str, Any]
type Action = Callable[[Sample], None]


@dataclass(frozen=True, eq=False)
class Given:
    """A user's estimator or module inside a step. No two are ever taken for the same."""

    thing: Any
    token: str = field(default_factory=lambda: os.urandom(8).hex())


@dataclass(frozen=True, kw_only=True)
class Step:
    """One stage of a pipeline. The dataclass fields of a subclass are its settings.

    A subclass sets `name`, says what it `needs` and `provides`, and implements `apply`. One that
    learns from data also names its `fitter`, and implements `start` instead.
    """

    name: ClassVar[str]
    # Functions as "module:function", so that running a model never imports the training code.
    fitter: ClassVar[str] = ""  # takes the step and a Job, and gives a Fit
    checker: ClassVar[str] = ""  # takes the step and the classes, and does the work of `check`
    # Steps, or their entries, that come first when `segment` or `features` runs this one alone.
    lead_in: ClassVar[tuple[str | Mapping[str, Any], ...]] = ("resize",)
    needs_torch: ClassVar[bool] = False  # to be fitted
    revision: ClassVar[str] = ""  # of a user's code, so that an edit invalidates kept results
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}

    @property
    def fitted(self) -> bool:
        """Whether training has work to do for this step."""
        return bool(self.fitter)

    @property
    def learns(self) -> bool:
        """Whether that work depends on the training rows, so that folds cannot share it."""
        return self.fitted

    def needs(self) -> set[str]:
        """The fields of a Sample, besides the image, that an earlier step must fill."""
        return set()

    def provides(self) -> set[str]:
        return set()

    def input_size(self) -> Size | None:
        """The size that this step reduces the image to, which lets the decoder skip detail."""
        return None

    def feature_names(self) -> list[str]:
        """Of a step that provides features without being fitted."""
        return []

    def settings(self) -> dict[str, Any]:
        """What a recipe or model file stores."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "given"}

    def identity(self) -> str:
        """What can change the step's results, besides its settings."""
        given = getattr(self, "given", None)
        return given.token if given else self.revision

    def check(self, classes: Sequence[str]) -> str:
        """Fail before any work if the step cannot run. Gives why it cannot be saved, or ""."""
        return resolve_name(self.checker)(self, classes) or "" if self.checker else ""

    def start(self, parts: Parts) -> Action:
        """Return the thread-safe function that applies this step to a sample."""
        return self.apply

    def apply(self, sample: Sample) -> None:
        raise NotImplementedError
