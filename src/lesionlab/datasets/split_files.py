"""Split files: an id column, a `split` column and optionally a `group` column."""

from pathlib import Path

import pandas as pd

from lesionlab.core.errors import LesionlabError, some
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.tables import (
    IMAGE_COLUMNS,
    blank_missing,
    find_column,
    read_table,
    require_column,
)

_SIDES = {"": "", "train": "train", "test": "test", "val": "val"}
_SIDES |= {"training": "train", "testing": "test", "valid": "val", "validation": "val"}


def split_names(cells: pd.Series, path: Path) -> pd.Series:
    sides = cells.str.casefold().map(_SIDES)
    if len(wrong := cells[sides.isna()]):
        raise LesionlabError(
            f"{path}, row {wrong.index[0]}: {wrong.iloc[0]!r} is no split; use train, val or test."
        )
    return sides


def apply_split_file(table: pd.DataFrame, path: Path) -> tuple[pd.Series, pd.Series]:
    """Each row's side and group. A source (`origin`) that the file never names keeps its own."""
    listing = read_table(path)
    column = require_column(listing, "split", path)
    sides = split_names(listing[column], path)
    others = listing.drop(columns=column)
    key = find_column(others, IMAGE_COLUMNS) or next(iter(others.columns), None)
    if key is None:
        raise LesionlabError(f"{path} needs a column of image ids beside the split column.")
    index = FileIndex(table["path"])
    listed, groups = [""] * len(table), [""] * len(table)
    joining = find_column(others.drop(columns=key), ["group"])
    ids = blank_missing(listing[joining]) if joining else [""] * len(listing)
    for row, reference, side, group in zip(listing.index, listing[key], sides, ids, strict=True):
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
