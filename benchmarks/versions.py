"""Compare this version with another: in CPU time on what grows with the count, and in training.

`--other` is the other version's `src` folder, such as that of `git worktree add old a2bf451`.
"""

import itertools
import os
import resource
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from common import LESIONLAB, copies, cost, empty_cache, fresh, labelled, ll, run_sections

HERE = Path(ll.__file__).parents[1]


def versions(arguments):
    return {"this": HERE} | ({"other": arguments.other.resolve()} if arguments.other else {})


def first_run(source, *command):
    """The CPU seconds and megabytes of a command, with the code in `source` and an empty cache."""
    with empty_cache():
        os.environ["PYTHONPATH"] = str(source)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        megabytes = cost(*command).megabytes
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, megabytes


def costs(title, found):
    ratio = f"{found[0][0] / found[1][0]:.2f}" if len(found) > 1 else "-"
    cells = [f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in found]
    return title, *[*cells, "-"][:2], ratio


def found_pairs(out):
    names = pd.read_csv(out / "pairs.csv")[["first", "second"]].map(os.path.basename)
    return set(map(frozenset, names.to_numpy()))


def audit(arguments):
    """The pairs that `audit` lists come from the pixels alone, whatever ids the table has."""
    yield "`audit` on HAM10000", "this version", "the other", "ratio"
    data = ll.load_dataset(folder := arguments.data / "ham10000")
    spent, pairs = [], []
    for name, source in versions(arguments).items():
        out = fresh(arguments, f"audit-{name}")
        spent.append(first_run(source, *LESIONLAB, "audit", folder, "--out", out))
        pairs.append(found_pairs(out))
    yield costs(f"{len(data):,} images", spent)
    (tenth := fresh(arguments, "tenth")).mkdir()
    rows = data.table[data.lesions % 10 == 0][["path", "label", "mask", "lesion"]]
    rows.assign(
        path=rows["path"].map(os.path.abspath), mask=rows["mask"].map(os.path.abspath)
    ).to_csv(tenth / "labels.csv", index=False)
    part = first_run(HERE, *LESIONLAB, "audit", tenth / "labels.csv", "--out", fresh(arguments))
    yield costs(f"{len(rows):,} of them", [part])
    names = data.table["path"].map(os.path.basename)
    recorded = {
        frozenset(pair)
        for _, lesion in names.groupby(data.lesions)
        for pair in itertools.combinations(lesion, 2)
    }
    listed = pd.read_csv(arguments.data / "tables/ham10000_unrecorded_duplicates.csv")
    unrecorded = set(map(frozenset, listed[["from_img", "to_img"]].to_numpy()))
    sides = pd.read_csv(arguments.data / "tables/fixed_split.csv")
    tested = {Path(name).stem for name in sides.iloc[:, 0][sides["split"] == "test"]}
    untuned = {pair for pair in recorded if all(Path(name).stem in tested for name in pair)}
    for title, wanted in (
        ("pairs of one `lesion_id`", recorded),
        ("of those in the `test` rows", untuned),
        ("known pairs under two ids", unrecorded),
    ):
        counts = [f"{len(found & wanted):,}" for found in pairs]
        yield f"found of the {len(wanted):,} {title}", *[*counts, "-"][:2], ""
    others = [f"{len(found - recorded):,}" for found in pairs]
    yield "pairs listed that have two ids", *[*others, "-"][:2], ""


# Random marks stand in for images, whose keypoints cost the same however many there are.
_SEARCH = """
import sys, numpy as np
from lesionlab.datasets.lookalikes import MARK, MARKS, lookalikes
from lesionlab.images.fingerprint import matching_pairs
rng, count = np.random.default_rng(0), int(sys.argv[1])
marks = rng.integers(256, size=(count, MARKS * MARK.itemsize), dtype=np.uint8).view(MARK)
marks["x"] //= 3; marks["y"] //= 3; marks["size"] = marks["size"] // 8 + 16
lookalikes(marks, 24)
prints = rng.integers(256, size=(count, 32), dtype=np.uint8)
matching_pairs(prints, prints)
"""


