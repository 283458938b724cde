"""Time lesionlab beside its peers. Needs the benchmark and dask extras, and an idle machine."""

import itertools
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import httpx
import numpy as np
from common import (
    LESIONLAB,
    Cost,
    copies,
    cost,
    empty_cache,
    fresh,
    labelled,
    ll,
    milliseconds,
    run_sections,
)

from lesionlab.images.geometry import resize
from lesionlab.model.file import SHIPPED
from lesionlab.parallel.threads import ordered_map
from lesionlab.runtime.graph import Graph

PEERS = Path(__file__).parent / "peers"


def networks_of(model):
    return [(step.encoder, step.size) for step in ll.load_model(model).recipe.steps]


def fastai(arguments, networks, path, repeats=1):
    script = [sys.executable, PEERS / "fastai_scores.py"]
    learner = arguments.work / ("+".join(f"{n}-{h}x{w}" for n, (h, w) in networks) + ".pkl")
    if not learner.exists():
        cost(*script, "export", copies(arguments, 100), learner, json.dumps(networks))
    return cost(*script, "score", path, learner, repeats=repeats)


def loop(networks, folder, *flags):
    return cost(sys.executable, PEERS / "torch_scores.py", folder, json.dumps(networks), *flags)


def analyze(arguments, folder, *flags):
    return cost(*LESIONLAB, "analyze", folder, "--out", fresh(arguments), *flags)


def against(job, ours, peer, theirs):
    return (
        job,
        f"{ours.seconds:.2f} s",
        f"{ours.megabytes:.0f} MB",
        peer,
        f"{theirs.seconds:.2f} s",
        f"{theirs.seconds / ours.seconds:.1f}",
    )


def peers(arguments):
    for model in SHIPPED:
        yield f"`--model {model}`", "lesionlab", "memory", "peer", "its time", "its time over ours"
        yield from peer_rows(arguments, model)
        yield None
    yield "job", "lesionlab", "memory", "peer", "its time", "its time over ours"
    bare = cost(sys.executable, "-c", "import numpy", repeats=7)
    for command in ("--help", "info"):
        yield against(f"`{command}`", cost(*LESIONLAB, command, repeats=7), "`import numpy`", bare)


def peer_rows(arguments, model):
    networks, one = networks_of(model), copies(arguments, 100) / "000000.jpg"
    yield against(
        "one 600x450 image, cold start",
        cost(*LESIONLAB, "analyze", one, "--model", model, repeats=7),
        "fastai",
        fastai(arguments, networks, one, 3),
    )
    for count, large in ((1500, False), (200, True)):
        folder = copies(arguments, count, large)
        job = f"{count:,} at {'5-6 megapixels' if large else '600x450'}"
        ours = analyze(arguments, folder, "--model", model, "--scores-only")
        theirs = fastai(arguments, networks, folder)
        yield against(f"`--scores-only`, {job}", ours, "fastai", theirs)
        yield against("the same", ours, "PyTorch loop", loop(networks, folder))
        if large:
            title, other = "PyTorch loop, reduced decoding", loop(networks, folder, "reduced")
        else:
            title, other = "decoding alone plus networks alone", limit(model, folder)
        yield against("the same", ours, title, other)
        ours = analyze(arguments, folder, "--model", model)
        yield against(f"full `analyze`, {job}", ours, "fastai, scores alone", theirs)


def limit(model, folder):
    files, model = sorted(folder.iterdir()), ll.load_model(model)
    sizes = [step.size for step in model.recipe.steps]
    image = ll.read_image(files[0]).image
    looks = [
        (Graph(model.parts[f"steps/{n}/network"]), resize(image, size))
        for n, size in enumerate(sizes)
    ]
    start = time.perf_counter()
    sum(ordered_map(lambda file: ll.read_image(file, sizes[0]).orientation, files))
    sum(ordered_map(lambda _: sum(len(graph(pixels)) for graph, pixels in looks), files))
    return Cost(time.perf_counter() - start, megabytes=0)


