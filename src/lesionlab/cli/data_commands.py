"""Commands that take labelled data and report on it."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import lesionlab
from lesionlab.cli import options as o
from lesionlab.cli.terminal import showing_progress


def _conclude(report: object, out: Path, *, incomplete: bool) -> None:
    print(f"{report}\n\nResults are in {out}.")
    raise Exit(int(incomplete))


@o.with_data()
def evaluate(
    load: Callable[[], Any],
    out: o.OutFolder,
    model: o.ModelFile = None,
    predictions: Annotated[
        Path | None, Option(help="A table with columns p_<class> or <class>.", metavar="FILE")
    ] = None,
    predicted_masks: Annotated[
        Path | None, Option(help="A folder of masks.", metavar="DIR")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(help="Also give results for each value of this column.", metavar="COLUMN"),
    ] = None,
    prevalence: Annotated[
        float | None, Option(help="The share of concerning lesions to state predictive values at.")
    ] = None,
    allow_overlap: o.AllowOverlap = False,
    views: o.Views = 1,
) -> None:
    """Score a model, predictions or masks on the test rows."""
    with showing_progress() as progress:
        found = lesionlab.evaluate(
            model,
            load(),
            predictions=predictions,
            predicted_masks=predicted_masks,
            out=out,
            by=by or (),
            prevalence=prevalence,
            allow_overlap=allow_overlap,
            views=views,
            progress=progress,
        )
    _conclude(found, out, incomplete=found.unreadable > 0)


@o.with_data()
def compare(
    load: Callable[[], Any],
    method: Annotated[
        list[str], Option(help="A recipe, preset, .toml, .lesion or prediction table; repeat it.")
    ],
    out: o.OutFolder,
    folds: Annotated[
        int | None, Option(help="Cross-validate over the rows that are not test.")
    ] = None,
    time_limit: o.TimeLimit = None,
    epochs: o.Epochs = None,
    seed: o.Seed = 0,
    settings: o.Settings = None,
    allow_overlap: o.AllowOverlap = False,
    scheduler: o.Scheduler = None,
    device: o.TrainDevice = "auto",
) -> None:
    """Rank methods on the same held-out images."""
    with showing_progress() as progress:
        found = lesionlab.compare(
            load(),
            method,
            out=out,
            folds=folds,
            time_limit=time_limit,
            epochs=epochs,
            seed=seed,
            options=o.settings(settings),
            allow_overlap=allow_overlap,
            device=device,
            scheduler=scheduler,
            progress=progress,
        )
    _conclude(found, out, incomplete=bool(found.failures or found.unreadable))


@o.with_data(strict=False)
def audit(load: Callable[[], Any], out: o.OutFolder) -> None:
    """Find repeats, leaks, conflicts and bad files."""
    with showing_progress() as progress:
        found = lesionlab.audit(load(), out=out, progress=progress)
    _conclude(found, out, incomplete=bool(found.findings["Unreadable files"]))


@o.with_data()
def split(
    load: Callable[[], Any],
    out: Annotated[Path, Option(help="The split file to write.", metavar="FILE")],
    test: Annotated[float, Option(help="The share of test images.")] = 0.2,
    val: Annotated[float, Option(help="The share of images for a fixed inner holdout.")] = 0.0,
    folds: Annotated[int | None, Option(help="Write this many folds.")] = None,
    hold_out: Annotated[
        str | None, Option(help="Test on a whole site.", metavar="COLUMN=VALUE")
    ] = None,
    seed: o.Seed = 0,
) -> None:
    """Write a grouped, stratified split."""
    site = o.pairs([hold_out], "--hold-out COLUMN=VALUE").popitem() if hold_out else None
    lesionlab.split(load(), out=out, test=test, val=val, folds=folds, hold_out=site, seed=seed)
    print(f"The split is in {out}.")
