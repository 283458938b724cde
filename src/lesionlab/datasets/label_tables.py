"""What a table says about the images of a folder."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from lesionlab.core.errors import LesionlabError, some
from lesionlab.datasets.dataset import COLUMNS
from lesionlab.datasets.description import UnsettledError
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.folder import Folder
from lesionlab.datasets.groups import ID_COLUMNS, WRITTEN_GROUP
from lesionlab.datasets.id_columns import LESION_COLUMNS, PATIENT_COLUMNS, written_once
from lesionlab.datasets.labels import find_labels
from lesionlab.datasets.sides import side_mentioned
from lesionlab.datasets.split_files import find_sides
from lesionlab.datasets.tables import (
    IMAGE_COLUMNS,
    blank_missing,
    find_column,
    read_table,
    require_column,
)

_ROLES: dict[str, Sequence[str]] = {
    "patient": PATIENT_COLUMNS,
    "lesion": LESION_COLUMNS,
    "source": ["source", "dataset", "clinic", "centre", "center", "hospital", "attribution"],
    "mask": ["mask", "mask path", "mask file", "segmentation"],
}
_USUAL_NAMES = {"patient": "patient_id", "lesion": "lesion_id"}
_PROJECT_COLUMNS = {"diagnosis_source", "revision"}
_REPORT_COLUMNS = (  # how the tables of `evaluate` and `audit` begin
    ["image", "label", "group", "status", "reason"],
    ["rank", "image", "label", "suggested"],
)


@dataclass(frozen=True)
class Columns:
    """The columns that the user named."""

    image: str | None = None
    label: str | None = None
    group: str | None = None
    not_groups: Sequence[str] = ()
    others: Mapping[str, str] = field(default_factory=dict)  # the table's name for each of ours


@dataclass(frozen=True)
class LabelTable:
    path: Path
    rows: pd.DataFrame  # those with a file, under our column names
    given: list[str]  # the columns as the file names them
    absent: list[str]  # the rows without a file
    absent_rows: pd.DataFrame
    has_files: bool
    unused: list[str]  # the columns of `rows` that have no role
    notes: list[str]

    def is_a_projects(self) -> bool:
        """Whether `serve --project` keeps it, with the corrections made on the page."""
        return set(self.given) >= _PROJECT_COLUMNS

    def is_a_split_file(self) -> bool:
        return "split" in self.given and len(set(self.given) - {"split", "fold", "group"}) == 1


def read_label_table(
    path: Path,
    folder: Folder,
    columns: Columns,
    *,
    named: bool = False,
    labels: bool = True,
    files: bool = True,
    class_folders: bool = False,
) -> LabelTable | None:
    """None if a table that the user has not `named` is about something else.

    Without `files`, a table none of whose images is present stands for itself.
    """
    table = read_table(path)
    if len(table.columns) < 3 and _is_an_id(table.columns[0], folder):
        table = read_table(path, has_header=False)
    if not named and any(list(table.columns[: len(start)]) == start for start in _REPORT_COLUMNS):
        return None
    if set(table.columns) >= _PROJECT_COLUMNS:  # the page has its own names for these two
        image, label = (
            name and find_column(table, [name]) for name in (columns.image, columns.label)
        )
        columns = replace(columns, image=image, label=label)
    table = with_usual_names(table, columns.others)
    if ours := {"status", "reason"} <= set(table.columns):
        table = _without_results(table)
    column = _image_column(table, path, folder, columns.image, named)
    if not column and (by_image := _rows_by_image(table, path, folder)) is not None:
        table, column = by_image, "path"
    paths = _locate(table[column], path, folder, from_here=ours) if column else None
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
    assert column is not None
    rows = table.rename(columns={c: f"{c} (as given)" for c in table.columns if c in COLUMNS})
    unused = dict(zip(table.columns, rows.columns, strict=True))
    rows["path"], notes = paths, []
    del unused[column]
    for name in columns.others.values():
        unused.pop(find_column(table, [name]) or "", None)
    if (sides := find_sides(table, path)) is not None:
        rows["split"] = sides
    # In a table that a program keeps, an empty id means that it is unknown.
    typed = "isic_id" not in table and not set(table.columns) >= _PROJECT_COLUMNS
    for role, name in _role_columns(table, column, columns).items():
        rows[role] = blank_missing(table[name])
        unused.pop(name, None)
        if role in ID_COLUMNS and typed and written_once(rows[role]):
            rows[role] = rows[role].replace("", None).ffill()
            notes.append(f"{path.name}: an empty {name} is taken to be the one above it.")
    if "mask" in rows:
        rows["mask"] = [_mask_file(path, name) for name in rows["mask"]]
    if labels and columns.label:
        if (
            match := require_column(table, columns.label, path)
            if named
            else find_column(table, [columns.label])
        ):
            rows["label"] = blank_missing(table[match])
            unused.pop(match, None)
    elif labels and (found := find_labels(table, path, class_folders=class_folders)) is not None:
        rows["label"] = found
    if ours and not named and not {"label", "split", *ID_COLUMNS} & set(rows.columns):
        return None  # results, saved beside the images
    for kind, source in (("diagnoses", "diagnosis_source"), ("outlines", "outline_source")):
        if source in table and (count := (table[source] == "model").sum()):
            notes.append(f"{count:,} {kind} were accepted from a model, and so would flatter it.")
    absent = paths == ""
    return LabelTable(
        path,
        rows[~absent],
        list(table.columns),
        table[column][absent].tolist(),
        table[absent],
        has_files,
        list(unused.values()),
        notes,
    )


def with_usual_names(table: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """Give columns a second name, as `[columns]` does. One that had such a name steps aside."""
    found = {_USUAL_NAMES.get(new, new): find_column(table, [old]) for new, old in names.items()}
    cells = {
        new: table[old] for new, old in found.items() if old and find_column(table, [new]) != old
    }
    taken = filter(None, (find_column(table, [new]) for new in cells))
    return table.rename(columns={name: f"{name} (replaced)" for name in taken}).assign(**cells)


def _is_an_id(header: str, folder: Folder) -> bool:
    return not find_column(pd.DataFrame(columns=[header]), IMAGE_COLUMNS) and bool(
        folder.images.candidates(header)
    )


def _without_results(table: pd.DataFrame) -> pd.DataFrame:
    """What a user added to one of our tables. Its masks are predictions, and never the truth."""
    results = [c for c in table.columns if c in ("mask", "prediction") or c.startswith("p_")]
    return table.drop(columns=results) if "prediction" in table or "mask" in table else table


def _role_columns(table: pd.DataFrame, image: str, columns: Columns) -> dict[str, str]:
    free = table.iloc[:0].drop(
        columns=[c for name in columns.not_groups if (c := find_column(table, [name]))]
    )
    groups = [columns.group] if columns.group else ["group"] * _has_groups(table)
    return {
        role: match
        for role, names in (_ROLES | {"group": groups}).items()
        if (match := find_column(free, names)) and (role, match) != ("mask", image)
    }


def _has_groups(table: pd.DataFrame) -> bool:
    """Whether a column `group` is that of a split file, and not a study's arms."""
    return "group" in table and bool(table["group"].head(50).str.fullmatch(WRITTEN_GROUP).all())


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
        raise UnsettledError(
            f"In {path}, {some(best)} could each name the image; choose with --image-column.",
            "columns.image",
            best,
        )
    return best[0] if best else None


