"""What the names of folders say: a side, a class, a patient, or nothing."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from lesionlab.core.classes import class_key, is_diagnosis, plain
from lesionlab.datasets.id_columns import LARGEST_USUAL_GROUP
from lesionlab.datasets.sides import FILLER, side_mentioned, side_of_folder, sides_among, words_of

type Chain = tuple[str, ...]

_DOWNLOAD = re.compile(r"HAM10000_images.*|IMD\d+(_.*)?|PH2 ?Dataset.*|.*_Input", re.IGNORECASE)
_CLASS_WORDS = re.compile(
    r"(class|cls|label|category|cat|type|kind|grade|stage|dx|c) ?(\d+|[a-z])|class .*|.* risk"
    r"|pos(itive)?|neg(ative)?|yes|no|true|false|abnormal|diseased?|sick|controls?|lesions?"
    r"|(dark|light|bright|pale|red|brown|black|blue|pink|round|ragged|regular|irregular)(er)?"
)
_PATIENT = re.compile(
    r"(p|pt|pat|patient\w*|subj(ect)?|sub|case|participant|person|id|lesion|l|il|ip)[ #.-]*\d+.*"
)
_CONTAINER = re.compile(
    r"(19|20)\d\d([ ./-]?\d\d){0,2}|.*\b(batch|part|shard|chunk|disk|export|upload|download|backup"
    r"|archive|scans?|raw|processed|originals?|augmented|cropped|new|old|misc|results?|outputs?"
    r"|site|clinic|hospital|cent(er|re)|source|cohort|camera|device|phone|smartphone|dermoscop[a-z]+"
    r"|dermatoscop[a-z]+|clinical|macro|overview|close ?ups?|left|right|before|after|visit|fold"
    r"|day|week|month|year) ?\d*\b.*"
)
_TITLE = re.compile(
    r"\b(study|data ?set|project|detection|classification|challenge|isic|ham10000)\b"
)
_SURELY_PATIENTS = 10  # folders
_FEWEST_PATIENTS = 4
_MOST_LETTERED_CLASSES = 5


class FolderNames:
    """Each folder's side, and its `chain`: the names on its path that say more than "images"."""

    def __init__(self, root: Path, photos: Iterable[str]) -> None:
        self._whole_side = side_of_folder(root)
        folders = {f: Path(f).parts[len(root.parts) :] for f in set(map(_folder_of, photos))}
        sides = {
            parent: sides_among(names) for parent, names in _children(folders.values()).items()
        }
        # `set1` and `set2` say nothing, but dozens of such folders are one for each lesion.
        many = {name for parts in folders.values() for name in parts if _is_numbered_filler(name)}
        many = many if len(many) >= _SURELY_PATIENTS else set()
        self._sides: dict[str, str] = {}
        self._chains: dict[str, Chain] = {}
        for folder, parts in folders.items():
            marks = [sides[parts[:depth]][name] for depth, name in enumerate(parts)]
            self._sides[folder] = next(filter(None, reversed(marks)), self._whole_side)
            telling = (
                name if name in many else _telling_part(name, side)
                for name, side in zip(parts, marks, strict=True)
            )
            self._chains[folder] = tuple(filter(None, telling))
        while len({chain[0] for chain in self._chains.values() if chain}) == 1 and _is_wrapper(
            [chain for chain in self._chains.values() if chain]
        ):
            self._chains = {folder: chain[1:] for folder, chain in self._chains.items()}

    def meaning(self, image: str) -> tuple[str, Chain]:
        folder = _folder_of(image)
        return self._sides.get(folder, self._whole_side), self._chains.get(folder, ())

    def held_out(self, images: Iterable[str]) -> list[bool]:
        """Whether each image lies in a validation or test folder."""
        held = {folder: side in ("val", "test") for folder, side in self._sides.items()}
        otherwise = self._whole_side in ("val", "test")
        return [held.get(folder, otherwise) for folder in map(_folder_of, images)]

    def level(self, images: Iterable[str], depth: int) -> list[str]:
        return ["".join(self.meaning(image)[1][depth : depth + 1]) for image in images]

    def classes(self, images: Sequence[str], renamed: Collection[str] = ()) -> list[str]:
        """Each image's class, or "" without evidence that its folder is one.

        Evidence is a diagnosis among a folder's neighbours. At the top it is also a name such as
        `class_1`, one that `--map` has `renamed`, or the same names on two sides.
        """
        children = _children(self._chains.values())
        parents = {parent for parent, names in children.items() if any(map(_names_a_class, names))}
        top = children.get((), set())
        if set(map(class_key, top)) & set(map(class_key, renamed)) or (
            not parents and (_are_class_words(top) or self._on_two_sides())
        ):
            parents.add(())
        # A patient's only folder may be `other`, which is a class for those who have more.
        known = {name for parent in parents for name in children[parent]}
        labels = {
            chain: next((name for name in chain if name in known), "")
            for chain in self._chains.values()
        }
        return [labels.get(self.meaning(image)[1], "") for image in images]

    def _on_two_sides(self) -> bool:
        tops = {(self._sides[folder], chain[0]) for folder, chain in self._chains.items() if chain}
        counts = Counter(name for _, name in tops)
        shared = [name for name, sides in counts.items() if sides > 1]
        return len(shared) > max(1, len(counts) / 2) and not _mostly(shared, _PATIENT, _CONTAINER)

    def undecided(self) -> list[str]:
        """The top folders, unless their names show that they are no classes."""
        top = sorted({chain[0] for chain in self._chains.values() if chain})
        return [] if len(top) < 2 or _mostly(top, _PATIENT, _CONTAINER) else top

    def patients(self, images: Sequence[str], labels: Sequence[str]) -> list[str]:
        """Each image's folder on the first level that looks like patients or lesions."""
        chains = [self.meaning(image)[1] for image in images]
        rows = Counter(zip(chains, labels, strict=True))
        rest = {
            (chain, label): [n for n in chain if n != label and not _names_a_class(n)]
            for chain, label in rows
        }
        for depth in range(max(map(len, rest.values()), default=0)):
            names = {row: kept[depth] for row, kept in rest.items() if depth < len(kept)}
            pairs = {(name, label) for (_, label), name in names.items()}
            distinct = set(names.values())
            if len(pairs) == len(distinct) == len({label for _, label in pairs}):
                continue  # the classes, under other names
            if _are_patients(distinct, sum(rows[row] for row in names)):
                return [names.get(row, "") for row in zip(chains, labels, strict=True)]
        return [""] * len(images)