def commands(arguments):
    yield "job", "images", "command", "its memory", "Python"
    small, large = (
        (copies(arguments, 200), "200 at 600x450"),
        (copies(arguments, 20, True), "20 at 5-6 MP"),
    )
    few, many = ((labelled(arguments, n), f"{n:,} at 400x300") for n in (100, 1000))
    svm = "color-texture-svm"
    table = {"table": many[0] / "labels.csv", "scores_only": True}
    jobs = [
        ("analyze", ll.analyze, {}, [small, large]),
        ("analyze --scores-only --table TABLE", ll.analyze, table, [many]),
        ("segment", ll.segment, {}, [small, large]),
        ("segment --algorithm grabcut", ll.segment, {"algorithm": "grabcut"}, [small, large]),
        (
            "features --set color-texture",
            ll.extract_features,
            {"name": "color-texture"},
            [small, large],
        ),
        ("evaluate", partial(ll.evaluate, None), {}, [few, many]),
        ("audit", ll.audit, {}, [few, large]),
        ("split", ll.split, {}, [many]),
        ("calibrate --inputs none", ll.calibrate, {"inputs": []}, [few]),
        (f"train --method {svm}", ll.train, {"method": svm}, [few, many]),
        (f"train --method {svm} --folds 5", ll.train, {"method": svm, "folds": 5}, [few]),
        ("train --epochs 1", ll.train, {"epochs": 1}, [few]),
        (
            "compare --method linear-svm --method fine-knn",
            ll.compare,
            {"methods": ["linear-svm", "fine-knn"]},
            [few, many],
        ),
    ]
    names = {"features": "f.npz", "train": "m.lesion", "calibrate": "m.lesion", "split": "s.csv"}
    for command, function, options, inputs in jobs:
        words = [table["table"] if word == "TABLE" else word for word in command.split()]
        name = names.get(words[0], "")
        for folder, title in inputs:
            with empty_cache():
                found = cost(*LESIONLAB, *words, folder, "--out", fresh(arguments) / name)
            with empty_cache():
                out, start = fresh(arguments) / name, time.perf_counter()
                function(folder, out=out, **options)
                seconds = time.perf_counter() - start
            yield (
                f"`{command}`",
                title,
                f"{found.seconds:.1f} s",
                f"{found.megabytes:.0f} MB",
                f"{seconds:.1f} s",
            )


def visits(arguments):
    """A photo against its own half turn, through each interface."""
    yield "`change`", "command", "Python", "the page's request"
    with serving() as (_, address), httpx.Client(trust_env=False, timeout=60) as client:

        def request(pair):
            files = {"before": pair[0].read_bytes(), "after": pair[1].read_bytes()}
            client.post(f"{address}/api/change", files=files).raise_for_status()

        for title, large in (("600x450", False), ("5-6 MP", True)):
            pair = copies(arguments, 20, large) / "000000.jpg", arguments.work / "turned.jpg"
            cv2.imwrite(str(pair[1]), cv2.imread(str(pair[0]))[::-1, ::-1])
            yield (
                title,
                f"{cost(*LESIONLAB, 'change', *pair, repeats=3).seconds:.2f} s",
                f"{milliseconds(lambda both: ll.change(*both), [pair] * 3) / 1000:.2f} s",
                f"{milliseconds(request, [pair] * 3) / 1000:.2f} s",
            )


