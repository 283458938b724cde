"""How many images reached each stage of the study, and why the others did not."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from lesionlab.core.figures import Stage
from lesionlab.datasets.dataset import Dataset
from lesionlab.evaluation.scoring import Scoring

_SIDES = {"train": "marked train", "": "marked train", "val": "marked val"}


def flow_of(whole: Dataset, tested: Dataset, scoring: Scoring) -> list[Stage]:
    """Each stage holds those of the next and those left out. One that loses none is skipped."""
    table, figures, is_split = scoring.table, scoring.figures, len(tested) < len(whole)
    dropped, sides = Counter[str](), Counter[str]()
    for reason, count in whole.dropped:
        dropped[reason] += count
    for side, count in whole.table["split"].value_counts().items() if is_split else ():
        sides[f"images {_SIDES.get(side, '')}"] += count * (side != "test")
    counted = scoring.labelled | (
        table["jaccard"].notna().to_numpy() if "jaccard" in table else False
    )
    statuses = table["status"][~counted].value_counts()
    lost = {
        "unreadable files": statuses.get("unreadable", 0),
        "images that the reader did not answer": statuses.get("unanswered", 0),
    }
    lacking = (
        "a label"
        if "jaccard" not in table
        else "a label or true mask"
        if scoring.classes
        else "a true mask"
    )
    lost[f"images without {lacking}"] = statuses.sum() - sum(lost.values())

    details = [f"in {len(np.unique(tested.groups[counted])):,} independent groups"]
    if tested.leaky:
        details = ["not grouped by patient or lesion (LEAKY)"]
    if cancer := figures.get("cancer"):
        details.append(f"{cancer['cancers']:,} of cancers, {cancer['benign']:,} benign")
    question = scoring.question
    parts = {
        "with a label that allows several classes": scoring.has_set.sum(),
        "that the input check would refuse": (table["status"][counted] == "unsuitable").sum(),
        "whose flag is not assessed": (scoring.labelled & ~question.assessed).sum()
        if question
        else 0,
        "with a true mask": figures.get("masks", 0),
    }
    details += [f"{count:,} {what}" for what, count in parts.items() if count]
    stages = [
        _stage("images or rows found", len(whole) + dropped.total(), dropped),
        _stage("images in the data set", len(whole), sides, "set aside"),
        _stage("test images" if is_split else "images in the data set", len(tested), lost),
    ]
    last = _stage("images scored", int(counted.sum()), {})
    last["details"] = details
    return [*(stage for stage in stages if stage["left_out"]), last]


def _stage(name: str, images: int, left: Mapping[str, int], left_as: str = "left out") -> Stage:
    reasons = {reason: int(count) for reason, count in left.items() if count}
    return Stage(stage=name, images=images, details=[], left_as=left_as, left_out=reasons)
