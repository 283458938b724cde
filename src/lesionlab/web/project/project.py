"""A project as the server uses it."""

import hashlib
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.web.photos import Photo
from lesionlab.web.project.analyses import Analyses
from lesionlab.web.project.folder import Folder
from lesionlab.web.project.outlines import outline_file
from lesionlab.web.project.records import TABLE, Records
from lesionlab.web.project.table import Record


class Project:
    def __init__(self, path: AnyPath, inputs: Sequence[str] = ()) -> None:
        """`inputs` are further fields of each record: those that the models take."""
        self.folder, self.inputs = Folder(path), inputs
        self.records = Records(self.folder, inputs)
        self.analyses = Analyses(self.folder)
        self.notes = self.folder.listing.notes(used=_tables(self.folder))
        self.about = {
            "name": self.folder.root.name.encode(errors="replace").decode(),
            "id": hashlib.sha256(os.fsencode(self.folder.root)).hexdigest()[:12],
        }

    def photo(self, image: str, mask: str = "", **given: Any) -> Photo:
        """`mask` is a data: address, or a cell of the table."""
        return self._photo(image, str(self.folder.image(image)), mask, given)

    def saved_photos(self, records: dict[str, Record]) -> dict[str, Photo]:
        """Each image with its saved outline and scale, except where those cannot be used."""
        photos = {}
        for image, record in records.items():
            with suppress(ValueError, LesionlabError):
                scale = float(record["mm_per_pixel"]) if record["mm_per_pixel"] else None
                given = {
                    "outline_source": "model" if record["outline_source"] == "model" else "person",
                    "mm_per_pixel": scale,
                    "inputs": {name: record[name] for name in self.inputs if record[name]},
                }
                if scale is None or 0 < scale < math.inf:
                    path = f"{self.folder.root}{os.sep}{image.replace('/', os.sep)}"
                    photos[image] = self._photo(image, path, record["mask"], given)
        return photos

    def _photo(self, image: str, path: str, mask: str, given: dict[str, Any]) -> Photo:
        if mask and not mask.startswith("data:"):
            return Photo(image, path, mask_file=str(outline_file(self.folder, mask)), **given)
        return Photo(image, path, mask, **given)


def _tables(folder: Folder) -> list[Path]:
    files = [file for found in folder.listing.left_out.values() for file in found]
    if folder.has_links_out or not files:
        return [Path(TABLE)]
    from lesionlab.datasets.table_formats import TABLE_SUFFIXES

    return [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]
