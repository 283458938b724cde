"""The figures of docs/evaluation.md: whether evaluation can be believed."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
from common import LESIONLAB, cost, fresh, ham10000, ll, run_sections
from PIL import Image
from scipy.special import softmax
from versions import million_rows

from lesionlab.core.text import figure
from lesionlab.metrics.bootstrap import means
from lesionlab.metrics.classification import class_statistic, classification_metrics

# Runs in the scorer's own Python. Its arguments are the truth and the submission, of each task.
_SCORE = """
import json, pathlib, sys
from isic_challenge_scoring import ClassificationScore, SegmentationScore
from isic_challenge_scoring.classification import ClassificationMetric
paths = list(map(pathlib.Path, sys.argv[1:]))
found = {}
for title, table in (("", paths[1]), (", with ties", paths[2])):
    score = ClassificationScore.from_file(paths[0], table, ClassificationMetric.BALANCED_ACCURACY)
    found["balanced_accuracy" + title] = score.overall
    found["macro_auc" + title] = score.macro_average["auc"]
masks = SegmentationScore.from_dir(paths[3], paths[4]).macro_average
found |= {"jaccard": masks["jaccard"], "thresholded_jaccard": masks["threshold_jaccard"]}
print(json.dumps(found))
"""


def scorer(arguments):
    yield "figure", "lesionlab", "isic-challenge-scoring"
    data, outlined, out = (
        ham10000(arguments.data).for_testing(),
        ll.load_dataset(arguments.data / "isic2017/val"),
        fresh(arguments),
    )
    ll.analyze(data.table["path"], out=out / "classes", scores_only=True, isic_submission=True)
    ll.analyze(outlined.table["path"], out=out / "outlines", isic_submission=True)
    submitted = pd.read_csv(exact := out / "classes/isic_submission.csv")
    submitted.round(1).to_csv(tied := out / "tied.csv", index=False)
    truth = pd.read_csv(arguments.data / "tables/ISIC2018_Task3_Training_GroundTruth.csv")
    truth[truth["image"].isin(submitted["image"])].assign(
        score_weight=1.0, validation_weight=1.0
    ).to_csv(out / "truth.csv", index=False)
    shutil.copytree(
        arguments.data / "isic2017/val/masks", out / "truth", copy_function=shutil.copyfile
    )
    paths = [out / "truth.csv", exact, tied, out / "truth", out / "outlines/masks"]
    theirs = json.loads(
        subprocess.run(
            [arguments.scorer_python, "-c", _SCORE, *paths], stdout=subprocess.PIPE, check=True
        ).stdout
    )
    ours = ll.evaluate(None, outlined, predicted_masks=out / "outlines/masks").metrics
    for title, table in (("", exact), (", with ties", tied)):
        found = ll.evaluate(None, data, predictions=table)
        ours |= {name + title: found.metrics[name] for name in ("balanced_accuracy", "macro_auc")}
    yield from ((name, f"{ours[name]:.8f}", f"{value:.8f}") for name, value in theirs.items())


def coverage(arguments):
    yield "simulated data sets", "balanced accuracy", "macro AUC", "accuracy", "mean Jaccard"
    rng = np.random.default_rng(0)

    def simulate(count, shares):
        """Groups of one to four images that share a class and most of their error."""
        groups = np.repeat(np.arange(count), rng.integers(1, 5, count))
        truth = rng.choice(len(shares), count, p=shares)[groups]
        error = 0.8 * rng.normal(size=(count, len(shares)))[groups] + 0.6 * rng.normal(
            size=(len(groups), len(shares))
        )
        scores = softmax(1.6 * np.eye(len(shares))[truth] + error, axis=1)
        return truth, scores, groups, 1 / (1 + np.exp(error[:, 0] - 2))

    for title, count, shares, runs in (
        ("200 groups, three classes", 200, [0.6, 0.25, 0.15], 1000),
        ("300 groups, a class of 3%", 300, [0.8, 0.17, 0.03], 1000),
    ):
        truth, scores, _, jaccards = simulate(400_000, shares)
        real = {
            name: value[0]
            for name, value in class_statistic(truth, scores)(np.ones((1, len(truth)))).items()
        } | {"jaccard": jaccards.mean()}
        covered = []
        for _ in range(runs):
            truth, scores, groups, jaccards = simulate(count, shares)
            spans = (
                classification_metrics(truth, scores, "abc", groups)["intervals"]
                | means({"jaccard": jaccards}, groups)["intervals"]
            )
            covered.append(
                [
                    spans[n][0] <= real[n] <= spans[n][1]
                    for n in ("balanced_accuracy", "macro_auc", "accuracy", "jaccard")
                ]
            )
        yield f"{runs:,} of {title}", *(f"{share:.1%}" for share in np.mean(covered, axis=0))


def limits(arguments):
    yield "input", "outcome", "time", "memory"
    (folder := fresh(arguments, "limits")).mkdir()
    original = Image.open(min((arguments.data / "originals/ham10000").iterdir()))
    original.resize((8200, 6150)).save(folder / "photo.jpg", quality=92)
    original.resize((8200, 6150)).save(folder / "photo.png", compress_level=1)
    Image.new("1", (13_000, 10_000)).save(folder / "huge.png")
    table = million_rows()
    table.to_csv(folder / "million.csv", index=False)
    pd.concat([table] * 3).to_csv(folder / "more.csv", index=False)
    with (folder / "huge.lesion").open("wb") as file:
        file.truncate(2 * 10**9)
    for title, command in {
        "a 50-megapixel JPEG": ["analyze", "photo.jpg", "--out", "a"],
        "a 50-megapixel PNG": ["analyze", "photo.png", "--out", "b"],
        "`split` on a million rows": ["split", "million.csv", "--out", "split.csv"],
        "130 megapixels": ["analyze", "huge.png"],
        "three million rows": ["split", "more.csv", "--out", "none.csv"],
        "a model file of 2 GB": ["analyze", "photo.jpg", "--model", "huge.lesion"],
    }.items():
        found = cost(*LESIONLAB, *command, folder=folder, may_fail=True)
        outcome = "refused" if found.failed else "done"
        yield title, outcome, f"{found.seconds:.1f} s", f"{found.megabytes:.0f} MB"


def leaks(arguments):
    yield "balanced accuracy, five folds of the `train` rows", "by lesion", "by image (leaky)"
    data = ham10000(arguments.data).for_training()
    # Each lesion takes another's label, so that only recognising a lesion can beat chance.
    shuffled = (
        data.table["label"]
        .groupby(data.lesions)
        .first()
        .sample(frac=1, random_state=0)
        .to_numpy()[data.lesions]
    )
    methods = ["quadratic-svm", "fine-knn"]
    for title, labels in (("true labels", data.table["label"]), ("shuffled labels", shuffled)):
        found = [
            ll.compare(
                ll.Dataset(data.table.assign(label=labels), leaky),
                methods,
                folds=5,
                out=arguments.work / "leaks",
            ).evaluations
            for leaky in (False, True)
        ]
        yield from (
            (
                f"`{method}`, {title}",
                *(figure(f[method].metrics, "balanced_accuracy") for f in found),
            )
            for method in methods
        )


if __name__ == "__main__":
    run_sections(
        __doc__,
        [scorer, coverage, leaks, limits],
        scorer_python={"help": "a Python 3.13 that has isic-challenge-scoring"},
    )
