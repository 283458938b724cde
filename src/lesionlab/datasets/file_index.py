"""Matching the ways that tables name an image to files or rows."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from lesionlab.core.errors import LesionlabError, some
from lesionlab.images.finding import IMAGE_SUFFIXES


def name_parts(reference: str) -> tuple[str, ...]:
    """Folders and stem, without what varies between a table and a disk.

    >>> name_parts("C:\\\\Photos\\\\A7.JPG"), name_parts("./ISIC_1_downsampled")
    (('c:', 'photos', 'a7'), ('isic_1',))
    """
    text = unicodedata.normalize("NFC", reference).casefold().replace("\\", "/")
    stem, suffix = os.path.splitext(text)  # noqa: PTH122 - ten times faster than Path
    text = (stem if suffix in IMAGE_SUFFIXES else text).removesuffix("_downsampled")
    return tuple(part for part in text.split("/") if part not in ("", ".", "..")) or ("",)


class FileIndex:
    """Finds the path that a reference means: the one that shares its longest ending."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = list(paths)
        self._by_ending: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._parts = [name_parts(path) for path in self.paths]
        for position, parts in enumerate(self._parts):
            self._by_ending[(_without_zeros(parts[-1]),)].append(position)
        folders = [parts[:-1] for parts in self._parts] or [()]
        self._root_depth = len(os.path.commonprefix(folders))  # noqa: RUF071 - of parts
        # Longer endings are needed only where stems repeat.
        for shared in [found for found in self._by_ending.values() if len(found) > 1]:
            for position in shared:
                parts = ("/", *self._parts[position])
                for start in range(len(parts) - 1):
                    self._by_ending[parts[start:]].append(position)

    def candidates(self, reference: str) -> list[int]:
        parts = name_parts(reference)
        found = self._by_ending.get((_without_zeros(parts[-1]),), [])
        if len(found) < 2:
            return found
        endings = (("/", *parts)[start:] for start in range(len(parts)))
        found = next(filter(None, map(self._by_ending.get, endings)), found)
        name = reference.replace("\\", "/").rpartition("/")[2]
        exact = [i for i in found if self._parts[i][self._root_depth :] == parts]
        found = exact or found  # a path from the folder that all share
        return (
            [i for i in found if self.paths[i].replace("\\", "/").rpartition("/")[2] == name]
            or [i for i in found if self._parts[i][-1] == parts[-1]]
            or found
        )

    def find(self, reference: str) -> int | None:
        found = self.candidates(reference)
        if len(found) > 1:
            raise LesionlabError(
                f"{reference!r} could be {some(self.paths[i] for i in found)}; "
                "name it with its folder and extension."
            )
        return found[0] if found else None


def _without_zeros(stem: str) -> str:
    """Spreadsheets turn the id 007 into 7."""
    return (stem.lstrip("0") or "0") if stem.isdigit() else stem
