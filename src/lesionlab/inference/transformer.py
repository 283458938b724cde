"""Feature sets for scikit-learn pipelines."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.core.types import Array, Image
from lesionlab.images.decode import from_array, read_image
from lesionlab.inference.feature_sets import FeatureSet
from lesionlab.model.model import Model, as_model
from lesionlab.parallel.threads import ordered_map


class FeatureTransformer(TransformerMixin, BaseEstimator):
    """Turns image paths or RGB arrays into a feature set. It learns nothing, so it cannot leak."""

    def __init__(self, name: str = "color-texture", model: Model | AnyPath | None = None) -> None:
        self.name = name
        self.model = model

    def _set(self) -> FeatureSet:
        return FeatureSet(self.name, None if self.model is None else as_model(self.model))

    def fit(self, images: Any, labels: Any = None) -> "FeatureTransformer":
        self._set()
        return self

    def transform(self, images: Iterable[AnyPath | Image]) -> Array:
        features = self._set()

        def vector(image: AnyPath | Image) -> Array:
            is_file = isinstance(image, str | os.PathLike)
            decoded = (
                read_image(image, features.input_size())
                if isinstance(image, str | os.PathLike)
                else from_array(image)
            )
            result = features.describe(str(image) if is_file else "An array", decoded)
            if result.features is None:
                raise LesionlabError(
                    f"{result.image} has no {self.name} features: {result.reason}."
                )
            return result.features

        return np.stack(list(ordered_map(vector, images)))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(self._set().names(), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True