def growth(arguments):
    yield "job", "this version"
    for count in (arguments.images // 10, arguments.images):
        found = first_run(HERE, sys.executable, "-c", _SEARCH, count)
        yield costs(f"the two searches alone, among {count:,} random images", [found])[:2]
    (folder := fresh(arguments, "one-picture")).mkdir()
    picture = cv2.imread(str(min((arguments.data / "originals/ham10000").iterdir())))
    picture, rng = cv2.resize(picture, (200, 150)), np.random.default_rng(0)
    for number in range(count := arguments.images // 10):  # no two files or fingerprints alike
        noisy = cv2.add(picture, rng.integers(6, size=picture.shape, dtype=np.uint8))
        cv2.imwrite(str(folder / f"{number}.jpg"), noisy, [cv2.IMWRITE_JPEG_QUALITY, 80])
    found = first_run(HERE, *LESIONLAB, "audit", folder, "--out", fresh(arguments))
    yield costs(f"`audit` on {count:,} noisy copies of one picture", [found])[:2]


# Each image gets the first one's result and mask, which leaves the cost of the count itself.
_INSTANT = """
import dataclasses, functools, os, pathlib, sys
from lesionlab.cli import main
try:
    from lesionlab.inference.analyzer import Analyzer
except ImportError:
    from lesionlab.workflows.analyzer import Analyzer
real, first = Analyzer.__call__, []
def instant(self, item):
    if not first:
        first.append((result := real(self, item), pathlib.Path(result.mask_file).read_bytes()))
    with open(item.mask_out, "wb") as file:
        file.write(first[0][1])
    return dataclasses.replace(first[0][0], image=item.name, mask_file=item.mask_out)
Analyzer.__call__ = instant
main(sys.argv[1:])
"""


def batch(arguments):
    yield f"`analyze` on {arguments.images:,} images", "this version", "the other", "ratio"
    folder, first, again = copies(arguments, arguments.images), [], []
    for source in versions(arguments).values():
        command = ["analyze", folder, "--out", fresh(arguments)]
        first.append(first_run(source, sys.executable, "-c", _INSTANT, *command))
        again.append(first_run(source, *LESIONLAB, *command))
    yield costs("with an analysis that takes no time", first)
    yield costs("again, with every image done", again)


def million_rows(count=1_000_000):
    rng, number = np.random.default_rng(0), np.arange(count)
    table = pd.DataFrame({"image": [f"IMG_{n:07d}" for n in number], "patient_id": number // 3})
    return table.assign(diagnosis=rng.choice(["MEL", "NV", "BCC"], count), age=number % 90)


def split(arguments):
    yield "`split`", "this version", "the other", "ratio"
    (folder := fresh(arguments, "rows")).mkdir()
    million_rows(count := 10 * arguments.images).to_csv(folder / "table.csv", index=False)
    found = [
        first_run(
            source, *LESIONLAB, "split", folder / "table.csv", "--out", fresh(arguments) / "s.csv"
        )
        for source in versions(arguments).values()
    ]
    yield costs(f"{count:,} rows", found)


# The loop reports every ten batches. The first ten warm it, and the next thirty are timed.
_TRAINING = """
import os, sys, time
from lesionlab.cli import main
import lesionlab
train, times = lesionlab.train, []
def progress(phase, *_):
    if phase.startswith("Training") and times.append(time.perf_counter()) is None and times[3:]:
        print(30 * 24 / (times[3] - times[0]), flush=True)
        os._exit(0)
lesionlab.train = lambda *data, **options: train(*data, **options | {"progress": progress})
main(sys.argv[1:])
"""


def training(arguments):
    """By the clock, with augmentation and outlines, so it needs an idle machine."""
    yield "training at 224x288, images a second", "this version", "the other", "ratio"
    data = labelled(arguments, 1000)
    for encoder in ("tf_efficientnet_b0.ns_jft_in1k", "mobilenetv3_large_100.ra_in1k"):
        rates = []
        for source in versions(arguments).values():
            command = ["train", data, "--encoder", encoder, "--epochs", 10]
            command += ["--option", "network.grow=false", "--out", fresh(arguments) / "m.lesion"]
            done = subprocess.check_output(
                [sys.executable, "-c", _TRAINING, *map(str, command)],
                env=os.environ | {"PYTHONPATH": str(source)},
            )
            rates.append(float(done.split()[-1]))
        cells = [f"{rate:.1f}" for rate in rates]
        yield f"`{encoder}`", *[*cells, "-"][:2], f"{rates[0] / rates[1]:.2f}" if rates[1:] else "-"


if __name__ == "__main__":
    run_sections(
        __doc__,
        [audit, growth, batch, split, training],
        other={"type": Path, "help": "the other version's src folder"},
        images={"type": int, "default": 100_000, "help": "the size of the larger jobs"},
    )
