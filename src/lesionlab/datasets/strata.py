"""Dividing rows by a metadata column, for results by subgroup."""

import re
from functools import reduce

import numpy as np
import pandas as pd

from lesionlab.core.traits import SEXES, TRAIT_COLUMNS
from lesionlab.core.types import Array
from lesionlab.datasets.tables import blank_missing, find_column, id_key, numbers

MOST_STRATA = 30
SKIN_TYPE_COLUMNS = (
    *(
        "fitzpatrick skin type",
        "fitzpatrick",
        "fitspatrick",
        "fitzpatrick type",
        "fitzpatrick scale",
    ),
    *("skin type", "phototype", "fst"),
    "skin tone class",  # MILK10k's, from 0 (darkest) to 5; it is not Fitzpatrick's scale
)
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5", "vi": "6"}
_TYPE_WORDS = re.compile(r"^((fitzpatrick|fitz|fst|skin|photo|type?)[ .:-]*)+(?=[\divx])")
_USUAL = {"source": ("source",), **TRAIT_COLUMNS, "skin type": SKIN_TYPE_COLUMNS}


def strata(cells: pd.Series) -> dict[str, Array]:
    """The rows of each value. Many numbers are cut at their quartiles, and rare texts pooled."""
    cells = _one_spelling(blank_missing(cells))
    values = numbers(cells)
    if cells.nunique() > 8 and values[cells != ""].notna().all():
        bands = values.groupby(pd.qcut(values, 4, duplicates="drop"), observed=True)
        low, high = (bands.transform(end).map("{:g}".format) for end in ("min", "max"))
        cells = (low + " to " + high).where(values.notna(), "")
    cells = cells.replace("", "not recorded")
    cells = cells.where(cells.isin(cells.value_counts().index[:MOST_STRATA]), "all others")
    return {name: np.asarray(cells == name) for name in sorted(cells.unique())}


def _one_spelling(cells: pd.Series) -> pd.Series:
    """Give every cell the commonest spelling of its value.

    >>> _one_spelling(pd.Series(["II", "2", "Type II", "2.0", "II", "iv"])).tolist()
    ['II', 'II', 'II', 'II', 'II', 'iv']
    """
    keys = {v: _TYPE_WORDS.sub("", id_key(v)) for v in cells.value_counts().index}
    if {"male", "female"} & set(keys.values()):
        keys = {value: SEXES.get(key, key) for value, key in keys.items()}
    keys = {value: _ROMAN.get(key, key) for value, key in keys.items()}
    spellings = {key: value for value, key in reversed(keys.items())}
    return cells.map({value: spellings[key] for value, key in keys.items()}).astype(str)


def usual_cells(table: pd.DataFrame) -> dict[str, pd.Series]:
    """Source, age, sex, site and skin type, as far as the table records them."""
    found = {}
    for title, names in _USUAL.items():
        # Collections name age and sex differently; their scales of site and skin type differ too.
        columns = list(dict.fromkeys(filter(None, (find_column(table, [n]) for n in names))))
        cells = [blank_missing(table[c]) for c in columns[: None if title in ("age", "sex") else 1]]
        if cells:
            found[title] = reduce(lambda known, more: known.mask(known == "", more), cells)
    return found


def usual_strata(table: pd.DataFrame) -> dict[str, dict[str, Array]]:
    """The strata of those `usual_cells` that have more than one."""
    divided = {title: strata(cells) for title, cells in usual_cells(table).items()}
    return {title: parts for title, parts in divided.items() if len(parts) > 1}
