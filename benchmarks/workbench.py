"""Projects, change between visits and similar cases: the figures of docs/page.md and change.md.

python benchmarks/workbench.py DATA [SECTION...] [--model FILE] [--count N] [--side train]
"""

import itertools
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from common import LESIONLAB, fresh, ham10000, milliseconds, run_sections

import lesionlab as ll
from lesionlab.core.text import figure
from lesionlab.datasets.public import image_types
from lesionlab.inference.change import AREA_NOISE
from lesionlab.inference.descriptors import describe, describe_files
from lesionlab.metrics.classification import classification_metrics
from lesionlab.metrics.intervals import exact_interval
from lesionlab.parallel.threads import ordered_map

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from later_visit import enlarged, later_visit, with_a_lobe


def share(hits):
    low, high = exact_interval(np.mean(hits), len(hits))
    return f"{sum(hits)} of {len(hits)}, {np.mean(hits):.1%} ({low:.1%} to {high:.1%})"


def shuffled_rows(arguments, side=None):
    table = ham10000(arguments.data).table
    return table[table["split"] == (side or arguments.side)].sample(frac=1, random_state=7)


def changes(arguments, pairs):
    model = ll.load_model(arguments.model)
    return list(ordered_map(lambda pair: ll.change(*pair, model).summary(), pairs))


def growth(arguments):
    """One photograph, turned, zoomed and relit, with its lesion grown by a known factor."""
    yield "growth", "true ratio", "within 0.05", "median ratio", "beyond the noise"
    rng, rows = np.random.default_rng(0), shuffled_rows(arguments).drop_duplicates("lesion")
    originals = ((ll.read_image(r.path).image, ll.read_mask(r.mask)) for r in rows.itertuples())
    kinds = [(enlarged, 1), (enlarged, 1.2), (enlarged, 1.5), (with_a_lobe, 1.2)]
    for grow, factor in kinds:
        pairs = (
            (image, later)
            for image, mask in originals
            if (later := later_visit(image, mask, factor, rng, grow)) is not None
        )
        found = changes(arguments, itertools.islice(pairs, arguments.count or 50))
        ratios = np.array([change["area_ratio"] for change in found], float)
        beyond = (ratios < AREA_NOISE[0]) | (ratios > AREA_NOISE[1])
        close = np.abs(ratios - factor) <= 0.05
        yield grow.__name__, factor, share(close), f"{np.nanmedian(ratios):.3f}", share(beyond)


def repeats(arguments, side=None):
    """Two photographs of each lesion that has several."""
    lesions = shuffled_rows(arguments, side).groupby("lesion", sort=False)["path"]
    pairs = [list(paths[:2]) for _, paths in lesions if len(paths) > 1]
    pairs = [pairs[n] for n in np.random.default_rng(0).permutation(len(pairs))]
    found = changes(arguments, pairs[: arguments.count or 200])
    compared = [change for change in found if change["area_ratio"]]
    ratios = np.array([change["area_ratio"] for change in compared])
    # Which photograph came first is unknown, so each ratio counts both ways.
    middle, most = np.exp(np.quantile(np.abs(np.log(ratios)), [0.5, 0.95]))
    colour = np.quantile([change["colour_change"] for change in compared], 0.95)
    yield "aligned", "half within", "19 in 20 within", "within AREA_NOISE", "ΔE, 19 in 20"
    yield (
        share([change["aligned"] for change in found]),
        f"{1 / middle:.3f} to {middle:.3f}",
        f"{1 / most:.3f} to {most:.3f}",
        share((ratios >= AREA_NOISE[0]) & (ratios <= AREA_NOISE[1])),
        f"{colour:.1f}",
    )


def noise(arguments):
    """What AREA_NOISE and COLOUR_NOISE are set from, so never the test rows."""
    yield from repeats(arguments, "train")


def strangers(arguments):
    """Different lesions of one class from one clinic, which share its dermatoscopes."""
    rows = shuffled_rows(arguments).drop_duplicates("group")
    rows["next"] = rows.groupby(["source", "label"])["path"].shift(-1)
    pairs = rows.dropna(subset="next")[["path", "next"]].to_numpy()[: arguments.count or 400]
    yield ("aligned",)
    yield (share([change["aligned"] for change in changes(arguments, pairs)]),)


def similar(arguments):
    """MILK10k's test lesions against its training lesions, among the model's classes."""
    model = ll.load_model(arguments.model)
    data = ll.load_dataset(
        arguments.data / "milk10k",
        split=arguments.data / "tables/fixed_split.csv",
        label_map={"SCCKA": "SCC"},
    )
    data = data.subset(data.table["label"].isin(model.classes))
    asked = data.table["split"] == "test"
    if arguments.side == "train":  # for trying settings
        data = data.subset(~asked)
        asked = data.table["split"].notna() & (data.groups % 4 == 0)
    if arguments.count:  # lesions of each class, on each side
        number = data.table.groupby(["label", asked])["lesion"].rank(method="dense")
        kept = number <= np.where(asked, 1, 4) * arguments.count
        data, asked = data.subset(kept), asked[kept].reset_index(drop=True)
    reference, tested = ll.Reference(data.subset(~asked), model), data.subset(asked)
    yield "photos", "images", "the model", "the vote", "a plain majority"
    for kind in ("dermoscopic", "clinical"):
        part = tested.subset(image_types(tested.table) == kind)
        paths = part.table["path"].tolist()
        scores = np.array(describe_files(paths, model), float)[:, : len(model.classes)] ** 2
        cases = list(ordered_map(reference.similar, paths))
        votes = [reference.vote(found) for found in cases]
        majorities = [statistics.mode(case.label for case in found) for found in cases]
        chosen = [np.equal.outer(labels, model.classes) * 1.0 for labels in (votes, majorities)]
        truth = np.array([model.classes.index(label) for label in part.table["label"]])
        yield kind, len(part), *(balanced(truth, s, part, model) for s in (scores, *chosen))


