"""Commands that take labelled data and report on it."""

import sys
from typing import Any

from click import command, option

import lesionlab
from lesionlab.cli import options as shared
from lesionlab.cli.terminal import showing_progress

_cancers = option(
    "--concerning",
    metavar="CLASS,...",
    callback=shared.parsed(shared.class_list),
    help="The classes that count as cancer. Default: the model's, or known cancers.",
)


def _conclude(report: object, out: str, *, incomplete: bool) -> None:
    print(f"{report}\n\nResults are in {out}.")
    sys.exit(int(incomplete))


@command
@shared.with_data
@shared.out_folder
@shared.model
@option(
    "--predictions", metavar="FILE", help="A table with columns p_<class> or <class>, or diagnosis."
)
@option("--predicted-masks", metavar="DIR", help="A folder of masks.")
@option(
    "--by", multiple=True, metavar="COLUMN", help="Also give results for each value of this column."
)
@option(
    "--prevalence",
    type=float,
    help="The share of concerning lesions to state predictive values and net benefit at.",
)
@_cancers
@shared.classes
@shared.inputs
@shared.allow_overlap
@shared.views
def evaluate(data: Any, **options: Any) -> None:
    """Score a model, predictions or masks on the test rows."""
    with showing_progress() as progress:
        found = lesionlab.evaluate(data=data, progress=progress, **options)
    _conclude(found, options["out"], incomplete=found.unreadable > 0)


@command
@shared.with_data
@shared.out_folder
@option(
    "--method",
    "methods",
    multiple=True,
    required=True,
    help="A recipe, preset, .toml, .lesion, or table of predictions or diagnoses; repeat it.",
)
@option("--baseline", metavar="NAME", help="Test every other method against this one.")
@option("--folds", type=int, help="Cross-validate over the rows that are not test.")
@shared.flag("--ablate", "Also run each recipe with each of its stages switched off in turn.")
@_cancers
@shared.training
@shared.inputs
@shared.allow_giveaway
@shared.allow_overlap
@shared.scheduler
def compare(data: Any, **options: Any) -> None:
    """Rank methods on the same held-out images."""
    with showing_progress() as progress:
        found = lesionlab.compare(data, progress=progress, **options)
    _conclude(found, options["out"], incomplete=bool(found.failures or found.unreadable))


@command
@shared.with_data
@shared.out_folder
@option("--predictions", metavar="FILE", help="Rank the labels by these out-of-fold scores.")
def audit(data: Any, out: str, predictions: str | None) -> None:
    """Find repeats, leaks, conflicts, likely wrong labels and bad files."""
    with showing_progress() as progress:
        found = lesionlab.audit(data, out=out, predictions=predictions, progress=progress)
    _conclude(found, out, incomplete=found.unreadable > 0)


@command
@shared.with_data
@option("--out", required=True, metavar="FILE", help="The split file to write.")
@option("--test", default=0.2, help="The share of test images.")
@option("--val", default=0.0, help="The share of images for a fixed inner holdout.")
@option("--folds", type=int, help="Write this many folds.")
@option("--hold-out", metavar="COLUMN=VALUE", help="Test on a whole site.")
@shared.by_date
@shared.seed
def split(data: Any, hold_out: str | None, **options: Any) -> None:
    """Write a grouped, stratified split."""
    site = shared.pairs([hold_out], "--hold-out COLUMN=VALUE").popitem() if hold_out else None
    lesionlab.split(data, hold_out=site, **options)
    print(f"The split is in {options['out']}.")
