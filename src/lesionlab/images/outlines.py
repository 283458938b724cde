"""Outlines in COCO, LabelMe and YOLO files, and the masks that they enclose."""

import base64
import io
import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import PIL.Image

from lesionlab.core.errors import UnusableMaskError, some
from lesionlab.core.files import read_head
from lesionlab.core.types import Array, Mask, Size
from lesionlab.images.limits import MAX_FILE_BYTES, MAX_PIXELS
from lesionlab.images.polygons import fill_polygon, fill_runs

OUTLINE_SUFFIXES = (".json", ".txt")
_YOLO_START = re.compile(rb"(\xef\xbb\xbf)?\s*\d+([ \t]+-?[\d.]+(e-?\d+)?){4}")
_NO_LESION = re.compile(
    r"_*(background|ignore|(normal |healthy )?skin|rulers?|scale|hairs?|marker|ink|sticker"
    r"|bubbles?|artifacts?|artefacts?)_*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Shape:
    label: str
    fill: Callable[[Size], Mask]


@dataclass(frozen=True)
class Drawing:
    """What one file holds for one image."""

    image: PureWindowsPath  # which takes either kind of slash
    size: Size | None  # None where the points are shares of the image's sides
    shapes: list[Shape]


def holds_outlines(path: Path) -> bool:
    return path.suffix.lower() in OUTLINE_SUFFIXES


def outlined_images(path: Path) -> list[PureWindowsPath]:
    """The images that a file outlines; none if it holds only boxes, or is of another kind."""
    return [drawing.image for found in _drawings(path).values() for drawing in found]


def read_outline(path: Path, image: str, size: Size | None) -> Mask:
    """The mask that the file gives to `image`, whose upright size is `size`."""
    drawing = _drawing_of(path, image)
    if len(labels := {shape.label.casefold() for shape in drawing.shapes}) > 1:
        raise UnusableMaskError(
            f"{path} outlines several kinds of thing in {drawing.image.name} "
            f"({some(sorted(labels))}); keep only the lesion's outlines."
        )
    if not (size := drawing.size or size):
        raise UnusableMaskError(f"{path} does not state its image's size; pass the image too.")
    try:
        if not 0 < size[0] * size[1] <= MAX_PIXELS:
            raise ValueError(f"an image of {size[1]}x{size[0]} pixels")
        mask = np.zeros(size, bool)
        for shape in drawing.shapes:
            mask |= shape.fill(size)
    except (ValueError, TypeError, LookupError, OSError) as error:
        raise _damaged(path, error) from None
    return mask


def _drawing_of(path: Path, image: str) -> Drawing:
    by_stem, wanted = _drawings(path), PureWindowsPath(image)
    if len(by_stem) == 1 and _stem(wanted) not in by_stem:
        (found,) = by_stem.values()  # a file for one image serves under any name
    else:
        found = by_stem.get(_stem(wanted), [])

    def shared_ending(drawing: Drawing) -> int:
        ends = [[part.casefold() for part in p.parts[::-1]] for p in (drawing.image, wanted)]
        return len(os.path.commonprefix(ends))  # noqa: RUF071 - of parts

    best = max(map(shared_ending, found), default=0)
    if len(found := [drawing for drawing in found if shared_ending(drawing) == best]) != 1:
        raise UnusableMaskError(
            f"{path} has {len(found) or 'no'} outlined images named {wanted.name or 'alone'}; "
            "export one set of COCO, LabelMe or YOLO polygons for each image."
        )
    return found[0]


def _stem(image: PureWindowsPath) -> str:
    return unicodedata.normalize("NFC", image.stem).casefold()


def _damaged(path: Path, error: Exception) -> UnusableMaskError:
    return UnusableMaskError(f"{path} has a damaged outline ({error!r}); export it again.")


def _drawings(path: Path) -> dict[str, list[Drawing]]:
    state = path.stat()
    if state.st_size > MAX_FILE_BYTES:
        return {}
    return _read(path.absolute(), state.st_size, state.st_mtime_ns)


@lru_cache(maxsize=4)  # a COCO file serves thousands of images
def _read(path: Path, *_state: int) -> dict[str, list[Drawing]]:
    by_stem = defaultdict(list)
    try:
        for drawing in _yolo(path) if path.suffix.lower() == ".txt" else _json(path):
            shapes = [shape for shape in drawing.shapes if not _NO_LESION.fullmatch(shape.label)]
            if shapes := [s for s in shapes if s.label.casefold() == "lesion"] or shapes:
                by_stem[_stem(drawing.image)].append(Drawing(drawing.image, drawing.size, shapes))
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise _damaged(path, error) from None
    return by_stem


def _json(path: Path) -> Iterator[Drawing]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError, RecursionError:
        return
    if isinstance(content, dict) and {"shapes", "imagePath"} <= content.keys():
        yield _labelme(content, path)
    elif isinstance(content, dict) and {"images", "annotations"} <= content.keys():
        yield from _coco(content)


def _size(height: Any, width: Any) -> Size | None:
    return (int(height), int(width)) if height and width else None


def _coco(content: dict[str, Any]) -> Iterator[Drawing]:
    names = {category["id"]: str(category["name"]) for category in content.get("categories", [])}
    shapes: dict[Any, list[Shape]] = defaultdict(list)
    for note in content["annotations"]:
        if not (outline := note.get("segmentation")):
            continue
        label = names.get(note.get("category_id"), str(note.get("category_id")))
        if isinstance(outline, dict):
            fills = [partial(fill_runs, outline["counts"])]
        else:
            parts = outline if isinstance(outline[0], list) else [outline]
            fills = [partial(fill_polygon, part) for part in parts if part]
        shapes[note["image_id"]] += [Shape(label, fill) for fill in fills]
    for image in content["images"] if shapes else []:
        size = _size(image.get("height"), image.get("width"))
        yield Drawing(PureWindowsPath(image["file_name"]), size, shapes[image["id"]])


def _labelme(content: dict[str, Any], path: Path) -> Drawing:
    shapes = [
        Shape(str(shape["label"]), partial(_fill_labelme, kind, shape))
        for shape in content["shapes"]
        if (kind := shape.get("shape_type") or "polygon")
        in ("polygon", "rectangle", "circle", "mask")
    ]
    # LabelMe names the file after its image; `imagePath` goes stale when both are renamed.
    size = _size(content.get("imageHeight"), content.get("imageWidth"))
    return Drawing(PureWindowsPath(path.name), size, shapes)


def _fill_labelme(kind: str, shape: dict[str, Any], size: Size) -> Mask:
    points: Array = np.array(shape["points"], float)
    if kind == "mask":  # a picture of the box between the two points
        canvas = PIL.Image.new("L", size[::-1])
        patch = PIL.Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"])
        canvas.paste(patch.convert("L"), (int(points[0, 0]), int(points[0, 1])))
        return np.asarray(canvas) > 0
    if kind == "circle":
        angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
        radius = np.hypot(*points[1] - points[0])
        points = points[0] + radius * np.column_stack([np.cos(angles), np.sin(angles)])
    elif kind == "rectangle" and len(points) == 2:
        (left, top), (right, bottom) = points
        points = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    return fill_polygon(points, size)


def _yolo(path: Path) -> Iterator[Drawing]:
    if not _YOLO_START.match(read_head(path)):
        return
    try:
        rows = [np.array(line.split(), float) for line in path.read_text("utf-8-sig").splitlines()]
    except ValueError:
        return
    # A class, then the points, and in a prediction a last number for its confidence.
    polygons = [(row[0], row[1 : len(row) - 1 + len(row) % 2]) for row in rows if len(row) >= 7]
    if all((np.abs(points - 0.5) < 0.6).all() for _, points in polygons):
        shapes = [Shape(f"class {kind:g}", partial(_fill_shares, p)) for kind, p in polygons]
        yield Drawing(PureWindowsPath(path.name), None, shapes)


def _fill_shares(points: Array, size: Size) -> Mask:
    return fill_polygon(points.reshape(-1, 2) * size[::-1], size)
