"""What a table says about the images of a folder."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lesionlab.core.errors import LesionlabError, some
from lesionlab.datasets.dataset import COLUMNS
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.folder import Folder
from lesionlab.datasets.labels import find_labels
from lesionlab.datasets.split_files import split_names
from lesionlab.datasets.tables import (
    IMAGE_COLUMNS,
    blank_missing,
    find_column,
    read_table,
    require_column,
)


def _id_columns(*nouns: str) -> list[str]:
    return [
        f"{noun} {ending}"
        for ending in ("id", "", "no", "nr", "num", "number", "code", "#")
        for noun in nouns
    ]


_ROLES = {
    "patient": [
        *_id_columns("patient", "subject", "participant", "pat", "person"),
        "pid",
        "mrn",
        "id patient",
        "patient name",
    ],
    "lesion": [*_id_columns("lesion"), "id lesion", "case id", "case no", "case number"],
    "source": ["source", "dataset", "clinic", "centre", "center", "hospital", "attribution"],
    "mask": ["mask", "mask path", "mask file", "segmentation"],
}


@dataclass(frozen=True)
class Columns:
    """The columns that the user named."""

    image: str | None = None
    label: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class LabelTable:
    path: Path
    rows: pd.DataFrame  # those with a file, under our column names
    given: list[str]  # the columns as the file names them
    absent: list[str]  # the rows without a file
    has_files: bool


def read_label_table(
    path: Path,
    folder: Folder,
    columns: Columns,
    *,
    named: bool = False,
    labels: bool = True,
    files: bool = True,
) -> LabelTable | None:
    """None if a table that the user has not `named` is about something else.

    Without `files`, a table none of whose images is present stands for itself.
    """
    table = read_table(path)
    if not named and find_column(table, ["prediction"]):
        return None  # results, saved beside the images
    column = _image_column(table, path, folder, columns.image, named)
    if not column and (by_image := _rows_by_image(table, path, folder)) is not None:
        table, column = by_image, "path"
    paths = _locate(table[column], path, folder) if column else None
    has_files = paths is not None and bool((paths != "").any())
    if paths is None or not has_files:
        if not named:
            return None
        if files:
            raise LesionlabError(
                f"No row of {path} names an image under {folder.root}; give the image folder with "
                "--labels TABLE, and the column of file names with --image-column."
            )
        paths = table[column := column or table.columns[0]]
    rows = table.rename(columns={c: f"{c} (as given)" for c in table.columns if c in COLUMNS})
    rows["path"] = paths
    for role, names in (_ROLES | {"group": [columns.group] if columns.group else []}).items():
        if match := find_column(table.drop(columns=column) if role == "mask" else table, names):
            rows[role] = blank_missing(table[match])
    if "mask" in rows:
        rows["mask"] = [_mask_file(path, name) for name in rows["mask"]]
    if match := find_column(table, ["split"]):
        rows["split"] = split_names(table[match], path)
    if labels and columns.label:
        if (
            match := require_column(table, columns.label, path)
            if named
            else find_column(table, [columns.label])
        ):
            rows["label"] = blank_missing(table[match])
    elif labels and (found := find_labels(table, path)) is not None:
        rows["label"] = found
    return LabelTable(
        path, rows[paths != ""], list(table.columns), list(table[column][paths == ""]), has_files
    )


def _image_column(
    table: pd.DataFrame, path: Path, folder: Folder, name: str | None, named: bool
) -> str | None:
    if name and named:
        return require_column(table, name, path)
    if known := find_column(table, [name] if name else IMAGE_COLUMNS[:-1]):
        return known
    sample = table.iloc[:: max(1, len(table) // 200)]
    hits = {
        c: sum(bool(v and folder.images.candidates(v)) for v in sample[c].unique())
        for c in table.columns
    }
    most = max(hits.values(), default=0)
    best = [column for column, count in hits.items() if count == most > 0]
    if len(best) > 1:
        raise LesionlabError(
            f"In {path}, {some(best)} could each name the image; choose with --image-column."
        )
    return best[0] if best else None


def _rows_by_image(table: pd.DataFrame, path: Path, folder: Folder) -> pd.DataFrame | None:
    """A table keyed by lesion, as MILK10k's truth is, with a row for each of a lesion's images.

    Another table may say which images those are, or else they lie in a folder of that name.
    """
    if not (lesion := find_column(table, _ROLES["lesion"])):
        return None
    paths = folder.images.paths
    images = pd.DataFrame({lesion: [Path(p).parent.name for p in paths], "path": paths}, dtype=str)
    for other in (other for other in folder.tables if other != path and other.stat().st_size):
        links = read_table(other)
        ids, names = (find_column(links, c) for c in (_ROLES["lesion"], IMAGE_COLUMNS[:-1]))
        if ids and names and links[ids].isin(table[lesion]).any():
            images = pd.DataFrame({lesion: links[ids], "path": links[names]})
            break
    if not images[lesion].isin(table[lesion]).any():
        return None
    rows = table.join(images[images[lesion] != ""].set_index(lesion), on=lesion)
    return rows.assign(path=rows["path"].fillna(rows[lesion])).reset_index(drop=True)


def _beside(table: Path, reference: str) -> str:
    return os.path.normpath(table.parent / reference.replace("\\", "/"))


def _mask_file(table: Path, reference: str) -> str:
    """A cell that is no path from the table, such as "yes", leaves the mask to be found by name."""
    return path if reference and Path(path := _beside(table, reference)).is_file() else ""


def _locate(references: pd.Series, table: Path, folder: Folder) -> pd.Series:
    # A table in train/ means the images in train/, even if test/ repeats their names.
    prefix = f"{table.parent}{os.sep}"
    nearby = [path for path in folder.images.paths if path.startswith(prefix)]
    indexes = [FileIndex(nearby)] if 0 < len(nearby) < len(folder.images.paths) else []
    # A row whose own folder is here but lacks the file must not take a namesake from another.
    present = {Path(path).parent.name for path in folder.images.paths}

    def locate(reference: str) -> str:
        folders = reference.replace("\\", "/").split("/")[:-1]
        if folders and Path(direct := _beside(table, reference)).is_file():
            return direct
        for index in (*indexes, folder.images):
            if (position := index.find(reference)) is not None:
                path = index.paths[position]
                return (
                    ""
                    if folders and folders[-1] in present and folders[-1] not in Path(path).parts
                    else path
                )
        return ""

    try:
        return pd.Series([locate(r) if r else "" for r in references], references.index, dtype=str)
    except LesionlabError as error:
        raise LesionlabError(f"In {table}, {error}") from None
