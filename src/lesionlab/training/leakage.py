"""Finding the images that a model has already seen."""

from collections.abc import Callable, Sequence

import numpy as np

from lesionlab.core.errors import LesionlabError, UnreadableImageError, some
from lesionlab.core.progress import Progress, tracked
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.images.decode import Decoded
from lesionlab.images.fingerprint import fingerprint, matching_pairs
from lesionlab.model.model import Model
from lesionlab.parallel.threads import ordered_map
from lesionlab.training.id_marks import id_marks, marked_rows

_NO_MARKS = np.empty(0, np.uint64)


def seen_rows(known: Array, data: Dataset, prints: Sequence[Array | None]) -> Array:
    """The rows that match a known fingerprint, and the rest of their groups."""
    matched = np.array([n for n, found in enumerate(prints) if found is not None], int)
    if len(matched):
        matched = matched[matching_pairs(np.array([prints[n] for n in matched]), known)[:, 0]]
    return np.isin(data.groups, data.groups[matched])


def read_seen_rows(
    model: Model, data: Dataset, decode: Callable[[str], Decoded], progress: Progress
) -> Array:
    def read(path: str) -> Array | None:
        try:
            return fingerprint(decode(path).image)
        except UnreadableImageError:
            return None

    found = tracked(ordered_map(read, data.table["path"]), len(data), "Reading", progress)
    return seen_rows(model.fingerprints, data, list(found))


def known_patients(model: Model, data: Dataset) -> Array:
    """The rows whose patient or lesion trained the model, and the rest of their groups."""
    marked = marked_rows(model.parts.get("id_marks", _NO_MARKS), data)
    return np.isin(data.groups, data.groups[marked])


def marks_to_store(data: Dataset, base: Model | None) -> Array:
    """The `id_marks` part of a model that has seen `data`, and whatever `base` had seen."""
    return np.union1d(id_marks(data), base.parts.get("id_marks", _NO_MARKS) if base else _NO_MARKS)


def overlap_notes(model: Model, data: Dataset, seen: Array, *, allowed: bool) -> list[str]:
    """A note on the `seen` rows and those of known patients, or an error unless it is allowed."""
    what = "or their groups" if seen.any() else "have the id of a patient or lesion that"
    if not (seen := seen | known_patients(model, data)).any():
        return []
    finding = f"{seen.sum():,} of these images {what} trained {model.name}"
    if allowed:
        return [f"OVERLAP: {finding}, so these figures flatter it."]
    remedy = (
        "leave them out with --exclude, or train again on a split that `lesionlab split` makes of "
        "the training and test data together, or give"
        if (data.table["split"] == "test").any()
        else "pass the --split that it trained with, or leave them out with --exclude, or give"
    )
    raise LesionlabError(
        f"{finding} ({some(data.table['path'][seen], 3)}); {remedy} --allow-overlap."
    )
