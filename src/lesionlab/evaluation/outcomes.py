"""What a method made of each image, before anything is counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.files import write_csv
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.label_sets import OR
from lesionlab.metrics.classification import top_class
from lesionlab.model.manifest import Manifest


@dataclass
class Outcome:
    """What a method made of one image."""

    scores: Sequence[float] = ()
    flag: str = "not_assessed"
    status: str = "ok"  # or "unsuitable", "unreadable", or a reader's "unanswered"
    reason: str = ""
    outline: dict[str, float] = field(default_factory=dict)  # Jaccard and the like
    image_type: str = ""
    possible: Sequence[str] | None = None  # the classes that cannot be ruled out


@dataclass
class Run:
    """One method's outcomes, an Outcome for each row of the data, and how to read them."""

    name: str
    outcomes: list[Outcome]
    classes: Sequence[str] = ()
    concerning: Sequence[str] = ()  # if empty, the known cancers
    equal_priors: bool = False  # whether the scores treat all classes as equally common
    is_reader: bool = False  # whose scores only mark a diagnosis, and so rank nothing
    leaks: Sequence[str] = ()  # notes on what flatters the method
    notes: Sequence[str] = ()
    manifest: Manifest | None = None  # of a model
    views: int = 1
    inputs: Sequence[str] = ()  # the columns that were scored beside the image


def outcome_table(data: Dataset, run: Run) -> pd.DataFrame:
    """The rows of `predictions.csv`."""
    outcomes, classes = run.outcomes, run.classes
    table = pd.DataFrame(
        {"image": data.table["path"], "label": data.table["label"], "group": data.groups}
    )
    for column in ("status", "reason"):
        table[column] = [getattr(outcome, column) for outcome in outcomes]
    if classes:
        scores = np.array(
            [o.scores if len(o.scores) else [np.nan] * len(classes) for o in outcomes]
        )
        table["prediction"] = np.where(
            np.isnan(scores[:, 0]), "", np.array([*classes, "tie"])[top_class(scores)]
        )
        table["flag"] = [outcome.flag for outcome in outcomes]
        table[[f"p_{name}" for name in classes]] = scores
    if any(outcome.image_type for outcome in outcomes):
        table["image_type"] = [outcome.image_type for outcome in outcomes]
    if any(outcome.possible for outcome in outcomes):
        table["possible"] = [OR.join(outcome.possible or ()) for outcome in outcomes]
    if run.equal_priors:
        table["prior"] = "equal"
    return table.join(pd.DataFrame([outcome.outline for outcome in outcomes]))


def write_table(path: Path, table: pd.DataFrame) -> None:
    cells, names = table.astype(object).where(table.notna(), None), list(table.columns)
    rows = cells.itertuples(index=False, name=None)
    write_csv(path, names, (dict(zip(names, row, strict=True)) for row in rows))
