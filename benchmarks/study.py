"""The statistics of a study: python benchmarks/study.py DATA [SECTION...]"""

import resource

import numpy as np
import pandas as pd
from common import LESIONLAB, cost, fresh, ham10000, run_sections
from scipy.special import softmax

import lesionlab as ll
from lesionlab.core.classes import BUNDLED_CLASSES
from lesionlab.core.text import figure
from lesionlab.datasets.copies import survey
from lesionlab.evaluation.audit.suspects import rank_labels, scores_of_table
from lesionlab.metrics.bootstrap import means
from lesionlab.metrics.paired import (
    auc_terms,
    holm,
    macro_auc_terms,
    paired_difference,
    share_terms,
)
from lesionlab.training.leakage import seen_rows

RUNS = 2000
LIKE_HAM10000 = [0.11, 0.67, 0.05, 0.03, 0.11, 0.015, 0.015]


def false_alarms(arguments):
    yield (
        f"{RUNS:,} data sets of",
        "balanced accuracy",
        "macro AUC",
        "cancer AUC",
        "any, after Holm",
        "cancer AUC, groups ignored",
    )
    rng = np.random.default_rng(0)

    def p_values(count, shares, mixed):
        """Groups of one to four images. Two equal methods share half of their errors."""
        groups, kinds = np.repeat(np.arange(count), rng.integers(1, 5, count)), len(shares)
        truth = rng.choice(kinds, len(groups), p=shares)
        truth = truth if mixed else truth[groups]

        def error():
            own = rng.normal(size=(len(groups), kinds))
            return 0.8 * rng.normal(size=(count, kinds))[groups] + 0.6 * own

        shared = 1.4 * np.eye(kinds)[truth] + 0.7 * error()
        pair = [softmax(shared + 0.7 * error(), axis=1) for _ in range(2)]
        terms = [
            [share_terms(scores.argmax(axis=1) == truth, truth) for scores in pair],
            [macro_auc_terms(truth, scores) for scores in pair],
            [auc_terms(truth == 0, scores[:, 0]) for scores in pair],
        ]
        found = [paired_difference(*both, groups)["p"] for both in terms]
        return *found, min(holm(found)), paired_difference(*terms[2], np.arange(len(truth)))["p"]

    for title, *design in (
        ("200 groups, three classes", 200, [0.25, 0.6, 0.15], False),
        ("the same, classes mixed within groups", 200, [0.25, 0.6, 0.15], True),
        ("300 groups, a class of 3%", 300, [0.17, 0.8, 0.03], False),
        ("600 groups, classes as in HAM10000", 600, LIKE_HAM10000, False),
        ("60 groups, three classes", 60, [0.25, 0.6, 0.15], False),
    ):
        alarms = np.mean([np.array(p_values(*design)) < 0.05 for _ in range(RUNS)], axis=0)
        yield title, *(f"{share:.1%}" for share in alarms)


def wrong_labels(arguments):
    yield "HAM10000's `train` rows", "images", "swapped", "of those in the top tenth"
    data, rng = ham10000(arguments.data), np.random.default_rng(1)
    data = data.subset(data.table["split"] != "test")
    classes, count = data.classes, data.lesions.max() + 1
    chosen = np.isin(data.lesions, rng.choice(count, round(0.05 * count), replace=False))
    shift = rng.integers(1, len(classes), count)[data.lesions] * chosen
    truth = data.table["label"].map(classes.index).to_numpy()
    data.table["label"], data.table["mask"] = np.array(classes)[(truth + shift) % len(classes)], ""
    wrong = data.table["path"][chosen]

    def result(ranking, part):
        paths = part.table["path"]
        top = paths.isin([case["image"] for case in ranking[: len(ranking) // 10]]).to_numpy(float)
        swapped = paths.isin(wrong).to_numpy()
        found = means({"found": top[swapped]}, part.groups[swapped])
        return f"{len(part):,}", swapped.sum(), figure(found, "found")

    out, encoder = arguments.work / "wrong-labels", "tf_efficientnet_b0.ns_jft_in1k"
    options = {"frozen-encoder.encoder": encoder}
    ll.compare(data, ["linear-probe"], folds=5, options=options, out=out)
    # What `audit --predictions` ranks by, without its search for repeats.
    ranking = rank_labels(scores_of_table(out / "predictions/linear-probe.csv", data), data)
    yield f"all, by `linear-probe` on `{encoder}`", *result(ranking, data)
    prints = survey(list(data.table["path"])).prints
    unseen = data.subset(~seen_rows(ll.load_model().learned, data, list(prints)))
    ranking = ll.audit(unseen, out=fresh(arguments)).suspects
    yield "those that the bundled network held out, by the default probe", *result(ranking, unseen)


def many_rows(arguments):
    yield "`evaluate --predictions`, 100,000 rows of eight classes", "processor time", "memory"
    (folder := fresh(arguments, "many-rows")).mkdir()
    rng, number = np.random.default_rng(0), np.arange(100_000)
    truth, names = rng.integers(8, size=50_000).repeat(2), [f"IMG_{n:06d}.jpg" for n in number]
    pd.DataFrame(
        {
            "image": names,
            "diagnosis": np.array(BUNDLED_CLASSES)[truth],
            "patient_id": number // 4,
            "lesion_id": number // 2,
            "age": number // 4 % 70 + 15,
            "sex": np.where(number // 4 % 2, "female", "male"),
            "skin_type": number // 8 % 6 + 1,
        }
    ).to_csv(folder / "labels.csv", index=False)
    scores = softmax(2 * np.eye(8)[truth] + rng.normal(size=(len(truth), 8)), axis=1)
    table = pd.DataFrame(scores, names, [f"p_{name}" for name in BUNDLED_CLASSES])
    table.to_csv(arguments.work / "many-scores.csv", index_label="image")
    command = [*LESIONLAB, "evaluate", folder / "labels.csv", "--prevalence", 0.05]
    command += ["--predictions", arguments.work / "many-scores.csv"]
    for by in ([], ["--by", "sex", "--by", "skin_type", "--by", "age"]):
        before = _seconds_of_children()
        found = cost(*command, *by, "--out", fresh(arguments))
        title = "with three `--by` columns" if by else "all outputs"
        yield title, f"{_seconds_of_children() - before:.0f} s", f"{found.megabytes:.0f} MB"


def _seconds_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    run_sections(__doc__, [false_alarms, wrong_labels, many_rows])
