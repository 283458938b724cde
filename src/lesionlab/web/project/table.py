"""A project's `labels.csv` in memory. A user's own columns, rows and their order are kept."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import row_writer
from lesionlab.core.traits import columns_for
from lesionlab.model.inputs import cell_for
from lesionlab.web.project.folder import Folder

if TYPE_CHECKING:
    import pandas as pd

type Record = dict[str, str]

TABLE = "labels.csv"
LABEL_FIELDS = ("diagnosis", "patient_id", "lesion_id", "date", "notes", "diagnosis_source")
FIELDS = (*LABEL_FIELDS, "mask", "outline_source", "mm_per_pixel")
_OUR_COLUMNS = ("image", *FIELDS, "revision")
_IMPORTED = {"diagnosis": "label", "patient_id": "patient", "lesion_id": "lesion", "mask": "mask"}


class Table:
    """Every image has a row. `revision` counts the page's edits, which shows a stale copy."""

    def __init__(self, folder: Folder, inputs: Sequence[str] = ()) -> None:
        self._folder = folder
        self._inputs = [name for name in inputs if name not in _OUR_COLUMNS]
        self._names = {field: field for field in _OUR_COLUMNS}  # as this table spells them
        self._columns: list[str] = []
        self._rows: list[dict[str, str]] = []
        self._row_of: dict[str, dict[str, str]] = {}
        if (path := folder.file(TABLE)).exists() and path.stat().st_size:
            self._read()
        self.is_a_projects = {"diagnosis_source", "revision"} <= set(self._columns)
        for image in (image for image in folder.images if image not in self._row_of):
            self._rows.append(self._row_of.setdefault(image, {self._names["image"]: image}))
        self._columns = list(dict.fromkeys([*self._columns, *self._names.values()]))
        # An input gets its column only when it is first filled in.
        self._names |= {name: [*columns_for(name, self._columns), name][0] for name in self._inputs}
        self.notes: list[str] = []
        if not self.is_a_projects and not folder.has_only_images:
            self._import()

    @property
    def revision(self) -> int:
        cells = (row.get(self._names["revision"], "") for row in self._row_of.values())
        numbers = (re.fullmatch(r"(\d{1,12})([.,]0+)?", cell) for cell in cells)  # also 3.0
        return max((int(number[1]) for number in numbers if number), default=0)

    def record(self, image: str) -> Record:
        row = self._row_of[image]
        record = {field: row.get(self._names[field], "") for field in (*FIELDS, *self._inputs)}
        record["mm_per_pixel"] = record["mm_per_pixel"].replace(",", ".")
        return record

    def update(self, image: str, fields: Mapping[str, str], revision: int) -> None:
        cells = {**fields, "revision": str(revision)}
        self._row_of[image].update({self._names[field]: cell for field, cell in cells.items()})

    def content(self) -> bytes:
        for name in (self._names[name] for name in self._inputs):
            if name not in self._columns and any(row.get(name) for row in self._rows):
                self._columns.append(name)
        write = row_writer(text := io.StringIO(newline=""), self._columns)
        for row in self._rows:
            write(row)
        return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents

    def _read(self) -> None:
        from lesionlab.datasets.file_index import FileIndex
        from lesionlab.datasets.tables import read_table

        table = read_table(path := self._folder.file(TABLE))
        self._names |= _own_names(table)
        if self._names["image"] not in table:
            raise LesionlabError(f"{path} has no column that names the image; call it `image`.")
        self._columns = list(table.columns)
        self._rows = [dict(zip(self._columns, r, strict=True)) for r in table.to_numpy().tolist()]
        spelled = {image.strip(): image for image in self._folder.images}
        references = [row[self._names["image"]] for row in self._rows]
        index = FileIndex(self._folder.images if set(references) - set(spelled) else [])
        for reference, row in zip(references, self._rows, strict=True):
            image = spelled.get(reference)
            # A row whose file has gone must not take a namesake from another folder.
            if not image and reference and (found := index.find(reference)) is not None:
                named = index.paths[found].strip() in references
                image = None if named else index.paths[found]
            if image and self._row_of.setdefault(image, row) is not row:
                raise LesionlabError(f"{path} has two rows for {image}; remove one.")

    def _import(self) -> None:
        """Start from what the folder already says: its tables, class folders and masks."""
        from lesionlab.datasets.loading import load_dataset
        from lesionlab.datasets.rows import rows_of

        if self._folder.has_links_out:
            self.notes = ["Links lead out of this folder, so only its labels.csv gives labels."]
            return
        remedy = f"To open it as a project, give it a {TABLE} with columns `image` and `diagnosis`."
        try:
            data = load_dataset(self._folder.root, strict=False)
        except LesionlabError as error:
            raise LesionlabError(f"{error} {remedy}") from None
        if data.conflicts:
            raise LesionlabError(f"{data.conflicts[0]} {remedy}")
        found = data.table[["path", *_IMPORTED.values()]]
        for path, *cells in found.to_numpy().tolist():
            row = self._row_of.get(self._folder.name_of(path), {})
            for field, cell in zip(_IMPORTED, cells, strict=True):
                if field == "mask":
                    inside = cell.startswith(str(self._folder.root))
                    cell = self._folder.name_of(cell) if inside else ""
                row.setdefault(self._names[field], cell)
        for path, _, metadata in rows_of(data) if self._inputs else ():
            row = self._row_of.get(self._folder.name_of(path), {})
            for name in self._inputs:
                row.setdefault(self._names[name], cell_for(name, metadata))


def _own_names(table: "pd.DataFrame") -> dict[str, str]:
    from lesionlab.datasets.id_columns import LESION_COLUMNS, PATIENT_COLUMNS
    from lesionlab.datasets.labels import LABEL_COLUMNS
    from lesionlab.datasets.tables import IMAGE_COLUMNS, find_column

    usual = {
        "image": IMAGE_COLUMNS,
        "diagnosis": ("diagnosis", *LABEL_COLUMNS),
        "patient_id": PATIENT_COLUMNS,
        "lesion_id": LESION_COLUMNS,
    }
    return {field: find_column(table, usual.get(field, [field])) or field for field in _OUR_COLUMNS}
