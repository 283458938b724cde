"""Tables of scores made elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.classes import (
    class_key,
    find_class,
    is_diagnosis,
    plain,
    usually_concerning,
)
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.progress import log
from lesionlab.core.softmax import softmax
from lesionlab.core.text import FLAG_WORDS
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.file_index import FileIndex, name_parts
from lesionlab.datasets.id_columns import LESION_COLUMNS, PATIENT_COLUMNS
from lesionlab.datasets.label_sets import members
from lesionlab.datasets.tables import (
    IMAGE_COLUMNS,
    find_column,
    id_key,
    numbers,
    per_value,
    read_table,
)

_SCORE = r"(?:p|prob|proba|probability|score|logit|pred)"
_MARKED = re.compile(rf"{_SCORE}(?:[_ .:](.+)| ?\((.+)\))|(.+)[_ ]{_SCORE}", re.IGNORECASE)
_LONE_SCORE = re.compile(rf"(y )?({_SCORE}|prediction|predicted|risk|output|target)")
_NOT_A_CLASS = re.compile(
    r"(unnamed.*|id|index|idx|row|fold|seed|epoch|label|target|truth|y|y true|class|prediction"
    r"|predicted|pred|age.*|.*weight|.*confidence|conf|max|top|entropy|uncertainty|margin|loss"
    r"|flag|correct|width|height|group|jaccard|dice|.*time.*|seconds|value)"
)
_POSITIVE = ("1", "true", "yes", "positive", "pos")
_ROUNDING = 0.02


@dataclass(frozen=True)
class Predictions:
    classes: list[str]
    scores: Array  # a row per image of the data
    flags: list[str]  # from a `flag` column such as ours, else `not_assessed`
    possible: list[list[str]]  # from a `possible` column, else empty
    equal_priors: bool  # whether a `prior` column says so


def has_scores(table: pd.DataFrame, data: Dataset, path: Path) -> bool:
    """Whether some column of scores has a number, judged by rows from all over the table."""
    numeric = _as_numbers(table[:: len(table) // 200 + 1]).dropna(axis=1, how="all")
    return bool(_score_columns(numeric, data, path) or _lone_column(numeric, data.classes))


def read_predictions(path: Path, data: Dataset, table: pd.DataFrame | None = None) -> Predictions:
    """Scores in columns `p_<class>` or `<class>`. Every image of `data` must have its row.

    `table` is the file's content, if that has been read.
    """
    table = read_table(path) if table is None else table
    key, positions = _match_rows(table, data, path)
    cells = table.iloc[positions].drop(columns=key)
    numeric = _as_numbers(cells)
    columns = _score_columns(numeric, data, path) or _lone_column(numeric, data.classes)
    if len(columns) < 2 and not (
        len(data.classes) == 2 and columns and set(columns.values()) <= set(data.classes)
    ):
        raise LesionlabError(
            f"{path} needs a column of scores per class, named p_<class> or <class> "
            f"({some(data.classes, 12)}), or a column `diagnosis`; it has "
            f"{some(table.columns, 12)}."
        )
    scores = numeric[list(columns)].to_numpy()
    if len(bad := np.argwhere(~np.isfinite(scores))):
        row, position = bad[0]
        raise LesionlabError(
            f"{path}, row {cells.index[row]}, has no number under {list(columns)[position]}; "
            "every image needs its scores (analyze --no-input-check scores refused images too)."
        )
    classes, scores = list(columns.values()), _as_shares(scores, path)
    if len(classes) == 1:
        classes += [name for name in data.classes if name not in classes]
        scores = np.column_stack([scores, 1 - scores])

    def words(name: str) -> pd.Series:
        column = find_column(cells, [name])
        return cells[column] if column else pd.Series("", cells.index)

    flags = per_value(words("flag"), lambda flag: plain(flag).replace(" ", "_"))
    return Predictions(
        classes,
        scores,
        flags.where(flags.isin(FLAG_WORDS), "not_assessed").tolist(),
        per_value(words("possible"), lambda text: members(text, classes)).tolist(),
        bool((per_value(words("prior"), plain) == "equal").all()),
    )


def _as_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.drop(columns=find_column(cells, PATIENT_COLUMNS) or [])
    cells = cells.drop(columns=find_column(cells, LESION_COLUMNS) or [])
    # All at once, since one cell may show what a comma means in the others.
    values = numbers(pd.Series(cells.to_numpy().ravel(), dtype=str)).to_numpy()
    return pd.DataFrame(values.reshape(cells.shape), cells.index, cells.columns)


def _match_rows(table: pd.DataFrame, data: Dataset, path: Path) -> tuple[str, list[int]]:
    """The key column, and the position of each image's row. MILK10k's have a row per lesion."""
    key = find_column(table, IMAGE_COLUMNS)
    lesion = None if key else find_column(table, LESION_COLUMNS)
    key = key or lesion or table.columns[0]
    given, names = table[key], data.table["path"]
    if lesion:  # an image without an id is a lesion of its own, under its name
        names = data.table["lesion"].where(data.table["lesion"] != "", names)
        patient = find_column(table, PATIENT_COLUMNS)
        if patient and given.duplicated().any():  # lesion ids may repeat across patients
            given, names = _of(table[patient], given), _of(data.table["patient"], names)
    index = FileIndex(given)
    found = [index.candidates(name) for name in names]
    if missing := [name for name, rows in zip(names, found, strict=True) if not rows]:
        raise LesionlabError(
            f"{path} has no row for {len(missing):,} images ({some(missing, 3)}); add them."
        )
    if twice := next((rows for rows in found if len(rows) > 1), None):
        raise LesionlabError(
            f"{path}, rows {some(table.index[twice])}, name the same image; keep one."
        )
    positions = pd.Series([rows[0] for rows in found])
    owners = pd.Series(data.lesions if lesion else range(len(data)))
    if len(shared := positions[owners.groupby(positions).transform("nunique") > 1]):
        raise LesionlabError(
            f"{path}, row {table.index[shared.iloc[0]]}, fits several images; "
            "name each with its folder."
        )
    return key, positions.tolist()


def _of(patients: pd.Series, lesions: pd.Series) -> pd.Series:
    stems = per_value(lesions, lambda name: id_key(name_parts(name)[-1]))
    return stems + " of " + per_value(patients, lambda patient: id_key(patient).replace("/", " "))


def _score_columns(table: pd.DataFrame, data: Dataset, path: Path) -> dict[str, str]:
    """The class of each column. One that the truth lacks still competes for the top score."""
    known = data.classes
    names = {c: _class_in(c, known) for c in table.columns}
    ours = [c for c in table.columns if find_class(names[c], known)]
    if marked := [c for c in ours if names[c] != c]:  # then bare columns are something else
        ours = [c for c in marked if c.lower().startswith("p_")] or marked
    marks = {c.replace(names[c], "") for c in ours}
    others = [
        c
        for c in table.columns.difference(ours, sort=False)
        if c.replace(names[c], "") in marks
        and table[c].notna().any()
        and not _NOT_A_CLASS.fullmatch(plain(names[c]))
    ]
    sure = [c for c in others if marked or is_diagnosis(c) or plain(c) in ("unk", "other")]
    chosen = next((cs for cs in (ours + others, ours + sure, ours) if _add_up(table[cs])), None)
    if chosen is None:
        chosen = ours + sure
        doubtful = [c for c in others if c not in sure and c not in data.table.columns]
        if len(ours) > 1 and doubtful:
            raise LesionlabError(
                f"In {path}, {some(doubtful)} may or may not be the scores of a class; "
                "name every column of scores p_<class>."
            )
    if len({class_key(names[c]) for c in chosen}) < len(chosen):
        raise LesionlabError(f"In {path}, two of {some(chosen, 12)} are one class; remove one.")
    return {c: find_class(names[c], known) or names[c] for c in table.columns if c in chosen}


def _class_in(column: str, known: Sequence[str]) -> str:
    marked = None if find_class(column, known) else _MARKED.fullmatch(column)
    return next(filter(None, marked.groups())) if marked else column


def _add_up(scores: pd.DataFrame) -> bool:
    """Whether each row's scores are shares of 1 or of 100."""
    totals = scores.dropna().sum(axis=1)
    return (
        len(totals) > 0
        and not (scores < 0).any(axis=None)
        and any(np.allclose(totals, whole, rtol=_ROUNDING) for whole in (1, 100))
    )


