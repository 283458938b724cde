"""Scoring a model, a table of predictions or a folder of masks against the truth."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lesionlab.core.errors import LesionlabError, UnreadableImageError, some
from lesionlab.core.files import AnyPath, check_writable
from lesionlab.core.progress import Progress, silent, tracked
from lesionlab.core.types import Array, Mask
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.frames import Table
from lesionlab.datasets.label_sets import label_indices
from lesionlab.datasets.loading import as_dataset
from lesionlab.datasets.rows import Row, rows_of
from lesionlab.evaluation.outcomes import Outcome, Run
from lesionlab.evaluation.report import Evaluation, evaluation_outputs
from lesionlab.evaluation.scoring import check_by
from lesionlab.evaluation.tables import runs_of_table
from lesionlab.features.frame import Frame, look_at_frame
from lesionlab.images.decode import read_image, read_mask
from lesionlab.images.fingerprint import fingerprint
from lesionlab.images.geometry import resize, same_aspect, shape_of
from lesionlab.images.sources import is_path
from lesionlab.inference.analyzer import Analyzer, Prior, among
from lesionlab.inference.batch.outputs import find_masks
from lesionlab.metrics.masks import mask_scores
from lesionlab.model.model import Model, as_model
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.runner import sample_of
from lesionlab.pipeline.sample import Sample
from lesionlab.training.held_out import outline_scores
from lesionlab.training.leakage import overlap_notes, read_seen_rows, seen_rows
from lesionlab.training.operating_point import plan_flag

_GLANCE = 16  # images


def evaluate(
    model: Model | AnyPath | None,
    data: Dataset | Table,
    *,
    predictions: Table | None = None,
    predicted_masks: AnyPath | None = None,
    out: AnyPath | None = None,
    classes: Sequence[str] | None = None,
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
        run = run_of_model(model, data, allow_overlap, views, progress, classes)
        run.concerning = cancers or run.concerning
    found = Evaluation(data, run, whole=whole, by=by, prevalence=prevalence)
    if out is not None:
        found.save(out)
    return found


def _cancers(given: Sequence[str] | None, classes: Sequence[str]) -> Sequence[str]:
    return plan_flag(classes, given, 0.95).concerning if given else ()


def outcome_of(model: Model, sample: Sample, frame: Frame, truth: Mask | None) -> Outcome:
    """Of a sample that has been through the model. A refusal is noted, and changes no score."""
    scores, flag = model.judge(sample)
    reason = model.check(sample, frame, flag)
    status = "unsuitable" if reason else "ok"
    outline = {} if truth is None else outline_scores(sample, truth)
    return Outcome(scores.tolist(), flag, status, reason, outline, sample.image_type)


def run_of_model(
    model: Model,
    data: Dataset,
    allow_overlap: bool,
    views: int,
    progress: Progress,
    classes: Sequence[str] | None = None,
) -> Run:
    analyzer = Analyzer(model, Prior.of("equal", model), views=views, among=classes)
    label_indices(data.table["label"], analyzer.classes, "--classes" if classes else "The model")
    decode = analyzer.decode
    outlines = "mask" in model.recipe.provides()

    def run(row: Row) -> tuple[Outcome, Array | None]:
        try:
            decoded = decode(row.path)
            truth = read_mask(row.mask, decoded) if row.mask and outlines else None
        except UnreadableImageError as error:
            return Outcome(status="unreadable", reason=str(error)), None
        model.raw_scores(sample := sample_of(decoded, row.metadata, views=views))
        outcome = outcome_of(model, sample, look_at_frame(decoded.image), truth)
        if classes:
            outcome.scores = analyzer.weigh(np.array(outcome.scores)).tolist()
        return outcome, fingerprint(decoded.image)

    # A forgotten --split shows in a few images, and then the error need not wait for any score.
    if not allow_overlap and len(data) > 10 * _GLANCE:
        few = data.subset(np.arange(len(data)) % (len(data) // _GLANCE) == 0)
        if read_seen_rows(model, few, decode, silent).any():
            overlap_notes(model, data, read_seen_rows(model, data, decode, progress), allowed=False)
    results = ordered_map(run, rows_of(data))
    done = list(tracked(results, len(data), "Scoring", progress))
    seen = seen_rows(model.fingerprints, data, [found for _, found in done])
    notes = overlap_notes(model, data, seen, allowed=allow_overlap)
    if model.manifest["training"]["leaky"]:
        notes.insert(0, "LEAKY: the model was trained without grouping.")
    return Run(
        model.name,
        [outcome for outcome, _ in done],
        among(classes, model.classes),
        model.flag.concerning,
        equal_priors=True,
        leaks=notes,
        manifest=model.manifest,
        views=views,
    )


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
