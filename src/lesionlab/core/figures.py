"""The shapes of `metrics.json`, and of the figures on a model's card.

A figure is None where it is undefined, and so is an interval where the groups are too few.
"""

from typing import TypeAlias, TypedDict

Intervals: TypeAlias = dict[str, list[float] | None]


class Headlines(TypedDict, total=False):
    balanced_accuracy: float | None
    macro_auc: float | None
    cancer_auc: float | None
    accuracy: float | None
    jaccard: float | None
    intervals: Intervals
    images: int


class ClassFigures(TypedDict):
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    f1: float | None
    auc: float | None
    accuracy: float | None
    images: int
    intervals: Intervals


class FlagFigures(TypedDict, total=False):
    """There is also a `sensitivity_<class>` for each concerning class."""

    sensitivity: float | None
    specificity: float | None
    prevalence: float
    positive_predictive_value: float | None
    negative_predictive_value: float | None
    intervals: Intervals


class SubgroupFigures(Headlines, total=False):
    classes: int


class LesionFigures(Headlines, total=False):
    lesions: int


class Refusals(TypedDict, total=False):
    count: int
    reasons: dict[str, int]
    by_class: dict[str, dict[str, int]]
    by_skin_type: dict[str, dict[str, int]]


class Metrics(Headlines, total=False):
    """A key is absent where the data cannot give its figure."""

    groups: int
    unreadable: int
    leaky: bool
    notes: list[str]
    classes: list[str]
    macro_specificity: float | None
    one_against_rest_accuracy: float | None
    calibration_error: float
    per_class: dict[str, ClassFigures]
    confusion_matrix: list[list[int]]
    per_lesion: LesionFigures
    flag: FlagFigures
    by: dict[str, dict[str, SubgroupFigures]]
    refusals: Refusals
    masks: int
    thresholded_jaccard: float | None
    dice: float | None
    pixel_sensitivity: float | None
    pixel_specificity: float | None
    pixel_accuracy: float | None


class HoldoutFigures(Metrics, total=False):
    log_loss: float
    outline: Headlines
