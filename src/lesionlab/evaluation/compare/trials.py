"""Training and scoring every recipe of a comparison on one fold."""

import hashlib
import json
import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lesionlab.core.cache import file_stamp
from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import write_json
from lesionlab.core.progress import Progress, log, silent, tracked
from lesionlab.core.traits import columns_for
from lesionlab.core.types import Array
from lesionlab.core.version import __version__
from lesionlab.datasets.dataset import Dataset
from lesionlab.evaluation.models import input_notes, outcome_of
from lesionlab.evaluation.outcomes import Outcome
from lesionlab.images.decode import read_image, read_mask
from lesionlab.inference.analyzer import Analyzer, Prior
from lesionlab.model.model import Model
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.runner import run_steps, sample_of
from lesionlab.training.budget import Budget
from lesionlab.training.finishing import finish
from lesionlab.training.fitting import fit_steps, run_name
from lesionlab.training.leakage import seen_rows
from lesionlab.training.operating_point import plan_flag
from lesionlab.training.prepared import Prepared, preparation
from lesionlab.training.train import start_job

_TIMED_IMAGES = 16


@dataclass
class Trial:
    outcomes: list[Outcome] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    concerning: list[str] = field(default_factory=list)
    training_seconds: float | None = None
    images_per_second: float | None = None
    error: str = ""
    notes: list[str] = field(default_factory=list)  # on overlap
    alone: list[Outcome] = field(default_factory=list)  # without the inputs, if there are any
    input_notes: list[str] = field(default_factory=list)


