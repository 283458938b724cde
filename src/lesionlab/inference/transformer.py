"""Feature sets for scikit-learn pipelines."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.images.sources import Images, as_images
from lesionlab.inference.feature_sets import FeatureSet
from lesionlab.inference.in_memory import results_in_memory
from lesionlab.model.model import Model, as_model


class FeatureTransformer(TransformerMixin, BaseEstimator):
    """Turn images into a feature set inside a scikit-learn pipeline.

    It takes paths, RGB arrays or Pillow images, in a list or a single column. It learns nothing, so
    it cannot leak.

    Parameters
    ----------
    name
        `abcd`, `color-texture`, `edge-color-texture`, `embedding` or a step of your own.
    model
        The model that gives the embedding or the outline. The default is the bundled model.

    Examples
    --------
    >>> FeatureTransformer().transform([np.zeros((64, 64, 3), np.uint8)]).shape
    (1, 35)
    """

    def __init__(self, name: str = "color-texture", model: Model | AnyPath | None = None) -> None:
        self.name = name
        self.model = model

    def _set(self) -> FeatureSet:
        return FeatureSet(self.name, None if self.model is None else as_model(self.model))

    def fit(self, images: Images, labels: object = None) -> FeatureTransformer:
        self._set()
        return self

    def transform(self, images: Images) -> NDArray[np.float64]:
        features, vectors = self._set(), []
        for result in results_in_memory(
            as_images(images), features.describe, features.input_size()
        ):
            if result.features is None:
                raise LesionlabError(
                    f"{result.image} has no {self.name} features: {result.reason}."
                )
            vectors.append(result.features)
        return np.array(vectors, float)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(self._set().names(), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True
