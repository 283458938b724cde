"""Fitting on held-out scores, and what their cross-fitted form sets and shows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lesionlab.core.classes import class_key
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.label_sets import allowed_classes, single_classes
from lesionlab.metrics.classification import classification_metrics
from lesionlab.metrics.flagging import cancer_auc, concerning_rows, flag_metrics
from lesionlab.model.calibration import Calibration, Flag
from lesionlab.model.judge import Basis, pooled
from lesionlab.training.calibration import (
    cross_fitted_scores,
    fit_calibration,
    flag_threshold,
    source_weights,
)
from lesionlab.training.combining import fit_weights
from lesionlab.training.conformal import class_floors

_MELANOMA = re.compile(r"\b(mel|mm)\b|(?<!non )(?<!non)melanom|lentigo maligna")


@dataclass
class Holdout:
    """Each method takes some `rows` of `data`, and arrays of just those rows."""

    data: Dataset
    classes: list[str]
    flag: Flag

    def __post_init__(self) -> None:
        self.allowed = allowed_classes(self.data.table["label"], self.classes, "The model")
        self.labels = single_classes(self.allowed)
        self.cancer = concerning_rows(self.allowed, self.classes, self.flag.concerning)
        self.sources = self.data.table["source"].to_numpy(str)

    def calibration(
        self, rows: Array, raw: Array, start: Calibration | None
    ) -> tuple[Calibration, Array]:
        """The calibration of these rows, and their cross-fitted scores."""
        if len(set(self.labels[rows]) - {-1}) < 2:
            assert start  # which only the rows of one image type can lack
            return start, start(raw)
        return self._fit(partial(fit_calibration, start=start), rows, raw)

    def weights(self, rows: Array, terms: Array, basis: Basis) -> tuple[list[float], Array]:
        """The weights of these cases' terms, and their cross-fitted scores."""
        pool, scores = self._fit(
            lambda *known: partial(pooled, weights=fit_weights(basis, *known)), rows, terms
        )
        return pool.keywords["weights"].round(6).tolist(), scores

    def _fit(self, fit: Callable[..., Any], rows: Array, raw: Array) -> tuple[Any, Array]:
        single = self.labels[rows] >= 0
        weights = source_weights(self.data.lesions[rows], self.sources[rows])
        known = raw[single], self.labels[rows][single], weights[single]
        scores = (fitted := fit(*known))(raw)
        if single.any():
            scores[single] = cross_fitted_scores(fit, *known, self.data.groups[rows][single])
        return fitted, scores

    def threshold(self, rows: Array, scores: Array) -> float | None:
        """Carcinomas outnumber melanoma and are easier, so its misses get a limit of their own."""
        concern, cancer = self.flag.concern(scores, self.classes), self.cancer[rows] == 1
        melanomas = [n for n, name in enumerate(self.classes) if _MELANOMA.search(class_key(name))]
        target = self.flag.target_sensitivity
        thresholds = [
            flag_threshold(
                concern[part], self.data.lesions[rows][part], self.sources[rows][part], aim
            )
            for part, aim in (
                (cancer, target),
                # Twice the misses; the target itself would rest on one or two odd melanomas.
                (cancer & np.isin(self.labels[rows], melanomas), max(target / 2, 2 * target - 1)),
            )
        ]
        return None if thresholds[0] is None else min(t for t in thresholds if t is not None)

    def floors(self, rows: Array, scores: Array) -> list[float] | None:
        single = self.labels[rows] >= 0
        facts: Sequence[Array] = self.labels, self.data.lesions, self.sources
        return class_floors(scores[single], *(fact[rows][single] for fact in facts))

    def figures(self, rows: Array, scores: Array, threshold: float | None) -> dict[str, Any]:
        """The cancer AUC and the flag's figures."""
        concern, groups = self.flag.concern(scores, self.classes), self.data.groups[rows]
        found = cancer_auc(concern, self.cancer[rows], groups) | {"images": len(scores)}
        if threshold is not None:
            found["flag"] = flag_metrics(
                concern >= threshold, self.allowed[rows], self.classes, self.flag.concerning, groups
            )
        return found

    def class_figures(self, rows: Array, scores: Array, threshold: float | None) -> dict[str, Any]:
        """`figures`, and those of the classes."""
        found, single = self.figures(rows, scores, threshold), self.labels[rows] >= 0
        if not single.any():
            return found
        labels, groups = self.labels[rows][single], self.data.groups[rows][single]
        results = classification_metrics(labels, scores[single], self.classes, groups)
        return results | found | {"intervals": results["intervals"] | found["intervals"]}
