"""Tables of scores made elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.classes import FULL_NAMES, class_key, find_class, plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.tables import IMAGE_COLUMNS, find_column, numbers, read_table

_PREFIX = re.compile(r"p[_ ](?=.)", re.IGNORECASE)
_NOT_SCORES = {
    "",
    "id",
    "index",
    "fold",
    "label",
    "target",
    "age",
    "score weight",
    "validation weight",
}


@dataclass(frozen=True)
class Predictions:
    classes: list[str]
    scores: Array  # a row per image of the data


def read_predictions(path: Path, data: Dataset) -> Predictions:
    """Scores in columns `p_<class>` or `<class>`. Every image of `data` must have its row."""
    table = read_table(path)
    key = find_column(table, IMAGE_COLUMNS) or table.columns[0]
    columns = _score_columns(table.drop(columns=key), data.classes)
    if len(columns) < 2:
        raise LesionlabError(
            f"{path} needs a column of scores per class, named p_<class> or <class> "
            f"({some(data.classes, 12)}); it has {some(table.columns, 12)}."
        )
    index = FileIndex(table[key])
    found = [index.candidates(image) for image in data.table["path"]]
    if missing := [
        image for image, rows in zip(data.table["path"], found, strict=True) if not rows
    ]:
        raise LesionlabError(
            f"{path} has no row for {len(missing):,} images ({some(missing, 3)}); add them."
        )
    if twice := next((rows for rows in found if len(rows) > 1), None):
        raise LesionlabError(
            f"{path}, rows {some(table.index[twice])}, name the same image; keep one."
        )
    positions = pd.Series([rows[0] for rows in found])
    if len(shared := positions[positions.duplicated()]):
        raise LesionlabError(
            f"{path}, row {table.index[shared.iloc[0]]}, fits several images; "
            "name each with its folder."
        )
    cells = table.iloc[positions]
    scores = cells[list(columns)].apply(numbers).to_numpy(float)
    if len(bad := np.argwhere(~np.isfinite(scores))):
        row, column = bad[0]
        raise LesionlabError(
            f"{path}, row {cells.index[row]}, has no number under {list(columns)[column]}; "
            "every image needs "
            "its scores (analyze --no-input-check scores refused images too)."
        )
    return Predictions(list(columns.values()), scores)


def _score_columns(table: pd.DataFrame, known: Sequence[str]) -> dict[str, str]:
    named = {c: _PREFIX.sub("", c, 1) for c in table.columns if _PREFIX.match(c)}
    if not named:
        head = table.head(200).apply(numbers)
        ours = [c for c in table.columns if find_class(c, known)]
        others = [
            c
            for c in head.columns.difference(ours)
            if plain(c) not in _NOT_SCORES and head[c].between(0, 1).all()
        ]
        # A class that the truth lacks competes for the top score; a "confidence" must not.
        completing = np.allclose(head[ours + others].sum(axis=1), 1, atol=0.02)
        named = {
            c: c
            for c in table.columns
            if c in ours or (c in others and (completing or c.upper() in FULL_NAMES))
        }
    if len(set(map(class_key, named.values()))) < len(named):
        raise LesionlabError(f"Two of the columns {some(named, 12)} are one class; remove one.")
    return {column: find_class(name, known) or name for column, name in named.items()}
