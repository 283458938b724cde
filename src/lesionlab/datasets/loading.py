"""From folders and label tables to a Dataset."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.datasets.dataset import COLUMNS, Dataset
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.folder import Folder, is_test_folder, scan_folder
from lesionlab.datasets.labels import find_labels, unify_labels
from lesionlab.datasets.public import ISIC_2017
from lesionlab.datasets.split_files import apply_split_file, split_names
from lesionlab.datasets.tables import (
    IMAGE_COLUMNS,
    blank_missing,
    find_column,
    read_table,
    require_column,
)

_ROLES = {
    "patient": ("patient id", "patient", "subject id", "subject", "patient no", "patient number"),
    "lesion": ("lesion id", "lesion", "lesion no", "lesion number"),
    "source": ("source", "dataset", "clinic", "centre", "center", "hospital", "attribution"),
    "mask": ("mask", "mask path", "mask file", "segmentation"),
}


@dataclass(frozen=True)
class _Columns:
    image: str | None
    label: str | None
    group: str | None


@dataclass
class _Found:
    notes: list[str] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)


def load_dataset(
    *sources: AnyPath,
    labels: AnyPath | None = None,
    split: AnyPath | None = None,
    masks_only: Sequence[AnyPath] = (),
    image_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    label_map: Mapping[str, str] | None = None,
    strict: bool = True,
) -> Dataset:
    """Load folders or label tables as one Dataset.

    `labels` and the column options describe the first source. `masks_only` are further sources
    whose labels are ignored. `group_column="none"` turns grouping off and marks results as leaky.
    Unless `strict`, conflicting rows and a leaky split are left for `audit` to report.
    """
    if not sources:
        raise LesionlabError("Give a folder of images or a label table.")
    leaky = plain(group_column or "") == "none"
    columns = _Columns(image_column, label_column, None if leaky else group_column)
    found = _Found()
    loaded = [_load(Path(sources[0]), Path(labels) if labels else None, columns, found)]
    loaded += [
        _load(Path(s), None, _Columns(None, None, None), found) for s in (*sources[1:], *masks_only)
    ]
    for source, rows in zip(masks_only, loaded[len(sources) :], strict=True):
        rows["label"] = ""
        if not (rows["mask"] != "").any():
            raise LesionlabError(f"{source} has no masks; name them <image>_segmentation.png.")
    table = pd.concat([rows.assign(origin=n) for n, rows in enumerate(loaded)], ignore_index=True)
    table = table.fillna("")
    # Numbered, not named after the folder: sources reach the model card, and paths must not.
    table["source"] = table["source"].mask(
        table["source"] == "", "data " + (table["origin"] + 1).astype(str)
    )
    if (twice := table["path"].map(os.path.abspath).duplicated()).any():
        raise LesionlabError(
            f"{table['path'][twice].iloc[0]} is given twice; name each folder once."
        )
    table["label"] = unify_labels(table["label"], label_map or {})
    if split:
        table["split"] = apply_split_file(table, Path(split))
    dataset = Dataset(
        table.drop(columns="origin"),
        leaky,
        tuple(found.notes),
        tuple(found.tables),
        tuple(found.conflicts),
    )
    if strict and found.conflicts:
        raise LesionlabError(
            f"{found.conflicts[0]}; correct the rows, or name one table with --labels."
        )
    if strict and (mixed := dataset.across_sides()):
        raise LesionlabError(
            f"The split puts images of one patient or lesion on two sides ({some(mixed, 3)}); move each to one side."
        )
    return dataset


def _load(source: Path, labels: Path | None, columns: _Columns, found: _Found) -> pd.DataFrame:
    if not source.exists():
        raise LesionlabError(f"{source} does not exist; check the path.")
    if source.is_file():
        source, labels = source.parent, source
    folder = scan_folder(source)
    if not labels and not folder.images.paths:
        raise LesionlabError(f"{source} holds no images; give a folder of images or a label table.")
    tables = [_read(labels, folder, columns, found, required=True)] if labels else []
    for path in folder.tables:
        # Beside a named label table, only the side files of public downloads are read.
        if not labels or (_is_side_file(path) and not path.samefile(labels)):
            tables.append(_read(path, folder, columns, found, required=False, labelled=not labels))
    rows = _combine([t for t in tables if t is not None], folder, columns, found)
    order = [*COLUMNS, *rows.columns.difference(COLUMNS, sort=False)]
    rows = rows.reindex(columns=order).astype(str).fillna("")
    rows["mask"] = rows["mask"].where(rows["mask"] != "", rows["path"].map(folder.masks).fillna(""))
    if any(table.name.startswith("ISIC-2017") for table in folder.tables):
        rows["source"] = rows["source"].replace("", ISIC_2017.name)
    held_out = rows["path"].map(folder.is_held_out) | is_test_folder(source)
    rows["split"] = rows["split"].mask(held_out & (rows["split"] == ""), "test")
    return rows


def _is_side_file(path: Path) -> bool:
    name = path.stem.lower()
    return name.startswith("isic") and name.endswith(("metadata", "lesiongroupings"))


def _read(
    path: Path,
    folder: Folder,
    columns: _Columns,
    found: _Found,
    *,
    required: bool,
    labelled: bool = True,
) -> pd.DataFrame | None:
    """A table's rows that have a file, with our column names; None if it is not about these images."""
    table = read_table(path)
    if not required and find_column(table, ["prediction"]):
        return None  # our own results, saved beside the images
    column = _image_column(table, path, folder, columns.image, required)
    paths = _locate(table[column], path, folder) if column else None
    if paths is None or (paths == "").all():
        if required:
            raise LesionlabError(
                f"No row of {path} names an image under {folder.root}; give the image folder with "
                "--labels TABLE, and the column of file names with --image-column."
            )
        return None
    rows = table.rename(columns={c: f"{c} (as given)" for c in table.columns if c in COLUMNS})
    rows["path"] = paths
    for role, names in _ROLES.items():
        if match := find_column(table, names):
            rows[role] = blank_missing(table[match])
    if "mask" in rows:
        rows["mask"] = [_beside(path, name) if name else "" for name in rows["mask"]]
    if match := find_column(table, ["split"]):
        rows["split"] = split_names(table[match], path)
    if columns.group and (match := find_column(table, [columns.group])):
        rows["group"] = blank_missing(table[match])
    if columns.label and required:
        require_column(table, columns.label, path)
    if labelled and columns.label:
        if match := find_column(table, [columns.label]):
            rows["label"] = blank_missing(table[match])
    elif labelled and (labels := find_labels(table, path)) is not None:
        rows["label"] = labels
    if "label" in rows or required:
        found.tables.append(path)
    rows.attrs = {"file": path, "columns": list(table.columns)}
    if "label" in rows and len(absent := table[column][paths == ""]):
        found.notes.append(
            f"{path.name}: {len(absent):,} rows have no image file ({some(absent, 3)})."
        )
    return rows[paths != ""]


