"""Tables of each class's share or count, as `--prior` takes them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.classes import class_key, find_class
from lesionlab.core.errors import LesionlabError, some
from lesionlab.datasets.tables import numbers, read_table

_TOTALS = ("", "total", "sum", "all")


def read_shares(path: Path, classes: Sequence[str]) -> dict[str, float]:
    """The number of each name in the table. The classes may run down it or across it."""
    table = read_table(path)
    cells = pd.DataFrame([list(table.columns), *table.to_numpy()], dtype=str)
    named = cells.map(lambda cell: find_class(cell, classes) is not None)
    if named.sum(axis=1).max() > named.sum().max():
        cells, named = cells.T, named.T
    key = named.sum().idxmax()
    cells = cells[~cells[key].map(class_key).isin(_TOTALS)]
    known = named[key][cells.index]
    values = cells.drop(columns=key).apply(numbers)
    columns = [c for c in values.columns if known.any() and values[c][known].notna().all()]
    # A column that numbers the rows says nothing, and a count beside its share says one thing.
    columns = [c for c in columns if (values[c][known].diff().dropna() != 1).any()] or columns
    if not columns:
        raise LesionlabError(f"{path} needs a number beside each of {some(classes, 30)}.")
    shares = values[columns][known] / values[columns][known].sum()
    if len(columns) > 1 and np.ptp(shares.to_numpy(), axis=1).max() > 0.006:
        raise LesionlabError(f"{path} has several numbers for each class; keep one column of them.")
    _check_points(cells[columns[0]][known], path)
    chosen = values[columns[0]].dropna()
    names = cells[key][chosen.index]
    if len(twice := names[names.map(class_key).duplicated()]):
        raise LesionlabError(f"{path} names {twice.iloc[0]} twice; keep one row.")
    return dict(zip(names, chosen.tolist(), strict=True))


def _check_points(cells: pd.Series, path: Path) -> None:
    """Beside whole numbers, 6.705 may be a count in continental spelling."""
    pointed = cells.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}")
    if 0 < pointed.sum() < len(cells) and cells[~pointed].str.fullmatch(r"\d{1,3}").all():
        raise LesionlabError(
            f"In {path}, the point in {cells[pointed].iloc[0]} may mark thousands or decimals; "
            "write counts without it, or shares with another number of decimals."
        )
