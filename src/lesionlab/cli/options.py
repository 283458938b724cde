"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lesionlab.core.errors import LesionlabError

Paths = Annotated[
    list[Path] | None, Argument(metavar="PATH...", help="Images, or folders to search.")
]
FileList = Annotated[
    Path | None, Option("--files", help="A text file with one more path on each line.")
]
OutFolder = Annotated[Path, Option(help="The folder to write to.", metavar="DIR")]
OutModel = Annotated[Path, Option(help="The .lesion file to write.", metavar="FILE")]
ModelFile = Annotated[
    str | None,
    Option("--model", help="A .lesion file. Default: the bundled model.", metavar="FILE"),
]
Workers = Annotated[int | None, Option(help="Images at once. Default: one per core.")]
Scheduler = Annotated[
    str | None, Option(help="Run on this Dask scheduler's workers.", metavar="ADDRESS")
]
RunDevice = Annotated[str, Option("--device", help="cpu, or cuda with onnxruntime-gpu.")]
TrainDevice = Annotated[str, Option("--device", help="auto, cpu, cuda or mps.")]
Scale = Annotated[float | None, Option("--mm-per-pixel", help="Measure in millimetres.")]
Masks = Annotated[
    Path | None, Option(help="Measure your own outlines from this folder.", metavar="DIR")
]
StoredFrame = Annotated[
    bool,
    Option("--stored-frame", help="Write masks as the pixels are stored, ignoring EXIF turns."),
]
Views = Annotated[int, Option(help="Average 1, 2, 4 or 8 flips and turns.")]
Seed = Annotated[int, Option(help="Seeds every random choice.", min=0)]
TimeLimit = Annotated[str | None, Option(help="Such as 90s, 10m or 2h. Default: 10m.")]
Epochs = Annotated[
    int | None, Option(help="Train this many passes instead, which repeats exactly.")
]
Settings = Annotated[
    list[str] | None,
    Option("--option", help="Change a setting of the recipe.", metavar="STEP.NAME=VALUE"),
]
Concerning = Annotated[
    str | None,
    Option(help="The classes that the flag is for. Default: known cancers.", metavar="CLASS,..."),
]
AllowOverlap = Annotated[
    bool, Option("--allow-overlap", help="Score even images that trained the model.")
]


def _load_data(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Folders or label tables.")],
    labels: Annotated[
        Path | None, Option(help="A label table that lies elsewhere.", metavar="FILE")
    ] = None,
    split: Annotated[
        Path | None, Option(help="A table of image ids and train, val or test.", metavar="FILE")
    ] = None,
    masks_only: Annotated[
        list[Path] | None, Option(help="More data, whose labels are ignored.", metavar="DATA")
    ] = None,
    image_column: Annotated[str | None, Option(help="The column that names the image.")] = None,
    label_column: Annotated[str | None, Option(help="The column that holds the class.")] = None,
    group_column: Annotated[
        str | None, Option(help="Also keep rows with one value here together; none is leaky.")
    ] = None,
    renames: Annotated[
        list[str] | None,
        Option("--map", help="Rename a class; an empty NEW unlabels it.", metavar="OLD=NEW"),
    ] = None,
    *,
    strict: bool,
) -> Any:
    from lesionlab.core.progress import log
    from lesionlab.datasets.loading import load_dataset

    dataset = load_dataset(
        *data,
        labels=labels,
        split=split,
        masks_only=masks_only or (),
        image_column=image_column,
        label_column=label_column,
        group_column=group_column,
        label_map=pairs(renames, "--map OLD=NEW"),
        strict=strict,
    )
    log.info("%s", dataset.summary())
    return dataset


def with_data(*, strict: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace a command's first parameter by DATA and its options. It gets a function that loads them."""
    shared = list(inspect.signature(_load_data).parameters.values())[:-1]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            given = {parameter.name: values.pop(parameter.name) for parameter in shared}
            command(functools.partial(_load_data, **given, strict=strict), **values)

        parameters = [
            shared[0],
            *list(inspect.signature(command).parameters.values())[1:],
            *shared[1:],
        ]
        run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def pairs(texts: list[str] | None, form: str) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise LesionlabError(f"{text!r} has no '='; write {form}.")
    return {
        name.strip(): value.strip()
        for name, _, value in (text.partition("=") for text in texts or ())
    }


def settings(texts: list[str] | None) -> dict[str, Any]:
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


def all_paths(paths: list[Path] | None, files: Path | None) -> list[Any]:
    listed = (
        files.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
        if files
        else []
    )
    if not (found := [*(paths or ()), *filter(None, map(str.strip, listed))]):
        raise LesionlabError("Give an image or a folder of images.")
    return found
