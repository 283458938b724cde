"""Telling ordinary photos from dermoscopy."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from lesionlab.core.types import Array
from lesionlab.model.calibration import IMAGE_TYPES

_FEWEST_IMAGES = 30  # of each type


def fit_type_rule(features: Array, image_types: Array) -> Array | None:
    """Weights on `type_features`, then a bias; None unless both types are among the images."""
    if min((image_types == name).sum() for name in IMAGE_TYPES) < _FEWEST_IMAGES:
        return None
    known = features[image_types != ""]
    centre, spread = known.mean(axis=0), known.std(axis=0) + 1e-6
    fitted = LogisticRegression(C=0.03, class_weight="balanced", max_iter=500).fit(
        (known - centre) / spread, image_types[image_types != ""] == IMAGE_TYPES[1]
    )
    weights = fitted.coef_[0] / spread
    return np.append(weights, fitted.intercept_[0] - weights @ centre).astype(np.float32)
