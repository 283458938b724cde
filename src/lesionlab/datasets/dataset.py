"""Labelled images as one table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.progress import log
from lesionlab.core.types import Array
from lesionlab.datasets.copies import identical_pairs
from lesionlab.datasets.description import Description
from lesionlab.datasets.groups import find_groups, lesion_numbers, recorded_groups, without_ids
from lesionlab.datasets.label_sets import classes_among, members
from lesionlab.datasets.partition import partition

COLUMNS = ("path", "label", "mask", "lesion", "patient", "group", "source", "split")
_STRAY_COPIES = 0.005  # of the test images
MEND_THE_SPLIT = (
    "run `lesionlab split` on the same data and options with --out NEW.csv, which keeps the test "
    "rows and moves the rest of their groups to them, and then give --split NEW.csv"
)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """`table` has a row per image: COLUMNS, then the user's own. All are strings, "" if unknown."""

    table: pd.DataFrame
    leaky: bool = False
    notes: tuple[str, ...] = ()
    tables: tuple[Path, ...] = ()  # the files that were read
    conflicts: tuple[str, ...] = ()  # only where loading was not strict
    doubts: tuple[str, ...] = ()  # what the user must settle before anything is split or trained
    folders: tuple[Path, ...] = ()  # one for each source
    left_out: tuple[tuple[str, list[str]], ...] = ()  # each reason, with its files
    descriptions: tuple[Description, ...] = ()  # one for each source
    origins: Array | None = None  # each row's position among the sources
    settling: str = ""  # ends the message of the first conflict or doubt: a file that settles it
    label_map: Mapping[str, str] = field(default_factory=dict)  # every renaming that was applied
    dropped: tuple[tuple[str, int], ...] = ()  # how many photos or rows became no row, by reason

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return self.summary()

    @property
    def classes(self) -> list[str]:
        return classes_among(self.table["label"].unique())

    @cached_property
    def groups(self) -> NDArray[np.intp]:
        """A number per row, shared by the images of a patient or lesion, and by copies."""
        return np.arange(len(self)) if self.leaky else find_groups(self.table)

    @cached_property
    def lesions(self) -> Array:
        return np.arange(len(self)) if self.leaky else lesion_numbers(self.table)

    def subset(self, rows: Array | pd.Series) -> Dataset:
        """The rows where a boolean array is true."""
        rows = np.asarray(rows)
        origins = None if self.origins is None else self.origins[rows]
        table = self.table[rows].reset_index(drop=True)
        part = replace(self, table=table, notes=(), origins=origins)
        if "groups" in self.__dict__:  # a row that is left out may be what joins two others
            part.__dict__["groups"] = self.groups[rows]
        return part

    def for_training(self) -> Dataset:
        """The rows that are not `test`, and do not repeat one that is."""
        data = self.with_sides_apart()
        return data.subset(data.table["split"] != "test")

    def with_sides_apart(self) -> Dataset:
        """Without the other rows that look like, or are named after, a `test` image.

        Identical files under two ids are an error instead, unless they are as rare as in public
        collections: the records are then too unsound to trust for the other images.
        """
        self.check_settled()
        if (tested := self._marked_test()).all() or not tested.any():
            return self
        repeating, paths = self.with_test_groups() & ~tested, self.table["path"]
        if not repeating.any():
            return self
        repeated = tested & np.isin(self.groups, self.groups[repeating])
        named = ~without_ids(self.table)
        pairs = identical_pairs(paths[repeating & named], paths[repeated & named])
        if len(pairs) > _STRAY_COPIES * tested.sum():
            raise LesionlabError(
                f"{pairs[0][0]} is the same file as the test image {pairs[0][1]}, under another "
                f"id; {MEND_THE_SPLIT}."
            )
        log.warning(
            "Left out %s training images that seem to share a lesion with test images (%s).",
            f"{repeating.sum():,}",
            some(paths[repeating], 3),
        )
        return self.subset(~repeating)

    def check_settled(self) -> None:
        if self.doubts:
            raise LesionlabError(self.doubts[0] + self.settling * (not self.conflicts))

    def check_consistent(self) -> None:
        if self.conflicts:
            more = f" `audit` lists all {len(self.conflicts):,}." * (len(self.conflicts) > 1)
            raise LesionlabError(self.conflicts[0] + more + self.settling)

    def _marked_test(self) -> Array:
        return (self.table["split"] == "test").to_numpy()

    def with_test_groups(self, chosen: Array | bool = False) -> Array:
        """The rows marked `test` or `chosen`, and the rest of their groups."""
        self.check_settled()
        return np.isin(self.groups, self.groups[self._marked_test() | chosen])

    def for_testing(self) -> Dataset:
        """The `test` rows, or every row where nothing has a side."""
        sides = self.table["split"]
        if (sides != "").any() and not (sides == "test").any():
            raise LesionlabError("No row is marked test; give a split that has test rows.")
        return self.subset(sides == "test" if (sides != "").any() else sides == "")

    def split(self, test: float = 0.2, seed: int = 0) -> tuple[Dataset, Dataset]:
        """Split by patient, else by lesion, keeping each class's share.

        Rows that are already marked `test` stay so, and count towards the share.
        """
        held = self.draw_test_rows(test, seed)
        train, tested = self.subset(~held), self.subset(held)
        tested.table["split"] = "test"
        return train, tested

    def draw_test_rows(self, test: float, seed: int) -> Array:
        """Which rows `split` puts on the test side."""
        if not 0 < test < 1:
            raise LesionlabError(f"The test share must lie between 0 and 1, not {test}.")
        marked, (codes, labels) = self.with_test_groups(), self.table["label"].factorize(sort=True)
        held = partition(codes, self.groups, [1 - test, test], seed, marked) == 1
        sides = [classes_among(labels[np.unique(codes[rows])]) for rows in (held, ~held)]
        if missing := [c for c in classes_among(labels) if not all(c in side for side in sides)]:
            raise LesionlabError(too_small(missing))
        return held

    def folds(self, count: int, seed: int = 0) -> NDArray[np.intp]:
        """A fold number, from 0, for each row, grouped and stratified like `split`.

        The rows marked `test` and their groups are in no fold, and get -1.
        """
        free = ~self.with_test_groups()
        groups, folds = self.groups[free], np.full(len(self), -1)
        if not 2 <= count <= len(set(groups)):
            raise LesionlabError(
                f"--folds must lie between 2 and the {len(set(groups)):,} groups that are not "
                f"test, not {count}."
            )
        labels = self.table["label"].to_numpy(str)[free]
        folds[free] = partition(labels, groups, [1 / count] * count, seed)
        return folds

    def across_sides(self) -> list[str]:
        """The ids of patients or lesions that lie on two sides of the split."""
        if self.leaky or (self.table["split"] == "").all():
            return []
        sides = self.table["split"].replace("", "train")
        rows = self.table[sides.groupby(recorded_groups(self.table)).transform("nunique") > 1]
        return list(
            dict.fromkeys(
                p or g or lesion for p, g, lesion in rows[["patient", "group", "lesion"]].to_numpy()
            )
        )

    def with_absolute_paths(self) -> Dataset:
        whole = self.subset(np.ones(len(self), bool))
        for column in ("path", "mask"):
            whole.table[column] = [
                path and str(Path(path).absolute()) for path in whole.table[column]
            ]
        return whole

    def summary(self) -> str:
        """What was found, in a few lines."""
        table = self.table
        counts, known = table["label"].value_counts(), self.classes
        lines = [f"{len(self):,} images, {(table['mask'] != '').sum():,} with masks"]
        classes = [f"{name} {counts[name]:,}" for name in known]
        classes += [
            f"{name} (one of {some(members(name, known), 12)}) {count:,}"
            for name, count in counts.items()
            if name and name not in known
        ]
        classes += [f"unlabelled {counts['']:,}"] if "" in counts else []
        lines.append(f"Classes: {some(classes, 30)}")
        bare = without_ids(table)
        groups = []
        if not bare.all():
            kind = next(k for k in ("group", "patient", "lesion") if (table[k] != "").any())
            groups.append(f"{len(pd.unique(recorded_groups(table)[~bare])):,} by {kind} id")
        if bare.any():
            groups.append(
                f"{bare.sum():,} images without an id are joined to their copies and to most other "
                "photographs of their lesion, but not to their patient's other lesions"
            )
        lines.append(f"Groups: {'none, so results are LEAKY' if self.leaky else '; '.join(groups)}")
        if (table["split"] != "").any():
            sides = table["split"].replace("", "train").value_counts()
            lines.append("Split: " + ", ".join(f"{side} {n:,}" for side, n in sides.items()))
        return "\n".join([*lines, *self.notes])


def too_small(classes: list[str]) -> str:
    return (
        f"Too few patients or lesions to split in class {some(classes)}; add images, merge it into "
        f"another with --map '{classes[0]}=OTHER', or leave it out with --map '{classes[0]}='."
    )
