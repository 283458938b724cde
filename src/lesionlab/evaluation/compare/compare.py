"""Several methods on the same held-out images."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath, folders_of
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, log, silent
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.frames import Table
from lesionlab.datasets.loading import as_dataset
from lesionlab.evaluation.compare.methods import Methods, NamedMethod, line_up
from lesionlab.evaluation.compare.ranking import Comparison, Entry, comparison_outputs
from lesionlab.evaluation.compare.trials import Stores, Trial, Trials, scoring_rate
from lesionlab.evaluation.evaluate import outcomes_of_model, outcomes_of_table
from lesionlab.evaluation.report import Evaluation
from lesionlab.model.model import Model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.training.budget import Budget
from lesionlab.training.fitting import check_ready


def compare(
    data: Dataset | Table,
    methods: Methods,
    *,
    out: AnyPath | None = None,
    folds: int | None = None,
    time_limit: str | float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    allow_overlap: bool = False,
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Rank methods on the same held-out images.

    They are scored on the data's `test` rows, or on a fifth of its groups if it has none.

    Parameters
    ----------
    data
        A data set, a folder, a label table or a DataFrame.
    methods
        A list, or a dictionary that names them. Each is anything that `train` takes as a method, a
        trained model, or a table or DataFrame of predictions.
    out
        A folder for the results and the models. The same call resumes there.
    folds
        Score on this many grouped folds of the rows that are not marked `test` instead.
    time_limit, epochs, seed, device
        As for `train`, for each method and fold.
    options
        Settings for the recipes that have that step. A list of values makes a grid.
    allow_overlap
        Rank even a method that trained on held-out images.
    scheduler, progress
        As for `analyze`.

    Returns
    -------
    Comparison
        The ranking, and each method's evaluation.

    Examples
    --------
    >>> compare("clinic", ["default", "linear-probe"], folds=5)  # doctest: +SKIP
    """
    named = line_up(methods, options or {})
    Budget.of(time_limit, epochs, None)
    data = as_dataset(data)
    folders = folders_of(data.table["path"])
    if out is not None:
        tables = [c.method for c in named if isinstance(c.method, Path)]
        comparison_outputs(out, folders, [*data.tables, *tables])
    trains = any(isinstance(c.method, Recipe) for c in named)
    data, tests = _plan(data, folds, seed, keep_apart=trains and not allow_overlap)
    rows = np.concatenate([np.flatnonzero(tested) for tested in tests])
    scored = data.subset(np.any(tests, axis=0))
    recipes = {
        c.name: replace(c.method, name=c.name) for c in named if isinstance(c.method, Recipe)
    }
    saved = {name: Path(out or "") / "models" / f"{file_name(name)}.lesion" for name in recipes}
    models = Outputs("compare", saved.values() if out and not folds else [], folders)
    for recipe in recipes.values():
        check_ready(recipe, data.classes, "auto" if scheduler else device)
    with ExitStack() as files:
        folder = (
            Path(out).absolute() / ".trials"
            if out
            else Path(files.enter_context(tempfile.TemporaryDirectory()))
        )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        trials = Trials(
            data,
            list(recipes.values()),
            folder,
            time_limit,
            epochs,
            seed,
            device,
            keep_models=bool(out) and not folds,
        )
        if scheduler:
            from lesionlab.parallel.cluster import cluster_map

            trials.data = data.with_absolute_paths()
            by_fold = list(
                cluster_map(
                    trials,
                    tests,
                    scheduler,
                    lambda _: [Trial(error="its worker died")] * len(recipes),
                    chunk=1,
                )
            )
        else:
            trials.progress, trials.stores = progress, files.enter_context(closing(Stores(folder)))
            by_fold = [trials(tested) for tested in tests]
        pooled = {
            name: _pool([fold[n] for fold in by_fold], rows) for n, name in enumerate(recipes)
        }
        with models.writing():
            for name, recipe in recipes.items():
                if out and (kept := trials.stem(recipe, tests[0]).with_suffix(".lesion")).exists():
                    saved[name].parent.mkdir(exist_ok=True)
                    shutil.move(kept, saved[name])
    entries = [_entry(c, pooled.get(c.name), scored, allow_overlap, progress) for c in named]
    fold_of = np.argmax(tests, axis=0)[np.any(tests, axis=0)]
    comparison = Comparison(entries, scored, fold_of, folders)
    if out is not None:
        comparison.save(out)
    return comparison


def file_name(method: str) -> str:
    return re.sub(r"[^\w.=-]+", "_", method).strip("._")


def _plan(
    data: Dataset, folds: int | None, seed: int, *, keep_apart: bool
) -> tuple[Dataset, list[Array]]:
    """The rows in play, and which of them each fold tests."""
    data = data.with_sides_apart() if keep_apart else data
    tested = (data.table["split"] == "test").to_numpy()
    if folds is not None:
        data = data.subset(~tested)
        data.table["split"] = ""
        fold = data.folds(folds, seed)
        return data, [fold == n for n in range(folds)]
    if not tested.any():
        tested = data.table["path"].isin(data.split(0.2, seed)[1].table["path"]).to_numpy()
    return data, [tested]


def _pool(trials: list[Trial], rows: Array) -> Trial:
    """One trial from those of every fold, with its outcomes in the data's order."""
    if failed := next((trial for trial in trials if trial.error), None):
        return failed
    if any(trial.classes != trials[0].classes for trial in trials):
        return Trial(error="A class is missing from a fold's training rows; use fewer folds.")
    outcomes = [outcome for trial in trials for outcome in trial.outcomes]
    return replace(
        trials[0],
        notes=[note for trial in trials for note in trial.notes][:1],
        outcomes=[outcomes[n] for n in np.argsort(rows)],
        training_seconds=float(np.mean([trial.training_seconds or 0 for trial in trials])),
    )


def _entry(
    named: NamedMethod,
    trial: Trial | None,
    data: Dataset,
    allow_overlap: bool,
    progress: Progress,
) -> Entry:
    method, notes = named.method, trial.notes if trial else []
    try:
        if isinstance(method, Model):
            outcomes, notes = outcomes_of_model(method, data, allow_overlap, 1, progress)
            readable = [
                p
                for p, o in zip(data.table["path"], outcomes, strict=True)
                if o.status != "unreadable"
            ]
            trial = Trial(
                outcomes,
                method.classes,
                list(method.flag.concerning),
                None,
                scoring_rate(method, readable),
            )
        elif not isinstance(method, Recipe):
            classes, outcomes = outcomes_of_table(method, data)
            trial = Trial(outcomes, classes)
        assert trial is not None
        if trial.notes and not (allow_overlap or data.leaky):
            raise LesionlabError(f"{trial.notes[0]} Give --allow-overlap to rank it all the same.")
        if trial.error:
            return Entry(named.name, error=trial.error)
        found = Evaluation(
            data,
            trial.outcomes,
            trial.classes,
            named.name,
            concerning=trial.concerning,
            notes=notes,
        )
    except LesionlabError as error:
        log.warning("%s failed: %s", named.name, error)
        return Entry(named.name, error=str(error))
    return Entry(named.name, found, trial.training_seconds, trial.images_per_second)
