"""Writing grouped, stratified splits."""

import os
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath, absolute_paths, folders_of, names_below, write_columns
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import log
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.description import DateOrder
from lesionlab.datasets.later_rows import later_rows
from lesionlab.datasets.loading import load_dataset
from lesionlab.datasets.tables import find_column, id_key, per_value, read_table


def split(
    data: Dataset | AnyPath,
    *,
    out: AnyPath | None = None,
    test: float = 0.2,
    val: float = 0.0,
    folds: int | None = None,
    hold_out: tuple[str, str] | None = None,
    test_from: str | date | None = None,
    date_column: str | None = None,
    date_order: DateOrder | None = None,
    undated: Literal["train", "test"] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Split by patient, lesion and copies, keeping each class's share. Test rows stay test rows.

    Parameters
    ----------
    data
        A data set, a folder or a label table.
    out
        A split file to write.
    test, val
        The shares of test images, and of images for a fixed inner holdout.
    folds
        Number the other rows' folds instead. Fold 1 is `test` if no row was marked so.
    hold_out
        A column and a value. Those rows, and their patients' other images, become the test side.
    test_from
        A date. The images from that day on, and their patients' earlier ones, become the test side.
    date_column, date_order
        The column of dates, and how to read `03/04/2021`, where the table does not show it.
    undated
        The side of the groups that no date places. By default they are an error.
    seed
        Seeds the draw.

    Returns
    -------
    pd.DataFrame
        A table of `image`, `split` and `group`, and with `folds` also `fold`.

    Examples
    --------
    >>> split("clinic", hold_out=("site", "north"), out="split.csv")  # doctest: +SKIP
    """
    if not isinstance(data, Dataset):
        data = load_dataset(data, strict=False, files=False, replacing=[out] if out else [])
    data.check_consistent()
    if sum(way is not None for way in (folds, hold_out, test_from)) > 1:
        raise LesionlabError("Give only one of --folds, --hold-out and --test-from.")
    if test_from is None and (date_column or date_order or undated):
        raise LesionlabError("To split by date, give the test side's first day with --test-from.")
    files = absolute_paths(data.table["path"].tolist())
    roots = folders_of(files)
    outputs = Outputs(
        "split",
        [out] if out else [],
        roots,
        inputs=data.tables,
        sources_of=partial(_listed_images, files, roots),
    )
    table = pd.DataFrame({"image": names_below(files, roots), "split": "train"})
    if folds is not None:
        fold = data.folds(folds, seed) + 1
        tested = fold == fold.min()
        table["fold"] = pd.Series(fold, dtype="Int64").mask(fold == 0) if 0 in fold else fold
    elif hold_out:
        tested = _site_rows(data, *hold_out)
    elif test_from is not None:
        tested = later_rows(data, test_from, date_column, date_order, undated)
    else:
        tested = data.draw_test_rows(test, seed)
    if val:
        held = np.zeros(len(data), bool)
        held[~tested] = data.subset(~tested).draw_test_rows(val / (~tested).mean(), seed)
    else:
        held = np.isin(data.groups, data.groups[data.table["split"] == "val"]) & (folds is None)
    sides = np.array(["test", "val", "train"], object)
    table["split"] = sides[np.select([tested, held], [0, 1], 2)]
    if not data.leaky:
        codes, groups = pd.factorize(data.groups)
        table["group"] = np.array([f"G{n:05d}" for n in range(len(groups))], object)[codes]
    log.info(
        "Split: %s", ", ".join(f"{side} {n:,}" for side, n in table["split"].value_counts().items())
    )
    if out is not None:
        with outputs.writing():
            write_columns(Path(out), {c: table[c].to_numpy(object, na_value="") for c in table})
    return table


def _listed_images(files: list[str], roots: list[str], earlier: Path) -> list[str]:
    """The images of a split file. Those that are not among `files` lie outside every root."""
    known = dict(zip(names_below(files, roots), files, strict=True))
    return [known.get(name, os.sep + name) for name in read_table(earlier)["image"]]


def _site_rows(data: Dataset, name: str, value: str) -> np.ndarray:
    if not (column := find_column(data.table, [name])):
        raise LesionlabError(
            f"There is no column {name!r}; choose from {some(data.table.columns, 40)}."
            + " To hold out by date, give --test-from DATE." * name.endswith((">", "<"))
        )
    chosen = (per_value(data.table[column], id_key) == id_key(value)).to_numpy()
    rows = data.with_test_groups(chosen)
    if not chosen.any() or rows.all():
        raise LesionlabError(
            f"Holding out {name}={value} leaves one side empty; "
            f"{name} has {some(data.table[column].unique(), 20)}."
        )
    if moved := int((rows & ~chosen).sum()):
        log.info(
            "%d other images are held out too, since they are marked test or share a group.",
            moved,
        )
    return rows