def _image_column(
    table: pd.DataFrame, path: Path, folder: Folder, name: str | None, required: bool
) -> str | None:
    if name and required:
        return require_column(table, name, path)
    if named := find_column(table, [name] if name else IMAGE_COLUMNS[:-1]):
        return named
    sample = table.iloc[:: max(1, len(table) // 200)]
    hits = {
        c: sum(bool(folder.images.candidates(v)) for v in sample[c].unique()) for c in table.columns
    }
    best = [column for column, count in hits.items() if count == max(hits.values()) > 0]
    if len(best) > 1:
        raise LesionlabError(
            f"In {path}, {some(best)} could each name the image; choose with --image-column."
        )
    return best[0] if best else None


def _beside(table: Path, reference: str) -> str:
    return os.path.normpath(table.parent / reference.replace("\\", "/"))


def _locate(references: pd.Series, table: Path, folder: Folder) -> pd.Series:
    # A table in train/ means the images in train/, even if test/ repeats their names.
    nearby = [p for p in folder.images.paths if p.startswith(f"{table.parent}{os.sep}")]
    near = FileIndex(nearby) if 0 < len(nearby) < len(folder.images.paths) else folder.images

    def locate(reference: str) -> str:
        if ("/" in reference or "\\" in reference) and Path(
            direct := _beside(table, reference)
        ).is_file():
            return direct
        for index in (near, folder.images):
            if (position := index.find(reference)) is not None:
                return index.paths[position]
        return ""

    try:
        return pd.Series([locate(r) if r else "" for r in references], references.index, dtype=str)
    except LesionlabError as error:
        raise LesionlabError(f"In {table}, {error}") from None


def _combine(
    tables: list[pd.DataFrame], folder: Folder, columns: _Columns, found: _Found
) -> pd.DataFrame:
    """One row per image: labels from tables or else folders, other columns from every table."""
    given = [name for table in tables for name in table.attrs["columns"]]
    for name, role in ((columns.label, "label"), (columns.group, "group")):
        if name and not any(role in table for table in tables):
            raise LesionlabError(
                f"No table in {folder.root} has a column {name!r}; "
                + (f"choose from {some(given, 30)}." if given else "name a table with --labels.")
            )
    labelled = [table for table in tables if "label" in table]
    if not labelled:
        by_folder = folder.rows_from_folders()
        if tables and by_folder["label"].nunique() < 2:
            found.notes.append(
                f"No label column among {some(given, 30)}; name it with --label-column."
            )
        tables, labelled = [*tables, by_folder], [by_folder]
    names = some(table.attrs.get("file", folder.root) for table in tables)
    rows = pd.concat(tables, ignore_index=True).replace("", None)
    rows = rows[rows["path"].isin(pd.concat([table["path"] for table in labelled]))]
    if rows["path"].duplicated().any():
        for role in rows.columns.intersection(["label", "patient", "lesion", "group", "split"]):
            cells = rows[role].dropna()
            cells = unify_labels(cells, {}) if role == "label" else cells.map(plain)
            mixed = rows.loc[cells.index][cells.groupby(rows["path"]).transform("nunique") > 1]
            found.conflicts += [
                f"{image} has more than one {role} ({some(values.unique())}) in {names}"
                for image, values in mixed.groupby("path")[role]
            ]
    rows = rows.groupby("path", as_index=False).first()
    if unlisted := sorted(set(folder.images.paths) - set(rows["path"])):
        found.notes.append(
            f"{len(unlisted):,} images are in no label table and are left out ({some(unlisted, 2)})."
        )
    return rows


def as_dataset(data: Dataset | AnyPath) -> Dataset:
    return data if isinstance(data, Dataset) else load_dataset(data)
