"""Any recipe as a scikit-learn classifier."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from lesionlab.core.files import AnyPath
from lesionlab.datasets.dataset import COLUMNS, Dataset
from lesionlab.images.encode import png
from lesionlab.images.sources import Images, as_images, decode, is_path
from lesionlab.model.model import Model
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.methods import Method
from lesionlab.pipeline.runner import sample_of
from lesionlab.training.train import train


class Classifier(ClassifierMixin, BaseEstimator):
    """Train and score images inside `Pipeline`, `cross_val_score` or `GridSearchCV`.

    Samples are paths, RGB arrays or Pillow images, in a list or a single column. The scores are
    calibrated for equal class priors, and no image is refused. Keep a patient's images together
    with a splitter such as `StratifiedGroupKFold`.

    Parameters
    ----------
    method, from_model, time_limit, epochs, seed, encoder, options, device
        As for `train`.

    Attributes
    ----------
    classes_
        The labels, in the order of `predict_proba`'s columns.
    model_
        The trained `Model`, which can be saved.

    Examples
    --------
    >>> from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
    >>> cross_val_score(
    ...     Classifier("color-texture-svm"), paths, labels, groups=patients,
    ...     cv=StratifiedGroupKFold(), scoring="balanced_accuracy",
    ... )  # doctest: +SKIP
    """

    classes_: NDArray[np.generic]
    model_: Model

    def __init__(
        self,
        method: Method = "default",
        *,
        from_model: Model | AnyPath | None = None,
        time_limit: str | float | None = None,
        epochs: int | None = None,
        seed: int = 0,
        encoder: AnyPath | None = None,
        options: Mapping[str, Any] | None = None,
        device: str = "auto",
    ) -> None:
        self.method, self.from_model, self.time_limit = method, from_model, time_limit
        self.epochs, self.seed, self.encoder = epochs, seed, encoder
        self.options, self.device = options, device

    def fit(self, X: Images, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train. `groups` keeps patients together in the inner holdout; else repeats are sought."""
        images, labels = as_images(X), column_or_1d(y)
        check_consistent_length(images, labels, groups)
        self.classes_, positions = np.unique(labels, return_inverse=True)
        with tempfile.TemporaryDirectory() as folder:
            paths = [
                image if is_path(image) else Path(folder, f"{number}.png")
                for number, image in enumerate(images)
            ]
            for image, path in zip(images, paths, strict=True):
                if path is not image:
                    Path(path).write_bytes(png(decode(image).image))
            table = pd.DataFrame(
                {
                    "path": list(map(str, paths)),
                    "label": np.array(self._names())[positions],
                    "group": "" if groups is None else column_or_1d(groups).astype(str),
                    "source": "data 1",
                }
            )
            data = Dataset(table.reindex(columns=COLUMNS, fill_value=""))
            self.model_ = train(data, **self.get_params(deep=False))
        return self

    def predict_proba(self, X: Images) -> NDArray[np.float64]:
        """A row of scores for each image, in the order of `classes_`."""
        check_is_fitted(self)
        model = self.model_
        size, order = model.recipe.input_size(), [model.classes.index(n) for n in self._names()]
        scores = ordered_map(lambda image: model.run(sample_of(decode(image, size))), as_images(X))
        return np.array(list(scores))[:, order]

    def predict(self, X: Images) -> NDArray[np.generic]:
        """The top class of each image."""
        scores = self.predict_proba(X)
        return self.classes_[scores.argmax(axis=1)]

    def _names(self) -> list[str]:
        return [str(label) for label in self.classes_]
