"""`change`: two visits compared, in words, figures and pictures."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lesionlab.core.files import AnyPath, write_json, write_text
from lesionlab.core.outputs import Outputs
from lesionlab.core.types import Image
from lesionlab.images.decode import from_array, read_image, read_mask
from lesionlab.images.encode import jpeg_address
from lesionlab.inference.visits import SIDE, Difference, Visit, compare_visits
from lesionlab.model.model import Model, as_model
from lesionlab.reports.pages import in_frame, render
from lesionlab.reports.pictures import CHANGE_COLOURS, change_map, outlined

# Where 19 of 20 repeat photographs of one lesion fall: `benchmarks/workbench.py noise`.
AREA_NOISE = (0.91, 1.1)
COLOUR_NOISE = 12.0


@dataclass(frozen=True)
class Change(Difference):
    """What `change` found.

    Attributes
    ----------
    aligned : bool
        Whether the skin around the lesion matched.
    area_ratio : float or None
        The later area over the earlier one; None if there is no figure.
    colour_change : float or None
        The mean CIELAB distance where both photographs show lesion.
    runs_off_frame : bool
        Whether only the part of the lesion that is in both photographs was compared.
    reason : str
        Why there is no figure.
    """

    def summary(self) -> dict[str, bool | float | str | list[float] | None]:
        """The content of `change.json`."""
        visits = {"before": self.before, "after": self.after}
        return {
            "aligned": self.aligned,
            "area_ratio": self.area_ratio,
            "area_noise": list(AREA_NOISE),
            "colour_change": self.colour_change,
            "colour_noise": COLOUR_NOISE,
            "runs_off_frame": self.runs_off_frame,
            "reason": self.reason,
            **{key: visit.name for key, visit in visits.items()},
            **{f"{k}_outline": "model" if v.by_model else "given" for k, v in visits.items()},
        }

    def sentences(self) -> list[str]:
        """The result in words, with the noise that it must be judged against."""
        caution = "No result here shows that a lesion is harmless."
        if self.area_ratio is None:
            failure = "There is no figure" if self.aligned else "The photos could not be aligned"
            return [f"{failure}: {self.reason}.", caution]
        low, high = AREA_NOISE
        verdict = "this cannot be told from" if low <= self.area_ratio <= high else "this is beyond"
        cut = "The lesion runs off a frame, so only the part in both photos is compared."
        return [
            f"The area changed by {self.area_ratio - 1:+z.0%} (a ratio of {self.area_ratio:.2f}).",
            f"Of 20 repeat photos of one lesion, 19 give from {low:.2f} to {high:.2f}, so "
            f"{verdict} the noise.",
            f"The colour differs by {self.colour_change:.1f} ΔE on average; repeat photos differ "
            f"by up to {COLOUR_NOISE:.0f}.",
            *[cut] * self.runs_off_frame,
            caution,
        ]

    def map(self) -> Image | None:
        """What grew, shrank or changed colour, drawn on the later visit."""
        if self.recoloured is None:
            return None
        recoloured = self.recoloured > COLOUR_NOISE
        return change_map(self.after.image, self.before.lesion, self.after.lesion, recoloured)

    def html(self, template: str = "change.html") -> str:
        pictures = {
            "before": outlined(self.before.image, self.before.lesion),
            "after": outlined(self.after.image, self.after.lesion),
            "map": self.map(),
        }
        addresses = {k: jpeg_address(p, SIDE, 92) for k, p in pictures.items() if p is not None}
        return render(template, change=self, pictures=addresses, colours=CHANGE_COLOURS)

    def _repr_html_(self) -> str:
        return in_frame(self.html())


def change(
    before: AnyPath | Image,
    after: AnyPath | Image,
    model: Model | AnyPath | None = None,
    *,
    before_mask: AnyPath | None = None,
    after_mask: AnyPath | None = None,
    out: AnyPath | None = None,
) -> Change:
    """Compare two photographs of one lesion, aligned by the skin around it.

    Parameters
    ----------
    before, after
        The earlier and the later photograph, each a file or an RGB array.
    model
        The model that outlines the lesion, or its file. Default: the bundled model.
    before_mask, after_mask
        Mask files that replace the model's outlines.
    out
        A folder for `change.json` and `report.html`.

    Returns
    -------
    Change
        The change in area and colour, or the reason why there is no figure.

    Examples
    --------
    >>> found = change("2023.jpg", "2024.jpg")  # doctest: +SKIP
    >>> found.aligned, found.area_ratio  # doctest: +SKIP
    """
    files = [source for source in (before, after) if not isinstance(source, np.ndarray)]
    written = [Path(out, name) for name in ("change.json", "report.html")] if out else []
    outputs = Outputs("change", written, files, inputs=[*files, before_mask, after_mask])
    model = as_model(model)
    found = change_between(
        _visit(before, before_mask, model), _visit(after, after_mask, model), model
    )
    if written:
        with outputs.writing():
            write_json(written[0], found.summary())
            write_text(written[1], found.html())
    return found


def change_between(before: Visit, after: Visit, model: Model) -> Change:
    return Change(**vars(compare_visits(before, after, model)))


def _visit(source: AnyPath | Image, mask: AnyPath | None, model: Model) -> Visit:
    if isinstance(source, np.ndarray):
        name, decoded = "array", from_array(source)
    else:
        name, decoded = os.fspath(source), read_image(source, (SIDE * 3 // 4, SIDE))
    return Visit.of(name, decoded, model, None if mask is None else read_mask(mask, decoded))