class Stores:
    """Prepared images, shared by the recipes that start alike."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[Any, Prepared] = {}

    def of(self, recipe: Recipe) -> Prepared:
        if (key := preparation(recipe)) not in self._open:
            self._open[key] = Prepared(recipe, self._folder, frames=True)
        return self._open[key]

    def close(self) -> None:
        for store in self._open.values():
            store.close()


@dataclass
class Trials:
    """Called with a fold's test rows, gives a Trial per recipe.

    Finished ones are kept in `folder`.
    """

    data: Dataset
    recipes: list[Recipe]
    folder: Path
    time_limit: str | float | None
    epochs: int | None
    seed: int
    device: str
    keep_models: bool
    concerning: Sequence[str] | None = None
    inputs: Sequence[str] = ()
    giveaways: Sequence[str] = ()
    progress: Progress = silent
    # Shared between folds where they run in one process.
    stores: Stores | None = None

    def __call__(self, tested: Array) -> list[Trial]:
        fits: dict[Any, Any] = {}
        checks: dict[Any, Any] = {}
        with ExitStack() as files:
            stores = self.stores or files.enter_context(closing(Stores(self.folder)))
            return [self._trial(recipe, tested, stores, fits, checks) for recipe in self.recipes]

    def stem(self, recipe: Recipe, tested: Array) -> Path:
        name = run_name(
            recipe,
            self.data,
            tested,
            Budget.of(self.time_limit, self.epochs, None),
            self.seed,
            None,
        )
        table = self.data.table
        stamps = [file_stamp(path) for path in (*table["path"], *table["mask"])]
        sides = [self.data.groups.tolist(), table["split"].tolist(), stamps, __version__]
        sides += [list(self.concerning)] if self.concerning else []
        sides += [
            [name, table[columns_for(name, table)].to_numpy().tolist()] for name in self.inputs
        ]
        return self.folder / hashlib.sha256(json.dumps([name, sides]).encode()).hexdigest()[:16]

    def _trial(
        self,
        recipe: Recipe,
        tested: Array,
        stores: Stores,
        fits: dict[Any, Any],
        checks: dict[Any, Any],
    ) -> Trial:
        record = self.stem(recipe, tested).with_suffix(".json")
        if record.exists():
            kept = json.loads(record.read_text())
            lists = {k: [Outcome(**one) for one in kept.get(k, ())] for k in ("outcomes", "alone")}
            return Trial(**kept | lists)
        log.info("Training %s.", recipe.name)
        try:
            trial = self._train_and_score(recipe, tested, stores.of(recipe), fits, checks, record)
        except Exception as error:  # one method's failure must not cost the others' hours
            log.warning("%s failed: %s", recipe.name, error)
            return Trial(error=str(error) or type(error).__name__)
        write_json(record, asdict(trial))
        return trial

    def _train_and_score(
        self,
        recipe: Recipe,
        tested: Array,
        store: Prepared,
        fits: dict[Any, Any],
        checks: dict[Any, Any],
        record: Path,
    ) -> Trial:
        store.add(self.data, self.progress)
        training = self.data.subset(~tested)
        # Every method is charged for reading its training images, whether or not they were cached.
        reading = store.seconds_each * len(training)
        budget = Budget.of(self.time_limit, self.epochs, time.monotonic() - reading)
        job = start_job(
            recipe, training, store, budget, self.folder, self.seed, self.device, self.progress
        )
        job.inputs, job.giveaway_inputs = self.inputs, self.giveaways
        reused = sum(
            fit.seconds
            for steps, (fit, _) in (fits | store.unlearned).items()
            if recipe.steps[: len(steps)] == steps
        )
        fitted = fit_steps(recipe, job, fits)
        if budget.stop.is_set():
            raise KeyboardInterrupt
        model = finish(
            recipe, fitted, job, plan_flag(job.classes, self.concerning, 0.95), {}, checks
        )
        seconds = budget.elapsed() + reused
        if self.keep_models:
            try:
                model.save(record.with_suffix(".lesion"))
            except LesionlabError as error:  # it stays in the ranking all the same
                log.info("%s: %s", recipe.name, error)
        # A resumed comparison must find the network that earlier classifiers were fitted on.
        later = self.recipes[self.recipes.index(recipe) + 1 :]
        if recipe.before_classifier().steps not in [r.before_classifier().steps for r in later]:
            shutil.rmtree(job.checkpoints, ignore_errors=True)

        masks = dict(zip(self.data.table["path"], self.data.table["mask"], strict=True))

        analyzer = Analyzer(model, Prior.of("equal", model))
        choices = [model.inputs, []] if self.inputs else [[]]

        def score(path: str) -> list[Outcome]:
            if path in store.unreadable:
                return [Outcome(status="unreadable", reason=store.unreadable[path])] * len(choices)
            sample, truth = store.get(path)
            run_steps(job.actions, sample)
            if truth is None and masks[path] and sample.mask is not None:
                # A store of features alone keeps no true masks.
                truth = read_mask(masks[path], path)
            assert store.frames is not None
            return [outcome_of(analyzer, sample, store.frames[path], truth, c) for c in choices]

        paths = list(self.data.table["path"][tested])
        outcomes = list(tracked(ordered_map(score, paths), len(paths), "Scoring", self.progress))
        rate = scoring_rate(model, [path for path in paths if path not in store.unreadable])
        seen = seen_rows(
            model.fingerprints, self.data.subset(tested), [store.fingerprints.get(p) for p in paths]
        )
        seen |= np.isin(self.data.groups[tested], training.groups)
        overlap = f"OVERLAP: {seen.sum():,} held-out images repeat training images; see audit."
        notes = [overlap] if seen.any() else []
        return Trial(
            [each[0] for each in outcomes],
            model.classes,
            list(model.flag.concerning),
            seconds,
            rate,
            notes=notes,
            alone=[each[1] for each in outcomes] if self.inputs else [],
            input_notes=input_notes(model.inputs, self.data.subset(tested)),
        )


def scoring_rate(model: Model, paths: list[str]) -> float | None:
    """Images a second on one core, from file to scores, on a few of `paths`."""
    times = []
    for path in paths[:_TIMED_IMAGES]:
        started = time.perf_counter()
        decoded = read_image(path, model.recipe.input_size())
        model.run(sample_of(decoded))
        times.append(time.perf_counter() - started)
    return 1 / sorted(times)[len(times) // 2] if times else None
