"""Which images must stay on one side of every split."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lesionlab.core.types import Array
from lesionlab.datasets.copies import originals_by_name, survey
from lesionlab.datasets.tables import id_key, per_value

ID_COLUMNS = ["patient", "lesion", "group"]
WRITTEN_GROUP = r"G\d{5,}"  # as `split` numbers them, which means nothing outside its file


def recorded_groups(table: pd.DataFrame) -> Array:
    """A group number per row from the table's ids alone."""
    return _components(len(table), _id_links(table))


def without_ids(table: pd.DataFrame) -> Array:
    return (table[ID_COLUMNS] == "").all(axis=1).to_numpy()


def find_groups(table: pd.DataFrame) -> Array:
    """A group number per row. Besides ids it joins copies, whatever their ids, and photographs of
    one lesion where one of them has no id."""
    paths = table["path"].tolist()
    seen = survey(paths)
    links = [
        *_id_links(table),
        seen.copies(),
        _links(pd.Series(originals_by_name(paths), dtype=str)),
    ]
    if (bare := without_ids(table))[seen.rows].any():
        from lesionlab.datasets.repeats import find_repeats

        # A source whose rows all have ids is taken at its word, which spares reading it again.
        searched = table["source"].isin(table["source"][bare]).to_numpy()
        links.append(find_repeats(paths, seen.among(searched), bare))
    return _components(len(table), links)


def lesion_numbers(table: pd.DataFrame) -> Array:
    """A number per lesion. Lesion ids repeat across patients; a row without one stands alone."""
    keys = _ids(table["patient"]) + "\n" + _ids(table["lesion"])
    return pd.factorize(keys.where(table["lesion"] != "", table["path"]))[0]


def joined_ids(first: pd.Series, second: pd.Series) -> pd.Series:
    """One id for the rows that either column joins."""
    if (first == "").all() or (second == "").all():
        return first + second
    numbers = _components(len(first), [_links(_ids(first)), _links(_ids(second))])
    names = (first + " " + second).str.strip()
    return names.groupby(numbers).transform("first")


def _ids(cells: pd.Series) -> pd.Series:
    return per_value(cells, id_key).astype(str)


def _id_links(table: pd.DataFrame) -> list[Array]:
    patient, lesion = _ids(table["patient"]), _ids(table["lesion"])
    # A lesion id links rows only where some row lacks the patient who would tell them apart.
    lesion = lesion.where(lesion.isin(lesion[patient == ""]), "")
    return [_links(ids) for ids in (patient, lesion, _ids(table["group"]))]


def _links(ids: pd.Series) -> Array:
    """Each row that has an id, paired with the first row of that id."""
    rows = np.flatnonzero(ids != "")
    codes = pd.factorize(ids.iloc[rows])[0]
    return np.column_stack([rows, rows[np.unique(codes, return_index=True)[1]][codes]])


def _components(count: int, links: list[Array]) -> Array:
    first, second = np.concatenate(links).T
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]
