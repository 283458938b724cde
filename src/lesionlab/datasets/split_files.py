"""Columns that give each row its side, and split files: an id, `split` and optionally `group`."""

from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.datasets.description import UnsettledError
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.sides import side_mentioned, side_named, words_of
from lesionlab.datasets.tables import (
    IMAGE_COLUMNS,
    MISSING,
    blank_missing,
    find_column,
    per_value,
    read_table,
    ticks,
)

_COHORTS = {"development": "train", "derivation": "train", "external": "test"}
_SIDE_COLUMNS = (
    "set",
    "fold",
    "subset",
    "partition",
    "phase",
    "data split",
    "split name",
    "train test",
)
# A column of yes and no: the side that each answer means.
SIDE_FLAGS = {
    **dict.fromkeys(
        ("test", "is test", "in test", "test set", "holdout", "held out"), ("test", "")
    ),
    **dict.fromkeys(("is holdout", "is held out"), ("test", "")),
    **dict.fromkeys(("is val", "is valid", "is validation", "validation"), ("val", "")),
    **dict.fromkeys(("train", "training", "is train", "is training"), ("train", "test")),
}


def _side_in_cell(cell: str) -> str:
    """
    >>> [_side_in_cell(c) for c in ("test_north", "External", "patch test", "train")]
    ['test', 'test', '', 'train']
    """
    word = "".join(words_of(cell)[:1]) if cell.isprintable() else ""
    return _COHORTS.get(word) or side_named(cell) or (side_mentioned(word) and side_mentioned(cell))


def split_names(cells: pd.Series, path: Path) -> pd.Series:
    cells = blank_missing(cells)
    sides = per_value(cells, _side_in_cell).astype(str)
    if plain(str(cells.name)) == "fold":
        sides = sides.mask(cells.str.isdigit(), "train")
    if len(wrong := cells[(sides == "") & (cells != "")]):
        raise LesionlabError(
            f"{path}, row {wrong.index[0]}: {wrong.iloc[0]!r} under {cells.name} is no split; "
            "use train, val or test."
        )
    return sides


def find_sides(table: pd.DataFrame, path: Path) -> pd.Series | None:
    """Each row's side, from a `split` column or from any other that says so in its cells."""
    if column := find_column(table, ["split"]):
        return split_names(table[column], path)
    found = {c: split_names(table[c], path) for c in table.columns if _holds_sides(table[c])}
    flagged = []
    for name, (yes, no) in SIDE_FLAGS.items():
        if (column := find_column(table, [name])) and (marks := ticks(table[column])) is not None:
            flagged.append(marks.map({True: yes, False: no}))
    if flagged:  # `train`, `validation` and `test` columns each tell a part
        sides = pd.concat(flagged, axis=1)
        chosen = [(sides == side).any(axis=1) for side in ("val", "test")]
        found["its yes or no columns"] = pd.Series(
            np.select(chosen, ["val", "test"], "train"), table.index, dtype=str
        )
    if len({tuple(sides == "test") for sides in found.values()}) > 1:
        raise UnsettledError(
            f"In {path}, {some(found)} mark different test rows; name the right column `split`.",
            "columns.split",
            [name for name in found if name in table],
        )
    return next(iter(found.values()), None)


def _holds_sides(cells: pd.Series) -> bool:
    if any(part.nunique() > 12 for part in (cells.head(1000), cells)):
        return False
    values = [value for value in cells.unique() if value.casefold() not in MISSING]
    sides = list(map(_side_in_cell, values))
    if not {"test", "val"} & set(sides):
        return False
    if "train" in sides or all(map(side_named, values)):
        return True
    return plain(str(cells.name)) in _SIDE_COLUMNS and any(map(side_mentioned, values))


def apply_split_file(table: pd.DataFrame, path: Path) -> tuple[pd.Series, pd.Series]:
    """Each row's side and group. A source (`origin`) that the file never names keeps its own."""
    listing = read_table(path)
    if (sides := find_sides(listing, path)) is None:
        raise LesionlabError(
            f"{path} has no column 'split' of train, val and test; it has {some(listing.columns)}."
        )
    others = listing.drop(columns=[c for c in listing.columns if _holds_sides(listing[c])])
    others = others.drop(columns=find_column(others, ["split"]) or [])
    key = find_column(others, IMAGE_COLUMNS) or next(iter(others.columns), None)
    if key is None:
        raise LesionlabError(f"{path} needs a column of image ids beside the split column.")
    index = FileIndex(table["path"])
    listed, groups = [""] * len(table), [""] * len(table)
    joining = find_column(others.drop(columns=key), ["group"])
    ids = blank_missing(listing[joining]) if joining else [""] * len(listing)
    for row, reference, side, group in zip(
        listing.index, listing[key].tolist(), sides.tolist(), list(ids), strict=True
    ):
        if side and (position := index.find(reference)) is not None:
            if listed[position] not in ("", side):
                raise LesionlabError(
                    f"{path}, row {row}: {reference} is in both {listed[position]} and {side}; "
                    "keep one."
                )
            listed[position], groups[position] = side, group
    given = pd.Series(listed, table.index)
    if (given == "").all():
        raise LesionlabError(
            f"No id in column {key!r} of {path} names one of these images; check the file."
        )
    mentioned = table["origin"].isin(table["origin"][given != ""])
    if len(unlisted := table["path"][mentioned & (given == "")]):
        raise LesionlabError(
            f"{path} does not list {len(unlisted):,} images ({some(unlisted, 3)}); "
            "give each a split."
        )
    return given.where(mentioned, table["split"]), pd.Series(groups, table.index, dtype=str)
