"""What the fitting of a step is given, and what it returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lesionlab.core.progress import Progress, tracked
from lesionlab.core.types import Array, Mask
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.label_sets import single_classes
from lesionlab.datasets.public import image_types
from lesionlab.images.fingerprint import matching_pairs
from lesionlab.model.model import Model
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.runner import run_steps
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Parts, Step
from lesionlab.training.budget import Budget
from lesionlab.training.prepared import Prepared


@dataclass
class Job:
    data: Dataset
    classes: list[str]
    allowed: Array  # rows x classes: the one class of each row, several, or none
    holdout: Array
    prepared: Prepared
    budget: Budget
    seed: int
    device: str
    checkpoints: Path
    progress: Progress
    # The exported form of the steps since the first fitted one.
    actions: list[Action] = field(default_factory=list)
    base: Model | None = None  # the model to fine-tune
    distils: bool = False  # `base` only teaches, since the encoder is another
    known_groups: Array | None = None  # the rows whose group `base` has learned
    pending_holdout: int = 0  # rows to score afterwards, if more than its own holdout
    inputs: Sequence[str] = ()  # the columns that are scored beside the image
    giveaway_inputs: Sequence[str] = ()
    images_to_refuse: int = 0
    lesion_free: list[str] = field(default_factory=list)  # classes with nothing to outline
    lesion_free_named: bool = False  # by the user, so that none is added
    closing_seconds: float = 1.0  # set aside for what follows the training loops
    networks_left: int = 0  # that have yet to take their share of the time

    def __post_init__(self) -> None:
        self._paths = list(self.data.table["path"])
        self.labels = single_classes(self.allowed)  # position in `classes`, or -1
        self.learned = np.zeros(len(self.data), bool)  # the very images that `base` trained on
        if self.base:
            prints = np.array(self.prepared.fingerprints_of(self.data))
            self.learned[matching_pairs(prints, self.base.learned)[:, 0]] = True
        self.image_types = image_types(self.data.table)

    def example(self, row: int, *, mask_suffices: bool = False) -> tuple[Sample, Mask | None]:
        """A row as the step being fitted will see it, and its true mask.

        With `mask_suffices`, the step before is run only for rows that have no true mask.
        """
        sample, truth = self.prepared.get(self._paths[row])
        skip_last = mask_suffices and truth is not None
        return run_steps(self.actions[:-1] if skip_last else self.actions, sample), truth

    def map[T](
        self, function: Callable[[Sample, Mask | None], T], rows: Array, phase: str
    ) -> Iterator[T]:
        results = ordered_map(lambda row: function(*self.example(row)), rows)
        return tracked(results, len(rows), phase, self.progress)

    def has_masks(self) -> bool:
        return bool((self.data.table["mask"][~self.holdout] != "").any())

    def rows_to_score(self) -> int:
        return max(self.pending_holdout, int(self.holdout.sum()))

    def check_images(self) -> int:
        """How many images the input check is fitted on: what a few percent of the time affords."""
        return min(len(self.data), 2000, max(400, int(self.budget.seconds or 600)))

    def labelled_rows(self, *, holdout: bool) -> Array:
        return np.flatnonzero((self.holdout == holdout) & (self.labels >= 0))


@dataclass(frozen=True)
class Fit:
    step: Step  # with every "auto" setting resolved
    parts: Parts
    details: dict[str, object] = field(default_factory=dict)  # for the model card
    # From a step that trained on the holdout: cross-fitted scores of its labelled rows.
    holdout_scores: Array | None = None
    seconds: float = 0.0
