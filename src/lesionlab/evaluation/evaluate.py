"""Scoring a model, a table of predictions or a folder of masks against the truth."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lesionlab.core.errors import LesionlabError, UnreadableImageError
from lesionlab.core.files import AnyPath, check_not_input, check_writable
from lesionlab.core.progress import Progress, silent, tracked
from lesionlab.core.types import Array, Mask
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.label_sets import label_indices
from lesionlab.datasets.loading import as_dataset
from lesionlab.datasets.predictions import read_predictions
from lesionlab.evaluation.report import Evaluation, Outcome, check_by
from lesionlab.features.frame import Frame, look_at_frame
from lesionlab.images.decode import read_mask
from lesionlab.images.fingerprint import fingerprint
from lesionlab.images.geometry import resize, same_aspect, shape_of
from lesionlab.inference.analyzer import Analyzer, Prior
from lesionlab.inference.batch.outputs import find_masks
from lesionlab.metrics.masks import mask_scores
from lesionlab.model.model import Model, as_model
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.sample import Sample
from lesionlab.segmentation.outline import fill_outline, trace_outline
from lesionlab.training.leakage import overlap_notes, read_seen_rows, seen_rows

_GLANCE = 16  # images


def evaluate(
    model: Model | AnyPath | None,
    data: Dataset | AnyPath,
    *,
    predictions: AnyPath | None = None,
    predicted_masks: AnyPath | None = None,
    out: AnyPath | None = None,
    by: Sequence[str] = (),
    prevalence: float | None = None,
    allow_overlap: bool = False,
    views: int = 1,
    progress: Progress = silent,
) -> Evaluation:
    """Score the `test` rows, or every row where the data has no split.

    `model=None` means the bundled model, unless `predictions` or `predicted_masks` is given.
    """
    if model is not None and (predictions or predicted_masks):
        raise LesionlabError("Give --model, or --predictions and --predicted-masks, not both.")
    if prevalence is not None and not 0 < prevalence < 1:
        raise LesionlabError(
            f"--prevalence must lie between 0 and 1, such as 0.05, not {prevalence}."
        )
    data = as_dataset(data, files=not predictions).for_testing()
    check_by(data, by)
    if out is not None:
        check_writable(Path(out), folder=True)
        check_not_input(Path(out) / "predictions.csv", [predictions, *data.tables])
    if predictions or predicted_masks:
        classes, outcomes = (
            outcomes_of_table(Path(predictions), data)
            if predictions
            else ([], [Outcome() for _ in range(len(data))])
        )
        if predicted_masks:
            _score_masks(Path(predicted_masks), data, outcomes, progress)
        found = Evaluation(
            data, outcomes, classes, Path(predictions or predicted_masks or "").name, by=by
        )
    else:
        model = as_model(model)
        outcomes, notes = outcomes_of_model(model, data, allow_overlap, views, progress)
        found = Evaluation(
            data,
            outcomes,
            model.classes,
            model.name,
            concerning=model.flag.concerning,
            by=by,
            prevalence=prevalence,
            notes=notes,
        )
    if out is not None:
        found.save(out)
    return found


def outcome_of(model: Model, sample: Sample, frame: Frame, truth: Mask | None) -> Outcome:
    """Of a sample that has been through the model. A refusal is noted, and changes no score."""
    assert sample.scores is not None
    scores, reason = model.calibration(sample.scores), model.check(sample, frame)
    outcome = Outcome(
        scores.tolist(), model.flag(scores, model.classes), "unsuitable" if reason else "ok", reason
    )
    if truth is not None and sample.mask is not None:
        outcome.overlap = mask_scores(
            fill_outline(trace_outline(sample.mask, shape_of(truth)), shape_of(truth)), truth
        )
    return outcome


def outcomes_of_model(
    model: Model, data: Dataset, allow_overlap: bool, views: int, progress: Progress
) -> tuple[list[Outcome], list[str]]:
    label_indices(data.table["label"], model.classes, "The model")
    decode = Analyzer(model, Prior.of("equal", model), views=views).decode
    outlines = "mask" in model.recipe.provides()

    def run(row: tuple[str, str]) -> tuple[Outcome, Array | None]:
        try:
            decoded = decode(row[0])
            truth = read_mask(row[1], decoded) if row[1] and outlines else None
        except UnreadableImageError as error:
            return Outcome(status="unreadable", reason=str(error)), None
        if truth is not None and not same_aspect(shape_of(truth), decoded.size):
            raise LesionlabError(f"{row[1]} has another shape than {row[0]}; correct or remove it.")
        model.raw_scores(sample := Sample(decoded.image, decoded.size, views=views))
        outcome = outcome_of(model, sample, look_at_frame(decoded.image), truth)
        return outcome, fingerprint(decoded.image)

    # A forgotten --split shows in a few images, and then the error need not wait for any score.
    if not allow_overlap and len(data) > 10 * _GLANCE:
        few = data.subset(np.arange(len(data)) % (len(data) // _GLANCE) == 0)
        if read_seen_rows(model, few, decode, silent).any():
            overlap_notes(model, data, read_seen_rows(model, data, decode, progress), allowed=False)
    results = ordered_map(run, zip(data.table["path"], data.table["mask"], strict=True))
    done = list(tracked(results, len(data), "Scoring", progress))
    seen = seen_rows(model.fingerprints, data, [found for _, found in done])
    notes = overlap_notes(model, data, seen, allowed=allow_overlap)
    if model.manifest["training"]["leaky"]:
        notes.insert(0, "LEAKY: the model was trained without grouping.")
    return [outcome for outcome, _ in done], notes


def outcomes_of_table(path: Path, data: Dataset) -> tuple[list[str], list[Outcome]]:
    labelled = (data.table["label"] != "").to_numpy()
    if not labelled.any():
        raise LesionlabError(
            "These images have no labels to score the predictions against; "
            "name a table with --labels."
        )
    found = read_predictions(path, data.subset(labelled))
    label_indices(data.table["label"], found.classes, str(path))
    scores = iter(found.scores.tolist())
    return found.classes, [Outcome(next(scores) if known else ()) for known in labelled]


def _score_masks(folder: Path, data: Dataset, outcomes: list[Outcome], progress: Progress) -> None:
    table = data.table[data.table["mask"] != ""]
    if table.empty:
        raise LesionlabError(
            "These images have no true masks; put them beside the images as "
            "<name>_segmentation.png."
        )
    masks = find_masks(list(table["path"]), folder)

    def score(row: tuple[str, str]) -> dict[str, float]:
        found, truth = read_mask(masks[row[0]]), read_mask(row[1])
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
    for row, overlap in zip(table.index, scored, strict=True):
        outcomes[row].overlap = overlap
