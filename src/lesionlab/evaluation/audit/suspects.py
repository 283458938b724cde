"""Ranking labels by how little a model that never saw them believes them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lesionlab.core.errors import LesionlabError
from lesionlab.core.progress import Progress
from lesionlab.core.types import Array
from lesionlab.datasets.copies import Survey
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.frames import Table, as_file
from lesionlab.datasets.label_sets import label_indices
from lesionlab.datasets.links import components
from lesionlab.datasets.partition import partition
from lesionlab.datasets.predictions import read_predictions
from lesionlab.images.fingerprint import matching_pairs
from lesionlab.images.sources import is_path
from lesionlab.inference.descriptors import describe_files, network_features
from lesionlab.model.model import as_model

FOLDS = 5
_FEWEST_GROUPS = 20
_GLANCE = 200  # images
_DIMENSIONS = 128
_AT_ONCE = 2000  # images; the axes are fitted on as many
_MOST_FITTED = 10_000


class Suspect(TypedDict):
    rank: int
    image: str
    label: str
    suggested: str  # the likeliest of the other classes
    label_score: float
    suggested_score: float


@dataclass(frozen=True)
class OutOfFold:
    classes: list[str]
    scores: Array
    equal_priors: bool


def find_suspects(
    data: Dataset, seen: Survey, repeats: Array, table: Table | None, progress: Progress
) -> tuple[list[Suspect], str]:
    """The ranking, and a note on its source. `repeats` are pairs of rows that show one lesion.

    Test rows have no part in it: labels that a model has helped to correct would flatter models.
    """
    if len(data.classes) < 2:
        if table is not None:
            raise LesionlabError(
                "These images have no labels to check; name a table with --labels."
            )
        return [], ""
    links = data.groups[repeats.reshape(-1, 2)]
    groups = components(int(data.groups.max()) + 1, [links])[data.groups]
    rows = (
        np.isin(np.arange(len(data)), seen.rows) & data.table["label"].isin(data.classes).to_numpy()
    )
    rows &= ~np.isin(groups, groups[data.table["split"] == "test"])
    part = data.subset(rows)
    if table is not None and len(part):
        source = Path(table).name if is_path(table) else "the DataFrame"
        ranking = rank_labels(scores_of_table(table, part), part)
        return ranking, f"{len(part):,} labels are ranked by the scores of {source}."
    if len(np.unique(groups[rows])) < _FEWEST_GROUPS or len(part.classes) < 2:
        return [], (
            f"Labels are not ranked: that needs two classes and {_FEWEST_GROUPS} patients or "
            "lesions outside the test rows."
        )
    seen, model = seen.among(rows), as_model(None)
    described = describe_files(part.table["path"].tolist(), model, progress, network_features)
    vectors = [vector for vector in described if vector is not None]
    if len(vectors) < len(part):
        raise LesionlabError("An image was changed or removed during the audit; run it again.")
    note = f"{len(part):,} labels are ranked by a {FOLDS}-fold probe on the bundled network."
    if len(matching_pairs(seen.prints[:: len(part) // _GLANCE + 1], model.learned)):
        note += (
            " Some of these images trained that network, which hides wrong labels that it learned;"
            " give --predictions a table of `compare --method linear-probe --folds 5` instead."
        )
    return rank_labels(probe_scores(vectors, part, groups[rows]), part), note


def scores_of_table(table: Table, data: Dataset) -> OutOfFold:
    with as_file(table) as path:
        found = read_predictions(path, data)
        label_indices(data.table["label"], found.classes, str(path))
    totals = found.scores.sum(axis=1, keepdims=True)
    if (totals <= 0).any():
        raise LesionlabError(f"{path} has a row whose scores are all 0; give each image its own.")
    return OutOfFold(found.classes, found.scores / totals, found.equal_priors)


def probe_scores(vectors: Sequence[Array], data: Dataset, groups: Array) -> OutOfFold:
    """Logistic regression on each image's vector, fitted on the other folds of `groups`."""
    classes = data.classes
    labels = label_indices(data.table["label"], classes, "The data")
    sample = np.array(vectors[:: len(vectors) // _AT_ONCE + 1], np.float32)
    axes = PCA(min(_DIMENSIONS, *sample.shape), svd_solver="randomized", random_state=0)
    reduce = make_pipeline(StandardScaler(), axes).fit(sample)  # it sees no label
    points = np.concatenate(
        [
            reduce.transform(np.array(vectors[n : n + _AT_ONCE], np.float32))
            for n in range(0, len(vectors), _AT_ONCE)
        ]
    )
    points /= points.std() + 1e-9
    folds = partition(labels, groups, [1 / FOLDS] * FOLDS, seed=0)
    scores, rng = np.zeros((len(labels), len(classes))), np.random.default_rng(0)
    for fold in np.unique(folds):
        others = rng.permutation(np.flatnonzero(folds != fold))[:_MOST_FITTED]
        if len(known := np.unique(labels[others])) < 2:
            scores[np.ix_(folds == fold, known)] = 1
            continue
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            probe = LogisticRegression(C=0.02).fit(points[others], labels[others])
        scores[np.ix_(folds == fold, known)] = probe.predict_proba(points[folds == fold])
    return OutOfFold(classes, scores, equal_priors=False)


def rank_labels(found: OutOfFold, data: Dataset) -> list[Suspect]:
    """Every image, the least believed first. The photos of a lesion are judged together.

    Scores for equal priors would doubt mostly the common classes, and scores for the real ones
    mostly the rare classes, so the priors are set halfway between.
    """
    labels, rows = (
        label_indices(data.table["label"], found.classes, "The table"),
        np.arange(len(data)),
    )
    counts = np.bincount(labels, minlength=len(found.classes)).clip(1)
    lesions = pd.DataFrame(found.scores).groupby([data.lesions, labels])
    scores = lesions.transform("mean").to_numpy() * counts ** (0.5 if found.equal_priors else -0.5)
    scores /= scores.sum(axis=1, keepdims=True).clip(1e-300)
    own, others = scores[rows, labels], np.where(np.eye(len(counts))[labels], -1, scores)
    paths, names = data.table["path"].tolist(), data.table["label"].tolist()
    return [
        Suspect(
            rank=rank,
            image=paths[row],
            label=names[row],
            suggested=found.classes[others[row].argmax()],
            label_score=float(own[row]),
            suggested_score=float(others[row].max()),
        )
        for rank, row in enumerate(np.argsort(own, kind="stable"), 1)
    ]