def _rows_by_image(table: pd.DataFrame, path: Path, folder: Folder) -> pd.DataFrame | None:
    """A table keyed by lesion, as MILK10k's truth is, with a row for each of a lesion's images.

    Another table may say which images those are, or else they lie in a folder of that name.
    """
    if not (lesion := find_column(table, _ROLES["lesion"])):
        return None
    paths = folder.images.paths
    images = pd.DataFrame(
        {lesion: [p.rpartition(os.sep)[0].rpartition(os.sep)[2] for p in paths], "path": paths},
        dtype=str,
    )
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


def _locate(references: pd.Series, table: Path, folder: Folder, *, from_here: bool) -> pd.Series:
    """Each reference's file, or "". Our own results name theirs `from_here`, the working folder."""
    # A table in train/ means the images in train/, even if test/ repeats their names.
    prefix = f"{table.parent}{os.sep}"
    nearby = [path for path in folder.images.paths if path.startswith(prefix)]
    if side := side_mentioned(table.stem):  # and so does train.csv
        nearby = [path for path in nearby if folder.names.meaning(path)[0] == side] or nearby
    indexes = [FileIndex(nearby)] if 0 < len(nearby) < len(folder.images.paths) else []
    # A row whose own folder is here but lacks the file must not take a namesake from another.
    present = {Path(f).name for f in {p.rpartition(os.sep)[0] for p in folder.images.paths}}
    twins = set(folder.twins)

    def locate(reference: str) -> str:
        folders = reference.replace("\\", "/").split("/")[:-1]
        if folders and Path(direct := _beside(table, reference)).is_file() and direct not in twins:
            return direct
        for index in (*indexes, folder.images):
            if (position := index.find(reference)) is not None:
                path = index.paths[position]
                return (
                    ""
                    if folders
                    and folders[-1] in present
                    and folders[-1] not in Path(path).parts
                    and direct not in twins
                    else path
                )
        return reference if from_here and Path(reference).is_file() else ""

    by_name = from_here or bool(folder.images.paths)  # or else only a path can lead to a file
    try:
        found = [
            locate(r) if r and (by_name or "/" in r or "\\" in r) else ""
            for r in references.tolist()
        ]
        return pd.Series(found, references.index, dtype=str)
    except LesionlabError as error:
        raise LesionlabError(f"In {table}, {error}") from None
