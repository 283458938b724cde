"""Training a model."""

import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from lesionlab.core.classes import choose_classes, find_class
from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath, folders_of
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, log, silent
from lesionlab.core.traits import as_names
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.frames import Table
from lesionlab.datasets.label_sets import allowed_classes
from lesionlab.datasets.loading import as_dataset
from lesionlab.images.finding import list_images
from lesionlab.model.file import check_model_name
from lesionlab.model.model import Model, as_model
from lesionlab.pipeline.methods import Method, as_recipe
from lesionlab.pipeline.recipe import Recipe
from lesionlab.training.budget import Budget
from lesionlab.training.fine_tuning import recipe_from
from lesionlab.training.finishing import finish
from lesionlab.training.fitting import check_ready, fit_steps, run_name
from lesionlab.training.folds import check_folds, fit_members
from lesionlab.training.holdout import choose_holdout
from lesionlab.training.inputs.choosing import check_inputs
from lesionlab.training.job import Job
from lesionlab.training.leakage import known_patients, seen_rows
from lesionlab.training.lesion_free import plan_lesion_free
from lesionlab.training.operating_point import plan_flag
from lesionlab.training.prepared import Prepared


def train(
    data: Dataset | Table,
    method: Method = "default",
    *,
    out: AnyPath | None = None,
    from_model: Model | AnyPath | None = None,
    time_limit: str | float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    encoder: AnyPath | Sequence[AnyPath] | None = None,
    options: Mapping[str, Any] | None = None,
    int8: bool = False,
    inputs: Sequence[str] | None = None,
    allow_giveaway: bool = False,
    folds: int | None = None,
    concerning: Sequence[str] | None = None,
    target_sensitivity: float = 0.95,
    lesion_free: Sequence[str] | None = None,
    refuse: Mapping[str, AnyPath] | None = None,
    device: str = "auto",
    progress: Progress = silent,
    started: float | None = None,
) -> Model:
    """Fit a method on every row that is not marked `test`, and calibrate it.

    Parameters
    ----------
    data
        A data set, a folder, a label table or a DataFrame.
    method
        A recipe's name or file, a `Recipe`, a scikit-learn classifier or a PyTorch module.
    out
        A `.lesion` file to write. The same call resumes from the checkpoints in `<out>.checkpoint`.
    from_model
        A model, its path, `"bundled"` or `"fast"`, to fine-tune to the same or new classes.
    time_limit
        Seconds, or a text such as `"1h30m"`. It covers the whole call; the default is ten minutes.
    epochs
        Train this many epochs instead. With `seed`, that repeats a run exactly.
    seed
        Seeds every random choice.
    encoder
        A timm name or a local folder, or several for a stack. With `from_model`, it is taught by
        that model.
    options
        Settings of the recipe to change, such as `{"network.size": [160, 224]}`.
    int8
        Store the network in 8-bit integers, which run faster, unless the holdout shows a loss.
    inputs
        Columns of the data to score beside the image, such as `["age", "sex", "site"]`.
    allow_giveaway
        Accept even an input that seems to give the diagnosis away.
    folds
        Train an ensemble of this many models, and calibrate on every row's out-of-fold scores.
    concerning
        The classes that the flag is for. The default is the known cancers.
    target_sensitivity
        What the flag's threshold is set for.
    lesion_free
        The classes with no single lesion to outline. The default is healthy skin and known rashes.
    refuse
        For each reason, a folder of images that the input check should refuse for it.
    device
        `auto`, `cpu`, `cuda` or `mps`.
    progress
        As for `analyze`.
    started
        The `time.monotonic()` from which the time limit runs, if that is before this call.

    Returns
    -------
    Model
        The trained model.

    Examples
    --------
    >>> train("clinic", from_model="bundled", time_limit="5m", out="ours.lesion")  # doctest: +SKIP
    """
    budget = Budget.of(time_limit, epochs, started)
    check_folds(folds)
    base = None if from_model is None else as_model(from_model)
    if base and method != "default":
        raise LesionlabError("--from brings its own recipe; leave out --method.")
    options = {**(options or {}), "network.int8": True} if int8 else options
    recipe = recipe_from(base, options, encoder) if base else as_recipe(method, options, encoder)
    if out is not None:
        check_model_name(out := Path(out), [None if isinstance(from_model, Model) else from_model])
    data = as_dataset(data)
    check_ready(recipe, data.classes, device, saving=out is not None)
    sources = folders_of(data.table["path"])
    if out is not None:
        Outputs("train", [out], sources)  # refuses another job's file before any work
    if base and concerning is None and all(find_class(c, base.classes) for c in data.classes):
        inherited = [name for name in data.classes if find_class(name, base.flag.concerning)]
        concerning = inherited if 0 < len(inherited) < len(data.classes) else None
    if data.classes:  # a wrong option should not wait for the images
        plan_flag(data.classes, concerning, target_sensitivity)
        choose_classes(lesion_free or (), data.classes, "--lesion-free")
    to_refuse = {reason: list_images([folder]) for reason, folder in (refuse or {}).items()}
    data = _training_rows(data, budget)
    giveaways = check_inputs(data, inputs := as_names(inputs or ()), insist=allow_giveaway)
    with (
        _workspace(out) as folder,
        closing(Prepared(recipe, folder)) as prepared,
    ):
        job = start_job(recipe, data, prepared, budget, folder, seed, device, progress, base)
        if lesion_free is not None:
            job.lesion_free = choose_classes(lesion_free, job.classes, "--lesion-free")
            job.lesion_free_named = True
        job.images_to_refuse = sum(map(len, to_refuse.values()))
        job.distils = bool(base and encoder)
        job.inputs, job.giveaway_inputs = inputs, giveaways
        flag = plan_flag(job.classes, concerning, target_sensitivity)
        (fits, first), *others = (
            fit_members(recipe, job, folds) if folds else [(fit_steps(recipe, job), job)]
        )
        model = finish(recipe, fits, first, flag, to_refuse, others=others)
        if out is not None:
            if budget.stop.is_set() and out.exists():
                out = out.with_suffix(".interrupted.lesion")  # the earlier model may be better
            with Outputs("train", [out], sources).writing():
                model.save(out)
            log.info(
                "Saved %s.%s",
                out,
                " The same command resumes the run." if budget.stop.is_set() else "",
            )
        if not budget.stop.is_set():
            shutil.rmtree(job.checkpoints, ignore_errors=True)
    return model


