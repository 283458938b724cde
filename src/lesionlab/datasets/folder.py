"""What a data folder holds: images, their masks, and tables."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lesionlab.core.errors import some
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.folder_names import FolderNames
from lesionlab.datasets.sides import side_named
from lesionlab.datasets.table_formats import TABLE_SUFFIXES
from lesionlab.images import dicom
from lesionlab.images.finding import NOT_IMAGES, Listing, index_files, walk

TWINS = "second files of one image"
_TABLE_NAME = re.compile(r"[^.]*(metadata|labels|ground_?truth)", re.IGNORECASE)


@dataclass(frozen=True)
class Folder:
    root: Path
    listing: Listing
    images: FileIndex
    names: FolderNames
    tables: list[Path]
    twins: list[str]  # files that repeat one of `images`

    def left_out(self, used: Iterable[Path]) -> dict[str, list[str]]:
        """Every file that is neither an image, a mask nor `used`, by the reason."""
        taken = set(used)
        unread = [table for table in self.tables if table not in taken]
        taken.update(unread)
        found: dict[str, Iterable[object]] = {
            "tables that give these images no label, id or side": unread,
            TWINS: self.twins,
            **{why: set(files) - taken for why, files in self.listing.left_out.items()},
        }
        return {why: sorted(map(str, files)) for why, files in found.items() if files}


def left_out_notes(left_out: dict[str, list[str]]) -> list[str]:
    """A sentence for each reason, which names a file of every type before it names a second."""
    notes = []
    for why, files in left_out.items():
        by_type = {file.rpartition(os.sep)[2].rpartition(".")[2]: file for file in reversed(files)}
        shown = dict.fromkeys([*sorted(by_type.values()), *files])
        notes.append(
            f"Left out {len(files):,} {why} ({some(shown, min(max(5, len(by_type)), 15))})."
        )
    return notes


def scan_folder(root: Path) -> Folder:
    listing = index_files(walk(root), root)
    photos = list(map(str, listing.photos))
    names = FolderNames(root, photos)
    twins = _twins(photos, names)
    images = FileIndex(photo for photo in photos if photo not in twins)
    tables = [file for file in listing.left_out.get(NOT_IMAGES, ()) if _is_table(file)]
    return Folder(root, listing, images, names, tables, sorted(twins))


def _is_table(file: Path) -> bool:
    return (
        file.suffix.lower() in TABLE_SUFFIXES
        or bool(_TABLE_NAME.fullmatch(file.name))
        or (
            file.suffix.lower() == ".txt"
            and bool(side_named(file.stem) or _TABLE_NAME.fullmatch(file.stem))
        )
    )


def _twins(photos: list[str], names: FolderNames) -> set[str]:
    """The files that a download holds twice: as DICOM beside JPEG, or in a repeated folder."""
    namesakes = defaultdict(list)
    for photo in photos:
        namesakes[photo.rpartition(os.sep)[2].rpartition(".")[0]].append(photo)
    twins = set()
    for stem, files in namesakes.items():
        if not stem or len(files) < 2:
            continue
        places = defaultdict(list)
        for file in map(Path, files):
            # An ISIC id names one picture wherever it lies, but a class or side must not be lost.
            place = names.meaning(str(file)) if re.fullmatch(r"ISIC_\d+", stem) else file.parent
            places[str(place).casefold()].append(file)
        for found in places.values():
            first, *others = sorted(found, key=lambda file: file.suffix.lower() in dicom.SUFFIXES)
            twins |= {
                str(file)
                for file in others
                if (file.suffix != first.suffix and file.suffix.lower() in dicom.SUFFIXES)
                or (file.suffix == first.suffix and file.stat().st_size == first.stat().st_size)
            }
    return twins
