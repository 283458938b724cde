"""The shapes of `metrics.json`, and of the figures on a model's card.

A figure is None where it is undefined, and so is an interval where the groups are too few.
"""

from typing import NotRequired, TypedDict

type Intervals = dict[str, list[float] | None]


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
    rule: str  # "flag", or "top class" for a method that has none


class ThresholdFigures(TypedDict):
    fixed: str  # "specificity" or "sensitivity"
    at: float
    threshold: float | None
    sensitivity: float
    specificity: float
    positive_predictive_value: float | None
    negative_predictive_value: float | None
    intervals: Intervals


class DecisionCurve(TypedDict):
    thresholds: list[float]
    net_benefit: list[float]
    treat_all: list[float]
    flag: NotRequired[list[float]]
    rescaled: bool  # whether scores for equal priors were turned into risks at the prevalence


class CancerFigures(TypedDict):
    concerning: list[str]
    cancers: int
    benign: int
    prevalence: float
    operating_points: NotRequired[list[ThresholdFigures]]
    decision_curve: NotRequired[DecisionCurve]


class SubgroupFlag(TypedDict):
    """A difference is from all other images. A verdict is lower, higher, similar or too few."""

    cancers: int
    benign: int
    sensitivity: float | None
    specificity: float | None
    sensitivity_difference: float | None
    specificity_difference: float | None
    sensitivity_verdict: str
    specificity_verdict: str
    intervals: Intervals


class SubgroupFigures(Headlines, total=False):
    classes: int
    flag: SubgroupFlag


class PairedDifference(TypedDict):
    difference: float
    interval: list[float] | None
    p: float | None
    p_holm: NotRequired[float]


class LesionFigures(Headlines, total=False):
    lesions: int


class Refusals(TypedDict, total=False):
    count: int
    reasons: dict[str, int]
    by_class: dict[str, dict[str, int]]
    by_skin_type: dict[str, dict[str, int]]


class Coverage(TypedDict):
    coverage: float
    intervals: Intervals


class PossibleFigures(Coverage):
    """How often the classes that cannot be ruled out hold the true one, and how many they are."""

    mean_size: float
    by_class: dict[str, Coverage]


class Stage(TypedDict):
    """A box of the flow diagram, with what left the study after it."""

    stage: str
    images: int
    details: list[str]
    left_as: str  # "left out" or "set aside"
    left_out: dict[str, int]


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
    cancer: CancerFigures
    possible: PossibleFigures
    flow: list[Stage]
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
