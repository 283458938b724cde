"""From per-image outcomes to the figures of `metrics.json`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.label_sets import allowed_classes
from lesionlab.datasets.strata import SKIN_TYPE_COLUMNS, strata
from lesionlab.datasets.tables import find_column
from lesionlab.evaluation.cancer import CancerQuestion, are_shares
from lesionlab.evaluation.outcomes import Run, outcome_table
from lesionlab.metrics.bootstrap import means
from lesionlab.metrics.classification import calibration_error, classification_metrics
from lesionlab.metrics.masks import MASK_FIGURES
from lesionlab.metrics.subgroups import subgroup_metrics
from lesionlab.training.operating_point import default_concerning

_LEAKY = "LEAKY: images were not grouped, so these figures flatter."


class Scoring:
    """`scored` marks the rows that have one true class; `truth` and `scores` are those rows'.

    `labelled` adds those of `has_set`, whose label allows several classes.
    """

    def __init__(
        self, data: Dataset, run: Run, by: Sequence[str], prevalence: float | None
    ) -> None:
        self._data, self._run, self.classes = data, run, list(run.classes)
        self.table = table = outcome_table(data, run)
        unreadable = (table["status"] == "unreadable").to_numpy()
        answered = ~unreadable & (table["status"] != "unanswered").to_numpy()
        self.figures: dict[str, Any] = {
            "images": int(answered.sum()),
            "groups": len(set(data.groups[answered])),
            "unreadable": int(unreadable.sum()),
            "leaky": data.leaky,
            "intervals": {},
            "notes": [*[_LEAKY] * data.leaky, *run.leaks, *run.notes],
        }
        if unreadable.any():
            self._note(
                f"{unreadable.sum():,} unreadable files are not scored "
                f"({some(data.table['path'][unreadable], 3)})."
            )
        labels = data.table["label"] if self.classes else data.table["label"].str[:0]
        allowed = allowed_classes(labels, self.classes, run.name) & answered[:, None]
        self.scored, self.labelled = allowed.sum(axis=1) == 1, allowed.any(axis=1)
        self.has_set = self.labelled & ~self.scored
        all_scores = table[[f"p_{name}" for name in self.classes]].to_numpy(float)
        if run.is_reader and 2 * (all_scores.max(axis=1) < 1).sum() > answered.sum():
            self.scored[:] = False
            self._note(f"{run.name} mostly names several classes, and so has no class figures.")
        self.truth, self.scores = np.nonzero(allowed[self.scored])[1], all_scores[self.scored]
        self.question: CancerQuestion | None = None
        self._divisions = {column: strata(data.table[column]) for column in check_by(data, by)}
        if self.scored.any():
            self._classify()
            self._judge_possible()
        if self.labelled.any():
            self._judge_cancer(allowed, all_scores, prevalence)
            self._note_unscored(answered)
        if "jaccard" in table:
            self._judge_outlines()
        elif not self.labelled.any():
            raise LesionlabError(
                "No readable image has a label or mask to score against; check the data."
            )
        if run.is_reader:
            _drop_aucs(self.figures)
        self.figures["refusals"] = _refusals(data, table)

    def _note(self, note: str) -> None:
        self.figures["notes"].append(note)

    def _add(self, figures: dict[str, Any]) -> None:
        self.figures["notes"] += figures.pop("notes", [])
        _merge(self.figures, figures)

    def _subgroups(self) -> list[tuple[dict[str, Any], Array]]:
        """The figures so far of each value of each `by` column, and its rows."""
        so_far = self.figures.get("by", {})
        self.figures["by"] = by = {
            column: {
                value: so_far.get(column, {}).get(value, {"images": int(rows.sum())})
                for value, rows in parts.items()
            }
            for column, parts in self._divisions.items()
        }
        return [
            (by[column][value], rows)
            for column, parts in self._divisions.items()
            for value, rows in parts.items()
        ]

    def _classify(self) -> None:
        truth, scores, data = self.truth, self.scores, self._data.subset(self.scored)
        self._add(classification_metrics(truth, scores, self.classes, data.groups))
        if are_shares(scores) and not self._run.is_reader:
            self.figures["calibration_error"] = calibration_error(truth, scores)
        lesions = pd.DataFrame(scores).assign(group=data.groups).groupby([data.lesions, truth])
        if lesions.ngroups < len(truth):
            merged = lesions.mean()
            found = classification_metrics(
                merged.index.get_level_values(1).to_numpy(),
                merged.to_numpy()[:, :-1],
                self.classes,
                lesions["group"].first().to_numpy(),
            )
            self.figures["per_lesion"] = {
                k: found[k] for k in ("balanced_accuracy", "macro_auc", "accuracy", "intervals")
            } | {"lesions": lesions.ngroups}
        within = {
            c: {v: r[self.scored] for v, r in parts.items() if r[self.scored].any()}
            for c, parts in self._divisions.items()
        }
        self.figures["by"] = subgroup_metrics(truth, scores, self.classes, data.groups, within)

    def _judge_possible(self) -> None:
        sets = [self._run.outcomes[row].possible or () for row in np.flatnonzero(self.scored)]
        if not any(sets):
            return
        holds = np.array(
            [self.classes[n] in s for n, s in zip(self.truth, sets, strict=True)], float
        )
        groups = self._data.groups[self.scored]
        found = means({"coverage": holds, "mean_size": np.array([*map(len, sets)], float)}, groups)
        found["by_class"] = {
            self.classes[n]: means({"coverage": holds[self.truth == n]}, groups[self.truth == n])
            for n in np.unique(self.truth)
        }
        self.figures["possible"] = found

    def _judge_cancer(self, allowed: Array, scores: Array, prevalence: float | None) -> None:
        run = self._run
        concerning = [
            c for c in run.concerning or default_concerning(self.classes) if c in self.classes
        ]
        if not concerning:
            if prevalence is not None:
                raise LesionlabError(
                    f"--prevalence needs to know which of {some(self.classes, 12)} are cancers; "
                    "name them with --concerning, or leave it out."
                )
            self._note(
                "Nothing is said of cancer against benign, since it is not known which classes "
                "are which; --concerning names the cancers."
            )
            return
        self.question = question = CancerQuestion(
            allowed,
            scores,
            self.table["flag"].to_numpy(),
            self._data.groups,
            self.classes,
            concerning,
            ranks=not run.is_reader,
        )
        self._add(
            question.figures(prevalence, equal_priors=run.equal_priors) | {"notes": question.notes}
        )
        if question.has_flag or run.is_reader or prevalence is not None or self._divisions:
            self.figures["flag"] = question.flag_figures(prevalence)
            if not question.has_flag and not run.is_reader:
                self._note("There is no flag, so its figures are those of a concerning top class.")
        for figures, rows in self._subgroups():
            _merge(figures, question.within(rows))

    def _note_unscored(self, answered: Array) -> None:
        if sets := int(self.has_set.sum()):
            self._note(
                f"{sets:,} images have a label that allows several classes; they count only "
                "in cancer against benign."
            )
        if unlabelled := int((answered & ~self.labelled).sum()):
            self._note(f"{unlabelled:,} images have no label, and so no part in the class figures.")

    def _judge_outlines(self) -> None:
        outlines = {name: self.table[name].to_numpy(float) for name in MASK_FIGURES}
        jaccards, groups = outlines["jaccard"], self._data.groups
        self._add(means(outlines, groups) | {"masks": int(np.isfinite(jaccards).sum())})
        for figures, rows in self._subgroups():
            _merge(figures, means({"jaccard": jaccards[rows]}, groups[rows]))
        if without := self.figures["images"] - self.figures["masks"]:
            self._note(
                f"{without:,} images have no true mask, and so no part in the outline figures."
            )


def check_by(data: Dataset, by: str | Sequence[str]) -> list[str]:
    by = [by] if isinstance(by, str) else by
    found = [find_column(data.table, [name]) for name in by]
    if None in found:
        offered = [
            c
            for c in data.table.columns
            if not c.endswith("(as given)") and c not in ("path", "mask")
        ]
        raise LesionlabError(
            f"--by {by[found.index(None)]} is no column; choose from {some(offered, 40)}."
        )
    return list(filter(None, found))


def _merge(into: dict[str, Any], figures: dict[str, Any]) -> None:
    into |= figures | {"intervals": into.get("intervals", {}) | figures["intervals"]}


def _drop_aucs(figures: dict[str, Any]) -> None:
    """A reader has one point and no curve. The area under that point would belittle the reader."""
    subgroups = [part for parts in figures.get("by", {}).values() for part in parts.values()]
    classes = figures.get("per_class", {}).values()
    for part in (figures, figures.get("per_lesion", {}), *subgroups, *classes):
        for name in part.keys() & {"macro_auc", "auc"}:
            part[name] = part["intervals"][name] = None


def _refusals(data: Dataset, table: pd.DataFrame) -> dict[str, Any]:
    refused = (table["status"] == "unsuitable").to_numpy()
    divisions = {"class": "label", "skin_type": find_column(data.table, SKIN_TYPE_COLUMNS)}
    return {"count": int(refused.sum()), "reasons": dict(Counter(table["reason"][refused]))} | {
        f"by_{title}": {
            v: {"refused": int(refused[rows].sum()), "images": int(rows.sum())}
            for v, rows in strata(data.table[column]).items()
        }
        for title, column in divisions.items()
        if column
    }
