"""The outcomes that a table gives: another program's scores, or readers' diagnoses."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lesionlab.core.classes import usually_concerning
from lesionlab.core.errors import LesionlabError
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.frames import Table, as_file
from lesionlab.datasets.label_sets import label_indices
from lesionlab.datasets.predictions import Predictions, has_scores, read_predictions
from lesionlab.datasets.readers import Reader, read_readers
from lesionlab.datasets.tables import read_table
from lesionlab.evaluation.outcomes import Outcome, Run
from lesionlab.inference.analyzer import among
from lesionlab.training.operating_point import default_concerning


def runs_of_table(
    table: Table, name: str, data: Dataset, whole: Dataset, classes: Sequence[str] | None = None
) -> list[Run]:
    """One run, or one for each reader. `data` is the part of `whole` that is scored."""
    labelled = (data.table["label"] != "").to_numpy()
    if not labelled.any():
        raise LesionlabError(
            "These images have no labels to score the predictions against; "
            "name a table with --labels."
        )
    with as_file(table) as path:
        cells = read_table(path)
        if not has_scores(cells, data, path) and (readers := read_readers(cells, path, whole)):
            if classes:
                raise LesionlabError(
                    f"{path} has no scores to share among --classes; leave it out."
                )
            runs = [_run_of_reader(reader, name, data, whole) for reader in readers]
            if not any(outcome.scores for run in runs for outcome in run.outcomes):
                raise LesionlabError(f"{path} answers none of the scored images; check the split.")
            return runs
        found = read_predictions(path, data.subset(labelled), cells)
        chosen = among(classes, found.classes)
        label_indices(data.table["label"], chosen, "--classes" if classes else str(path))
    outcomes = iter(_outcomes(found, chosen))
    rows = [next(outcomes) if known else Outcome() for known in labelled]
    return [Run(name, rows, chosen, equal_priors=found.equal_priors)]


def _outcomes(found: Predictions, chosen: list[str]) -> list[Outcome]:
    scores = found.scores[:, [found.classes.index(name) for name in chosen]]
    if len(chosen) < len(found.classes) and (scores >= 0).all():
        scores = scores / scores.sum(axis=1, keepdims=True).clip(1e-300)
    return [
        Outcome(row, flag, possible=[name for name in possible if name in chosen] or None)
        for row, flag, possible in zip(scores.tolist(), found.flags, found.possible, strict=True)
    ]


def _run_of_reader(reader: Reader, name: str, data: Dataset, whole: Dataset) -> Run:
    name = f"{name}: {reader.name}" if reader.name else name
    named = reader.named[pd.Index(whole.table["path"]).get_indexer(data.table["path"])]
    answered, notes = named.any(axis=1), list(reader.notes)
    if not answered.all():
        notes.append(
            f"{name} answers {answered.sum():,} of the {len(data):,} images; only those count."
        )
    shares = named / np.maximum(1, named.sum(axis=1, keepdims=True))
    outcomes = [
        Outcome(row) if any(row) else Outcome(status="unanswered") for row in shares.tolist()
    ]
    concerning = usually_concerning(reader.classes) if default_concerning(whole.classes) else []
    return Run(name, outcomes, reader.classes, concerning, is_reader=True, notes=notes)
