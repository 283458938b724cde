"""What a data folder holds: images, their masks, and tables."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.masks import true_masks
from lesionlab.datasets.tables import TABLE_SUFFIXES
from lesionlab.images.finding import photos_and_masks, walk

_TEST_FOLDER = re.compile(
    r"(val|valid|validation|test|testing)([_\- ]?(set|data|images))?"
    r"|IS(IC|BI).*_(Validation|Test)(_.*)?",
    re.I,
)
_NEUTRAL_FOLDER = re.compile(
    r"train(ing)?([_\- ]?(set|data|images))?|images?|imgs?|photos?|IS(IC|BI).*_Training(_.*)?"
    r"|HAM10000_images.*|imgs_part_\d|IMD\d+(_.*)?",
    re.I,
)
_FEWEST_PATIENT_FOLDERS = 10


@dataclass(frozen=True)
class Folder:
    root: Path
    images: FileIndex
    masks: dict[Path, str]  # the stem that each outlines
    tables: list[Path]

    def masks_of(self, images: list[str]) -> dict[str, str]:
        return true_masks(self.masks, images, self.root)

    def is_held_out(self, image: str) -> bool:
        """Whether the image lies in a download's own validation or test folder."""
        return any(map(_TEST_FOLDER.fullmatch, self._folders(image)))

    def _folders(self, image: str) -> tuple[str, ...]:
        return Path(image).parts[len(self.root.parts) : -1] if os.sep in image else ()

    def rows_from_folders(self) -> pd.DataFrame:
        """Label each image by its top folder. Many folders below that are taken for patients."""
        named = [
            [
                f
                for f in self._folders(p)
                if not (_TEST_FOLDER.fullmatch(f) or _NEUTRAL_FOLDER.fullmatch(f))
            ]
            for p in self.images.paths
        ]
        while all(len(f) > 1 and f[0] == named[0][0] for f in named):  # an archive's wrapper
            named = [folders[1:] for folders in named]
        patients = [folders[1] if len(folders) > 1 else "" for folders in named]
        many = len(set(patients)) >= _FEWEST_PATIENT_FOLDERS
        labels = [folders[0] if folders else "" for folders in named]
        return pd.DataFrame(
            {"path": self.images.paths, "label": labels, "patient": patients if many else ""}
        )


def is_test_folder(folder: Path) -> bool:
    return bool(_TEST_FOLDER.fullmatch(folder.resolve().name))


def scan_folder(root: Path) -> Folder:
    files = list(walk(root))
    photos, masks = photos_and_masks(files, root)
    images, tables = map(str, photos), [f for f in files if f.suffix.lower() in TABLE_SUFFIXES]
    return Folder(root, FileIndex(images), masks, tables)
