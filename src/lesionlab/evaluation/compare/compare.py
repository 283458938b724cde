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

from lesionlab.core.classes import find_class
from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath, fitting_name, folders_of
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, log, silent
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.frames import Table
from lesionlab.datasets.loading import as_dataset
from lesionlab.evaluation.compare.baseline import find_baseline
from lesionlab.evaluation.compare.methods import Methods, NamedMethod, line_up
from lesionlab.evaluation.compare.ranking import Comparison, Entry, comparison_outputs
from lesionlab.evaluation.compare.trials import Stores, Trial, Trials, scoring_rate
from lesionlab.evaluation.evaluate import run_of_model
from lesionlab.evaluation.outcomes import Run
from lesionlab.evaluation.report import Evaluation
from lesionlab.evaluation.tables import runs_of_table
from lesionlab.model.model import Model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.training.budget import Budget
from lesionlab.training.fitting import check_ready
from lesionlab.training.operating_point import default_concerning, plan_flag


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
    tables = [c for c in named if not isinstance(c.method, Model | Recipe)]
    only_tables = len(tables) == len(named)
    whole = as_dataset(data, files=not only_tables)
    folders = folders_of(whole.table["path"])
    stems = _stems([c.name for c in named if isinstance(c.method, Model | Recipe)])
    if out is not None:
        given = [c.method for c in tables if isinstance(c.method, Path)]
        comparison_outputs(out, folders, stems, [*whole.tables, *given])
    concerning = plan_flag(whole.classes, concerning, 0.95).concerning if concerning else None
    recipes = {
        c.name: replace(c.method, name=c.name) for c in named if isinstance(c.method, Recipe)
    }
    data = whole.with_sides_apart() if recipes and not allow_overlap else whole
    data, tests = _plan(data, folds, seed, only_tables=only_tables)
    rows = np.concatenate([np.flatnonzero(tested) for tested in tests])
    scored = data.subset(np.any(tests, axis=0))
    # Before the training, since a table may hold several readers, and one of them the baseline.
    entries = [entry for c in tables for entry in _table_entries(c, scored, whole)]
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
            entries.append(_model_entry(c.name, c.method, scored, allow_overlap, progress))
        elif isinstance(c.method, Recipe):
            entries.append(_recipe_entry(c.name, pooled[c.name], allow_overlap or data.leaky))
    fold_of = np.argmax(tests, axis=0)[np.any(tests, axis=0)]
    evaluations, failures = _evaluate(entries, scored, concerning)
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


def _table_entries(named: NamedMethod, data: Dataset, whole: Dataset) -> list[Entry]:
    assert not isinstance(named.method, Model | Recipe)
    try:
        return [
            Entry(run.name, run) for run in runs_of_table(named.method, named.name, data, whole)
        ]
    except LesionlabError as error:
        return [_failed(named.name, error)]


def _model_entry(
    name: str, model: Model, data: Dataset, allow_overlap: bool, progress: Progress
) -> Entry:
    try:
        run = replace(run_of_model(model, data, allow_overlap, 1, progress), name=name)
    except LesionlabError as error:
        return _failed(name, error)
    rows = zip(data.table["path"], run.outcomes, strict=True)
    readable = [path for path, outcome in rows if outcome.status != "unreadable"]
    return Entry(name, run, None, scoring_rate(model, readable))


def _recipe_entry(name: str, trial: Trial, allow_overlap: bool) -> Entry:
    if trial.notes and not allow_overlap:
        return _failed(name, f"{trial.notes[0]} Give --allow-overlap to rank it all the same.")
    if trial.error:
        return Entry(name, error=trial.error)
    run = Run(
        name, trial.outcomes, trial.classes, trial.concerning, equal_priors=True, leaks=trial.notes
    )
    return Entry(name, run, trial.training_seconds, trial.images_per_second)


def _failed(name: str, error: object) -> Entry:
    log.warning("%s failed: %s", name, error)
    return Entry(name, error=str(error))


def _evaluate(
    entries: list[Entry], data: Dataset, concerning: Sequence[str] | None
) -> tuple[dict[str, Evaluation], dict[str, str]]:
    """The evaluations and the failures. A method that knows no cancers takes a model's word."""
    evaluations, failures = {}, {e.name: e.error for e in entries if not e.run}
    runs = [entry.run for entry in entries if entry.run]
    known = next((run.concerning for run in runs if run.manifest and run.concerning), ())
    for run in runs:
        cancers = concerning or run.concerning or default_concerning(run.classes) or known
        run.concerning = [name for name in run.classes if find_class(name, cancers)]
        try:
            found = Evaluation(data, run)
            if not len(found.truth):
                raise LesionlabError("The images have no labels.")
            evaluations[run.name] = found
        except LesionlabError as error:
            failures[run.name] = _failed(run.name, error).error
    return evaluations, failures
