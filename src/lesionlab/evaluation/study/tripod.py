"""Which items of the TRIPOD+AI checklist (BMJ 2024;385:e078378) an evaluation supplies."""

from typing import NamedTuple

from lesionlab.core.figures import Metrics
from lesionlab.evaluation.outcomes import Run
from lesionlab.evaluation.study.cohort import Cohort


class Item(NamedTuple):
    number: str
    topic: str
    supplied: str  # where; empty if this run supplies nothing of it
    to_add: str  # by the authors; empty if nothing is left


def tripod_items(metrics: Metrics, run: Run, cohort: Cohort) -> list[Item]:
    """An item counts as supplied only if this very run wrote it."""
    model, by = run.manifest is not None, bool(metrics.get("by"))
    split = "train" in cohort.sides and "test" in cohort.sides
    by_source = bool(
        {"source", "dataset", "clinic", "centre", "center", "hospital"}
        & {*map(str.lower, metrics.get("by", ()))}
    )

    def item(
        number: str, topic: str, where: str = "", to_add: str = "all", has: bool = True
    ) -> Item:
        return Item(number, topic, where, to_add) if has else Item(number, topic, "", "all")

    methods, table, report = "methods.md", "cohort.csv", "this report"
    both = f"{methods}, {table}"
    return [
        item("1, 2", "Title and abstract"),
        item("3a-c, 4", "Background, intended use, known inequalities, objectives"),
        item("5a", "Sources of data", methods, "why these, and whom they represent"),
        item("5b", "Dates of collection"),
        item("6a-c", "Setting, eligibility, treatments"),
        item("7", "Data preparation", methods, "whatever was done before lesionlab", model),
        item("8a", "Outcome", methods, "how and when diagnoses were confirmed"),
        item("8b, 8c", "Who assessed the outcome, and their blinding"),
        item("9a", "Choice of predictors"),
        item("9b", "Predictors", methods, "cameras, and how and when each was recorded", model),
        item("9c", "Who assessed subjective predictors"),
        item("10", "Reason for the sample size"),
        item("11", "Missing data", f"{table}, figures/flow", "why they are missing"),
        item("12a", "Partition of the data", both, "how the test set was chosen", split),
        item("12b", "Handling of predictors", methods, "", model),
        item("12c", "Model and its building", methods, "why, and what else was tried", model),
        item("12d, 23b", "Differences between centres", report, "their meaning", by_source),
        item("12e", "Measures of performance", methods, "why these"),
        item("12f, 24", "Model updating, if any"),
        item("12g", "How predictions were made", methods, "", model),
        item("13", "Class imbalance", methods, "the reasons", model),
        item("14", "Fairness", methods, "why these subgroups, and any remedy", by),
        item("15", "Output and thresholds", methods, "why this sensitivity", model),
        item("16", "Training against test data", table, "setting and eligibility", split),
        item("17", "Ethical approval"),
        item("18a-f", "Funding, conflicts, protocol, registration, sharing of data and code"),
        item("19", "Patient and public involvement"),
        item(
            "20a", "Flow of participants", "figures/flow", "exclusions before the data was loaded"
        ),
        item("20b", "Characteristics", table, "dates and treatments"),
        item("20c", "Comparison with training data", table, "any further training data", split),
        item("21", "Numbers in each analysis", both, "" if model else "those of training"),
        item("22", "The model itself", "the model file", "where to get it", model),
        item("23a", "Performance with intervals", report, "" if by else "key subgroups (--by)"),
        item("25, 26", "Interpretation and limitations"),
        item("27a", "Poor or missing input", methods, "what a user should then do", model),
        item("27b, 27c", "Users' part, and next steps"),
    ]
