"""From folders and label tables to a Dataset."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.datasets.dataset import COLUMNS, Dataset
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.folder import Folder, is_test_folder, scan_folder
from lesionlab.datasets.groups import joined_ids
from lesionlab.datasets.label_tables import Columns, LabelTable, read_label_table
from lesionlab.datasets.labels import unify_labels
from lesionlab.datasets.public import collection_named
from lesionlab.datasets.split_files import apply_split_file

_SIDE_FILE = re.compile(r".*(metadata|groupings)\.csv", re.IGNORECASE)
_NO_LABEL_TABLE = re.compile(r".*duplicates\.csv|hmnist_.*", re.IGNORECASE)  # in public downloads


def load_dataset(
    *sources: AnyPath,
    labels: AnyPath | None = None,
    split: AnyPath | None = None,
    masks_only: Sequence[AnyPath] = (),
    exclude: Sequence[str] = (),
    image_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    label_map: Mapping[str, str] | None = None,
    strict: bool = True,
    files: bool = True,
) -> Dataset:
    """Load folders or label tables as one Dataset.

    `labels` and the column options describe the first source. `masks_only` are further sources
    whose labels are ignored. `group_column="none"` turns grouping off and marks results as leaky.
    Unless `strict`, conflicting rows and a leaky split are left for `audit` to report. Without
    `files`, a label table loads even if none of its images is here.
    """
    if not sources:
        raise LesionlabError("Give a folder of images or a label table.")
    leaky = plain(group_column or "") == "none"
    loader = _Loader(files, own_split=not split)
    columns = Columns(image_column, label_column, None if leaky else group_column)
    loaded = [loader.load(Path(sources[0]), Path(labels) if labels else None, columns)]
    loaded += [loader.load(Path(source), None, Columns()) for source in sources[1:]]
    for source in masks_only:
        loaded.append(loader.load(Path(source), None, Columns()).assign(label=""))
        if (loaded[-1]["mask"] == "").all():
            raise LesionlabError(f"{source} has no masks; name them <image>_segmentation.png.")
    for number, rows in enumerate(loaded, 1):
        # Numbered, not named after the folder: sources reach the model card, and paths must not.
        rows["source"], rows["origin"] = rows["source"].replace("", f"data {number}"), number
    table = pd.concat(loaded, ignore_index=True).fillna("")
    if len(twice := table["path"][table["path"].map(os.path.abspath).duplicated()]):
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
    if split:
        table["split"], groups = apply_split_file(table, Path(split))
        table["group"] = joined_ids(table["group"], groups)
    dataset = Dataset(
        table.drop(columns="origin"),
        leaky,
        tuple(loader.notes),
        tuple(loader.tables),
        tuple(loader.conflicts),
    )
    if strict and loader.conflicts:
        raise LesionlabError(
            f"{loader.conflicts[0]}; correct the rows, or name one table with --labels."
        )
    if strict and (mixed := dataset.across_sides()):
        raise LesionlabError(
            f"The split puts images of one patient or lesion on two sides ({some(mixed, 3)}); "
            "move each to one side."
        )
    return dataset


def as_dataset(data: Dataset | AnyPath, *, files: bool = True) -> Dataset:
    return data if isinstance(data, Dataset) else load_dataset(data, files=files)


@dataclass
class _Loader:
    files: bool
    own_split: bool
    notes: list[str] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    def load(self, source: Path, labels: Path | None, columns: Columns) -> pd.DataFrame:
        if not source.exists():
            raise LesionlabError(f"{source} does not exist; check the path.")
        if source.is_file():
            source, labels = source.parent, source
        folder = scan_folder(source)
        if not labels and not folder.images.paths:
            raise LesionlabError(
                f"{source} holds no images; give a folder of images or a label table."
            )
        if labels:
            tables = [
                named := read_label_table(labels, folder, columns, named=True, files=self.files)
            ]
            if named and not named.has_files:
                folder = replace(folder, images=FileIndex(named.rows["path"].unique()))
            tables += [
                read_label_table(path, folder, columns, labels=False)
                for path in _side_files(labels, folder)
            ]
        else:
            paths = [
                p
                for p in folder.tables
                if p.stat().st_size and not _NO_LABEL_TABLE.fullmatch(p.name)
            ]
            tables = [read_label_table(path, folder, columns) for path in paths]
        rows = self._combine(list(filter(None, tables)), folder, columns, named=bool(labels))
        rows = (
            rows.reindex(columns=[*COLUMNS, *rows.columns.difference(COLUMNS, sort=False)])
            .astype(str)
            .fillna("")
        )
        masks = folder.masks_of(list(rows["path"][rows["mask"] == ""]))
        rows["mask"] = [
            mask or masks.get(path, "")
            for path, mask in zip(rows["path"], rows["mask"], strict=True)
        ]
        for table in filter(None, tables):
            if collection := collection_named(table.path):
                rows["source"] = rows["source"].replace("", collection.name)
        held_out = rows["path"].map(folder.is_held_out) | is_test_folder(source)
        rows["split"] = rows["split"].mask(held_out & (rows["split"] == ""), "test")
        return rows

    def _combine(
        self, tables: list[LabelTable], folder: Folder, columns: Columns, *, named: bool
    ) -> pd.DataFrame:
        """One row per image: labels from tables or else folders, other columns from every table."""
        given = some((name for table in tables for name in table.given), 30)
        for name, role in ((columns.label, "label"), (columns.group, "group")):
            if name and not any(role in table.rows for table in tables):
                remedy = f"choose from {given}" if given else "name a table with --labels"
                raise LesionlabError(f"No table in {folder.root} has a column {name!r}; {remedy}.")
        leading = tables[:1] if named else [table for table in tables if "label" in table.rows]
        self.tables += [table.path for table in leading]
        self.notes += [
            f"{t.path.name}: {len(t.absent):,} rows have no image file ({some(t.absent, 3)})."
            for t in leading
            if t.absent
        ]
        parts = [table.rows for table in tables]
        if not any("label" in part for part in parts):
            parts.append(folder.rows_from_folders())
            if tables:
                self.notes.append(f"No label column among {given}; --label-column names one.")
        rows = pd.concat(parts, ignore_index=True).replace("", None)
        if leading:
            rows = rows[rows["path"].isin(pd.concat([table.rows["path"] for table in leading]))]
        # A named table outranks its side files, which only fill its gaps.
        self._find_conflicts(
            rows[: len(parts[0])] if named else rows,
            some(t.path for t in (leading if named else tables)),
        )
        if rows["path"].duplicated().any():
            rows = rows.groupby("path", as_index=False).first()
        if unlisted := sorted(set(folder.images.paths) - set(rows["path"])):
            self.notes.append(
                f"{len(unlisted):,} images are in no label table and are left out "
                f"({some(unlisted, 2)})."
            )
        return rows.sort_values("path", ignore_index=True)

    def _find_conflicts(self, rows: pd.DataFrame, files: str) -> None:
        rows = rows[rows["path"].duplicated(keep=False)]
        for role in rows.columns.intersection(
            ["label", "patient", "lesion", "group", *["split"] * self.own_split]
        ):
            cells = rows[role].dropna().astype(str)
            cells = unify_labels(cells, {}) if role == "label" else cells.map(plain)
            mixed = rows.loc[cells.index][cells.groupby(rows["path"]).transform("nunique") > 1]
            self.conflicts += [
                f"{image} has more than one {role} ({some(values.unique())}) in {files}"
                for image, values in mixed.groupby("path")[role]
            ]


def _side_files(labels: Path, folder: Folder) -> list[Path]:
    """Metadata among the images, or from the same ISIC download as the label table."""
    beside = (
        sorted(labels.parent.glob(f"{labels.name[:9]}*"))
        if re.match(r"ISIC.?20\d\d", labels.name)
        else []
    )
    found = {
        path.resolve(): path
        for path in (*folder.tables, *beside)
        if _SIDE_FILE.fullmatch(path.name)
    }
    return [path for real, path in found.items() if real != labels.resolve()]
