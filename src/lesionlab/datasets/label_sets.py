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
from lesionlab.core.lesion_free import usually_lesion_free
from lesionlab.core.types import Array
from lesionlab.datasets.description import map_example
from lesionlab.datasets.groups import ID_COLUMNS, lesion_numbers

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
    # "benign" beside NV alone does not mean NV, and beside eczema and acne it means a lesion.
    return covered if len(covered) - len(usually_lesion_free(covered)) > 1 else []


def classes_among(labels: Iterable[str]) -> list[str]:
    """The labels that are classes of their own, and not sets of the others.

    >>> classes_among(["NV", "BKL", "benign", "NV|BKL", "malignant", "MEL"])
    ['MEL', 'NV', 'BKL', 'malignant']
    >>> classes_among(["healthy", "acne", "eczema", "psoriasis", "benign", "malignant"])
    ['acne', 'benign', 'eczema', 'healthy', 'malignant', 'psoriasis']
    """
    names = order_classes(labels)
    single = [name for name in names if OR not in name and class_key(name) not in _UMBRELLAS]
    sets = {
        name
        for name in set(names) - set(single)
        if any(members(part, single) for part in name.split(OR))
    }
    return [name for name in names if name not in sets]


def lesions_with_two_labels(rows: pd.DataFrame) -> list[tuple[str, LesionlabError]]:
    """An image and an error for each lesion of one DATA whose labels have no class in common."""
    rows = rows.loc[(rows["lesion"] != "") & (rows["label"] != ""), ["path", "label", *ID_COLUMNS]]
    rows = rows[rows["lesion"].duplicated(keep=False)]
    if rows["label"].nunique() < 2:
        return []
    # Lesions may be numbered anew for each patient, whom only the group may name.
    scope = rows["patient"].mask(rows["patient"] == "", rows["group"])
    lesions = pd.Series(lesion_numbers(rows.assign(patient=scope)), rows.index)
    mixed = rows["label"].groupby(lesions).transform("nunique") > 1
    parts = {part.strip() for label in rows["label"].unique() for part in label.split(OR)}
    classes = classes_among(sorted(parts))
    allowed = {
        label: set(members(label, classes) or [label]) for label in rows["label"][mixed].unique()
    }
    found = []
    for _, lesion in rows[mixed].groupby(lesions[mixed]):
        first, shown = lesion.iloc[0], lesion.drop_duplicates("label")
        if set.intersection(*map(allowed.__getitem__, shown["label"])):
            continue
        owner = f" of patient {first['patient']}" * bool(first["patient"])
        cases = some(f"{label} in {path}" for path, label in shown[["path", "label"]].to_numpy())
        message = (
            f"Lesion {first['lesion']}{owner} has more than one label ({cases}); correct the "
            "rows, exclude an image, or give different lesions different ids."
        )
        found.append((first["path"], LesionlabError(message)))
    return found


def allowed_classes(labels: pd.Series, classes: Sequence[str], owner: str) -> Array:
    """Rows x classes: what each label allows. An unknown label is an error that shows the fix."""
    codes, names = pd.factorize(labels)
    known = {name: members(name, classes) if name else [] for name in names}
    if unknown := sorted(name for name, found in known.items() if name and not found):
        raise LesionlabError(
            f"{owner} has no class {some(unknown, 12)} (it has {some(classes, 12)}); rename each "
            f"with --map '{unknown[0]}=CLASS' (or 'CLASS{OR}CLASS' for one of several), or leave "
            f"its images unlabelled with --map '{unknown[0]}='." + map_example(unknown, classes)
        )
    table = np.array([[name in found for name in classes] for found in known.values()], bool)
    return table.reshape(len(known), len(classes))[codes]


def single_classes(allowed: Array) -> Array:
    """Each row's class, or -1 where it has none or several."""
    return np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), -1)


def label_indices(labels: pd.Series, classes: Sequence[str], owner: str) -> Array:
    """Positions in `classes`, -1 for no label or a set."""
    return single_classes(allowed_classes(labels, classes, owner))