def algorithms(arguments):
    yield "on one core, decoding apart", "time", "scaled to a 1 s GrabCut"
    cv2.setNumThreads(1)
    originals = [
        ll.read_image(path).image
        for path in sorted((arguments.data / "originals/ham10000").iterdir())
    ]
    at = {side: [resize(image, (side, side)) for image in originals] for side in (227, 256, 512)}

    def plain_grabcut(image):
        cv2.grabCut(
            image,
            np.zeros((256, 256), np.uint8),
            (12, 12, 232, 232),
            None,
            None,
            5,
            cv2.GC_INIT_WITH_RECT,
        )

    def color_texture(image):
        image = ll.preprocessing.gaussian_smooth(ll.preprocessing.remove_hair(image))
        return ll.features.color_texture_features(image, ll.segmentation.skin_region(image))

    unit = milliseconds(plain_grabcut, at[256][:9])
    yield "five plain OpenCV GrabCut rounds, 256 px", f"{unit:.0f} ms", "1000 ms"
    for title, function, side in (
        ("the 50x256 matrix", ll.features.edge_color_texture_matrix, 256),
        ("the 35 features with their preprocessing", color_texture, 227),
        ("`neutrosophic`", ll.segmentation.neutrosophic_mask, 512),
        ("`grabcut`", ll.segmentation.grabcut_mask, 256),
    ):
        found = milliseconds(function, at[side])
        yield f"{title}, {side} px", f"{found:.1f} ms", f"{1000 * found / unit:.1f} ms"


@contextmanager
def running(*command):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving():
    with running(*LESIONLAB, "serve", "--port", 0) as process:
        yield process, re.search(r"http://\S+", process.stderr.readline())[0]


def server(arguments):
    yield "measure", "result"
    files = sorted(copies(arguments, 100).iterdir())[:48]
    yield "warm `ll.analyze`, 600x450", f"{milliseconds(ll.analyze, files):.0f} ms"
    with serving() as (process, root), httpx.Client(trust_env=False, timeout=60) as client:
        address = f"{root}/api/analyze"

        def upload(file, **form):
            return client.post(address, files={"images": file.read_bytes()}, data=form).status_code

        yield "`POST /api/analyze`", f"{milliseconds(upload, files):.0f} ms"
        yield (
            "the same with the page's pictures",
            f"{milliseconds(lambda f: upload(f, detail='view'), files):.0f} ms",
        )
        statuses, memory, start = [], [], time.perf_counter()
        with ThreadPoolExecutor(20) as clients:
            for _ in range(4):
                statuses += clients.map(upload, itertools.islice(itertools.cycle(files), 500))
                memory.append(
                    int(
                        re.search(
                            r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()
                        )[1]
                    )
                    // 1000
                )
        rate = len(statuses) / (time.perf_counter() - start)
    yield (
        "20 clients, 2,000 requests",
        f"{len(statuses) - statuses.count(200)} failed, {rate:.0f} a second",
    )
    yield "server memory after each 500", f"{', '.join(map(str, memory))} MB"


def cluster(arguments):
    """Also kills the command, and a worker, part way, and compares what is finished afterwards."""
    import distributed

    yield "`analyze` on 600 images", "time", "results equal the local run's"
    folder, out = copies(arguments, 600), arguments.work / "out"
    command = [*LESIONLAB, "analyze", folder, "--out", out]

    def results():
        return (out / "results.csv").read_bytes(), [
            path.read_bytes() for path in sorted((out / "masks").glob("*.png"))
        ]

    local, expected = analyze(arguments, folder), results()
    yield "local", f"{local.seconds:.1f} s", ""
    yield "again, with every image done", f"{cost(*command).seconds:.1f} s", results() == expected
    rng = np.random.default_rng(0)
    fresh(arguments)
    for _ in range(3):
        with running(*command) as process:
            time.sleep(rng.uniform(0.1, 0.3) * local.seconds)
            process.kill()
    yield (
        "killed three times, then resumed",
        f"{cost(*command).seconds:.1f} s",
        results() == expected,
    )
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as workers:
        remote = ["--scheduler", workers.scheduler_address]
        yield (
            "two Dask workers",
            f"{analyze(arguments, folder, *remote).seconds:.1f} s",
            results() == expected,
        )
        fresh(arguments)
        start = time.perf_counter()
        with running(*command, *remote) as process:
            time.sleep(rng.uniform(0.3, 0.6) * local.seconds)
            subprocess.run(["kill", "-9", str(workers.workers[0].pid)], check=True)
            process.communicate()
        yield (
            "one worker killed part way",
            f"{time.perf_counter() - start:.1f} s",
            results() == expected,
        )


if __name__ == "__main__":
    run_sections(__doc__, [peers, commands, visits, algorithms, server, cluster])
