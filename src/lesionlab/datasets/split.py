"""Writing grouped, stratified splits."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath, check_not_input, check_writable, write_csv
from lesionlab.core.progress import log
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.loading import as_dataset
from lesionlab.datasets.tables import find_column


def split(
    data: Dataset | AnyPath,
    *,
    out: AnyPath | None = None,
    test: float = 0.2,
    val: float = 0.0,
    folds: int | None = None,
    hold_out: tuple[str, str] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A table of `image` and `split`. With `folds` it also has `fold`, and fold 1 is `test`.

    `hold_out=(column, value)` makes the test side of those rows, and of their patients' other
    images.
    """
    data = as_dataset(data, files=False)
    if out is not None:
        check_writable(Path(out))
        check_not_input(Path(out), data.tables)
    if folds and hold_out:
        raise LesionlabError("Give --folds or --hold-out, not both.")
    paths = data.table["path"]
    # As text, since a million Path objects would take most of the time and memory.
    files = [os.path.abspath(path) for path in paths]  # noqa: PTH100
    root = os.path.commonpath({os.path.dirname(file) for file in files})  # noqa: PTH120
    names = [file[len(root) :].lstrip(os.sep).replace(os.sep, "/") for file in files]
    table = pd.DataFrame({"image": names})
    if folds is not None:
        fold = data.folds(folds, seed) + 1
        table = table.assign(split=np.where(fold == 1, "test", "train"), fold=fold)
    else:
        tested = (
            _site_rows(data, *hold_out)
            if hold_out
            else paths.isin(data.split(test, seed)[1].table["path"]).to_numpy()
        )
        table["split"] = np.where(tested, "test", "train")
    if val:
        training = (table["split"] == "train").to_numpy()
        held = data.subset(training).split(val / training.mean(), seed)[1]
        table.loc[paths.isin(held.table["path"]), "split"] = "val"
    log.info(
        "Split: %s", ", ".join(f"{side} {n:,}" for side, n in table["split"].value_counts().items())
    )
    if out is not None:
        write_csv(Path(out), list(table.columns), (row._asdict() for row in table.itertuples()))
    return table


def _site_rows(data: Dataset, name: str, value: str) -> np.ndarray:
    if not (column := find_column(data.table, [name])):
        raise LesionlabError(
            f"There is no column {name!r}; choose from {some(data.table.columns, 40)}."
        )
    chosen = (data.table[column].map(plain) == plain(value)).to_numpy()
    rows = np.isin(data.groups, data.groups[chosen])
    if not rows.any() or rows.all():
        raise LesionlabError(
            f"Holding out {name}={value} leaves one side empty; "
            f"{name} has {some(data.table[column].unique(), 20)}."
        )
    if moved := int((rows & ~chosen).sum()):
        log.info(
            "%d images from elsewhere are held out too, since they share a patient or lesion.",
            moved,
        )
    return rows
