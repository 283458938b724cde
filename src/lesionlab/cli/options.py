"""Options that several commands share. Each is named after the library's keyword."""

import codecs
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from click import Choice, IntRange, argument, option

from lesionlab.core.errors import LesionlabError

type Command = Callable[..., Any]
type Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(
        lambda f, decorate: decorate(f), reversed(decorators), command
    )


def flag(name: str, help: str) -> Decorator:
    return option(name, is_flag=True, help=help)


def parsed(parse: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda _, __, value: parse(value)


out_folder = option("--out", required=True, metavar="DIR", help="The folder to write to.")
out_model = option("--out", required=True, metavar="FILE", help="The .lesion file to write.")
model = option("--model", metavar="FILE", help="A .lesion file, or `fast`. Default: `bundled`.")
scheduler = option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
views = option("--views", default=1, help="Average 1, 2, 4 or 8 flips and turns.")
seed = option("--seed", default=0, type=IntRange(0), help="Seeds every random choice.")
stored_frame = flag("--stored-frame", "Write masks as the pixels are stored, ignoring EXIF turns.")
allow_overlap = flag("--allow-overlap", "Score even images that trained the model.")
concerning = option(
    "--concerning",
    metavar="CLASS,...",
    callback=parsed(lambda text: class_list(text)),
    help="The classes that the flag is for. Default: known cancers.",
)
classes = option(
    "--classes",
    metavar="CLASS,...",
    callback=parsed(lambda text: class_list(text)),
    help="Score among these classes only. The flag still rests on all.",
)
inputs = option(
    "--inputs",
    metavar="COLUMN,...",
    help="Columns to score beside the image, such as age,sex,site; or none.",
)
allow_giveaway = flag("--allow-giveaway", "Accept an input that seems to give the label away.")
measuring = together(
    option("--mm-per-pixel", type=float, help="Measure in millimetres."),
    option("--masks", metavar="DIR", help="Measure your own outlines from this folder."),
)
by_date = together(
    option("--test-from", metavar="DATE", help="Test on the images from this day on."),
    option("--date-column", help="The column that dates the image."),
    option(
        "--date-order",
        type=Choice(["day-first", "month-first", "year-first"]),
        help="How to read 03/04/2021, where the table does not show it.",
    ),
    option("--undated", type=Choice(["train", "test"]), help="The side of groups without a date."),
)
training = together(
    option("--time-limit", help="Such as 90s, 10m or 2h. Default: 10m."),
    option("--epochs", type=int, help="Train this many epochs instead, which repeats exactly."),
    seed,
    option(
        "--option",
        "options",
        multiple=True,
        metavar="STEP.NAME=VALUE",
        callback=parsed(lambda texts: settings(texts)),
        help="Change a setting of the recipe.",
    ),
    option("--device", default="auto", help="auto, cpu, cuda or mps."),
)


def with_images(command: Command) -> Command:
    """Adds PATH... and the options of a batch. The command gets `paths` and a loaded `model`."""

    @argument("paths", nargs=-1, metavar="PATH...")
    @model
    @option(
        "--files", type=Path, metavar="FILE", help="A text file with one more path on each line."
    )
    @option("--workers", type=int, help="Images at once. Default: one per core.")
    @scheduler
    @option("--device", default="cpu", help="cpu, or cuda with onnxruntime-gpu.")
    @functools.wraps(command)
    def run(
        paths: tuple[str, ...], files: Path | None, model: str | None, device: str, **options: Any
    ) -> None:
        from lesionlab.model.model import load_model

        listed = _lines(files) if files else []
        if not (found := [*paths, *filter(None, map(str.strip, listed))]):
            raise LesionlabError("Give an image or a folder of images.")
        loaded = None if model is None and device == "cpu" else load_model(model, device)
        command(paths=found, model=loaded, **options)

    return run


def _lines(path: Path) -> list[str]:
    """PowerShell's `>` writes UTF-16. Other bytes pass through, since file names may be any."""
    content = path.read_bytes()
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = (
        content.decode("utf-16", "replace")
        if wide
        else content.decode("utf-8-sig", "surrogateescape")
    )
    return [line.strip().removeprefix('"').removesuffix('"') for line in text.splitlines()]


_DATA_OPTIONS: dict[str, dict[str, Any]] = {
    "--labels": {"metavar": "FILE", "help": "A label table that lies elsewhere."},
    "--split": {"metavar": "FILE", "help": "A table of image ids and train, val or test."},
    "--masks-only": {
        "metavar": "DATA",
        "multiple": True,
        "help": "More data, whose labels are ignored.",
    },
    "--exclude": {"metavar": "IMAGE", "multiple": True, "help": "Leave this image out."},
    "--image-column": {"help": "The column that names the image."},
    "--label-column": {"help": "The column that holds the class, or `folder`."},
    "--group-column": {"help": "Also keep rows with one value here together; `none` is leaky."},
    "--not-group": {
        "metavar": "COLUMN",
        "multiple": True,
        "help": "This column only looks like a patient or lesion id.",
    },
    "--map": {
        "metavar": "OLD=NEW",
        "multiple": True,
        "help": "Rename a class; an empty NEW unlabels it.",
    },
}


def with_data(command: Command) -> Command:
    """Adds DATA... and its options. The command gets the loaded `data`."""

    @argument("sources", nargs=-1, required=True, metavar="DATA...")
    @together(*(option(name, **settings) for name, settings in _DATA_OPTIONS.items()))
    @functools.wraps(command)
    def run(sources: tuple[str, ...], **options: Any) -> None:
        from lesionlab.core.progress import log
        from lesionlab.datasets.loading import load_dataset
        from lesionlab.datasets.table_formats import TABLE_SUFFIXES

        given = {
            key: options.pop(key) for key in (name[2:].replace("-", "_") for name in _DATA_OPTIONS)
        }
        renames = pairs(given.pop("map"), "--map OLD=NEW")
        # `audit` reports a leaky split, and `split` mends it.
        strict = command.__name__ not in ("audit", "split")
        given["replacing"] = [options["out"]] if command.__name__ == "split" else []
        methods = [Path(method).suffix.lower() for method in options.get("methods", ())]
        only_tables = options.get("predictions") or (methods and {*methods} <= {*TABLE_SUFFIXES})
        files = command.__name__ != "split" and not only_tables
        data = load_dataset(*sources, **given, label_map=renames, strict=strict, files=files)
        log.info("%s", data.summary())
        command(data, **options)

    return run


def pairs(texts: Sequence[str], form: str) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise LesionlabError(f"{text!r} has no '='; write {form}.")
    return {
        name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts)
    }


def settings(texts: Sequence[str]) -> dict[str, Any]:
    """Values are TOML, or bare words; commas make a list.

    >>> settings(["a.b=1e-3", "a.c=adam,sgd", "a.d=[64, 96]"])
    {'a.b': 0.001, 'a.c': ['adam', 'sgd'], 'a.d': [64, 96]}
    """
    import tomllib

    def value(text: str) -> Any:
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            return (
                [value(part.strip()) for part in text.strip("[]").split(",")]
                if "," in text
                else text
            )

    return {name: value(text) for name, text in pairs(texts, "--option STEP.NAME=VALUE").items()}


def class_list(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]
