"""The look that all figures share, and writing one as SVG and PDF."""

import io
import warnings
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lesionlab.core.files import replacing
from lesionlab.core.progress import log
from lesionlab.core.text import printable
from lesionlab.images.encode import data_address

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "lesionlab",
    "text.parse_math": False,  # users' names stay text
    "text.usetex": False,
}
# No dates, so that a rerun gives the same bytes. The title marks the file as ours.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Title": "lesionlab", **dict.fromkeys(("Creator", "Date", "Format", "Type"))},
    "pdf": {"Creator": "lesionlab", "CreationDate": None},
}
# A PDF's metadata is at its end, so the mark goes in the comment that only says "binary".
_PDF_COMMENTS = b"%\xac\xdc \xab\xba\n", b"%\xec\xe5\xf3\xe9\xef\n"


def figure_files(out: Path, names: Iterable[str]) -> list[Path]:
    return [out / "figures" / f"{name}.{kind}" for name in names for kind in _METADATA]


def short(text: object, most: int = 30) -> str:
    """A user's text on one line, without the control characters that XML forbids.

    >>> short("a" * 40, 9), short("b" + chr(1))
    ('aaaa…aaaa', 'b\\\\x01')
    """
    whole, half = printable(text), (most - 1) // 2
    return whole if len(whole) <= most else f"{whole[:half]}…{whole[-half:]}"


class Chart:
    """A figure that is drawn when it is first needed. A flattered one says so wherever it goes."""

    def __init__(self, title: str, draw: Callable[[], "Figure"], flattered: bool = False) -> None:
        self.title, self._draw, self._flattered = title, draw, flattered

    @cached_property
    def _figure(self) -> "Figure":
        figure = self._draw()
        if self._flattered:
            figure.text(0.01, 0.01, "LEAKY", color=COLOURS[0], weight="bold", size=8)
        return figure

    def _render(self, kind: str) -> bytes:
        import matplotlib

        with matplotlib.rc_context(STYLE), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self._figure.savefig(file := io.BytesIO(), format=kind, metadata=_METADATA[kind])
        if kind == "pdf" and any("missing from font" in str(w.message) for w in caught):
            log.warning("%s: the PDF's font lacks some of the letters; use the SVG.", self.title)
        return file.getvalue()

    @cached_property
    def _svg(self) -> bytes:
        return self._render("svg")

    @property
    def address(self) -> str:
        return data_address("image/svg+xml", self._svg)

    def save(self, out: Path, name: str) -> None:
        contents = self._svg, self._render("pdf").replace(*_PDF_COMMENTS, 1)
        for path, content in zip(figure_files(out, [name]), contents, strict=True):
            with replacing(path) as temporary:
                temporary.write_bytes(content)
