"""The page, and the comparison of visits that it also offers."""

from typing import Any

from click import command, option

import lesionlab
from lesionlab.cli import options as shared


@command
@option(
    "--model",
    "models",
    multiple=True,
    default=["bundled"],
    metavar="FILE",
    help="A .lesion file; repeat it to compare.",
)
@option("--port", default=8000, help="0 takes any free port.")
@option("--project", metavar="DIR", help="Open this folder of images, and keep all work there.")
@shared.flag("--blind", "Never show the model's opinion, for a reader study.")
def serve(**options: Any) -> None:
    """Open a page for viewing and labelling images, on this computer only."""
    lesionlab.serve(**options)
