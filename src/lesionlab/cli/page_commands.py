"""The page, and the comparison of visits that it also offers."""

from typing import Any

from click import argument, command, option

import lesionlab
from lesionlab.cli import options as shared
from lesionlab.cli.terminal import showing_progress
from lesionlab.core.text import DISCLAIMER


@command
@option(
    "--model",
    "models",
    multiple=True,
    default=["bundled"],
    metavar="FILE",
    help="A .lesion file, `bundled` or `fast`; repeat it to compare.",
)
@option("--port", default=8000, help="0 takes any free port.")
@option("--project", metavar="DIR", help="Open this folder of images, and keep all work there.")
@option("--reference", metavar="DATA", help="Show similar cases from these labelled images.")
@shared.flag("--blind", "Never show the model's opinion, for a reader study.")
def serve(**options: Any) -> None:
    """Open a page for viewing and labelling images, on this computer only."""
    with showing_progress() as progress:
        lesionlab.serve(progress=progress, **options)


@command
@argument("before")
@argument("after")
@option("--out", metavar="DIR", help="Write change.json and report.html here.")
@shared.model
@option("--before-mask", metavar="FILE", help="Your own outline of BEFORE.")
@option("--after-mask", metavar="FILE", help="Your own outline of AFTER.")
def change(**options: Any) -> None:
    """Compare two visits of one lesion, aligned by the skin around it."""
    place = [f"Results are in {options['out']}."] if options["out"] else []
    print(*lesionlab.change(**options).sentences(), DISCLAIMER, *place, sep="\n")
