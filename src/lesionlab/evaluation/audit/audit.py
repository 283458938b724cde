"""Looking for what would spoil a result, before anything is trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from lesionlab.core.errors import UnreadableImageError, UnusableMaskError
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
from lesionlab.datasets.frames import Table
from lesionlab.datasets.groups import recorded_groups
from lesionlab.datasets.labels import states_the_label, unify_labels
from lesionlab.datasets.loading import load_dataset
from lesionlab.datasets.partition import partition
from lesionlab.datasets.repeats import find_repeats
from lesionlab.datasets.strata import strata
from lesionlab.evaluation.audit.suspects import Suspect, find_suspects
from lesionlab.images.decode import read_mask
from lesionlab.images.sources import is_path
from lesionlab.parallel.threads import ordered_map

_TELLING = 0.15  # share of the way from chance to a perfect balanced accuracy
_PAIRS_SHOWN = 120
_SUSPECTS_SHOWN = 30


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
    """`pairs` are repeats; `findings` maps each kind of problem to its cases.

    `suspects` ranks the labels outside the test rows, the likeliest to be wrong first.
    """

    summary: str
    classes: dict[str, dict[str, int]]
    pairs: list[Pair]
    findings: dict[str, list[str]]
    unreadable: int = 0
    folders: Sequence[str] = ()  # of the images
    left_out: Sequence[tuple[str, list[str]]] = ()
    suspects: Sequence[Suspect] = ()
    suspects_note: str = ""  # where their scores came from, or why there are none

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
        rows = [[s["image"], s["label"], s["suggested"]] for s in self._doubted()[:5]]
        doubted = columns([["Labels to check first", "Label", "Looks like"], *rows]) if rows else ""
        return "\n\n".join(filter(None, [columns(self.counts()), doubted, self.suspects_note]))

    def _doubted(self) -> list[Suspect]:
        first = self.suspects[:_SUSPECTS_SHOWN]
        return [case for case in first if case["suggested_score"] > case["label_score"]]

    def html(self) -> str:
        from lesionlab.inference.gallery import thumbnail
        from lesionlab.reports.pages import render

        shown = [
            dict(pair) | {"pictures": [thumbnail(pair["first"]), thumbnail(pair["second"])]}
            for pair in self.pairs[:_PAIRS_SHOWN]
        ]
        doubted = [dict(case) | {"picture": thumbnail(case["image"])} for case in self._doubted()]
        return render("audit.html", audit=self, shown=shown, doubted=doubted)

    def _repr_html_(self) -> str:
        from lesionlab.reports.pages import in_frame

        return in_frame(self.html())

    def save(self, out: AnyPath) -> None:
        """Write `pairs.csv`, `suspect_labels.csv`, `audit.json` and `report.html`."""
        with _outputs(out, self.folders).writing():
            write_csv(Path(out) / "pairs.csv", list(Pair.__annotations__), self.pairs)
            write_csv(
                Path(out) / "suspect_labels.csv", list(Suspect.__annotations__), self.suspects
            )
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
    names = ("pairs.csv", "suspect_labels.csv", "audit.json", "report.html")
    return Outputs("audit", [Path(out) / name for name in names], folders, inputs=inputs)


def audit(
    data: Dataset | AnyPath,
    *,
    out: AnyPath | None = None,
    predictions: Table | None = None,
    progress: Progress = silent,
) -> Audit:
    """Look for repeats, leaks, conflicts, wrong labels and bad files before anything is trained.

    Parameters
    ----------
    data
        A folder, a label table, or a data set. Load that with `strict=False` to have a leaky split
        or a conflict reported.
    out
        A folder for `pairs.csv`, `suspect_labels.csv`, `audit.json` and `report.html`.
    predictions
        Out-of-fold scores to rank the labels by, such as `compare` writes with `folds`. The default
        is a quick probe on the bundled network's features.
    progress
        As for `analyze`.

    Returns
    -------
    Audit
        The repeats, the findings and the ranked labels.

    Examples
    --------
    >>> audit("clinic").pairs  # doctest: +SKIP
    """
    data = data if isinstance(data, Dataset) else load_dataset(data, strict=False)
    table = data.table
    paths, labels = list(table["path"]), list(table["label"])
    folders = folders_of(paths)
    if out is not None:
        _outputs(
            out, folders, [*data.tables, *([Path(predictions)] if is_path(predictions) else [])]
        )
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
    readable = [path if row not in found.unreadable else "" for row, path in enumerate(paths)]
    masks = ordered_map(lambda row: _mask_problem(*row), zip(table["mask"], readable, strict=True))
    findings = {
        "Patients or lesions across the split": data.across_sides(),
        "Conflicting labels": [
            *data.conflicts,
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
            labelled, groups[table["label"] != ""], data.label_map
        ),
    }
    by_class = pd.Series(groups).groupby(table["label"])
    classes = {
        name: {"images": int(by_class.size()[name]), "groups": int(by_class.nunique()[name])}
        for name in data.classes
    }
    suspects, note = find_suspects(data, found, np.array([*repeats], int), predictions, progress)
    result = Audit(
        data.summary(),
        classes,
        pairs,
        findings,
        len(found.unreadable),
        folders,
        data.left_out,
        suspects,
        note,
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


def _telling_columns(
    table: pd.DataFrame, groups: np.ndarray, label_map: Mapping[str, str]
) -> list[str]:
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
        if states_the_label(column, unify_labels(table[column], label_map), table["label"]):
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
