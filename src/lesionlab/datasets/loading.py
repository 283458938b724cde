"""From folders and label tables to a Dataset."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.datasets.dataset import MEND_THE_SPLIT, Dataset
from lesionlab.datasets.description import Description, UnsettledError
from lesionlab.datasets.exclusions import EXCLUDED
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.folder import TWINS
from lesionlab.datasets.frames import Table, as_file, is_a_frame
from lesionlab.datasets.groups import WRITTEN_GROUP, joined_ids
from lesionlab.datasets.hidden_ids import unexplained_groupings
from lesionlab.datasets.label_sets import lesions_with_two_labels
from lesionlab.datasets.label_tables import Columns
from lesionlab.datasets.labels import unify_labels
from lesionlab.datasets.public import collection_of
from lesionlab.datasets.source import UNLISTED, Source, is_folder_level
from lesionlab.datasets.split_files import apply_split_file
from lesionlab.datasets.tables import blank_missing, find_column, read_table
from lesionlab.images.finding import CONVERT_THEM, OTHER_FORMATS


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

    A `lesionlab.toml` in a folder, or beside a table, describes that source. The arguments outrank
    it.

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
    exclude = [exclude] if isinstance(exclude, str) else exclude
    columns = Columns(image_column, label_column, None if leaky else group_column, not_group)
    read = partial(
        _read,
        files=files,
        own_split=split is None,
        replacing=replacing,
        label_map=label_map or {},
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
    table = _joined(loaded)
    left_out = [entry for source in loaded for entry in source.left_out.items()]
    if dropped := _named_rows(table, exclude, left_out):
        left_out.append((EXCLUDED, table["path"][dropped].tolist()))
        table = table.drop(index=dropped).reset_index(drop=True)
    if table.empty and any(why.startswith(EXCLUDED) for why, _ in left_out):
        raise LesionlabError("Every image is excluded; check the exclusions.")
    table["label"] = unify_labels(table["label"], label_map or {})
    notes = [note for source in loaded for note in source.notes]
    tables = [path for source in loaded for path in source.tables]
    tables += [source.description.path for source in loaded if source.description.exists]
    for origin, part in enumerate(loaded):
        rows = table if len(loaded) == 1 else table[table["origin"] == origin]
        if part.conflicts:  # excluding an image settles its conflict
            kept = set(rows["path"])
            part.conflicts = [conflict for conflict in part.conflicts if conflict[0] in kept]
        part.conflicts += [] if leaky else lesions_with_two_labels(rows)
    # Beside --split, the split file of another DATA still holds for the rows that it leaves out.
    for origin, part in enumerate(loaded if split is None or len(loaded) > 1 else ()):
        own = part.description.file("split")
        if own and own.resolve() not in (Path(path).resolve() for path in replacing):
            notes += _apply_split(table, own, origin)
            tables.append(own)
    if split is not None:
        with as_file(split) as split:
            notes += _apply_split(table, split)
        tables.append(split)
    for origin, part in enumerate(() if leaky else loaded):
        part.doubts += unexplained_groupings(table[table["origin"] == origin], part.unused)
    doubts = [str(doubt) for source in loaded for doubt in source.doubts]
    dataset = Dataset(
        table.drop(columns="origin"),
        leaky,
        (*notes, *doubts),
        tuple(tables),
        tuple(str(conflict) for source in loaded for _, conflict in source.conflicts),
        tuple(doubts),
        tuple(source.root for source in loaded),
        tuple(left_out),
        tuple(source.description for source in loaded),
        table["origin"].to_numpy(),
        _settling(loaded),
        _whole_map(loaded, label_map or {}),
        _dropped(loaded, left_out),
    )
    if strict:
        dataset.check_consistent()
    if strict and (mixed := dataset.across_sides()):
        raise LesionlabError(
            f"The split puts images of one patient or lesion on two sides ({some(mixed, 3)}); "
            f"{MEND_THE_SPLIT}. If the ids came from `folder` or `filename` and name no patient, "
            "give that word to --not-group."
        )
    return dataset


def _read(data: Path, labels: Path | None, options: Columns, **how: Any) -> Source:
    """Read one DATA as its `lesionlab.toml` describes it. Options outrank the file."""
    description = Description.of(data, labels)
    named = dict(description.settings.columns)
    table = data if data.is_file() and data != description.path else labels
    if table and (usual := description.file("labels")) and usual.resolve() != table.resolve():
        header = read_table(table)  # the file speaks of another table, which may be laid out alike
        named = {role: name for role, name in named.items() if find_column(header, [name])}
    image, label, group = (named.pop(role, None) for role in ("image", "label", "group"))
    not_groups = [*options.not_groups, *description.settings.not_group]
    columns = Columns(
        options.image or image,
        options.label or label,
        options.group or group,
        [name for name in not_groups if plain(name) != plain(options.group or "")],
        named,
    )
    how["own_split"] &= not description.settings.split
    try:
        source = Source(data, labels, columns, description, **how)
    except UnsettledError as error:
        raise LesionlabError(f"{error}{_example(data, description, [error])}") from None
    try:
        source.require(Columns(None, None if options.label else label, group, (), named))
    except LesionlabError as error:
        raise LesionlabError(f"{error} It is named in {description.path}.") from None
    if group and options.group:  # both keep rows together
        rows = source.rows
        own = find_column(rows, [f"{group} (as given)", group])
        rows["group"] = joined_ids(rows["group"], blank_missing(rows[own]))
    return source


def _example(data: Path, description: Description, doubts: Sequence[LesionlabError]) -> str:
    if not doubts or not isinstance(doubts[0], UnsettledError) or is_a_frame(data):
        return ""
    return description.example(d for d in doubts if isinstance(d, UnsettledError))


def _settling(loaded: Sequence[Source]) -> str:
    """A file that settles the first conflict, or else the doubts about the first DATA with any."""
    open_questions = [
        *((source, [error]) for source in loaded for _, error in source.conflicts[:1]),
        *((source, source.doubts) for source in loaded if source.doubts),
    ]
    return "".join(_example(s.root, s.description, errors) for s, errors in open_questions[:1])


def _whole_map(loaded: Sequence[Source], given: Mapping[str, str]) -> dict[str, str]:
    """What the files and `given` do together. Where two files differ, the first one's holds."""
    own = {old: new for s in reversed(loaded) for old, new in s.description.settings.map.items()}
    renamed = unify_labels(pd.Series(list(own.values()), dtype=str), given)
    return dict(zip(own, renamed, strict=True)) | dict(given)