def _lone_column(table: pd.DataFrame, known: Sequence[str]) -> dict[str, str]:
    """One score for two classes is that of the concerning or positive one."""
    positive = usually_concerning(known) or [c for c in known if class_key(c) in _POSITIVE]
    columns = [
        c
        for c in table.columns
        if _LONE_SCORE.fullmatch(plain(c)) or usually_concerning([_class_in(c, ())])
    ]
    # Beside a predicted class, a bare probability may as well be that class's.
    if len(columns) != 1 or len(positive) != 1 or find_column(table, ["predicted class"]):
        return {}
    return {columns[0]: positive[0]}


def _as_shares(scores: Array, path: Path) -> Array:
    if scores.min() >= 0 and scores.max() <= 1 + _ROUNDING:
        return scores
    if scores.min() >= 0 and (scores.shape[1] == 1 or _add_up(pd.DataFrame(scores))):
        if scores.max() > 100 * (1 + _ROUNDING):
            raise LesionlabError(f"{path} has scores above 100; give shares or percentages.")
        log.info("The scores of %s are read as percentages.", path)
        return scores / 100
    if scores.min() >= 0:
        return scores  # on a scale of their own, which ranks them all the same
    log.info("The scores of %s are read as logits.", path)
    padded = np.column_stack([scores, 0 * scores]) if scores.shape[1] == 1 else scores
    return softmax(padded)[:, : scores.shape[1]]
