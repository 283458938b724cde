"""Withholding the outline where a model finds healthy skin or a rash."""

from collections.abc import Sequence

import numpy as np

from lesionlab.pipeline.network_steps import SURE_PEAK
from lesionlab.pipeline.sample import Sample


def withhold_outline(sample: Sample, top_class: str, lesion_free: Sequence[str]) -> None:
    """Outlining steps always offer their likeliest region, which on such skin is an invention.

    A model that knows such classes can also judge an image where its network sees no lesion.
    """
    if not lesion_free or (sample.sees_lesion and top_class not in lesion_free):
        return
    if sample.mask is not None and not sample.lesion_free:
        sample.mask = np.full_like(sample.mask, -SURE_PEAK)
        if top_class in lesion_free:
            sample.notes.append(f"the class {top_class} has no single lesion")
    sample.lesion_free = True
