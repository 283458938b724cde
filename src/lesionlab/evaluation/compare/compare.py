"""Several methods on the same held-out images."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath, fitting_name, folders_of
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, silent
from lesionlab.core.traits import as_names
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.frames import Table
from lesionlab.datasets.loading import as_dataset
from lesionlab.evaluation.compare.baseline import find_baseline
from lesionlab.evaluation.compare.entries import (
    ALONE,
    evaluate_entries,
    model_entries,
    model_inputs,
    recipe_entries,
    table_entries,
)
from lesionlab.evaluation.compare.methods import Methods, line_up, with_ablations
from lesionlab.evaluation.compare.ranking import Comparison, comparison_outputs
from lesionlab.evaluation.compare.trials import Stores, Trial, Trials
from lesionlab.model.model import Model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.training.budget import Budget
from lesionlab.training.fitting import check_ready
from lesionlab.training.inputs.choosing import check_inputs
from lesionlab.training.operating_point import plan_flag


def compare(
    data: Dataset | Table,
    methods: Methods,
    *,
    out: AnyPath | None = None,
    baseline: str | None = None,
    folds: int | None = None,
    concerning: Sequence[str] | None = None,
    time_limit: str | float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    ablate: bool = False,
    inputs: Sequence[str] | None = None,
    allow_giveaway: bool = False,
    allow_overlap: bool = False,
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Rank methods on the same held-out images.

    They are scored on the data's `test` rows, or on a fifth of its groups if it has none. Tables
    alone are then scored on every row.

    Parameters
    ----------
    data
        A data set, a folder, a label table or a DataFrame.
    methods
        A list, or a dictionary that names them. Each is anything that `train` takes as a method, a
        trained model, or a table or DataFrame of predictions or of readers' diagnoses.
    out
        A folder for the results and the models. The same call resumes there.
    baseline
        The name of the method against which every other is tested.
    folds
        Score on this many grouped folds of the rows that are not marked `test` instead.
    concerning
        The classes that count as cancer, for every method. The default is the known cancers.
    time_limit, epochs, seed, device
        As for `train`, for each method and fold.
    options
        Settings for the recipes that have that step. A list of values makes a grid.
    ablate
        Also run each recipe with each of its stages switched off in turn.
    inputs, allow_giveaway
        As for `train`. Each method that takes inputs is also ranked as `NAME (images alone)`.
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
    named = with_ablations(named) if ablate else named
    Budget.of(time_limit, epochs, None)
    tables = [c for c in named if not isinstance(c.method, Model | Recipe)]
    only_tables = len(tables) == len(named)
    whole = as_dataset(data, files=not only_tables)
    folders = folders_of(whole.table["path"])
    names = None if inputs is None else as_names(inputs)
    given_to = {c.name: model_inputs(c.method, names) for c in named if isinstance(c.method, Model)}
    recipes = {
        c.name: replace(c.method, name=c.name) for c in named if isinstance(c.method, Recipe)
    }
    with_inputs = [*(name for name in given_to if given_to[name]), *(recipes if names else ())]
    if names and not with_inputs:
        raise LesionlabError(
            f"No method takes the inputs {some(names)}; add a recipe, or leave them out."
        )
    stems = _stems([*recipes, *given_to, *(name + ALONE for name in with_inputs)])
    if out is not None:
        given = [c.method for c in tables if isinstance(c.method, Path)]
        comparison_outputs(out, folders, stems, [*whole.tables, *given])
    concerning = plan_flag(whole.classes, concerning, 0.95).concerning if concerning else None
    data = whole.with_sides_apart() if recipes and not allow_overlap else whole
    giveaways = check_inputs(data, names or (), insist=allow_giveaway) if recipes else []
    data, tests = _plan(data, folds, seed, only_tables=only_tables)
    rows = np.concatenate([np.flatnonzero(tested) for tested in tests])
    scored = data.subset(np.any(tests, axis=0))
    # Before the training, since a table may hold several readers, and one of them the baseline.
    entries = [entry for c in tables for entry in table_entries(c, scored, whole)]
    if baseline is not None:
        baseline = find_baseline(baseline, [*stems, *(entry.name for entry in entries)])
    saved = {name: Path(out or "") / "models" / f"{stems[name]}.lesion" for name in recipes}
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
            concerning=concerning,
            inputs=names or (),
            giveaways=giveaways,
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
    for c in named:
        if isinstance(c.method, Model):
            entries += model_entries(
                c.name, c.method, given_to[c.name], scored, allow_overlap, progress
            )
        elif isinstance(c.method, Recipe):
            entries += recipe_entries(
                c.name, pooled[c.name], giveaways, allow_overlap or data.leaky
            )
    fold_of = np.argmax(tests, axis=0)[np.any(tests, axis=0)]
    evaluations, failures = evaluate_entries(entries, scored, concerning)
    comparison = Comparison(
        entries, evaluations, failures, baseline, scored.groups, fold_of, folders, stems
    )
    if out is not None:
        comparison.save(out)
    return comparison


def file_name(method: str) -> str:
    return re.sub(r"[^\w.=-]+", "_", method).strip("._")


def _stems(methods: Sequence[str]) -> dict[str, str]:
    """A name for each method's files, which no other has even where case is ignored.

    >>> _stems(["runs/a b", "runs/A_b"])
    {'runs/a b': 'runs_a_b', 'runs/A_b': 'runs_A_b_2'}
    """
    stems, seen = {}, Counter[str]()
    for method in methods:
        seen[key := file_name(method).casefold()] += 1
        ending = f"_{seen[key]}" * (seen[key] > 1) + ".lesion"
        stems[method] = fitting_name(file_name(method), ending).removesuffix(".lesion")
    return stems


def _plan(
    data: Dataset, folds: int | None, seed: int, *, only_tables: bool
) -> tuple[Dataset, list[Array]]:
    """The rows in play, and which of them each fold tests."""
    tested = (data.table["split"] == "test").to_numpy()
    if folds is not None:
        data = data.subset(~tested)
        data.table["split"] = ""
        fold = data.folds(folds, seed)
        return data, [fold == n for n in range(folds)]
    if only_tables and (data.table["split"] == "").all():  # nothing needs rows to train on
        return data, [~tested]
    if not tested.any():
        tested = data.draw_test_rows(0.2, seed)
    return data, [tested]


def _pool(trials: list[Trial], rows: Array) -> Trial:
    """One trial from those of every fold, with its outcomes in the data's order."""
    if failed := next((trial for trial in trials if trial.error), None):
        return failed
    if any(trial.classes != trials[0].classes for trial in trials):
        return Trial(error="A class is missing from a fold's training rows; use fewer folds.")
    outcomes = [outcome for trial in trials for outcome in trial.outcomes]
    alone = [outcome for trial in trials for outcome in trial.alone]
    return replace(
        trials[0],
        notes=[note for trial in trials for note in trial.notes][:1],
        outcomes=[outcomes[n] for n in np.argsort(rows)],
        alone=[alone[n] for n in np.argsort(rows)] if alone else [],
        input_notes=[note for trial in trials for note in trial.input_notes],
        training_seconds=float(np.mean([trial.training_seconds or 0 for trial in trials])),
    )
