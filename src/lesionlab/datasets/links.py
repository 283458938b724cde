"""Links between rows, as arrays of pairs."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from lesionlab.core.types import Array

NO_LINKS = np.empty((0, 2), np.int64)


def components(count: int, links: list[Array]) -> Array:
    """A number for each of `count` rows, shared by those that a chain of links joins."""
    return connected_components(_graph(count, links), directed=False)[1]


def fewest_links(count: int, links: list[Array]) -> Array:
    """Some of the links, fewer than the rows, that still join all that the links join.

    >>> len(fewest_links(4, [np.array([[0, 1], [1, 2], [0, 2], [2, 0]])]))
    2
    """
    return np.column_stack(minimum_spanning_tree(_graph(count, links)).nonzero())


def _graph(count: int, links: list[Array]) -> coo_array:
    first, second = np.concatenate(links).astype(np.int32).T
    return coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
