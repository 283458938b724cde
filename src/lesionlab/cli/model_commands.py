"""Commands that make, show or serve a model."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Exit, Option

import lesionlab
from lesionlab.cli import options as o
from lesionlab.cli.terminal import showing_progress


def _conclude(model: Any) -> None:
    from lesionlab.model.card import card_of, card_text

    print(card_text(card_of(model.manifest), brief=True))
    raise Exit(1 if model.manifest["training"]["unreadable"] else 0)


@o.with_data()
def train(
    load: Callable[[], Any],
    out: o.OutModel,
    method: Annotated[str, Option(help="A recipe's name or a .toml file.")] = "default",
    from_model: Annotated[
        str | None, Option("--from", help="Fine-tune this model, or `bundled`.", metavar="FILE")
    ] = None,
    time_limit: o.TimeLimit = None,
    epochs: o.Epochs = None,
    seed: o.Seed = 0,
    encoder: Annotated[
        list[str] | None, Option(help="A timm name or a local folder; repeat it for a stack.")
    ] = None,
    settings: o.Settings = None,
    concerning: o.Concerning = None,
    target_sensitivity: Annotated[
        float, Option(help="What the flag's threshold is set for.")
    ] = 0.95,
    refuse: Annotated[
        list[str] | None,
        Option(help="Teach the input check to refuse images like these.", metavar="REASON=DIR"),
    ] = None,
    device: o.TrainDevice = "auto",
) -> None:
    """Train a model. The same command resumes an interrupted run."""
    with showing_progress() as progress:
        model = lesionlab.train(
            load(),
            method,
            out=out,
            from_model=from_model,
            time_limit=time_limit,
            epochs=epochs,
            seed=seed,
            encoder=encoder,
            options=o.settings(settings),
            concerning=o.class_list(concerning),
            target_sensitivity=target_sensitivity,
            refuse=o.pairs(refuse, "--refuse REASON=DIR"),
            device=device,
            progress=progress,
            started=lesionlab._imported_at,
        )
    _conclude(model)


@o.with_data()
def calibrate(
    load: Callable[[], Any],
    out: o.OutModel,
    model: o.ModelFile = None,
    concerning: o.Concerning = None,
    target_sensitivity: Annotated[
        float | None, Option(help="What the flag's threshold is set for. Default: the model's.")
    ] = None,
) -> None:
    """Refit a model's calibration and flag on your own images."""
    with showing_progress() as progress:
        calibrated = lesionlab.calibrate(
            load(),
            model,
            out=out,
            concerning=o.class_list(concerning),
            target_sensitivity=target_sensitivity,
            progress=progress,
        )
    _conclude(calibrated)


def serve(
    model: Annotated[
        list[str] | None,
        Option(help="A .lesion file or `bundled`; repeat it to compare.", metavar="FILE"),
    ] = None,
    port: Annotated[int, Option(help="0 takes any free port.")] = 8000,
) -> None:
    """Open a page for viewing results, on this computer only."""
    lesionlab.serve(model or [None], port)


def info(
    file: Annotated[
        str | None, Argument(help="A .lesion file. Default: the bundled model.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the card as JSON.")] = False,
    methods: Annotated[
        bool, Option("--methods", help="List recipes, steps and presets instead.")
    ] = False,
) -> None:
    """Print a model's card."""
    if methods:
        from lesionlab.training.catalogue import catalogue, catalogue_text

        print(json.dumps(catalogue(), indent=2) if as_json else catalogue_text())
        return
    from lesionlab.model.card import card_text, model_card

    card = model_card(file)
    print(json.dumps(card, indent=2) if as_json else card_text(card))
