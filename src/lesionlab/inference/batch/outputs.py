"""Where each image's files go, without ever overwriting what is not ours."""

import csv
import itertools
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import (
    AnyPath,
    absolute_paths,
    common_folders,
    fitting_name,
    names_below,
    replacing,
)
from lesionlab.core.types import Array
from lesionlab.images.encode import is_ours, png
from lesionlab.images.finding import list_images
from lesionlab.inference.batch.runner import Item


def plan_items(
    paths: Iterable[AnyPath],
    out: Path | None = None,
    *,
    masks: bool = False,
    stages: bool = False,
    given_masks: AnyPath | None = None,
) -> list[Item]:
    paths = list(paths)
    names = list_images(paths)
    files = absolute_paths(names)
    given = find_masks(files, Path(given_masks)) if given_masks else {}
    if out is None or not (masks or stages):
        return [
            Item(name, file, given.get(file, "")) for name, file in zip(names, files, strict=True)
        ]
    roots = common_folders(str(p if Path(p).is_dir() else Path(p).parent) for p in paths)
    start = os.path.join(out.absolute(), "")  # noqa: PTH118 - a Path for each image is slow

    def place(folder: str, stem: str, ending: str) -> str:
        return start + f"{folder}/{output_name(stem, ending)}".replace("/", os.sep)

    items = [
        Item(
            name,
            file,
            given.get(file, ""),
            place("masks", stem, "_segmentation.png") if masks else "",
            place("stages", stem, "_stages.png") if stages else "",
        )
        for name, file, stem in zip(
            names, files, unique_stems(names_below(files, roots), ""), strict=True
        )
    ]
    inputs = {*files, *given.values()}
    for target in (t for item in items for t in (item.mask_out, item.stages_out) if t):
        if (target in inputs or not is_ours(target)) and os.path.exists(target):  # noqa: PTH110
            raise LesionlabError(
                f"{target} is your own file and would be overwritten; choose another --out."
            )
    return items


def output_name(stem: str, ending: str) -> str:
    """The name of an image's mask or picture. `stem` may begin with folders."""
    folders, slash, name = stem.rpartition("/")
    return folders + slash + fitting_name(name, ending)


def images_in_table(table: Path) -> list[str]:
    """The images that a table of results covers."""
    if table.suffix.lower() != ".csv":
        return []
    with table.open(newline="", encoding="utf-8", errors="replace") as file:
        return [row["image"].removeprefix("'") for row in csv.DictReader(file) if "status" in row]


def unique_stems(files: Sequence[str], root: str) -> list[str]:
    """Each file's path under `root` without its extension, unless that would make two alike.

    >>> unique_stems(["d/a.jpg", "d/A.png", "d/e/a.jpg"], "d")
    ['a_jpg', 'A_png', 'e/a']
    """
    parts = [os.path.splitext(file[len(root) :].lstrip(os.sep)) for file in files]  # noqa: PTH122
    counts = Counter(stem.casefold() for stem, _ in parts)
    taken = {stem for stem, count in counts.items() if count == 1}
    stems = []
    for stem, suffix in parts:
        if counts[stem.casefold()] > 1:
            longer = f"{stem}_{suffix[1:]}"
            options = itertools.chain([longer], (f"{longer}_{n}" for n in itertools.count(2)))
            stem = next(option for option in options if option.casefold() not in taken)
            taken.add(stem.casefold())
        stems.append(stem)
    return stems


def find_masks(images: list[str], place: Path) -> dict[str, str]:
    from lesionlab.datasets.masks import masks_in  # only here, to keep a plain run's start short

    return masks_in(place, images)


def write_png(path: str, picture: Array | None) -> None:
    """Without a picture, remove what an earlier run wrote there."""
    if picture is None:
        Path(path).unlink(missing_ok=True)
        return
    with replacing(Path(path)) as temporary:
        temporary.write_bytes(png(picture))
