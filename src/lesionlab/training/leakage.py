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


def overlap_notes(model: Model, data: Dataset, seen: Array, *, allowed: bool) -> list[str]:
    """A note on the `seen` rows, or an error unless they are allowed."""
    if not seen.any():
        return []
    finding = f"{seen.sum():,} of these images or their groups trained {model.name}"
    if not allowed:
        raise LesionlabError(
            f"{finding} ({some(data.table['path'][seen], 3)}); "
            "pass the --split that it trained with, or --allow-overlap."
        )
    return [f"OVERLAP: {finding}, so these figures flatter it."]
