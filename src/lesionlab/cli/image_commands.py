"""Commands that take images."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lesionlab.cli import options as o
from lesionlab.cli.terminal import finish, showing_progress
from lesionlab.core.classes import describe_class
from lesionlab.core.errors import LesionlabError
from lesionlab.core.text import DISCLAIMER, SCORES_NOTE, aligned, printable

_ROWS_SHOWN = 20  # when results.csv has the rest


def _model(name: str | None, device: str) -> Any:
    from lesionlab.model.model import load_model

    return None if name is None and device == "cpu" else load_model(name, device)


def analyze(
    paths: o.Paths = None,
    model: o.ModelFile = None,
    out: Annotated[
        Path | None, Option(help="Write results.csv, masks/ and report.html here.", metavar="DIR")
    ] = None,
    prior: Annotated[
        str, Option(help="equal, training, or a table of classes and shares.")
    ] = "equal",
    no_input_check: Annotated[
        bool, Option("--no-input-check", help="Score even what the model cannot judge.")
    ] = False,
    scores_only: Annotated[
        bool, Option("--scores-only", help="Skip masks, measurements and the report.")
    ] = False,
    mm_per_pixel: o.Scale = None,
    masks: o.Masks = None,
    views: o.Views = 1,
    stages: Annotated[
        bool, Option("--stages", help="Draw every intermediate picture into stages/.")
    ] = False,
    stored_frame: o.StoredFrame = False,
    isic_submission: Annotated[
        bool,
        Option(
            "--isic-submission",
            help="Also write the challenge's table, and masks of refused images.",
        ),
    ] = False,
    files: o.FileList = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    device: o.RunDevice = "cpu",
) -> None:
    """Outline, measure and score images."""
    from lesionlab.workflows.analyze import Analysis

    if stages and not out:
        raise LesionlabError("--stages writes pictures; add --out DIR.")
    statuses: Counter[str] = Counter()
    with showing_progress() as progress:
        analysis = Analysis(
            o.all_paths(paths, files),
            _model(model, device),
            out=out,
            prior=prior,
            input_check=not no_input_check,
            scores_only=scores_only,
            mm_per_pixel=mm_per_pixel,
            masks=masks,
            views=views,
            stages=stages,
            stored_frame=stored_frame,
            isic_submission=isic_submission,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
        classes = analysis.analyzer.model.classes
        shown = analysis.items[:_ROWS_SHOWN] if out else analysis.items
        sizes = [
            name
            for name in analysis.analyzer.columns()
            if name.startswith(("area_", "diameter_", "perimeter_"))
        ]
        header = ["image", "prediction", "flag", *classes, *sizes]
        widths = [
            max(5, *(len(printable(item.name)) for item in shown)),
            max(10, *map(len, classes)),
            15,
        ]
        widths += [max(4, len(name)) for name in header[3:]]
        print(aligned(header, widths))
        for result in analysis:
            statuses[result.status] += 1
            if statuses.total() <= len(shown) or result.status == "unreadable":
                print(aligned(_cells(result, sizes, 1 if mm_per_pixel else 0), widths))
    if len(shown) < statuses.total():
        print(f"... and more: {_tally(statuses)}.")
    legend = [describe_class(name) for name in classes if describe_class(name) != name]
    notes = [
        ", ".join(legend),
        SCORES_NOTE if prior == "equal" else "",
        DISCLAIMER,
        f"Results are in {out}." if out else "",
    ]
    print("", *filter(None, notes), sep="\n")
    finish(statuses)


def _cells(result: Any, sizes: list[str], digits: int) -> list[str]:
    if result.status != "ok":
        return [result.image, result.status, result.reason]
    measured = [
        f"{result.measurements[name]:.{digits}f}" if result.measurements else "-" for name in sizes
    ]
    remarks = [
        result.reason,
        "runs off the frame" if result.measurements.get("runs_off_frame") else "",
    ]
    scores = [f"{score:.2f}" for score in result.scores.values()]
    return [
        result.image,
        result.prediction,
        result.flag,
        *scores,
        *measured,
        "; ".join(filter(None, remarks)),
    ]


def _tally(statuses: Counter[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())


def _report(results: Iterable[Any], out: Path) -> None:
    statuses: Counter[str] = Counter()
    for result in results:
        statuses[result.status] += 1
        if result.status != "ok":
            print(printable(f"{result.image}: {result.status}: {result.reason}"))
    print(f"{_tally(statuses)}. Results are in {out}.")
    finish(statuses)


def segment(
    out: o.OutFolder,
    paths: o.Paths = None,
    algorithm: Annotated[
        str | None, Option(help="otsu, borders, grabcut, neutrosophic or skin.")
    ] = None,
    model: o.ModelFile = None,
    stored_frame: o.StoredFrame = False,
    files: o.FileList = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    device: o.RunDevice = "cpu",
) -> None:
    """Write a mask for each image."""
    from lesionlab.workflows.segment import segmenting

    with showing_progress() as progress:
        results = segmenting(
            o.all_paths(paths, files),
            algorithm,
            model=_model(model, device),
            out=out,
            stored_frame=stored_frame,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
        _report(results, out)


def features(
    name: Annotated[
        str, Option("--set", help="abcd, color-texture, edge-color-texture or embedding.")
    ],
    out: Annotated[Path, Option(help="A .csv or .npz file.", metavar="FILE")],
    paths: o.Paths = None,
    model: o.ModelFile = None,
    mm_per_pixel: o.Scale = None,
    masks: o.Masks = None,
    files: o.FileList = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    device: o.RunDevice = "cpu",
) -> None:
    """Write a feature vector for each image."""
    from lesionlab.workflows.extract import Extraction

    with showing_progress() as progress:
        results = Extraction(
            o.all_paths(paths, files),
            name,
            out=out,
            model=_model(model, device),
            masks=masks,
            mm_per_pixel=mm_per_pixel,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
        _report(results, out)
