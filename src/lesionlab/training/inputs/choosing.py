"""Checking the columns that `--inputs` names, before any image is read."""

import re
from collections.abc import Sequence

import numpy as np

from lesionlab.core.classes import is_diagnosis, plain, usually_concerning
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.progress import log
from lesionlab.core.traits import TRAIT_COLUMNS, column_key, columns_for
from lesionlab.datasets.dataset import COLUMNS, Dataset
from lesionlab.datasets.id_columns import LESION_COLUMNS, PATIENT_COLUMNS
from lesionlab.datasets.label_sets import label_indices
from lesionlab.datasets.labels import states_the_label
from lesionlab.datasets.tables import IMAGE_COLUMNS
from lesionlab.training.inputs.fitting import InputTable

# What is only known, or only done, once the diagnosis is.
_AFTER_DIAGNOSIS = re.compile(
    r"\b(i?d?dx|icd\w*|snomed|mel|melanocytic|breslow|clark|mitotic|invasion|tnm|margins?|outcome)\b"
    r"|diagnos|biops|histo(?!ry)|patholog|excis|treat|confirm"
)
_HISTORY = re.compile(r"\b(history|hx|family|previous|prior|past|personal)\b")
_IDS = set(map(column_key, (*IMAGE_COLUMNS, *PATIENT_COLUMNS, *LESION_COLUMNS)))
_TOO_ACCURATE = 0.98


def check_inputs(data: Dataset, names: Sequence[str], *, insist: bool = False) -> list[str]:
    """Fail unless each of `names` is a usable column. Gives those that give the label away."""
    if not names:
        return []
    if len(set(map(column_key, names))) < len(names):
        raise LesionlabError(f"--inputs names a column twice ({some(names, 30)}); remove one.")
    data = data.for_training()
    table, own = data.table, data.table.columns.difference(COLUMNS, sort=False)
    for name in names:
        if not (found := columns_for(name, own)):
            raise LesionlabError(
                f"--inputs names {name!r}, which the data has no column for"
                + (f"; choose from {some(own, 40)}." if len(own) else "; add a table with it.")
            )
        if column_key(name) in _IDS:
            raise LesionlabError(
                f"{name} is an id, which says nothing of a new case; leave it out."
            )
        if states_the_label(found[0], table[found[0]], table["label"]):
            raise LesionlabError(f"{name} is the label itself; leave it out of --inputs.")
    inputs = InputTable(data, names, data.classes)
    giveaways = [name for n, name in enumerate(names) if _gives_away(name, n, inputs, data)]
    if giveaways and not insist:
        raise LesionlabError(
            f"{some(giveaways)} gives the diagnosis away, so a model with it would look better "
            "than it is on a new patient; leave it out of --inputs or, if it really is known "
            "before the diagnosis, add --allow-giveaway."
        )
    for warning in inputs.warnings():
        log.warning("%s", warning)
    return giveaways


def _gives_away(name: str, position: int, inputs: InputTable, data: Dataset) -> bool:
    """By its name, or because it alone tells the class, or cancer from the rest, without fail."""
    if any(columns_for(trait, [name]) for trait in TRAIT_COLUMNS):
        return False
    words = plain(name)
    if not _HISTORY.search(words) and (_AFTER_DIAGNOSIS.search(words) or is_diagnosis(name)):
        return True
    labels = label_indices(data.table["label"], data.classes, "The data")
    evidence = inputs.cross_fitted(np.ones(len(data), bool))[:, position]
    rows = (labels >= 0) & np.isfinite(evidence[:, 0])
    if rows.sum() < len(rows) / 2:
        return False
    labels, guesses = labels[rows], evidence[rows].argmax(axis=1)
    cancer = np.isin(data.classes, usually_concerning(data.classes))
    return any(
        len(set(truth)) > 1
        and np.mean([(found[truth == k] == k).mean() for k in set(truth)]) >= _TOO_ACCURATE
        for truth, found in ((labels, guesses), (cancer[labels], cancer[guesses]))
    )
