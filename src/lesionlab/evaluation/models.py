"""The outcomes that a model gives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lesionlab.core.errors import UnreadableImageError, some
from lesionlab.core.progress import Progress, silent, tracked
from lesionlab.core.types import Array, Mask
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.label_sets import label_indices
from lesionlab.datasets.rows import Row, rows_of
from lesionlab.evaluation.outcomes import Outcome, Run
from lesionlab.features.frame import Frame, look_at_frame
from lesionlab.images.decode import read_mask
from lesionlab.images.fingerprint import fingerprint
from lesionlab.inference.analyzer import Analyzer, Prior
from lesionlab.model.inputs import Input, input_warnings
from lesionlab.model.model import Model
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.runner import sample_of
from lesionlab.pipeline.sample import Sample
from lesionlab.training.held_out import outline_scores
from lesionlab.training.leakage import overlap_notes, read_seen_rows, seen_rows

_GLANCE = 16  # images


def outcome_of(
    analyzer: Analyzer, sample: Sample, frame: Frame, truth: Mask | None, inputs: Sequence[Input]
) -> Outcome:
    """Of a sample that has been through the model. A refusal is noted, and changes no score."""
    sample = replace(sample, notes=[])  # a verdict may take its outline, and others may follow
    verdict = analyzer.model.assess(sample, analyzer.weights, inputs)
    reason = analyzer.model.check(sample, frame, verdict.flag)
    return Outcome(
        (analyzer.weigh(verdict.scores) if analyzer.among else verdict.scores).tolist(),
        verdict.flag,
        "unsuitable" if reason else "ok",
        reason,
        {} if truth is None else outline_scores(sample, truth),
        sample.image_type,
        analyzer.possible(verdict),
    )


def input_notes(inputs: Sequence[Input], data: Dataset) -> list[str]:
    """What cannot be used of the inputs in these rows."""
    rows = (row.metadata for row in rows_of(data))
    return input_warnings(inputs, data.table.columns, rows) if inputs else []


def giveaway_notes(giveaways: Sequence[str]) -> list[str]:
    note = f"GIVEAWAY: the input {some(giveaways)} seems to tell the diagnosis, which flatters."
    return [note] if giveaways else []


def runs_of_model(
    model: Model,
    data: Dataset,
    choices: Sequence[Sequence[Input]],
    allow_overlap: bool,
    views: int,
    progress: Progress,
    classes: Sequence[str] | None = None,
) -> list[Run]:
    """A run for each choice of inputs, from one pass over the images."""
    analyzer = Analyzer(model, Prior.of("equal", model), views=views, among=classes)
    label_indices(data.table["label"], analyzer.classes, "--classes" if classes else "The model")
    decode = analyzer.decode
    outlines = "mask" in model.recipe.provides()

    def score(row: Row) -> tuple[list[Outcome], Array | None]:
        try:
            decoded = decode(row.path)
            truth = read_mask(row.mask, decoded) if row.mask and outlines else None
        except UnreadableImageError as error:
            return [Outcome(status="unreadable", reason=str(error))] * len(choices), None
        model.raw_scores(sample := sample_of(decoded, row.metadata, views=views))
        frame = look_at_frame(decoded.image)
        outcomes = [outcome_of(analyzer, sample, frame, truth, inputs) for inputs in choices]
        return outcomes, fingerprint(decoded.image)

    # A forgotten --split shows in a few images, and then the error need not wait for any score.
    if not allow_overlap and len(data) > 10 * _GLANCE:
        few = data.subset(np.arange(len(data)) % (len(data) // _GLANCE) == 0)
        if read_seen_rows(model, few, decode, silent).any():
            overlap_notes(model, data, read_seen_rows(model, data, decode, progress), allowed=False)
    done = list(tracked(ordered_map(score, rows_of(data)), len(data), "Scoring", progress))
    seen = seen_rows(model.fingerprints, data, [found for _, found in done])
    leaks = overlap_notes(model, data, seen, allowed=allow_overlap)
    if (training := model.manifest["training"])["leaky"]:
        leaks.insert(0, "LEAKY: the model was trained without grouping.")
    runs = []
    for number, inputs in enumerate(choices):
        names = [column.name for column in inputs]
        giveaways = [name for name in names if name in training["giveaway_inputs"]]
        notes = [f"Beside each image, {model.name} was given: {some(names, 30)}."] * bool(names)
        runs.append(
            Run(
                model.name,
                [outcomes[number] for outcomes, _ in done],
                analyzer.classes,
                model.flag.concerning,
                equal_priors=True,
                leaks=[*leaks, *giveaway_notes(giveaways)],
                notes=[*notes, *input_notes(inputs, data)],
                manifest=model.manifest,
                views=views,
                inputs=names,
            )
        )
    return runs
