"""A DataFrame in the place of a table's file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath

type Table = AnyPath | pd.DataFrame
_FOLDER = "lesionlab-frame-"


@contextmanager
def as_file(table: Table) -> Iterator[Path]:
    """A frame goes through a file, so that it is read and checked exactly as one is."""
    if not isinstance(table, pd.DataFrame):
        yield Path(table)
        return
    with tempfile.TemporaryDirectory(prefix=_FOLDER) as folder:
        frame = table.reset_index(drop=not any(table.index.names))
        frame.apply(_absolute).to_csv(path := Path(folder, "DataFrame.csv"), index=False)
        try:
            yield path
        except LesionlabError as error:
            raise LesionlabError(str(error).replace(str(path), "the DataFrame")) from None


def is_a_frame(path: Path) -> bool:
    """Whether `as_file` made this file or folder, so that no user can put anything beside it."""
    return any(part.startswith(_FOLDER) for part in path.parts[-2:])


def _absolute(cells: pd.Series) -> pd.Series:
    """A frame's paths start from the working folder, where a file's start from the file."""
    paths = cells.map(lambda cell: isinstance(cell, str | os.PathLike) and cell != "").astype(bool)
    if not any(map(os.path.isfile, cells[paths].head(100))):
        return cells
    return cells.astype(object).mask(paths, cells[paths].map(os.path.abspath))
