"""From a pipeline's raw scores to `p_*` and `flag`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lesionlab.core.softmax import softmax
from lesionlab.core.types import Array
from lesionlab.pipeline.sample import Sample

IMAGE_TYPES = ("dermoscopic", "clinical")


@dataclass(frozen=True)
class Calibration:
    """softmax(scale * raw + bias), fitted with every class weighted equally."""

    scale: float
    bias: Sequence[float]

    def __call__(self, raw: Array) -> Array:
        return softmax(self.scale * raw.astype(float) + np.asarray(self.bias))


@dataclass(frozen=True)
class Flag:
    """`high` where the concerning classes' scores sum to `threshold` or more."""

    concerning: Sequence[str]
    target_sensitivity: float
    threshold: float | None  # None where the holdout could not support one

    def concern(self, scores: Array, classes: Sequence[str]) -> Array:
        return scores[..., [classes.index(name) for name in self.concerning]].sum(axis=-1)

    def __call__(self, scores: Array, classes: Sequence[str]) -> str:
        if self.threshold is None:
            return "not_assessed"
        return "high" if self.concern(scores, classes) >= self.threshold else "below_threshold"


def type_features(sample: Sample) -> Array | None:
    """The appearance, then any embedding. Early features alone key on a clinic's camera."""
    if sample.appearance is None:
        return None
    return np.concatenate([sample.appearance, sample.features.get("embedding", ())], dtype="f4")


def image_type_of(features: Array, rule: Array) -> str:
    """`rule` is weights on the first `type_features`, then a bias; it is positive for a photo."""
    return IMAGE_TYPES[int(features[: len(rule) - 1] @ rule[:-1] + rule[-1] > 0)]
