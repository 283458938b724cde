"""Tables of diagnoses without scores, as a dermatologist fills them in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.classes import BUNDLED_CLASSES, class_key, find_class, plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.id_columns import LESION_COLUMNS
from lesionlab.datasets.label_sets import allowed_classes, members
from lesionlab.datasets.labels import LABEL_COLUMNS, unify_labels
from lesionlab.datasets.tables import IMAGE_COLUMNS, MISSING, find_column, id_key, numbers

_ANSWER_COLUMNS = ("prediction", "predicted", "predicted class", "answer")
_TRUTH_COLUMNS = ("label", "labels", "target", "truth", "ground truth")
_READER_COLUMNS = ("reader", "rater", "observer", "dermatologist", "doctor", "clinician")
# Not knowing is an answer, and a wrong one. Leaving those images out would flatter the reader.
_NO_IDEA = frozenset({"?", "unknown", "unsure", "not sure", "don't know"})


@dataclass(frozen=True)
class Reader:
    name: str  # empty if the table holds only one
    classes: list[str]
    named: Array  # the data's rows x classes; none is marked for an image without an answer
    notes: list[str]


def read_readers(table: pd.DataFrame, path: Path, data: Dataset) -> list[Reader]:
    """One for each column of diagnoses, or for each value of a column `reader`.

    None if the table has no such column. A reader need not have seen every image.
    """
    lesion = None if find_column(table, IMAGE_COLUMNS) else find_column(table, LESION_COLUMNS)
    key = find_column(table, IMAGE_COLUMNS) or lesion or table.columns[0]
    columns = [c for c in table.columns if c != key and _holds_answers(table[c], data)]
    if not columns and len(table.columns) == 2 and numbers(table.iloc[:, 1]).isna().all():
        columns = [c for c in table.columns if c != key]
    if not columns:
        return []
    images = _images_of(table[key], data, path, by_lesion=lesion is not None)
    notes = []
    if len(strays := table[key][images.map(len) == 0]):
        notes.append(f"{path.name}: {len(strays):,} rows name no image here ({some(strays, 3)}).")
    table = table.assign(**{key: images}).explode(key).dropna(subset=key).astype({key: int})
    if table.empty:
        raise LesionlabError(f"No row of {path} names one of these images; check its column {key}.")
    # The truth may stand beside the answers, or beside scores whose name was not understood.
    others = table.drop(columns=[key, *columns])
    if len(columns) > 1 or any(numbers(others[c]).mod(1).gt(0).any() for c in others):
        columns = [c for c in columns if not _is_the_truth(table[c], table[key], data)]
    return [
        _reader(name, answers, table[key], data, path, notes)
        for name, answers in _by_reader(table, columns, path)
    ]


def _is_named(cells: pd.Series, names: Sequence[str]) -> bool:
    return find_column(cells.to_frame(), names) is not None


def _holds_answers(cells: pd.Series, data: Dataset) -> bool:
    if _is_named(cells, [*_ANSWER_COLUMNS, *LABEL_COLUMNS]):
        return True
    filled = cells[cells != ""].head(200)
    if filled.empty or numbers(filled).notna().any():
        return False
    known, classes = unify_labels(filled, data.label_map), data.classes
    return bool(known.map(lambda name: bool(members(name, classes))).mean() > 0.5)


def _images_of(keys: pd.Series, data: Dataset, path: Path, *, by_lesion: bool) -> pd.Series:
    """The rows of the data that each key names."""
    if not by_lesion:
        index = FileIndex(data.table["path"])
        return keys.map(lambda key: [] if (row := index.find(key)) is None else [row])
    rows = data.table.groupby(data.table["lesion"].map(id_key)).indices
    found = keys.map(lambda key: list(rows.get(id_key(key), ())) if key else [])
    if len(shared := keys[found.map(lambda own: len(set(data.lesions[own])) > 1)]):
        raise LesionlabError(
            f"{path} names the lesion {shared.iloc[0]}, which several patients have; "
            "give a column of images instead."
        )
    return found


def _is_the_truth(cells: pd.Series, images: pd.Series, data: Dataset) -> bool:
    given = unify_labels(cells, data.label_map).map(class_key).to_numpy()
    truth = data.table["label"].map(class_key).to_numpy()[images]
    agrees = _is_named(cells, LABEL_COLUMNS) and bool((given == truth).all())
    return agrees or _is_named(cells, _TRUTH_COLUMNS)


def _by_reader(
    table: pd.DataFrame, columns: list[str], path: Path
) -> Iterator[tuple[str, pd.Series]]:
    titles = [f"{title}{end}" for title in _READER_COLUMNS for end in ("", " id", " name")]
    who = find_column(table.drop(columns=columns), titles)
    keys = table[who].map(id_key) if who else pd.Series("", table.index)
    if keys.nunique() > 1 and (keys == "").any():
        raise LesionlabError(
            f"{path}, row {table.index[keys == ''][0]}, names no {who}; fill it in."
        )
    for key in keys.unique():
        own = (keys == key).to_numpy()
        for column in columns:
            parts = [table[who][own].iloc[0]] if keys.nunique() > 1 else []
            yield " ".join(parts + [column] * (len(columns) > 1)), table[column].where(own, "")


def _reader(
    name: str, cells: pd.Series, images: pd.Series, data: Dataset, path: Path, notes: list[str]
) -> Reader:
    filled = ~cells.map(plain).isin(MISSING - _NO_IDEA).to_numpy()
    given, images = cells[filled], images[filled]
    answers = unify_labels(given, data.label_map)
    answers = answers.where(answers != "", given)  # a class that is left out of the study
    further = _further_classes(answers, data)
    classes = [*data.classes, *further]
    distinct = pd.DataFrame({"image": images, "answer": answers.map(class_key)}).drop_duplicates()
    if len(twice := distinct["image"][distinct["image"].duplicated()]):
        raise LesionlabError(
            f"{path}, rows {some(images.index[images == twice.iloc[0]])}, give one image different "
            "diagnoses; keep one, or add a column `reader` that tells the readers apart."
        )
    if unknown := sorted(a for a in answers.unique() if not members(a, classes)):
        raise LesionlabError(
            f"{path} has the answer {some(unknown, 12)}, but the classes are "
            f"{some(data.classes, 12)}; rename each with --map '{unknown[0]}=CLASS', or count it "
            f"as wrong with --map '{unknown[0]}=other'."
        )
    named = np.zeros((len(data), len(classes)), bool)
    named[images.to_numpy(int)] = allowed_classes(answers, classes, str(path))
    if further:
        notes = [
            *notes,
            f"{path.name}: no image is {some(further)}, so those answers count as wrong.",
        ]
    return Reader(name, classes, named, notes)


def _further_classes(answers: pd.Series, data: Dataset) -> list[str]:
    """Answers that are surely no other spelling of one of the data's classes."""
    classes, mapped = data.classes, [*data.label_map, *data.label_map.values()]
    same_codes = all(find_class(name, BUNDLED_CLASSES) for name in classes)
    return [
        answer
        for answer in answers.unique()
        if not members(answer, classes)
        and (
            plain(answer) in _NO_IDEA
            or find_class(answer, mapped)
            or (same_codes and find_class(answer, BUNDLED_CLASSES))
        )
    ]
