"""From folders and label tables to a Dataset."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.datasets.dataset import MEND_THE_SPLIT, Dataset
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.frames import Table, as_file
from lesionlab.datasets.groups import WRITTEN_GROUP, joined_ids
from lesionlab.datasets.hidden_ids import unexplained_groupings
from lesionlab.datasets.label_tables import Columns
from lesionlab.datasets.labels import unify_labels
from lesionlab.datasets.public import collection_of
from lesionlab.datasets.source import Source, is_folder_level
from lesionlab.datasets.split_files import apply_split_file


def load_dataset(
    *sources: Table,
    labels: Table | None = None,
    split: Table | None = None,
    masks_only: Sequence[AnyPath] = (),
    exclude: Sequence[str] = (),
    image_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    not_group: Sequence[str] = (),
    label_map: Mapping[str, str] | None = None,
    strict: bool = True,
    files: bool = True,
    replacing: Sequence[AnyPath] = (),
) -> Dataset:
    """Load folders, label tables or DataFrames as one data set.

    Parameters
    ----------
    *sources
        Folders, label tables, or DataFrames with a column of image paths.
    labels
        A label table for the first source, if it lies elsewhere.
    split
        A table of image ids and `train`, `val` or `test`.
    masks_only
        Further sources, whose labels are ignored.
    exclude
        Images to leave out.
    image_column, label_column, group_column
        Columns that cannot be inferred. `group_column="none"` turns grouping off and marks results
        as leaky.
    not_group
        Columns that only look like a patient or lesion id.
    label_map
        Renames classes. An empty name leaves their images unlabelled.
    strict
        If false, conflicting rows and a leaky split are left for `audit` to report.
    files
        If false, a label table loads even if none of its images is here.
    replacing
        Split files in the folders that are about to be written again, and so are not read.

    Returns
    -------
    Dataset
        The data set, with a row for each image.

    Examples
    --------
    >>> load_dataset("ham10000", label_map={"AKIEC": ""}).classes  # doctest: +SKIP
    """
    if not sources:
        raise LesionlabError("Give a folder of images or a label table.")
    leaky = plain(group_column or "") == "none"
    not_group = [not_group] if isinstance(not_group, str) else not_group
    columns = Columns(image_column, label_column, None if leaky else group_column, not_group)
    read = partial(
        Source,
        files=files,
        own_split=split is None,
        replacing=replacing,
        renamed=list(label_map or ()),
    )
    further = replace(
        columns, image=None, label=label_column if is_folder_level(label_column) else None
    )
    with ExitStack() as frames:
        first, *others = (frames.enter_context(as_file(source)) for source in sources)
        named = None if labels is None else frames.enter_context(as_file(labels))
        loaded = [read(first, named, columns)]
        loaded[0].require(columns)
        loaded += [read(source, None, further) for source in others]
    for source in masks_only:
        loaded.append(read(Path(source), None, replace(further, label="none")))
        if (loaded[-1].rows["mask"] == "").all():
            raise LesionlabError(f"{source} has no masks; name them <image>_segmentation.png.")
    for number, rows in enumerate((source.rows for source in loaded), 1):
        # Numbered, not named after the folder: sources reach the model card, and paths must not.
        known = collection_of(rows["path"].iloc[0], "") if len(rows) else None
        name = known.name if known else f"data {number}"
        rows["source"], rows["origin"] = rows["source"].replace("", name), number
        if number > 1:  # each folder's own split file counts its groups from the start
            rows["group"] = rows["group"].str.replace(WRITTEN_GROUP, rf"\g<0>.{number}", regex=True)
    table = pd.concat([source.rows for source in loaded], ignore_index=True).fillna("")
    if len(loaded) > 1 and len(
        twice := table["path"][table["path"].map(os.path.abspath).duplicated()]
    ):
        raise LesionlabError(f"{twice.iloc[0]} is given twice; name each folder once.")
    if exclude:
        index = FileIndex(table["path"])
        dropped = {name: index.find(name) for name in exclude}
        if unknown := [name for name, row in dropped.items() if row is None]:
            raise LesionlabError(
                f"--exclude names {some(unknown)}, which is not in the data; check the name."
            )
        table = table.drop(index=list(dropped.values())).reset_index(drop=True)
    table["label"] = unify_labels(table["label"], label_map or {})
    notes = [note for source in loaded for note in source.notes]
    doubts = [doubt for source in loaded for doubt in source.doubts]
    split_files = []
    if split is not None:
        with as_file(split) as split:
            sides, groups = apply_split_file(table, split)
        split_files.append(split)
        if moved := ((table["split"] == "test") & (sides != "test")).sum():
            notes.append(f"{split} takes {moved:,} rows that the data marks test off that side.")
        table["split"], table["group"] = sides, joined_ids(table["group"], groups)
    for number, part in enumerate(() if leaky else loaded, 1):
        doubts += unexplained_groupings(table[table["origin"] == number], part.unused)
    dataset = Dataset(
        table.drop(columns="origin"),
        leaky,
        (*notes, *doubts),
        (*(path for source in loaded for path in source.tables), *split_files),
        tuple(conflict for source in loaded for conflict in source.conflicts),
        tuple(doubts),
        tuple(source.root for source in loaded),
        tuple(entry for source in loaded for entry in source.left_out.items()),
    )
    if strict and dataset.conflicts:
        raise conflict_error(dataset.conflicts)
    if strict and (mixed := dataset.across_sides()):
        raise LesionlabError(
            f"The split puts images of one patient or lesion on two sides ({some(mixed, 3)}); "
            f"{MEND_THE_SPLIT}. If the ids came from `folder` or `filename` and name no patient, "
            "give that word to --not-group."
        )
    return dataset


def conflict_error(conflicts: Sequence[str]) -> LesionlabError:
    return LesionlabError(f"{conflicts[0]}; correct the rows, or name one table with --labels.")


def as_dataset(data: Dataset | Table, *, files: bool = True) -> Dataset:
    return data if isinstance(data, Dataset) else load_dataset(data, files=files)
