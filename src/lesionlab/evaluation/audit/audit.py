"""Looking for what would spoil a result, before anything is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from lesionlab.core.errors import UnreadableImageError, UnusableMaskError, some
from lesionlab.core.files import (
    AnyPath,
    check_writable,
    folders_of,
    write_csv,
    write_json,
    write_text,
)
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, silent
from lesionlab.core.text import columns
from lesionlab.datasets.copies import survey
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.groups import recorded_groups
from lesionlab.datasets.labels import states_the_label
from lesionlab.datasets.loading import load_dataset
from lesionlab.datasets.partition import partition
from lesionlab.datasets.repeats import find_repeats
from lesionlab.datasets.strata import strata
from lesionlab.images.decode import read_mask
from lesionlab.parallel.threads import ordered_map

_TELLING = 0.15  # share of the way from chance to a perfect balanced accuracy
_PAIRS_SHOWN = 120


class Pair(TypedDict):
    first: str
    second: str
    kind: str  # "copy" or "same lesion"
    recorded: bool  # whether an id joins them
    across_split: bool
    first_label: str
    second_label: str


@dataclass
class Audit:
    """`pairs` are repeats; `findings` maps each kind of problem to its cases."""

    summary: str
    classes: dict[str, dict[str, int]]
    pairs: list[Pair]
    findings: dict[str, list[str]]
    unreadable: int = 0
    folders: Sequence[str] = ()  # of the images
    left_out: Sequence[tuple[str, list[str]]] = ()

    def counts(self) -> list[list[Any]]:
        return [
            ["Repeat pairs", len(self.pairs)],
            [
                "Photos of one lesion that have different ids",
                sum(not pair["recorded"] for pair in self.pairs),
            ],
            ["Repeat pairs across the split", sum(pair["across_split"] for pair in self.pairs)],
            *([title, len(cases)] for title, cases in self.findings.items()),
        ]

    def __repr__(self) -> str:
        return columns(self.counts())

    def html(self) -> str:
        from lesionlab.inference.gallery import thumbnail
        from lesionlab.reports.pages import render

        shown = [
            dict(pair) | {"pictures": [thumbnail(pair["first"]), thumbnail(pair["second"])]}
            for pair in self.pairs[:_PAIRS_SHOWN]
        ]
        return render("audit.html", audit=self, shown=shown)

    def _repr_html_(self) -> str:
        from lesionlab.reports.pages import in_frame

        return in_frame(self.html())

    def save(self, out: AnyPath) -> None:
        """Write `pairs.csv`, `audit.json` and `report.html`."""
        with _outputs(out, self.folders).writing():
            write_csv(Path(out) / "pairs.csv", list(Pair.__annotations__), self.pairs)
            write_json(
                Path(out) / "audit.json",
                {
                    "counts": dict(self.counts()),
                    "classes": self.classes,
                    "findings": self.findings,
                    "left_out": [{"reason": why, "files": files} for why, files in self.left_out],
                },
            )
            write_text(Path(out) / "report.html", self.html())


def _outputs(out: AnyPath, folders: Sequence[str], inputs: Sequence[Path] = ()) -> Outputs:
    check_writable(Path(out), folder=True)
    files = [Path(out) / name for name in ("pairs.csv", "audit.json", "report.html")]
    return Outputs("audit", files, folders, inputs=inputs)


def audit(
    data: Dataset | AnyPath, *, out: AnyPath | None = None, progress: Progress = silent
) -> Audit:
    """Look for repeats, leaks, conflicts and bad files before anything is trained.

    Parameters
    ----------
    data
        A folder, a label table, or a data set. Load that with `strict=False` to have a leaky split
        or a conflict reported.
    out
        A folder for `pairs.csv`, `audit.json` and `report.html`.
    progress
        As for `analyze`.

    Returns
    -------
    Audit
        The repeats and the findings.

    Examples
    --------
    >>> audit("clinic").pairs  # doctest: +SKIP
    """
    data = data if isinstance(data, Dataset) else load_dataset(data, strict=False)
    table = data.table
    paths, labels = list(table["path"]), list(table["label"])
    folders = folders_of(paths)
    if out is not None:
        _outputs(out, folders, data.tables)
    found, groups = survey(paths, progress), recorded_groups(table)
    kinds = {"same lesion": find_repeats(paths, found, progress=progress), "copy": found.copies()}
    repeats = {(min(p), max(p)): kind for kind, rows in kinds.items() for p in rows.tolist()}
    sides = list(table["split"].replace("", "train"))
    pairs = [
        Pair(
            first=paths[a],
            second=paths[b],
            kind=kind,
            recorded=bool(groups[a] == groups[b]),
            across_split=sides[a] != sides[b],
            first_label=labels[a],
            second_label=labels[b],
        )
        for (a, b), kind in sorted(repeats.items())
    ]
    pairs.sort(
        key=lambda p: (not p["across_split"], p["first_label"] == p["second_label"], p["recorded"])
    )
    labelled = table[table["label"] != ""]
    lesions = labelled.groupby(data.lesions[table["label"] != ""])
    mixed = labelled[lesions["label"].transform("nunique") > 1].groupby(["patient", "lesion"])
    readable = [path if row not in found.unreadable else "" for row, path in enumerate(paths)]
    masks = ordered_map(lambda row: _mask_problem(*row), zip(table["mask"], readable, strict=True))
    findings = {
        "Patients or lesions across the split": data.across_sides(),
        "Conflicting labels": [
            *data.conflicts,
            *(f"Lesion {lesion} is {some(rows['label'].unique())}" for (_, lesion), rows in mixed),
            *(
                f"{p['first']} is {p['first_label']}, but its repeat {p['second']} is "
                f"{p['second_label']}"
                for p in pairs
                if p["first_label"] and p["second_label"] not in ("", p["first_label"])
            ),
        ],
        "Unreadable files": [
            f"{paths[row]}: {reason}" for row, reason in sorted(found.unreadable.items())
        ],
        "Mask problems": list(filter(None, masks)),
        "Columns that give the label away": _telling_columns(
            labelled, groups[table["label"] != ""]
        ),
    }
    by_class = pd.Series(groups).groupby(table["label"])
    classes = {
        name: {"images": int(by_class.size()[name]), "groups": int(by_class.nunique()[name])}
        for name in data.classes
    }
    result = Audit(
        data.summary(), classes, pairs, findings, len(found.unreadable), folders, data.left_out
    )
    if out is not None:
        result.save(out)
    return result


def _mask_problem(path: str, image: str) -> str:
    if not path or not image:
        return ""
    try:
        mask = read_mask(path, image)
    except (UnreadableImageError, UnusableMaskError) as error:
        return str(error)
    return (
        f"{path} is empty"
        if not mask.any()
        else f"{path} covers the whole frame"
        if mask.all()
        else ""
    )


def _telling_columns(table: pd.DataFrame, groups: np.ndarray) -> list[str]:
    """Columns whose value alone predicts the label of other patients well above chance."""
    labels, names = pd.factorize(table["label"])
    if len(names) < 2:
        return []
    folds = partition(labels, groups, [0.2] * 5, seed=0)
    weights = 1 / np.bincount(labels)[labels] / len(names)
    chance, found = 1 / len(names), []
    # Three standard errors of guessing, so that a small data set raises no false alarm.
    bar = chance + max(
        _TELLING * (1 - chance), 3 * np.sqrt(chance * (1 - chance) * (weights**2).sum())
    )
    for column in table.columns.difference(["path", "mask", "lesion", "patient", "group"]):
        if states_the_label(column, table[column], table["label"]):
            continue
        values = np.argmax(list(strata(table[column]).values()), axis=0)
        votes = np.zeros((5, values.max() + 1, len(names)))
        np.add.at(votes, (folds, values, labels), weights)
        guesses = (votes.sum(axis=0) - votes).argmax(axis=2)[folds, values]
        if (score := weights @ (guesses == labels)) > bar:
            found.append(
                (
                    score,
                    f"{column} alone gives a balanced accuracy of {score:.2f} (chance: "
                    f"{chance:.2f})",
                )
            )
    return [text for _, text in sorted(found, reverse=True)]
