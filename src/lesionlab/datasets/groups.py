"""Which images must stay on one side of every split."""

import os

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lesionlab.core.classes import plain
from lesionlab.core.errors import UnreadableImageError
from lesionlab.core.types import Array
from lesionlab.images.decode import read_image
from lesionlab.images.fingerprint import fingerprint, matching_pairs
from lesionlab.parallel.threads import ordered_map

FINGERPRINT_DECODE_SIZE = (128, 128)


def recorded_groups(table: pd.DataFrame) -> Array:
    """A group number per row from the table's ids alone."""
    return _components(len(table), _id_links(table))


def find_groups(table: pd.DataFrame) -> Array:
    """Like `recorded_groups`, and near-duplicates among the rows without any id are joined."""
    links = _id_links(table)
    bare = np.flatnonzero((table[["patient", "lesion", "group"]] == "").all(axis=1))
    bare = bare[np.array([os.path.exists(path) for path in table["path"].iloc[bare]], bool)]  # noqa: PTH110
    prints = dict(zip(bare, ordered_map(_file_fingerprint, table["path"].iloc[bare]), strict=True))
    if readable := {row: found for row, found in prints.items() if found is not None}:
        stack = np.stack(list(readable.values()))
        links.append(np.array(list(readable))[matching_pairs(stack, stack)])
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
    """Spreadsheets write one id as 007, 7 and 7.0."""
    return cells.map(plain).astype(str).str.replace(r"^0*(\d+?)(\.0)?$", r"\1", regex=True)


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


def _file_fingerprint(path: str) -> Array | None:
    try:
        return fingerprint(read_image(path, FINGERPRINT_DECODE_SIZE).image)
    except UnreadableImageError:
        return None  # whoever reads it next reports it
