"""A classical classifier on the features of earlier steps."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from lesionlab.core.types import Array
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Parts, Step
from lesionlab.runtime.classical import log_scores

Preset = Literal[
    "fine-tree", "medium-tree", "coarse-tree",
    "linear-svm", "quadratic-svm", "cubic-svm", "fine-gaussian-svm", "coarse-gaussian-svm",
    "fine-knn", "medium-knn", "coarse-knn", "cosine-knn", "cubic-knn", "weighted-knn",
    "boosted-trees", "bagged-trees", "subspace-discriminant", "subspace-knn", "rusboosted-trees",
    "medium-gaussian-svm", "mlp", "random-forest", "naive-bayes", "logistic-regression",
    "weighted-hinge-svm", "plain-hinge-svm", "softmax",
]  # fmt: skip


@register_step
@dataclass(frozen=True, kw_only=True)
class Classifier(Step):
    """Classify by a preset. `fit_on = "holdout"` stacks it on steps that saw the training rows."""

    name = "classifier"
    fitter = "lesionlab.training.classical.fitting:fit_classifier"
    checker = "lesionlab.training.classical.fitting:check_classifier"

    preset: Preset | Literal["estimator"] = "quadratic-svm"
    balance: Literal["downsample", "none"] = "downsample"
    fit_on: Literal["training", "holdout"] = "training"
    features: tuple[str, ...] = ()  # by name; all of them if empty
    given: Any = None  # a scikit-learn estimator in a Given, for the preset "estimator"

    def needs(self) -> set[str]:
        return {"features"}

    def provides(self) -> set[str]:
        return {"scores"}

    def vector(self, sample: Sample) -> Array:
        return np.concatenate(
            [sample.features[name].ravel() for name in self.features or sample.features]
        )

    def start(self, parts: Parts) -> Action:
        def apply(sample: Sample) -> None:
            sample.scores = log_scores(parts, self.vector(sample))

        return apply
