"""Commands that make, show or serve a model."""

import json
import sys
from typing import Any

from click import argument, command, option

import lesionlab
from lesionlab.cli import options as shared
from lesionlab.cli.terminal import showing_progress


def _conclude(model: Any) -> None:
    from lesionlab.model.card import card_of, card_text

    print(card_text(card_of(model.manifest), brief=True))
    sys.exit(1 if model.manifest["training"]["unreadable"] else 0)


@command
@shared.with_data
@shared.out_model
@option("--method", default="default", help="A recipe's name or a .toml file.")
@option("--from", "from_model", metavar="FILE", help="Fine-tune this file, `bundled` or `fast`.")
@option("--encoder", multiple=True, help="A timm name or a local folder; repeat it for a stack.")
@shared.training
@shared.flag("--int8", "Store a faster 8-bit network, unless the holdout shows a loss.")
@shared.inputs
@shared.allow_giveaway
@option("--folds", type=int, help="Train an ensemble, and calibrate on out-of-fold scores.")
@shared.concerning
@option("--target-sensitivity", default=0.95, help="What the flag's threshold is set for.")
@option(
    "--lesion-free",
    metavar="CLASS,...",
    callback=shared.parsed(shared.class_list),
    help="The classes with no single lesion to outline. Default: healthy skin and known rashes.",
)
@option(
    "--refuse",
    multiple=True,
    metavar="REASON=DIR",
    help="Teach the input check to refuse images like these.",
)
def train(data: Any, refuse: tuple[str, ...], **options: Any) -> None:
    """Train a model. The same command resumes an interrupted run."""
    examples = shared.pairs(refuse, "--refuse REASON=DIR")
    with showing_progress() as progress:
        model = lesionlab.train(
            data, refuse=examples, progress=progress, started=lesionlab._imported_at, **options
        )
    _conclude(model)


@command
@shared.with_data
@shared.out_model
@shared.model
@shared.inputs
@shared.allow_giveaway
@shared.concerning
@option(
    "--target-sensitivity",
    type=float,
    help="What the flag's threshold is set for. Default: the model's.",
)
def calibrate(data: Any, **options: Any) -> None:
    """Refit a model's calibration and flag on your own images."""
    with showing_progress() as progress:
        model = lesionlab.calibrate(data, progress=progress, **options)
    _conclude(model)


@command
@shared.model
@option("--out", required=True, metavar="FILE", help="The .onnx file to write.")
def export(model: str | None, out: str) -> None:
    """Write a model as one ONNX file that needs nothing of lesionlab."""
    lesionlab.export(out, model)
    print(f"The graph is in {out}.")


@command
@argument("file", required=False)
@option("--json", "as_json", is_flag=True, help="Print JSON.")
@shared.flag("--methods", "List recipes, steps and presets instead.")
def info(file: str | None, as_json: bool, methods: bool) -> None:
    """Print a model's card. Default: the bundled model's."""
    if methods:
        from lesionlab.pipeline.catalogue import catalogue, catalogue_text

        print(json.dumps(catalogue(), indent=2) if as_json else catalogue_text())
        return
    from lesionlab.model.card import card_text, model_card

    card = model_card(file)
    print(json.dumps(card, indent=2) if as_json else card_text(card))
