"""Finding the diagnosis in a table, for the public layouts and for plain ones."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.classes import BUNDLED_CLASSES, class_key, find_class, is_diagnosis, plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.datasets.description import UnsettledError
from lesionlab.datasets.id_columns import describes_the_case
from lesionlab.datasets.split_files import SIDE_FLAGS
from lesionlab.datasets.tables import blank_missing, find_column, numbers, ticks

LABEL_COLUMNS = (
    *("label", "labels", "class", "class name", "dx", "diagnosis", "diagnostic", "diagnose"),
    *("category", "target", "benign malignant", "ground truth", "truth"),
)
_NOT_CLASSES = ("score_weight", "validation_weight")
_HISTORY = re.compile(r"hist|hx|family|previous|prior|personal|pred|prob|score", re.IGNORECASE)
_ARCHIVE_CODES = {
    "malignant melanocytic proliferations (melanoma)": "MEL",
    "benign soft tissue proliferations - vascular": "VASC",
    "melanoma": "MEL",
    "vascular lesion": "VASC",
    "nevus": "NV",
    "basal cell carcinoma": "BCC",
    "dermatofibroma": "DF",
    "pigmented benign keratosis": "BKL",
    "seborrheic keratosis": "BKL",
    "solar lentigo": "BKL",
    "lichen planus like keratosis": "BKL",
    "lichenoid keratosis": "BKL",
    "solar or actinic keratosis": "AK",
    "actinic keratosis": "AK",
    "squamous cell carcinoma": "SCC",
    "squamous cell carcinoma, nos": "SCC",
    "squamous cell carcinoma, invasive": "SCC",
    "squamous cell carcinoma in situ": "SCC",
}


def find_labels(table: pd.DataFrame, path: Path, *, class_folders: bool) -> pd.Series | None:
    """Each row's label ("" where it has none), or None for a table without labels.

    Beside `class_folders`, 0/1 columns are labels only if they are named after diagnoses.
    """
    for layout in (_isic_2017, _isic_2020, _isic_2024, _isic_archive):
        if (labels := layout(table)) is not None:
            return labels
    columns = list(filter(None, (find_column(table, [name]) for name in LABEL_COLUMNS)))
    if len(columns) > 1:
        raise UnsettledError(
            f"{path} has several columns that could be the label ({some(columns)}); "
            "choose one with --label-column.",
            "columns.label",
            columns,
        )
    return blank_missing(table[columns[0]]) if columns else _ticked(table, path, class_folders)


def _isic_2017(table: pd.DataFrame) -> pd.Series | None:
    melanoma = find_column(table, ["melanoma"])
    keratosis = find_column(table, ["seborrheic keratosis"])
    if not melanoma or not keratosis or len(table.columns) != 3:
        return None
    first, second = numbers(table[melanoma]), numbers(table[keratosis])
    cases = [(first == a) & (second == b) for a, b in ((1, 0), (0, 1), (0, 0))]
    return pd.Series(np.select(cases, ["MEL", "BKL", "NV"], ""), table.index)


def _isic_2020(table: pd.DataFrame) -> pd.Series | None:
    columns = [find_column(table, [name]) for name in ("benign malignant", "image name", "target")]
    return blank_missing(table[columns[0]]) if all(columns) else None


def _isic_2024(table: pd.DataFrame) -> pd.Series | None:
    columns = [find_column(table, [name]) for name in ("target", "isic id", "iddx 1")]
    return _yes_or_no(table[columns[0]], "malignant") if all(columns) else None


def _yes_or_no(cells: pd.Series, name: str) -> pd.Series:
    other = {"malignant": "benign", "benign": "malignant"}.get(class_key(name), f"not {name}")
    return numbers(cells).map({1: name, 0: other}).fillna("").astype(str)


def _isic_archive(table: pd.DataFrame) -> pd.Series | None:
    levels = ("benign malignant", "diagnosis 1", "diagnosis 2", "diagnosis 3", "diagnosis")
    columns = list(filter(None, (find_column(table, [level]) for level in levels)))
    if not columns or not find_column(table, ["isic id"]):
        return None
    labels = pd.Series("", table.index)
    for column in columns:  # the finest name given, unless some level names a familiar class
        names = blank_missing(table[column])
        labels = names.where(names != "", labels)
    for column in columns:
        labels = table[column].str.casefold().map(_ARCHIVE_CODES).fillna(labels)
    return labels.astype(str)


def _ticked(table: pd.DataFrame, path: Path, class_folders: bool) -> pd.Series | None:
    """Labels from a column per class, or from one column such as `malignant`."""
    head = table.head(100)
    columns = [
        name
        for name in table.columns
        if name.lower() not in _NOT_CLASSES
        and plain(name) not in SIDE_FLAGS
        and (is_diagnosis(name) or not describes_the_case(name))
        and (ticks(head[name]) is not None or numbers(head[name]).isin([0, 1]).all())
    ]
    diagnoses = [name for name in columns if is_diagnosis(name) and not _HISTORY.search(name)]
    for names in (columns, diagnoses) if diagnoses or not class_folders else ():
        if len(names) > 1 and (labels := _one_hot(table[names], path)) is not None:
            return labels
    if len(diagnoses) == 1 and not class_folders and numbers(head[diagnoses[0]]).notna().any():
        return _yes_or_no(table[diagnoses[0]], re.sub(r"(?i)^is[_ ]", "", diagnoses[0]))
    return None


def _one_hot(cells: pd.DataFrame, path: Path) -> pd.Series | None:
    marks = cells.apply(lambda c: numbers(c) if (t := ticks(c)) is None else t.astype(float))
    single = (marks.sum(axis=1) == 1) & marks.isin([0, 1]).all(axis=1)
    filled = (cells != "").any(axis=1)
    if not filled.any() or single[filled].mean() <= 0.9:
        return None
    if (wrong := filled & ~single).any():
        raise LesionlabError(
            f"{path}, row {some(cells.index[wrong])}, must have a 1 or X in exactly one of the "
            f"columns {some(cells.columns, 12)}; correct or remove the row."
        )
    return marks.idxmax(axis=1).where(filled, "")


def states_the_label(column: str, cells: pd.Series, labels: pd.Series) -> bool:
    """Whether a column is the label itself, or a part of it in one of the public layouts."""
    name = plain(column).removesuffix(" (as given)")
    return (
        name in (*LABEL_COLUMNS, "seborrheic keratosis")
        or (name.startswith("diagnosis ") and name[-1].isdigit())
        or find_class(name, list(labels.unique())) is not None
        or (cells.map(class_key) == labels.map(class_key)).all()
    )


def unify_labels(labels: pd.Series, mapping: Mapping[str, str]) -> pd.Series:
    """Apply `--map`, and give all spellings of a class its code or else its commonest spelling."""
    renames = {class_key(old): new.strip() for old, new in mapping.items()}
    exact = {plain(old): new.strip() for old, new in mapping.items()}  # outranks a synonym
    labels = labels.map(
        {n: exact.get(plain(n), renames.get(class_key(n), n)) for n in labels.unique()}
    )
    names = labels.unique()
    spelling = {name.lower(): name for name in BUNDLED_CLASSES if name in map(str.upper, names)}
    for name, _ in Counter(labels.tolist()).most_common():
        spelling.setdefault(class_key(name), name)
    return labels.map({name: spelling[class_key(name)] for name in labels.unique()}).astype(str)