def _folder_of(image: str) -> str:
    return image.rpartition(os.sep)[0]


def _children(paths: Iterable[Chain]) -> dict[Chain, set[str]]:
    found = defaultdict(set)
    for parts in paths:
        for depth, name in enumerate(parts):
            found[parts[:depth]].add(name)
    return found


def _telling_part(name: str, side: str) -> str:
    if side:  # `train_mel` beside `test_mel`
        rest = " ".join(word for word in words_of(name) if not side_mentioned(word))
        return rest if is_diagnosis(rest) else ""
    words = [word for word in words_of(name) if not word.isdigit()]
    empty = words and FILLER.issuperset(words) and not _CLASS_WORDS.fullmatch(plain(name))
    return "" if empty or _DOWNLOAD.fullmatch(name) else name


def _is_numbered_filler(name: str) -> bool:
    return bool(
        (numbered := re.fullmatch(r"([a-z]+)[ _-]?\d+", name.casefold())) and numbered[1] in FILLER
    )


def _is_wrapper(chains: list[Chain]) -> bool:
    """Whether the one top folder is only an archive's name, and not the only class."""
    if not all(len(chain) > 1 for chain in chains):
        return False
    return not _names_a_class(chains[0][0]) or any(
        _names_a_class(name) for chain in chains for name in chain[1:]
    )


def _names_a_class(name: str) -> bool:
    return is_diagnosis(name) and not (
        _PATIENT.fullmatch(plain(name)) or _TITLE.search(plain(name))
    )


def _are_class_words(names: set[str]) -> bool:
    keys = set(map(plain, names))
    numbered = keys == set(map(str, range(len(keys)))) and len(keys) < _SURELY_PATIENTS
    lettered = all(len(key) == 1 for key in keys) and len(keys) <= _MOST_LETTERED_CLASSES
    worded = 2 * sum(bool(_CLASS_WORDS.fullmatch(key)) for key in keys) >= len(keys)
    return bool(keys) and (numbered or lettered or worded)


def _mostly(names: Collection[str], *patterns: re.Pattern[str]) -> bool:
    return 2 * sum(any(p.fullmatch(plain(n)) for p in patterns) for n in names) > len(names)


def _are_patients(names: set[str], images: int) -> bool:
    if _mostly(names, _PATIENT):
        return len(names) > 1
    small = images <= LARGEST_USUAL_GROUP * len(names)
    if _mostly(names, _CONTAINER):  # a folder for each day's photographs keeps a visit together
        return small and len(names) >= _SURELY_PATIENTS
    return len(names) >= (_FEWEST_PATIENTS if small else _SURELY_PATIENTS)
