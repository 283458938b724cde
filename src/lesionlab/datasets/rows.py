"""A data set's rows, as the pipeline takes them."""

from collections.abc import Iterator
from typing import NamedTuple

from lesionlab.datasets.dataset import COLUMNS, Dataset
from lesionlab.datasets.labels import states_the_label


class Row(NamedTuple):
    path: str
    mask: str
    metadata: dict[str, str]


def rows_of(data: Dataset) -> Iterator[Row]:
    """The metadata is the table's own columns, without those that state the label."""
    table, head = data.table, data.table.head(1000)
    own = [
        name
        for name in table.columns.difference(COLUMNS)
        if not states_the_label(name, head[name], head["label"])
    ]
    for path, mask, *cells in table[["path", "mask", *own]].itertuples(index=False, name=None):
        yield Row(path, mask, {name: cell for name, cell in zip(own, cells, strict=True) if cell})
