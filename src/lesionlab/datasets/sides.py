"""The words with which columns, tables and folders mark rows as train, val or test."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

_WORDS = {
    "train": "train training trainval trn",
    "val": "val valid validation validate dev tune tuning",
    "test": "test testing tests holdout heldout eval evaluation",
}
_SIDES = {word: side for side, words in _WORDS.items() for word in words.split()}
# Words that say where files lie or what they are, and nothing of the lesion.
_FILLER = (
    "set sets data dataset dir folder files image images img imgs photo photos pictures pics "
    "split part input inputs jpg jpeg png dicom dcm resized labels label metadata meta ground "
    "truth groundtruth gt list ids df annotations public private internal external final "
    "official unseen isic isbi ham task"
)
FILLER = frozenset(_FILLER.split())


def words_of(name: str) -> list[str]:
    """
    >>> words_of("ISIC2018_Task3_TestData"), words_of("held-out")
    (['isic', '2018', 'task', '3', 'test', 'data'], ['heldout'])
    """
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).casefold()
    text = re.sub(r"\b(hold|held)[ _-]out", r"\1out", text)
    text = re.sub(r"(train|test|val)(ing)?(set|data|dir|images)", r"\1 \3", text)
    return re.findall(r"[^\W\d_]+|\d+", text)


@lru_cache(maxsize=4096)
def side_mentioned(name: str) -> str:
    """The one side that a name speaks of. `train_val` is train, and `train_test` is none."""
    sides = {_SIDES[word] for word in words_of(name) if word in _SIDES}
    return "train" if sides == {"train", "val"} else sides.pop() if len(sides) == 1 else ""


@lru_cache(maxsize=4096)
def side_named(name: str) -> str:
    """The side, if the name says nothing else.

    >>> [side_named(n) for n in ("val_dir", "Test Set 2", "patch test", "ISIC-2017_Test_v2_Data")]
    ['val', 'test', '', 'test']
    """
    words = words_of(name)
    bare = all(w in _SIDES or w in FILLER or w.isdigit() or w == "v" for w in words)
    return side_mentioned(name) if bare or words[0] in ("isic", "isbi") else ""


def sides_among(names: Iterable[str]) -> dict[str, str]:
    """The side of each of some neighbours. `skin_test` has one only beside a `skin_train`."""
    names = list(names)
    paired = {"train"} < set(map(side_mentioned, names)) - {""}
    return {name: side_mentioned(name) if paired else side_named(name) for name in names}


def side_of_folder(folder: Path) -> str:
    """The side of a whole DATA, such as `d/test` or `d/test/images`."""
    return _sided(folder)[1]


def collection_folder(folder: Path) -> Path:
    """The folder that `d/train` and `d/test` are parts of."""
    sided, side = _sided(folder)
    return sided.parent if side else sided


def _sided(folder: Path) -> tuple[Path, str]:
    folder = folder.resolve()
    if folder.name.casefold() in ("images", "imgs", "photos"):
        folder = folder.parent
    if not (side := side_mentioned(folder.name)):
        return folder, ""
    # Outside the data, a name such as `test1` is more often somebody's scratch folder.
    if side_named(folder.name) and not folder.name[-1].isdigit():
        return folder, side

    def rest(name: str) -> list[str]:
        return [word for word in words_of(name) if word not in _SIDES]

    twins = [p.name for p in folder.parent.glob("*") if rest(p.name) == rest(folder.name)]
    return folder, side if len(set(map(side_mentioned, twins)) - {""}) > 1 else ""
