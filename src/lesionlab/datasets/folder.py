"""What a data folder holds: images, their masks, and tables."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from lesionlab.core.errors import some
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.folder_names import FolderNames
from lesionlab.datasets.sides import side_named
from lesionlab.datasets.table_formats import TABLE_SUFFIXES
from lesionlab.images import dicom
from lesionlab.images.finding import NOT_IMAGES, Listing, index_files, walk

_TABLE_WITHOUT_SUFFIX = re.compile(r"[^.]*(metadata|labels|ground_?truth)", re.IGNORECASE)


@dataclass(frozen=True)
class Folder:
    root: Path
    listing: Listing
    images: FileIndex
    names: FolderNames
    tables: list[Path]
    twins: list[str]  # files that repeat one of `images`

    def notes(self, used: list[Path]) -> list[str]:
        """Sentences that name every file that is neither an image, a mask nor `used`."""
        unread = sorted(set(self.tables) - set(used))
        left_out = {
            "tables that give these images no label, id or side": unread,
            "second files of one image": self.twins,
        }
        return [
            *(f"Left out {len(f):,} {why} ({some(f, 3)})." for why, f in left_out.items() if f),
            *self.listing.notes([*used, *unread]),
        ]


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
        or bool(_TABLE_WITHOUT_SUFFIX.fullmatch(file.name))
        or (file.suffix.lower() == ".txt" and bool(side_named(file.stem)))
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
