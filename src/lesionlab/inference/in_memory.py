"""Results for a Python caller, whose images need not be files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from lesionlab.core.errors import UnreadableImageError
from lesionlab.core.files import AnyPath
from lesionlab.core.types import Size
from lesionlab.images.decode import Decoded
from lesionlab.images.sources import Pixels, decode, is_path, is_pixels
from lesionlab.inference.result import Result, Results
from lesionlab.parallel.threads import ordered_map


def one_or_many(source: object, results: Iterable[Result]) -> Result | Results:
    found = Results(results)
    return found[0] if is_pixels(source) or (is_path(source) and Path(source).is_file()) else found


def results_in_memory(
    images: Sequence[AnyPath | Pixels],
    task: Callable[[str, Decoded], Result],
    at_least: Size | None,
    workers: int | None = None,
) -> Iterator[Result]:
    def run(number: int) -> Result:
        image = images[number]
        name = str(image) if is_path(image) else f"array {number}" if images[1:] else "array"
        try:
            decoded = decode(image, at_least)
        except UnreadableImageError as error:
            return Result(name, "unreadable", error.reason)
        result = task(name, decoded)
        result.pixels = None if is_path(image) else decoded.image
        return result

    numbers = range(len(images))
    return ordered_map(run, numbers, workers) if images[1:] else map(run, numbers)
