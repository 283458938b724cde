"""Counting how common each value of an input is in each class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lesionlab.core.errors import LesionlabError
from lesionlab.core.traits import columns_for
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.label_sets import label_indices
from lesionlab.datasets.partition import partition
from lesionlab.datasets.rows import rows_of
from lesionlab.model.inputs import AGES, Input, cell_for, input_warnings, level_in, number_in
from lesionlab.training.calibration import FOLDS, per_lesion_weights

_KNOTS = (0.03, 0.2, 0.4, 0.6, 0.8, 0.97)  # as quantiles
_MOST_LEVELS = 100
# A rarer value is not stored, since it says little and could point to a patient.
_FEWEST_GROUPS = 3
_SMOOTHING = 8.0  # lesions with the values of all classes, added to each class


class InputTable:
    """The inputs of every row. Those in `known` keep the evidence that they have."""

    def __init__(
        self,
        data: Dataset,
        names: Sequence[str],
        classes: Sequence[str],
        known: Sequence[Input] = (),
    ) -> None:
        self._data, self._class_count = data, len(classes)
        self._labels = label_indices(data.table["label"], classes, "The model")
        self._rows = [row.metadata for row in rows_of(data)] if names else []
        self._inputs, self._shares = [], []
        for name in names:
            cells = pd.Series([cell_for(name, row) for row in self._rows], dtype=str)
            column = next((k for k in known if columns_for(k.name, [name])), None)
            column = column or _outline(name, cells, data.groups)
            codes, values = pd.factorize(cells)
            none = np.zeros(len(column.levels or column.knots))
            shares = [none if (s := column.shares(value)) is None else s for value in values]
            self._inputs.append(column)
            self._shares.append(np.array(shares)[codes])

    def warnings(self) -> list[str]:
        return input_warnings(self._inputs, self._data.table.columns, self._rows)

    def fitted(self, rows: Array | bool = True) -> list[Input]:
        rows = rows & (self._labels >= 0)
        lesions = np.eye(self._class_count)[self._labels[rows]]
        lesions *= per_lesion_weights(self._data.lesions[rows])[:, None]
        return [
            replace(column, evidence=column.evidence or log_ratios(shares[rows].T @ lesions))
            for column, shares in zip(self._inputs, self._shares, strict=True)
        ]

    def cross_fitted(self, held: Array) -> Array:
        """The `held` rows x inputs x classes: evidence that never saw the row's group, or NaN."""
        evidence = np.full((len(held), len(self._inputs), self._class_count), np.nan)
        if not self._inputs:
            return evidence[held]
        folds = np.full(len(held), -1)
        folds[held] = partition(self._labels[held], self._data.groups[held], [1 / FOLDS] * FOLDS, 0)
        for fold in np.unique(folds[held]):
            for position, column in enumerate(self.fitted(folds != fold)):
                rows = (folds == fold) & self._shares[position].any(axis=1)
                evidence[rows, position] = self._shares[position][rows] @ column.evidence
        return evidence[held]


def log_ratios(counts: Array) -> list[list[float]]:
    """From levels x classes of lesions: the log of each level's share in a class over that in all.

    >>> np.exp(log_ratios(np.array([[8, 0], [0, 8]]))).round(2).tolist()
    [[1.5, 0.5], [0.5, 1.5]]
    """
    overall = counts.sum(axis=1, keepdims=True) + 0.5
    overall = overall / overall.sum()
    within = (counts + _SMOOTHING * overall) / (counts.sum(axis=0) + _SMOOTHING)
    return np.log(within / overall).round(4).tolist()


def _outline(name: str, cells: pd.Series, groups: Array) -> Input:
    """The input's levels or knots, without any evidence yet."""
    filled = cells[cells != ""]
    numbers = filled.map({cell: number_in(cell) for cell in filled.unique()}).dropna()
    is_age = bool(columns_for("age", [name]))
    if len(numbers) > 0.8 * len(filled) and (is_age or numbers.nunique() > len(_KNOTS)):
        numbers = numbers[numbers.between(*AGES)] if is_age else numbers
        if numbers.nunique() > 1 and len(knots := np.unique(numbers.quantile(_KNOTS))) > 1:
            reach = 3 * (knots[-1] - knots[0])
            limits = AGES if is_age else (knots[0] - reach, knots[-1] + reach)
            return Input(name, (), knots=knots.tolist(), limits=list(map(float, limits)))
    levels = filled.map(lambda cell: level_in(name, cell))
    counts = pd.Series(groups[filled.index], filled.index).groupby(levels).nunique()
    common = sorted(counts[counts >= _FEWEST_GROUPS].nlargest(_MOST_LEVELS).index)
    if len(common) < 2:
        raise LesionlabError(
            f"The input {name} needs two values that each occur in {_FEWEST_GROUPS} patients or "
            "lesions; leave it out of --inputs, or fill it in (write no, where it is left empty)."
        )
    return Input(name, (), levels=common)