def _dropped(
    loaded: Sequence[Source], left_out: Sequence[tuple[str, list[str]]]
) -> tuple[tuple[str, int], ...]:
    counts = Counter({"rows without an image file": sum(source.absent for source in loaded)})
    for why, files in left_out:
        if why in (UNLISTED, TWINS, OTHER_FORMATS) or why.startswith(EXCLUDED):
            counts[why.removesuffix(CONVERT_THEM)] += len(files)
    return tuple((+counts).items())


def _joined(loaded: Sequence[Source]) -> pd.DataFrame:
    for origin, rows in enumerate(source.rows for source in loaded):
        # Numbered, not named after the folder: sources reach the model card, and paths must not.
        known = collection_of(rows["path"].iloc[0], "") if len(rows) else None
        name = known.name if known else f"data {origin + 1}"
        rows["source"], rows["origin"] = rows["source"].replace("", name), origin
        rows["group"] = _own_numbers(rows["group"], origin)
    table = pd.concat([source.rows for source in loaded], ignore_index=True).fillna("")
    if len(loaded) > 1 and len(
        twice := table["path"][table["path"].map(os.path.abspath).duplicated()]
    ):
        raise LesionlabError(f"{twice.iloc[0]} is given twice; name each folder once.")
    return table


def _own_numbers(groups: pd.Series, origin: int) -> pd.Series:
    """Each folder's own split file counts its groups from the start."""
    if not origin:
        return groups
    return groups.str.replace(WRITTEN_GROUP, rf"\g<0>.{origin + 1}", regex=True)


def _named_rows(
    table: pd.DataFrame, names: Sequence[str], left_out: Sequence[tuple[str, list[str]]]
) -> list[int]:
    if not names:
        return []
    index = FileIndex(table["path"])
    gone = FileIndex(f for why, files in left_out if why.startswith(EXCLUDED) for f in files)
    rows = {name: index.find(name) for name in names}
    if unknown := [name for name, row in rows.items() if row is None and not gone.candidates(name)]:
        raise LesionlabError(
            f"--exclude names {some(unknown)}, which is not in the data; check the name."
        )
    return sorted({row for row in rows.values() if row is not None})


def _apply_split(table: pd.DataFrame, path: Path, origin: int | None = None) -> list[str]:
    """Give the rows, or those of one DATA, the sides and groups of a split file."""
    rows = table if origin is None else table[table["origin"] == origin]
    sides, groups = apply_split_file(rows, path)
    moved = ((rows["split"] == "test") & (sides != "test")).sum()
    table.loc[rows.index, "group"] = joined_ids(rows["group"], _own_numbers(groups, origin or 0))
    table.loc[rows.index, "split"] = sides
    return [f"{path} takes {moved:,} rows that the data marks test off that side."] * bool(moved)


def as_dataset(data: Dataset | Table, *, files: bool = True) -> Dataset:
    return data if isinstance(data, Dataset) else load_dataset(data, files=files)