def balanced(truth, scores, data, model):
    found = classification_metrics(truth, scores, model.classes, data.groups)
    return figure(found, "balanced_accuracy")


def search(arguments):
    """Among 100,000 descriptors: those of 200 images, each repeated with noise."""
    model, rng = ll.load_model(arguments.model), np.random.default_rng(0)
    data = ham10000(arguments.data)
    training = data.table["split"] == "train"
    reference = ll.Reference(data := data.subset(training & (training.cumsum() <= 200)), model)
    real = np.array(describe_files(data.table["path"].tolist(), model))
    many = [d for _ in range(500) for d in real + rng.normal(0, 0.02, real.shape).astype("f2")]
    table = data.table.loc[np.tile(np.arange(200), 500)].reset_index(drop=True)
    start = time.perf_counter()
    reference.index(ll.Dataset(table.assign(lesion=table.index.astype(str))), many)
    loading = time.perf_counter() - start
    images = [ll.read_image(path) for path in shuffled_rows(arguments)["path"][:20]]
    descriptors = [describe(image, model) for image in images]
    yield "step", "time"
    yield "arranging the index at start", f"{loading:.1f} s"
    nearest = milliseconds(lambda d: reference.nearest(d, "", "7"), descriptors)
    yield "the search", f"{nearest:.0f} ms"
    reference.index(data, list(real))
    whole = milliseconds(reference.similar, images)
    yield "besides: the model, and checking five cases' skin", f"{whole:.0f} ms"


_NEXT_IMAGE = """async () => {
    const photo = document.querySelector(".photo"), earlier = photo.getAttribute("href");
    const start = performance.now();
    document.dispatchEvent(new KeyboardEvent("keydown", { key: "n" }));
    do await new Promise(requestAnimationFrame);
    while (document.querySelector("[aria-busy=true]") || photo.getAttribute("href") === earlier);
    await photo.decode();
    return performance.now() - start;
}"""


def project(arguments):
    """10,000 labelled images that are all analysed, in a real browser."""
    from playwright.sync_api import sync_playwright

    folder = analysed_project(arguments)
    command = [*LESIONLAB, "serve", "--port", "0", "--project", folder]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable", {"timeDomain": "threadTicks"})
        start = np.array([time.perf_counter(), 0])
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:

            def clocks():
                """Wall time, and the CPU time of the server and of the page's thread (Linux)."""
                ticks = Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]
                metrics = meter.send("Performance.getMetrics")["metrics"]
                browser = next(m["value"] for m in metrics if m["name"] == "TaskDuration")
                used = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + browser
                return np.array([time.perf_counter(), used])

            try:
                address = re.search(r"http://\S+", server.stderr.readline())[0]
                listening = clocks()
                page.goto(address)
                page.wait_for_selector("#workspace .view[aria-busy=false]")
                page.get_by_text("10000 of 10000 analysed").wait_for()
                shown = clocks()
                yield "step", "wall time", "CPU time"
                yield "the server starts", *(f"{t:.2f} s" for t in listening - start)
                yield "the page opens", *(f"{t:.2f} s" for t in shown - listening)
                waits = [page.evaluate(_NEXT_IMAGE) for _ in range(40)]
                used = 1000 * (clocks() - shown)[1] / len(waits)
                yield "the next image", f"{np.median(waits):.0f} ms", f"{used:.0f} ms"
            finally:
                server.terminate()


def analysed_project(arguments):
    """Copies of 16 originals. Each copy's analysis is stored as its original's, to save time."""
    from unittest.mock import patch

    from lesionlab.web.answers import answer
    from lesionlab.web.project.project import Project
    from lesionlab.web.workbench import Workbench

    (folder := fresh(arguments, "project")).mkdir()
    originals = sorted((arguments.data / "originals/ham10000").iterdir())
    for number in range(10_000):
        if number < len(originals):
            shutil.copyfile(originals[number], folder / f"{number:05d}.jpg")
        else:
            (folder / f"{number:05d}.jpg").hardlink_to(folder / f"{number % 16:05d}.jpg")
    rows = "".join(f"{n:05d}.jpg,NV,P{n // 4},L{n // 2},person,\n" for n in range(10_000))
    header = "image,diagnosis,patient_id,lesion_id,diagnosis_source,revision\n"
    (folder / "labels.csv").write_text(header + rows)
    opened = Project(folder)
    analyzer = Workbench([ll.load_model()], None, None, False).analyzer(0)
    photos = list(opened.saved_photos(opened.records.all()).values())
    answers = itertools.cycle([answer(analyzer, photo, "card") for photo in photos[:16]])
    with patch("lesionlab.web.project.analyses.answer", lambda *_: next(answers)):
        for photo in photos:
            opened.analyses.row(analyzer, photo)
    return folder


if __name__ == "__main__":
    run_sections(
        __doc__,
        [project, growth, noise, repeats, strangers, similar, search],
        model={"help": "a .lesion file; default: the bundled model"},
        count={"type": int, "help": "pairs, or for `similar` lesions of each class"},
        side={"default": "test", "choices": ["test", "train"], "help": "train, to try settings"},
    )
