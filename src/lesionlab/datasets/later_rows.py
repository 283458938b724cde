"""The test side of a split by date."""

import re
from datetime import date
from typing import get_args

import numpy as np
import pandas as pd

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.progress import log
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.dates import read_dates
from lesionlab.datasets.description import DateOrder, UnsettledError
from lesionlab.datasets.sides import words_of
from lesionlab.datasets.tables import find_column

_DATE = re.compile(r"date|datum|fecha|taken|\b(year|timestamp)\b")
_ANOTHER_DATE = re.compile(r"birth|born|dob|geburt|naissance|nacimiento|death|updated|validated")


def later_rows(
    data: Dataset,
    start: str | date,
    column: str | None,
    order: DateOrder | None,
    undated: str | None,
) -> Array:
    """The rows from `start` on and the rest of their groups, so that training sees none of them."""
    if order not in (None, *get_args(DateOrder)):
        raise LesionlabError(f"--date-order is one of {some(get_args(DateOrder))}, not {order!r}.")
    if undated not in (None, "train", "test"):
        raise LesionlabError(f"--undated is train or test, not {undated!r}.")
    if not (period := read_dates([str(start)], order, "--test-from")[str(start)]):
        raise LesionlabError("--test-from needs a date, such as 2021-04-25.")
    first, last = _periods(data, column, order)
    day = np.datetime64(period[0])
    later, earlier = first >= day, last < day
    rows = data.with_test_groups(later)
    if (unknown := ~rows & ~earlier).any() and not undated:
        raise LesionlabError(
            f"{unknown.sum():,} images have no date that puts them before or after {day} "
            f"({some(data.table['path'][unknown], 3)}); fill in their dates, exclude them, or give "
            "--undated train or --undated test."
        )
    if undated == "test":
        rows = data.with_test_groups(later | unknown)
    if not later.any() or rows.all():
        known = ~np.isnat(first)
        span = (
            f"run from {first[known].min()} to {last[known].max()}" if known.any() else "are empty"
        )
        raise LesionlabError(
            f"Holding out the groups with an image from {day} on leaves one side empty; "
            f"the dates {span}."
        )
    if moved := int((rows & earlier).sum()):
        log.info(
            "%d earlier images are held out too, since they are marked test or share a group.",
            moved,
        )
    return rows


def _periods(data: Dataset, name: str | None, order: DateOrder | None) -> tuple[Array, Array]:
    """Each row's first and last possible day. Each DATA has its own column and order."""
    periods = np.full((len(data), 2), "NaT", "datetime64[D]")
    origins = np.zeros(len(data), int) if data.origins is None else data.origins
    for origin in np.unique(origins).tolist():
        rows = data.table[origins == origin]
        description = data.descriptions[origin] if data.descriptions else None
        own_order = description.settings.date_order if description else None
        place = f" of {data.folders[origin]}" if data.folders else ""
        try:
            column = _date_column(rows, name, place)
            codes, cells = pd.factorize(rows[column])
            found = read_dates(cells, order or own_order, f"The column {column!r}{place}")
        except UnsettledError as error:
            example = description.example([error]) if description else ""
            raise LesionlabError(f"{error}{example}") from None
        days = [found[cell] or (None, None) for cell in cells]
        periods[origins == origin] = np.array(days, periods.dtype)[codes]
    return periods[:, 0], periods[:, 1]


def _date_column(rows: pd.DataFrame, name: str | None, place: str) -> str:
    filled = rows.iloc[:0].loc[:, (rows != "").any()]
    if column := find_column(filled, [name or "date"]):
        return column
    spoken = {column: " ".join(words_of(column)) for column in filled.columns}
    named = [
        c for c, words in spoken.items() if _DATE.search(words) and not _ANOTHER_DATE.search(words)
    ]
    if name or not named:
        raise LesionlabError(
            f"The table{place} has no dates in a column {name or 'date'!r}; name one of "
            f"{some(filled.columns, 40)} with --date-column."
        )
    if len(named) > 1:
        raise UnsettledError(
            f"The columns {some(named)}{place} could each date the image; choose with "
            "--date-column.",
            "columns.date",
            named,
        )
    log.info("The dates%s are those in the column %r.", place, named[0])
    return named[0]
