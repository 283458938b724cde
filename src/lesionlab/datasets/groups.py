"""Which images must stay on one side of every split."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from lesionlab.core.types import Array
from lesionlab.datasets.copies import originals_by_name, survey
from lesionlab.datasets.links import components
from lesionlab.datasets.tables import id_key, per_value

ID_COLUMNS = ["patient", "lesion", "group"]
WRITTEN_GROUP = r"G\d{5,}"  # as `split` numbers them, which means nothing outside its file


def recorded_groups(table: pd.DataFrame) -> Array:
    """A group number per row from the table's ids alone."""
    return components(len(table), _id_links(table))


def without_ids(table: pd.DataFrame) -> Array:
    return ~np.asarray(table[ID_COLUMNS], object).astype(bool).any(axis=1)


def find_groups(table: pd.DataFrame) -> Array:
    """A group number per row. Besides ids it joins copies, whatever their ids, and photographs of
    one lesion where one of them has no id."""
    paths = table["path"].tolist()
    seen = survey(paths)
    links = [
        *_id_links(table),
        seen.copies(),
        _links(_numbered(originals_by_name(paths))),
    ]
    if (bare := without_ids(table))[seen.rows].any():
        from lesionlab.datasets.repeats import find_repeats

        # A source whose rows all have ids is taken at its word, which spares reading it again.
        searched = table["source"].isin(table["source"][bare]).to_numpy()
        links.append(find_repeats(paths, seen.among(searched), bare))
    return components(len(table), links)


def lesion_numbers(table: pd.DataFrame) -> Array:
    """A number per lesion. Lesion ids repeat across patients; a row without one stands alone."""
    keys = _ids(table["patient"]) + "\n" + _ids(table["lesion"])
    return pd.factorize(keys.where(table["lesion"] != "", table["path"]))[0]


def joined_ids(first: pd.Series, second: pd.Series) -> pd.Series:
    """One id for the rows that either column joins."""
    if (first == "").all() or (second == "").all():
        return first + second
    numbers = components(len(first), [_links(_numbered(ids, id_key)) for ids in (first, second)])
    names = (first + " " + second).str.strip()
    return names.groupby(numbers).transform("first")


def _ids(cells: pd.Series) -> pd.Series:
    return per_value(cells, id_key).astype(str)


def _id_links(table: pd.DataFrame) -> list[Array]:
    patient, lesion, group = (_numbered(table[column], id_key) for column in ID_COLUMNS)
    # A lesion id links rows only where some row lacks the patient who would tell them apart.
    lesion[~np.isin(lesion, lesion[patient < 0])] = -1
    return [_links(ids) for ids in (patient, lesion, group)]


def _numbered(cells: pd.Series | list[str], key: Callable[[str], str] = str) -> Array:
    """A number for each distinct key, and -1 for an empty one."""
    codes, values = pd.factorize(np.asarray(cells, object))
    keys = np.array([key(value) or None for value in values], object)
    return pd.factorize(keys)[0][codes]


def _links(ids: Array) -> Array:
    """Each row that has an id, paired with one row of that id."""
    rows = np.flatnonzero(ids >= 0)
    one_of = np.zeros(len(ids), int)
    one_of[ids[rows]] = rows
    return np.column_stack([rows, one_of[ids[rows]]])
