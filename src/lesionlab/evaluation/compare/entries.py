"""The lines of a comparison. One method may give several, or fail without stopping the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lesionlab.core.classes import find_class
from lesionlab.core.errors import LesionlabError
from lesionlab.core.progress import Progress, log
from lesionlab.core.traits import columns_for
from lesionlab.datasets.dataset import Dataset
from lesionlab.evaluation.compare.methods import NamedMethod
from lesionlab.evaluation.compare.trials import Trial, scoring_rate
from lesionlab.evaluation.models import giveaway_notes, runs_of_model
from lesionlab.evaluation.outcomes import Run
from lesionlab.evaluation.report import Evaluation
from lesionlab.evaluation.tables import runs_of_table
from lesionlab.model.inputs import Input
from lesionlab.model.model import Model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.training.operating_point import default_concerning

ALONE = " (images alone)"  # a method with inputs has a second line without them


@dataclass(frozen=True)
class Entry:
    name: str
    run: Run | None = None
    training_seconds: float | None = None
    images_per_second: float | None = None
    error: str = ""


def table_entries(named: NamedMethod, data: Dataset, whole: Dataset) -> list[Entry]:
    assert not isinstance(named.method, Model | Recipe)
    try:
        return [
            Entry(run.name, run) for run in runs_of_table(named.method, named.name, data, whole)
        ]
    except LesionlabError as error:
        return [_failed(named.name, error)]


def model_inputs(model: Model, names: Sequence[str] | None) -> list[Input]:
    """Those of `--inputs` that a stored model takes. Without the option, as in `evaluate`."""
    if names is None:
        return model.chosen_inputs(None)
    return [column for column in model.inputs if columns_for(column.name, names)]


def model_entries(
    name: str,
    model: Model,
    inputs: Sequence[Input],
    data: Dataset,
    allow_overlap: bool,
    progress: Progress,
) -> list[Entry]:
    try:
        runs = runs_of_model(
            model, data, [inputs, []] if inputs else [[]], allow_overlap, 1, progress
        )
    except LesionlabError as error:
        return [_failed(name, error)]
    rows = zip(data.table["path"], runs[0].outcomes, strict=True)
    rate = scoring_rate(model, [path for path, outcome in rows if outcome.status != "unreadable"])
    return [
        Entry(title, replace(run, name=title), None, rate)
        for title, run in zip((name, name + ALONE), runs, strict=False)
    ]


def recipe_entries(
    name: str, trial: Trial, giveaways: Sequence[str], allow_overlap: bool
) -> list[Entry]:
    if trial.notes and not allow_overlap:
        return [_failed(name, f"{trial.notes[0]} Give --allow-overlap to rank it all the same.")]
    if trial.error:
        return [Entry(name, error=trial.error)]
    run = Run(
        name, trial.outcomes, trial.classes, trial.concerning, equal_priors=True, leaks=trial.notes
    )
    runs = [replace(run, leaks=[*run.leaks, *giveaway_notes(giveaways)], notes=trial.input_notes)]
    runs += [replace(run, name=name + ALONE, outcomes=trial.alone)] if trial.alone else []
    return [Entry(r.name, r, trial.training_seconds, trial.images_per_second) for r in runs]


def _failed(name: str, error: object) -> Entry:
    log.warning("%s failed: %s", name, error)
    return Entry(name, error=str(error))


def evaluate_entries(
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
            if not len(found.truth) and not found.cancer:
                raise LesionlabError("The images have no labels.")
            evaluations[run.name] = found
        except LesionlabError as error:
            failures[run.name] = _failed(run.name, error).error
    return evaluations, failures
