"""What the benchmarks share: their arguments, inputs, timing and tables."""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


import lesionlab as ll
from lesionlab.core.text import figure

LESIONLAB = [sys.executable, "-m", "lesionlab"]


def run_sections(description, sections, **extra):
    """Run the named sections, or all.

    Each yields a header and rows, printed as a Markdown table; None starts another table.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that docs/development.md describes")
    parser.add_argument("sections", nargs="*", help=", ".join(s.__name__ for s in sections))
    parser.add_argument("--work", type=Path, default=Path("runs/benchmarks"))
    for name, settings in extra.items():
        parser.add_argument(f"--{name.replace('_', '-')}", **settings)
    arguments = parser.parse_args()
    by_name = {section.__name__: section for section in sections}
    if unknown := set(arguments.sections) - set(by_name):
        parser.error(f"no section {unknown.pop()}; choose from {', '.join(by_name)}")
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.sections or by_name:
        print(f"\n### {name}\n")
        before = None
        for row in by_name[name](arguments):
            print("| " + " | ".join(map(str, row)) + " |" if row else "", flush=True)
            if before is None:
                print("|" + "---|" * len(row))
            before = row


def with_gain(row, kind):
    """A figure from a comparison's row, and its paired difference from the baseline's."""
    test = row.get("against_baseline", {}).get(kind, {})
    gain = test | {"intervals": {"difference": test.get("interval")}}
    return figure(row, kind), figure(gain, "difference")


def ham10000(data, split="fixed_split.csv", **options):
    return ll.load_dataset(data / "ham10000", split=data / "tables" / split, **options)


def copies(arguments, count, large=False):
    """A folder of `count` untouched originals: 600x450, or 5 to 6 megapixels."""
    folder = arguments.work / f"{'large' if large else 'small'}-{count}"
    if not folder.exists():
        folder.mkdir()
        originals = sorted(
            (arguments.data / "originals" / ("isic2017/images" if large else "ham10000")).iterdir()
        )
        for number, source in zip(range(count), itertools.cycle(originals)):
            target = folder / f"{number:06d}.jpg"
            if number < len(originals):
                shutil.copyfile(source, target)
            else:
                target.hardlink_to(folder / f"{number % len(originals):06d}.jpg")
    return folder


def labelled(arguments, count):
    """A folder of about `count` of HAM10000's `test` rows, with masks and a label table."""
    folder = arguments.work / f"labelled-{count}"
    if not folder.exists():
        folder.mkdir()
        table = ham10000(arguments.data).for_testing().table
        table = table[table["label"].isin(["MEL", "NV", "BKL"])].head(count)
        for path in (*table["path"], *table["mask"]):
            shutil.copyfile(path, folder / Path(path).name)
        names = table["path"].map(lambda path: Path(path).name)
        table.assign(image=names)[["image", "label", "lesion_id"]].to_csv(
            folder / "labels.csv", index=False
        )
    return folder


def fresh(arguments, name="out"):
    """An absent folder, so that no run resumes an earlier one."""
    shutil.rmtree(arguments.work / name, ignore_errors=True)
    return arguments.work / name


@contextmanager
def empty_cache():
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, LESIONLAB_CACHE=cache):
        yield


@dataclass
class Cost:
    seconds: float
    megabytes: float
    failed: bool = False


# A child's peak memory starts from its parent's, so a small process stands between.
_WAITER = (
    "import os, subprocess, sys, time; start = time.perf_counter();"
    "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "_, status, usage = os.wait4(child.pid, 0);"
    "print(time.perf_counter() - start, usage.ru_maxrss / 1000); sys.exit(status > 0)"
)


def cost(*command, repeats=1, folder=None, may_fail=False):
    """The wall time and peak memory of a whole command; the median of `repeats`."""
    found = []
    for _ in range(repeats):
        done = subprocess.run(
            [sys.executable, "-c", _WAITER, *map(str, command)],
            capture_output=True,
            text=True,
            cwd=folder,
        )
        if done.returncode and (not may_fail or "Traceback" in done.stderr):
            raise SystemExit(f"{command} failed:\n{done.stderr}")
        found.append(Cost(*map(float, done.stdout.split()), bool(done.returncode)))
    return sorted(found, key=lambda c: c.seconds)[repeats // 2]


def milliseconds(function, inputs):
    """The median time of one call, after a first call that warms it."""
    function(inputs[0])
    times = []
    for item in inputs:
        start = time.perf_counter()
        function(item)
        times.append(time.perf_counter() - start)
    return 1000 * sorted(times)[len(times) // 2]
