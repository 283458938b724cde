"""Scoring a model, a table of predictions or a folder of masks against the truth."""

from collections.abc import Sequence
from pathlib import Path

from lesionlab.core.errors import LesionlabError, UnreadableImageError, some
from lesionlab.core.files import AnyPath, check_writable
from lesionlab.core.progress import Progress, silent, tracked
from lesionlab.core.traits import as_names
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.frames import Table
from lesionlab.datasets.loading import as_dataset
from lesionlab.evaluation.models import runs_of_model
from lesionlab.evaluation.outcomes import Outcome, Run
from lesionlab.evaluation.report import Evaluation, evaluation_outputs
from lesionlab.evaluation.scoring import check_by
from lesionlab.evaluation.tables import runs_of_table
from lesionlab.images.decode import read_image, read_mask
from lesionlab.images.geometry import resize, same_aspect, shape_of
from lesionlab.images.sources import is_path
from lesionlab.inference.batch.outputs import find_masks
from lesionlab.metrics.masks import mask_scores
from lesionlab.model.model import Model, as_model
from lesionlab.parallel.threads import ordered_map
from lesionlab.training.operating_point import plan_flag


def evaluate(
    model: Model | AnyPath | None,
    data: Dataset | Table,
    *,
    predictions: Table | None = None,
    predicted_masks: AnyPath | None = None,
    out: AnyPath | None = None,
    classes: Sequence[str] | None = None,
    inputs: Sequence[str] | None = None,
    by: str | Sequence[str] = (),
    prevalence: float | None = None,
    concerning: Sequence[str] | None = None,
    allow_overlap: bool = False,
    views: int = 1,
    progress: Progress = silent,
) -> Evaluation:
    """Score a model, predictions or masks on the `test` rows, or on all if there is no split.

    Parameters
    ----------
    model
        A model or its path. None means the bundled model, unless there are predictions or masks.
    data
        A data set, a folder, a label table or a DataFrame.
    predictions
        A table or DataFrame with an image column and a column of scores for each class, or a
        reader's column `diagnosis`.
    predicted_masks
        A folder of masks.
    out
        A folder for `metrics.json`, `predictions.csv`, `cohort.csv`, `methods.md`, `figures/` and
        `report.html`.
    classes
        Score among these classes only. The flag still rests on all.
    inputs
        Which of the model's inputs to give it. The default is all of them, but none of the bundled
        model's.
    by
        A column, or several, for each of whose values the results are given too.
    prevalence
        The share of concerning lesions at which to state predictive values and the decision curve.
    concerning
        The classes that count as cancer. The default is the model's, or the known cancers.
    allow_overlap
        Score even images that trained the model.
    views, progress
        As for `analyze`.

    Returns
    -------
    Evaluation
        The figures, with 95% intervals by group.

    Examples
    --------
    >>> evaluate("ours.lesion", "clinic/test", by="sex").balanced_accuracy  # doctest: +SKIP
    """
    has_table = predictions is not None
    if model is not None and (has_table or predicted_masks):
        raise LesionlabError("Give --model, or --predictions and --predicted-masks, not both.")
    if inputs and (has_table or predicted_masks):
        raise LesionlabError("--inputs are for a model, and change no table or mask; leave it out.")
    if prevalence is not None and not 0 < prevalence < 1:
        raise LesionlabError(
            f"--prevalence must lie between 0 and 1, such as 0.05, not {prevalence}."
        )
    whole = as_dataset(data, files=not has_table)
    data = whole.for_testing()
    by, table_file = check_by(data, by), predictions if is_path(predictions) else None
    if out is not None:
        check_writable(Path(out), folder=True)
        evaluation_outputs(out, data, [table_file, *data.tables])
    if has_table or predicted_masks:
        name = Path(table_file or predicted_masks or "the DataFrame").name
        run, *others = (
            runs_of_table(predictions, name, data, whole, classes)
            if predictions is not None
            else [Run(name, [Outcome() for _ in range(len(data))])]
        )
        if others:
            raise LesionlabError(
                f"The table holds several readers ({some(r.name for r in (run, *others))}); "
                "give it to `compare` as a --method."
            )
        run.concerning = _cancers(concerning, run.classes) or run.concerning
        if predicted_masks:
            _score_masks(Path(predicted_masks), data, run.outcomes, progress)
    else:
        model = as_model(model)
        cancers = _cancers(concerning, model.classes)
        chosen = model.chosen_inputs(None if inputs is None else as_names(inputs))
        (run,) = runs_of_model(model, data, [chosen], allow_overlap, views, progress, classes)
        run.concerning = cancers or run.concerning
    found = Evaluation(data, run, whole=whole, by=by, prevalence=prevalence)
    if out is not None:
        found.save(out)
    return found


def _cancers(given: Sequence[str] | None, classes: Sequence[str]) -> Sequence[str]:
    return plan_flag(classes, given, 0.95).concerning if given else ()


def _score_masks(folder: Path, data: Dataset, outcomes: list[Outcome], progress: Progress) -> None:
    table = data.table[data.table["mask"] != ""]
    if table.empty:
        raise LesionlabError(
            "These images have no true masks; put them beside the images as "
            "<name>_segmentation.png."
        )
    masks = find_masks(list(table["path"]), folder)

    def score(row: tuple[str, str]) -> dict[str, float]:
        try:
            image = read_image(row[0], (1, 1))
        except UnreadableImageError:  # two masks can be compared without it
            image = None
        found, truth = read_mask(masks[row[0]], image), read_mask(row[1], image)
        if not same_aspect(shape_of(found), shape_of(truth)):
            raise LesionlabError(
                f"{masks[row[0]]} has another shape than {row[1]}; write it at the image's size."
            )
        return mask_scores(resize(found, shape_of(truth)), truth)

    scored = tracked(
        ordered_map(score, zip(table["path"], table["mask"], strict=True)),
        len(table),
        "Scoring",
        progress,
    )
    for row, figures in zip(table.index, scored, strict=True):
        outcomes[row].outline = figures
