"""The shape of a model's `manifest.json`, and of its card. docs/model-file.md explains each key."""

from typing import Any, NotRequired, TypedDict

from lesionlab.core.figures import HoldoutFigures


class RecipeRecord(TypedDict):
    name: str
    description: str
    steps: list[dict[str, Any]]  # "step", and that step's settings


class CalibrationRecord(TypedDict):
    scale: float
    bias: list[float]


class FlagRecord(TypedDict):
    concerning: list[str]
    target_sensitivity: float
    threshold: float | None


class ImageTypeRecord(TypedDict):
    calibration: CalibrationRecord
    threshold: float | None
    floors: list[float] | None
    holdout: NotRequired[HoldoutFigures]


class CombinationRecord(TypedDict):
    image_types: list[str]
    inputs: bool
    weights: list[float]
    threshold: float | None
    floors: list[float] | None
    holdout: NotRequired[HoldoutFigures]


class InputRecord(TypedDict):
    name: str
    evidence: list[list[float]]
    levels: list[str]
    knots: list[float]
    limits: list[float]


class InputCheckRecord(TypedDict):
    least_sharpness: float
    farthest: float
    needs_lesion: bool
    needs_colour: bool
    most_padding: float
    largest_second: float
    reasons: list[str]


class Credit(TypedDict):
    name: str
    credit: str
    licence: str
    images: int


class TrainingRecord(TypedDict):
    images: int
    class_counts: list[int]
    unreadable: int
    leaky: bool
    giveaway_inputs: list[str]
    interrupted: bool
    time_limit: float | None
    epochs: int | None
    seed: int
    steps: list[dict[str, object]]


class OperatingPoint(TypedDict):
    """What the holdout decides, and `calibrate` replaces."""

    calibration: CalibrationRecord
    flag: FlagRecord
    floors: list[float] | None
    image_types: dict[str, ImageTypeRecord]
    inputs: list[InputRecord]
    combinations: list[CombinationRecord]
    holdout: HoldoutFigures


class Manifest(OperatingPoint):
    format_version: int
    recipe: RecipeRecord
    members: int
    classes: list[str]
    priors: list[float]
    lesion_free: list[str]
    input_check: InputCheckRecord
    licence: str
    data: list[Credit]
    training: TrainingRecord
    libraries: dict[str, str]


class CloseUpRecord(TypedDict):
    network: str
    input_size: list[int]


class Card(Manifest):
    network: str | None
    input_size: list[int] | None
    close_ups: list[CloseUpRecord]
    class_names: dict[str, str]
    limits: list[str]
