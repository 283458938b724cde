"""What `train` reaches in a given time, beside fastai. Needs the train and benchmark extras."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import ham10000, ll, run_sections

import lesionlab.training.networks.fitting  # noqa: F401 - neither side is timed importing
from lesionlab.core.text import figure

PEER = Path(__file__).parent / "peers/fastai_train.py"


def fastai(arguments, data, seed=0):
    """Its seconds, and a table of its scores for the `test` rows."""
    table, scores = arguments.work / "fastai-rows.csv", arguments.work / "fastai-scores.csv"
    data.table[["path", "label", "split"]].to_csv(table, index=False)
    done = subprocess.run(
        [sys.executable, PEER, table, scores, str(seed)], stdout=subprocess.PIPE, check=True
    )
    return float(done.stdout.split()[-1]), scores


def ours(data, seconds, **options):
    start = time.perf_counter()
    model = ll.train(data, time_limit=seconds, **options)
    return time.perf_counter() - start, model


def row(title, seconds, found):
    return (
        title,
        f"{seconds:.0f} s",
        *(figure(found.metrics, name) for name in ("balanced_accuracy", "macro_auc")),
    )


def time_to_accuracy(arguments):
    yield "HAM10000 `test` rows", "training", "balanced accuracy", "macro AUC"
    # fastai learns no outlines, so neither do we.
    data, limits = ll.Dataset(ham10000(arguments.data).table.assign(mask="")), []

    def theirs(seed):
        seconds, scores = fastai(arguments, data, seed)
        limits.append(seconds)
        return seconds, ll.evaluate(None, data, predictions=scores)

    def in_a_sixth(seed):
        seconds, model = ours(data, np.mean(limits) / 6, seed=seed)
        return seconds, ll.evaluate(model, data)

    for title, run in (("fastai", theirs), ("`train`", in_a_sixth)):
        runs = []
        for seed in range(3):
            seconds, found = run(seed)
            runs.append([seconds, found.balanced_accuracy, found.macro_auc])
            yield row(f"{title}, seed {seed}", seconds, found)
        seconds, *figures = np.mean(runs, axis=0)
        yield f"{title}, mean", f"{seconds:.0f} s", *(f"{value:.3f}" for value in figures)


def smartphone(arguments):
    yield "PAD-UFES-20, five folds by patient", "each fold", "balanced accuracy", "macro AUC"
    data = ll.load_dataset(arguments.data / "pad-ufes-20")
    folds, runs = data.folds(5, 0), {}
    for fold in range(5):
        split = ll.Dataset(data.table.assign(split=np.where(folds == fold, "test", "train")))
        limit, table = fastai(arguments, split)
        runs.setdefault("fastai", []).append((limit, ll.evaluate(None, split, predictions=table)))
        seconds, model = ours(split, limit)
        runs.setdefault("`train`", []).append((seconds, ll.evaluate(model, split)))
    paths = data.table["path"].to_numpy()[np.argsort(folds, kind="stable")]
    for title, found in runs.items():
        seconds, evaluations = zip(*found, strict=True)
        scores = pd.concat(pd.DataFrame(e.scores, columns=e.classes) for e in evaluations)
        scores.assign(image=paths).to_csv(pooled := arguments.work / "pooled.csv", index=False)
        yield row(title, np.mean(seconds), ll.evaluate(None, data, predictions=pooled))


def linear_probe(arguments):
    yield "PAD-UFES-20, five folds by patient", "each fold", "balanced accuracy", "macro AUC"
    data = ll.load_dataset(arguments.data / "pad-ufes-20")
    # One fold alone shows what the probe costs when no other has computed its features.
    started = time.perf_counter()
    ll.train(data.subset(data.folds(5) != 0), "linear-probe")
    limit = time.perf_counter() - started
    found = ll.compare(data, ["linear-probe", "default"], folds=5, time_limit=limit)
    for rank in found.rows:
        seconds = limit if rank["method"] == "linear-probe" else rank["training_seconds"]
        yield row(f"`{rank['method']}`", seconds, found.evaluations[rank["method"]])
    print(f"\nThe second against the first: {figure(found.rows[1], 'difference')}.")


if __name__ == "__main__":
    run_sections(__doc__, [time_to_accuracy, smartphone, linear_probe])
