"""The one inner holdout, which serves stacking, calibration and thresholds."""

import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset, too_small
from lesionlab.datasets.splitting import partition

_WANTED_IMAGES = 1200


def choose_holdout(data: Dataset, seed: int) -> Array:
    """The `val` rows if there are any; else 10 to 20% of the groups, by class and source."""
    table = data.table
    labels = table["label"].to_numpy(str)
    if (table["split"] == "val").any():
        held = np.isin(data.groups, data.groups[table["split"] == "val"])
        if missing := [c for c in data.classes if len(set(held[labels == c])) < 2]:
            raise LesionlabError(
                f"Class {missing[0]} needs both train and val rows; change the split, "
                "or mark the val rows train so that a holdout is drawn."
            )
        return held
    share = float(np.clip(_WANTED_IMAGES / len(data), 0.1, 0.2))
    for strata in ((table["label"] + "\n" + table["source"]).to_numpy(str), labels):
        held = partition(strata, data.groups, [1 - share, share], seed) == 1
        if not (missing := [c for c in data.classes if len(set(held[labels == c])) < 2]):
            return held
    raise LesionlabError(too_small(missing))
