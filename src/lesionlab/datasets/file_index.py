"""Matching the ways that tables name an image to files or rows."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from lesionlab.core.errors import LesionlabError, some
from lesionlab.images.finding import IMAGE_SUFFIXES


def name_parts(reference: str) -> tuple[str, ...]:
    """Folders and stem, without what varies between a table and a disk.

    >>> name_parts("C:\\\\Photos\\\\A7.JPG"), name_parts("./ISIC_1_downsampled")
    (('c:', 'photos', 'a7'), ('isic_1',))
    """
    folders = _folded(reference).replace("\\", "/").split("/")[:-1]
    return (*(part for part in folders if part not in ("", ".", "..")), _stem(reference))


def _folded(text: str) -> str:
    return (text if text.isascii() else unicodedata.normalize("NFC", text)).casefold()


def _stem(reference: str) -> str:
    name = _folded(reference.rpartition("/")[2].rpartition("\\")[2])
    stem, dot, suffix = name.rpartition(".")
    return (stem if stem and dot + suffix in IMAGE_SUFFIXES else name).removesuffix("_downsampled")


class FileIndex:
    """Finds the path that a reference means: the one that shares its longest ending."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = list(paths)

    @cached_property
    def _by_stem(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for position, path in enumerate(self.paths):
            found[_without_zeros(_stem(path))].append(position)
        return found

    @cached_property
    def _parts(self) -> dict[int, tuple[str, ...]]:
        """Folders are needed only where stems repeat."""
        shared = (n for found in self._by_stem.values() if len(found) > 1 for n in found)
        return {position: name_parts(self.paths[position]) for position in shared}

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[int]]:
        found = defaultdict(list)
        for position, parts in self._parts.items():
            for start in range(len(parts)):
                found[("/", *parts)[start:]].append(position)
        return found

    @cached_property
    def _root_depth(self) -> int:
        folders = [name_parts(path)[:-1] for path in self.paths]
        return len(os.path.commonprefix(folders))  # noqa: RUF071 - of parts

    def candidates(self, reference: str) -> list[int]:
        found = self._by_stem.get(_without_zeros(_stem(reference)), [])
        if len(found) < 2:
            return found
        parts = name_parts(reference)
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
