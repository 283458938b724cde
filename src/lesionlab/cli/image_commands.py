"""Commands that take images."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from click import command, option

from lesionlab.cli import options as shared
from lesionlab.cli.terminal import clear_progress, finish, showing_progress
from lesionlab.core.classes import describe_class
from lesionlab.core.errors import LesionlabError
from lesionlab.core.text import DISCLAIMER, POSSIBLE_NOTE, SCORES_NOTE, aligned, columns, printable

_ROWS_SHOWN = 20  # when results.csv has the rest


@command
@shared.with_images
@option("--out", metavar="DIR", help="Write results.csv, masks/ and report.html here.")
@option("--table", metavar="FILE", help="Each image's lesion_id, age and so on; adds lesions.csv.")
@option("--prior", default="equal", help="equal, training, or a table of classes and shares.")
@shared.classes
@shared.flag("--no-input-check", "Score even what the model cannot judge.")
@shared.flag("--scores-only", "Skip masks, measurements and the report.")
@shared.measuring
@shared.views
@shared.flag("--stages", "Draw every intermediate picture into stages/.")
@shared.stored_frame
@shared.flag("--isic-submission", "Also write the challenge's table, and masks of refused images.")
def analyze(out: str | None, prior: str, no_input_check: bool, **options: Any) -> None:
    """Outline, measure and score images."""
    from lesionlab.inference.analysis import Analysis

    if options["stages"] and not out:
        raise LesionlabError("--stages writes pictures; add --out DIR.")
    statuses: Counter[str] = Counter()
    unsure = False
    with showing_progress() as progress:
        analysis = Analysis(
            out=out, prior=prior, input_check=not no_input_check, progress=progress, **options
        )
        classes = analysis.analyzer.classes
        shown = analysis.items[:_ROWS_SHOWN] if out else analysis.items
        sizes = [
            name
            for name in analysis.columns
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
            unsure |= len(result.possible) > 1
            if statuses.total() <= len(shown) or result.status == "unreadable":
                clear_progress()
                print(aligned(_cells(result, sizes, 1 if options["mm_per_pixel"] else 0), widths))
    if len(shown) < statuses.total():
        print(f"... and more: {_tally(statuses)}.")
    if analysis.lesions:
        _print_lesions(list(analysis.lesions.rows()), classes, _ROWS_SHOWN if out else None)
    legend = [describe_class(name) for name in classes if describe_class(name) != name]
    notes = [
        ", ".join(legend),
        SCORES_NOTE if prior == "equal" else "",
        POSSIBLE_NOTE if unsure else "",
        DISCLAIMER,
        f"Results are in {out}." if out else "",
    ]
    print("", *filter(None, notes), sep="\n")
    finish(statuses)


def _cells(result: Any, sizes: list[str], digits: int) -> list[str]:
    if result.status != "ok":
        return [result.image, result.status, result.reason]
    measured = [
        f"{result.measurements[name]:.{digits}f}" if name in result.measurements else "-"
        for name in sizes
    ]
    remarks = [
        _doubt(result.possible),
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


def _doubt(possible: list[str]) -> str:
    return f"cannot rule out {', '.join(possible[1:])}" if possible[1:] else ""


def _print_lesions(rows: list[dict[str, Any]], classes: list[str], most: int | None) -> None:
    lines = [["lesion", "photos", "prediction", "flag", *classes, ""]]
    for row in rows[:most]:
        scores = [f"{row[f'p_{name}']:.2f}" if row["photos"] else "" for name in classes]
        remarks = [_doubt(row.get("possible", "").split("|")), row["reason"]]
        name = f"{row['patient_id']} {row['lesion_id']}".strip()
        verdict = [name, row["photos"], row.get("prediction", row["status"]), row["flag"]]
        lines.append([*verdict, *scores, "; ".join(filter(None, remarks))])
    print(f"\n{columns(lines)}")
    if len(rows) >= len(lines):
        print(f"... and more: {len(rows):,} lesions in all.")


def _tally(statuses: Counter[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())


def _report(results: Iterable[Any], out: str) -> None:
    statuses: Counter[str] = Counter()
    for result in results:
        statuses[result.status] += 1
        if result.status != "ok":
            clear_progress()
            print(printable(f"{result.image}: {result.status}: {result.reason}"))
    clear_progress()
    print(f"{_tally(statuses)}. Results are in {out}.")
    finish(statuses)


@command
@shared.with_images
@shared.out_folder
@option("--algorithm", help="otsu, borders, grabcut, neutrosophic, skin or a plugin's.")
@shared.stored_frame
def segment(**options: Any) -> None:
    """Write a mask for each image."""
    from lesionlab.inference.segment import segmenting

    with showing_progress() as progress:
        _report(segmenting(progress=progress, **options), options["out"])


@command
@shared.with_images
@option(
    "--set",
    "name",
    required=True,
    help="abcd, color-texture, edge-color-texture, embedding or a plugin's.",
)
@option("--out", required=True, metavar="FILE", help="A .csv or .npz file.")
@shared.measuring
def features(**options: Any) -> None:
    """Write a feature vector for each image."""
    from lesionlab.inference.features import Extraction

    with showing_progress() as progress:
        _report(Extraction(progress=progress, **options), options["out"])
