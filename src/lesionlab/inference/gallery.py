"""Results as cards in a report or notebook, and as a figure."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lesionlab.core.errors import LesionlabError, UnreadableImageError
from lesionlab.core.files import write_text
from lesionlab.core.types import Image
from lesionlab.images.decode import read_image
from lesionlab.images.encode import jpeg_address
from lesionlab.model.model import Model
from lesionlab.parallel.threads import ordered_map
from lesionlab.reports.pages import in_frame, render
from lesionlab.segmentation.outline import simplified

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lesionlab.inference.result import Result

MOST_CARDS = 400
THUMBNAIL_SIDE = 300


def kind_of(status: str, flag: str) -> str:
    return status if status != "ok" else "flagged" if flag == "high" else "other"


class Gallery:
    """Counts every result and keeps the first MOST_CARDS to show: flagged, then refused, then the
    rest.
    """

    def __init__(self, most: int = MOST_CARDS) -> None:
        self.counts: Counter[str] = Counter()
        self._most = most
        self._kept: list[tuple[int, int, Any]] = []

    def add(self, result: Any) -> None:
        """Takes a Result, or a card that is already drawn."""
        fields = result if isinstance(result, dict) else vars(result)
        kind = kind_of(fields["status"], fields["flag"])
        self.counts[kind] += 1
        rank = ("flagged", "unsuitable", "unreadable", "other").index(kind)
        # A few refusals outrank everything, so that a flood of flags cannot hide them.
        spared = kind != "other" and self.counts[kind] <= self._most // 8
        heapq.heappush(self._kept, (1 if spared else -rank, -self.counts.total(), (rank, result)))
        if len(self._kept) > self._most:
            heapq.heappop(self._kept)

    def html(
        self, model: Model | None = None, picture_of: Callable[[str], str] | None = None
    ) -> str:
        chosen = [
            entry[2][1] for entry in sorted(self._kept, key=lambda entry: (entry[2][0], -entry[1]))
        ]

        def drawn(result: Any) -> dict[str, Any]:
            if not isinstance(result, dict):
                return card_of(result)
            return result | {"picture": picture_of(result["image"])} if picture_of else result

        cards = list(ordered_map(drawn, chosen))
        shown = Counter(kind_of(card["status"], card["flag"]) for card in cards)
        return render(
            "analysis.html",
            cards=cards,
            counts=self.counts,
            left_out=self.counts - shown,
            model=model and model.manifest,
        )

    def write(self, path: Path, model: Model) -> None:
        write_text(path, self.html(model))


def thumbnail(source: str | Image) -> str:
    """Empty for a file that cannot be read."""
    try:
        size = THUMBNAIL_SIDE * 3 // 4, THUMBNAIL_SIDE
        pixels = read_image(source, size).image if isinstance(source, str) else source
    except UnreadableImageError:
        return ""
    return jpeg_address(pixels, THUMBNAIL_SIDE)


def card_of(result: Result) -> dict[str, Any]:
    picture = ""
    if result.status != "unreadable":  # an upload's name must never be opened as a path
        picture = thumbnail(result.image if result.pixels is None else result.pixels)
    outline = simplified(result.outline)
    fields = (
        "image",
        "status",
        "reason",
        "prediction",
        "flag",
        "possible",
        "prior",
        "image_type",
        "scores",
        "measurements",
        "size",
    )
    return {name: getattr(result, name) for name in fields} | {
        "picture": picture,
        "outline": [] if outline is None else outline.tolist(),
    }


def results_html(results: Iterable[Result]) -> str:
    gallery = Gallery(most=24)
    for result in results:
        gallery.add(result)
    return in_frame(gallery.html())


def plot(result: Result) -> Figure:
    """Draw the outline, the heatmap and the scores of one image.

    Parameters
    ----------
    result
        What `analyze` gave for it.

    Returns
    -------
    Figure
        A Matplotlib figure. A notebook shows it when it is a cell's last value.

    Examples
    --------
    >>> plot(analyze("mole.jpg")).savefig("mole.png")  # doctest: +SKIP
    """
    from lesionlab.reports.plots import result_figure

    if result.size is None:
        raise LesionlabError(f"{result.image} cannot be drawn: {result.reason}.")
    return result_figure(
        result.picture((600, 800)),
        result.size,
        result.outline,
        result.heatmap(),
        result.scores,
        result.reason,
        result.flag,
    )
