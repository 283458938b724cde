"""The rows that `lesionlab.toml` leaves out, by name or by a column's value."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lesionlab.core.errors import LesionlabError, some
from lesionlab.datasets.description import Description
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.label_tables import LabelTable
from lesionlab.datasets.tables import blank_missing, find_column, id_key, per_value

EXCLUDED = "images that were excluded"


def excluded_rows(
    rows: pd.DataFrame, description: Description, tables: Sequence[LabelTable], files: FileIndex
) -> pd.Series:
    """Why each row is left out, or "".

    A name or value that occurs nowhere is an error, since the row that it meant would stay in.
    """
    reasons, settings = np.full(len(rows), "", object), description.settings
    for name, values in settings.exclude_where.items():
        if not (column := find_column(rows, [f"{name} (as given)", name])):
            raise LesionlabError(
                f"{description.path} has {name!r} under [exclude_where], which is no column; "
                f"choose from {some(dict.fromkeys(c for t in tables for c in t.given), 30)}."
            )
        cells = _keys(rows[column])
        absent = (t.absent_rows[c] for t in tables if (c := find_column(t.absent_rows, [name])))
        occurring = {"", *cells.unique(), *(key for more in absent for key in _keys(more))}
        wanted = _keys(pd.Series(values, dtype=str))
        if unknown := [v for v, key in zip(values, wanted, strict=True) if key not in occurring]:
            raise LesionlabError(
                f"{description.path} excludes the rows whose {name} is {some(unknown)}, but there "
                f"are none; {name} has {some(rows[column].unique(), 12)}."
            )
        reasons[cells.isin(wanted).to_numpy()] = f"{EXCLUDED} for their {name}"
    if settings.exclude:
        listed = FileIndex(rows["path"])
        absent_files = FileIndex(name for table in tables for name in table.absent)
        for name, reason in settings.exclude.items():
            if (row := listed.find(name)) is not None:
                reasons[row] = f"{EXCLUDED}: {reason}" if reason else EXCLUDED
            elif not files.candidates(name) and not absent_files.candidates(name):
                raise LesionlabError(
                    f"{description.path} excludes {name}, which is not in the data; correct the "
                    "name, or remove it."
                )
    return pd.Series(reasons, rows.index, dtype=str)


def _keys(cells: pd.Series) -> pd.Series:
    return per_value(blank_missing(cells), id_key)
