"""The one inner holdout, which serves stacking, calibration and thresholds."""

import numpy as np

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset, too_small
from lesionlab.datasets.partition import partition

_WANTED_IMAGES = 1200


def choose_holdout(
    data: Dataset, seed: int, learned: Array | None = None, seen: Array | None = None
) -> Array:
    """The `val` rows if there are any; else 10 to 20% of the groups, by class and source.

    `learned` marks groups that the model to fine-tune has trained on, which would flatter it.
    Those that it has `seen` but held out stay held out, so a chain of runs keeps one holdout.
    """
    table = data.table
    labels = table["label"].to_numpy(str)
    fresh = np.ones(len(data), bool) if learned is None else ~learned

    def lacking(held: Array) -> list[str]:
        return [c for c in data.classes if len(set(held[labels == c])) < 2]

    if (table["split"] == "val").any():
        held = np.isin(data.groups, data.groups[table["split"] == "val"])
        if missing := lacking(held):
            raise LesionlabError(
                f"Class {missing[0]} needs both train and val rows; change the split, "
                "or mark the val rows train so that a holdout is drawn."
            )
        if (spoilt := held & ~fresh).any():
            raise LesionlabError(
                f"The --from model trained on {spoilt.sum():,} of the val rows or their patients "
                f"({some(table['path'][spoilt], 3)}); mark those train."
            )
        return held
    _check_fresh(data, fresh)
    share = float(np.clip(_WANTED_IMAGES / len(data), 0.1, 0.2))
    kept = np.zeros(len(data), bool) if seen is None else seen & fresh
    if kept.mean() > 2 * share:  # they calibrated the model, and are now meant to train it
        kept[:] = False
    new = fresh & ~kept
    # Of what is new, at least half must train.
    wanted = share if kept.any() else min(share / new.mean(), 0.5)
    for strata in ((table["label"] + "\n" + table["source"]).to_numpy(str), labels):
        held = kept.copy()
        if new.any():
            held[new] = partition(strata[new], data.groups[new], [1 - wanted, wanted], seed) == 1
        if not (missing := lacking(held)):
            return held
    raise LesionlabError(too_small(missing))


def choose_folds(data: Dataset, count: int, seed: int, learned: Array | None = None) -> Array:
    """The fold that holds out each row, or -1 for those that the model to fine-tune has learned."""
    fresh, folds = np.ones(len(data), bool) if learned is None else ~learned, np.full(len(data), -1)
    _check_fresh(data, fresh)
    folds[fresh] = data.subset(fresh).folds(count, seed)
    labels = data.table["label"].to_numpy(str)
    if missing := [c for c in data.classes if len(set(folds[labels == c])) < 2]:
        raise LesionlabError(too_small(missing))
    if len(set(folds[fresh])) < count:
        raise LesionlabError(f"There are too few patients or lesions for {count} folds; use fewer.")
    return folds


def _check_fresh(data: Dataset, fresh: Array) -> None:
    if missing := [c for c in data.classes if not fresh[data.table["label"] == c].any()]:
        raise LesionlabError(
            f"The --from model trained on every {missing[0]} image or patient here, so none is "
            "left to calibrate on; add new ones, or train without --from."
        )
