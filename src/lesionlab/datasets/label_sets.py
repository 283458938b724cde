"""Labels that name several classes, such as `SCC|AKIEC` or `benign`: the lesion is one of them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from lesionlab.core.classes import (
    class_key,
    find_class,
    order_classes,
    usually_concerning,
    usually_harmless,
)
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.types import Array

OR = "|"
_UMBRELLAS = {"benign": usually_harmless, "malignant": usually_concerning}


def members(label: str, classes: Sequence[str]) -> list[str]:
    """The classes that a label allows; none if it names any that is not among them.

    >>> members("scc | AKIEC", ["AKIEC", "NV", "SCC"]), members("Benign", ["MEL", "NV", "BKL"])
    (['AKIEC', 'SCC'], ['NV', 'BKL'])
    """
    if known := find_class(label, classes):
        return [known]
    if OR in label:
        parts = [members(part, classes) for part in label.split(OR)]
        return [name for name in classes if all(parts) and any(name in part for part in parts)]
    covered = _UMBRELLAS[class_key(label)](classes) if class_key(label) in _UMBRELLAS else []
    return covered if len(covered) > 1 else []  # "benign" beside NV alone does not mean NV


def classes_among(labels: Iterable[str]) -> list[str]:
    """The labels that are classes of their own, and not sets of the others.

    >>> classes_among(["NV", "BKL", "benign", "NV|BKL", "malignant", "MEL"])
    ['MEL', 'NV', 'BKL', 'malignant']
    """
    names = order_classes(labels)
    single = [name for name in names if OR not in name and class_key(name) not in _UMBRELLAS]
    sets = {
        name
        for name in set(names) - set(single)
        if any(members(part, single) for part in name.split(OR))
    }
    return [name for name in names if name not in sets]


def allowed_classes(labels: pd.Series, classes: Sequence[str], owner: str) -> Array:
    """Rows x classes: what each label allows. An unknown label is an error that shows the fix."""
    codes, names = pd.factorize(labels)
    known = {name: members(name, classes) if name else [] for name in names}
    if unknown := sorted(name for name, found in known.items() if name and not found):
        raise LesionlabError(
            f"{owner} has no class {some(unknown, 12)} (it has {some(classes, 12)}); rename each "
            f"with --map '{unknown[0]}=CLASS' (or 'CLASS{OR}CLASS' for one of several), or leave "
            f"its images unlabelled with --map '{unknown[0]}='."
        )
    table = np.array([[name in found for name in classes] for found in known.values()], bool)
    return table.reshape(len(known), len(classes))[codes]


def single_classes(allowed: Array) -> Array:
    """Each row's class, or -1 where it has none or several."""
    return np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), -1)


def label_indices(labels: pd.Series, classes: Sequence[str], owner: str) -> Array:
    """Positions in `classes`, -1 for no label or a set."""
    return single_classes(allowed_classes(labels, classes, owner))
