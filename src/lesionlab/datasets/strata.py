"""Dividing rows by a metadata column, for results by subgroup."""

import numpy as np
import pandas as pd

from lesionlab.core.types import Array
from lesionlab.datasets.tables import blank_missing, find_column, numbers

MOST_STRATA = 30
SKIN_TYPE_COLUMNS = ("fitzpatrick skin type", "fitzpatrick", "fitspatrick", "skin type")
_USUAL = {
    "source": ("source",),
    "age": ("age", "age approx", "age approximate"),
    "sex": ("sex", "gender"),
    "site": (
        "localization",
        "anatom site general",
        "anatom site general challenge",
        "region",
        "site",
    ),
    "skin type": SKIN_TYPE_COLUMNS,
}


def strata(cells: pd.Series) -> dict[str, Array]:
    """The rows of each value. Many numbers are cut at their quartiles, and rare texts pooled."""
    cells = blank_missing(cells)
    values = numbers(cells)
    if cells.nunique() > 8 and values[cells != ""].notna().all():
        bands = values.groupby(pd.qcut(values, 4, duplicates="drop"), observed=True)
        low, high = (bands.transform(end).map("{:g}".format) for end in ("min", "max"))
        cells = (low + " to " + high).where(values.notna(), "")
    cells = cells.replace("", "not recorded")
    cells = cells.where(cells.isin(cells.value_counts().index[:MOST_STRATA]), "all others")
    return {name: np.asarray(cells == name) for name in sorted(cells.unique())}


def usual_strata(table: pd.DataFrame) -> dict[str, dict[str, Array]]:
    """Source, age, sex, site and skin type, as far as the table records them."""
    found = {title: find_column(table, names) for title, names in _USUAL.items()}
    divided = {title: strata(table[column]) for title, column in found.items() if column}
    return {title: parts for title, parts in divided.items() if len(parts) > 1}
