"""What a fitted recipe makes of an image that it did not learn from."""

from dataclasses import dataclass

import numpy as np

from lesionlab.core.types import Array, Mask
from lesionlab.features.frame import second_region
from lesionlab.images.geometry import shape_of
from lesionlab.metrics.masks import mask_scores
from lesionlab.model.calibration import image_type_of, type_features
from lesionlab.pipeline.sample import Sample
from lesionlab.segmentation.outline import fill_outline, trace_outline


@dataclass(frozen=True)
class HeldOut:
    raw: Array
    appearance: Array | None
    type_features: Array | None
    second_region: float
    jaccard: float

    @classmethod
    def of(cls, sample: Sample, truth: Mask | None = None) -> HeldOut:
        assert sample.scores is not None
        second = 0.0 if sample.mask is None else second_region(sample.mask > 0)
        found = {} if truth is None else outline_scores(sample, truth)
        return cls(
            sample.scores,
            sample.appearance,
            type_features(sample),
            second,
            found.get("jaccard", np.nan),
        )

    def image_type(self, rule: Array | None) -> str:
        if rule is None or self.type_features is None:
            return ""
        return image_type_of(self.type_features, rule)


def outline_scores(sample: Sample, truth: Mask) -> dict[str, float]:
    """Empty if the sample has no outline."""
    if sample.mask is None:
        return {}
    size = shape_of(truth)
    return mask_scores(fill_outline(trace_outline(sample.mask, size), size), truth)