def start_job(
    recipe: Recipe,
    data: Dataset,
    prepared: Prepared,
    budget: Budget,
    folder: Path,
    seed: int,
    device: str,
    progress: Progress,
    base: Model | None = None,
) -> Job:
    """Choose the rows, read their images, and draw the inner holdout."""
    if seed < 0:
        raise LesionlabError(f"--seed cannot be negative, as {seed} is.")
    data = _training_rows(data, budget)
    if not len(data):
        raise LesionlabError(
            "Every row is marked test, and nothing trains on those; give training data."
        )
    data = data.subset((data.table["label"] != "") | (data.table["mask"] != ""))
    _check_classes(data)
    prepared.add(data, progress)
    data = data.subset(~data.table["path"].isin(prepared.unreadable))
    _check_classes(data)
    allowed = allowed_classes(data.table["label"], data.classes, "The data")
    known = (base.learned, base.fingerprints) if base else ()
    history = [seen_rows(prints, data, prepared.fingerprints_of(data)) for prints in known]
    if base:  # other photos of the old patients would flatter it too
        history[0] |= known_patients(base, data) & ~history[1]
    holdout = choose_holdout(data, seed, *history)
    checkpoints = folder / run_name(recipe.before_classifier(), data, holdout, budget, seed, base)
    job = Job(
        data,
        data.classes,
        allowed,
        holdout,
        prepared,
        budget,
        seed,
        device,
        checkpoints,
        progress,
        base=base,
        known_groups=history[0] if base else None,
    )
    job.lesion_free = plan_lesion_free(job)
    return job


def _training_rows(data: Dataset, budget: Budget) -> Dataset:
    grouping = time.monotonic()
    data = data.for_training()
    data.groups  # noqa: B018 - found once for a folder and then cached, so not charged to this run
    budget.started += time.monotonic() - grouping
    return data


def _check_classes(data: Dataset) -> None:
    if len(data.classes) < 2:
        found = (
            f"only the class {data.classes[0]}" if data.classes else "no readable labelled image"
        )
        raise LesionlabError(
            f"Training needs at least two classes, but there is {found}; "
            "use a folder per class, or a table with a label column."
        )


@contextmanager
def _workspace(out: Path | None) -> Iterator[Path]:
    if out is None:
        with tempfile.TemporaryDirectory() as temporary:
            yield Path(temporary)
        return
    folder = out.with_name(f"{out.name}.checkpoint")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        yield folder
    finally:
        with suppress(OSError):  # it stays while it holds a run to resume
            folder.rmdir()
