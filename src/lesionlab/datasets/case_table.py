"""What a table says about images that are to be analysed: their lesion, and any other columns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import folders_of
from lesionlab.core.progress import log
from lesionlab.datasets.dataset import COLUMNS, Dataset
from lesionlab.datasets.description import Description, UnsettledError
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.folder import Folder
from lesionlab.datasets.folder_names import FolderNames
from lesionlab.datasets.frames import Table, as_file
from lesionlab.datasets.label_tables import Columns, read_label_table
from lesionlab.datasets.rows import rows_of
from lesionlab.images.finding import index_files


@dataclass(frozen=True)
class CaseTable:
    """By absolute path, for the images that have a row."""

    columns: list[str]
    metadata: dict[str, dict[str, str]]
    lesions: dict[str, tuple[str, str]]  # the lesion's id and the patient's, in one spelling


def read_case_table(table: Table, images: Sequence[str]) -> CaseTable:
    root = Path(folders_of(images)[0])
    folder = Folder(
        root, index_files([], root), FileIndex(images), FolderNames(root, images), [], []
    )
    with as_file(table) as path:
        if not path.is_file():
            raise LesionlabError(f"The table {path} does not exist; check the path.")
        description = Description.of(path)
        given = dict(description.settings.columns)
        image, *_ = (given.pop(role, None) for role in ("image", "label", "group"))
        columns = Columns(image, others=given)
        try:
            found = read_label_table(path, folder, columns, named=True, labels=False, files=False)
        except UnsettledError as error:
            question = str(error).partition("; ")[0]  # without the options of other commands
            raise LesionlabError(f"{question}.{description.example([error])}") from None
        if not found or not found.has_files:
            raise LesionlabError(
                f"No row of {path} names one of these images; give it a column `image` with their "
                "file names."
            )
        rows = found.rows.assign(path=found.rows["path"].map(os.path.abspath))
        rows = rows[rows["path"].isin(images)].drop_duplicates()
        if len(twice := rows["path"][rows["path"].duplicated()]):
            lines = some(rows.index[rows["path"] == twice.iloc[0]])
            raise LesionlabError(f"{path}, rows {lines}, differ about {twice.iloc[0]}; keep one.")
    for note in found.notes:
        log.info("%s", note)
    if unlisted := sorted(set(images) - set(rows["path"].tolist())):
        log.warning(
            "%s has no row for %s images (%s); each is scored alone.",
            *(path.name, f"{len(unlisted):,}", some(unlisted, 3)),
        )
    own = rows.columns.difference(COLUMNS, sort=False)
    data = Dataset(rows.reindex(columns=[*COLUMNS, *own], fill_value="").reset_index(drop=True))
    named = data.table[["lesion", "patient"]].groupby(data.lesions).transform("first")
    return CaseTable(
        list(rows.columns),
        {row.path: row.metadata for row in rows_of(data)},
        dict(zip(data.table["path"], named.itertuples(index=False, name=None), strict=True)),
    )
