"""One image through one model: the code behind the command, the Python call and the page."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from lesionlab.core.classes import choose_classes, find_class
from lesionlab.core.errors import LesionlabError, UnreadableImageError, some
from lesionlab.core.files import AnyPath
from lesionlab.core.text import PHOTO_NOTE
from lesionlab.core.types import Array, Mask
from lesionlab.features.abcd import measurement_names
from lesionlab.features.frame import look_at_frame
from lesionlab.images.decode import Decoded, read_image, read_mask
from lesionlab.images.geometry import resize, to_stored
from lesionlab.inference.batch.outputs import write_png
from lesionlab.inference.batch.runner import Item
from lesionlab.inference.result import Result
from lesionlab.inference.scale import measure_lesion
from lesionlab.model.inputs import unusable_inputs
from lesionlab.model.judge import Verdict
from lesionlab.model.model import Model
from lesionlab.pipeline.runner import sample_of
from lesionlab.segmentation.outline import fill_outline, largest_outline, simplified, trace_outline

VIEWS = (1, 2, 4, 8)


@dataclass(frozen=True)
class Prior:
    name: str
    shares: tuple[float, ...]

    @classmethod
    def of(cls, prior: AnyPath | Mapping[str, float], model: Model) -> Prior:
        if prior in ("equal", "training"):
            return cls(
                str(prior),
                tuple(model.priors) if prior == "training" else (1.0,) * len(model.classes),
            )
        name, given = (
            ("given", prior)
            if isinstance(prior, Mapping)
            else (Path(prior).name, _read_prior(Path(prior), model.classes))
        )
        shares = {find_class(label, model.classes): share for label, share in given.items()}
        if (
            set(shares) != set(model.classes)
            or not all(0 <= s < math.inf for s in shares.values())
            or not any(shares.values())
        ):
            raise LesionlabError(
                f"The prior {name} must give a share or count for each of "
                f"{some(model.classes, 30)}, and no other class."
            )
        return cls(name, tuple(float(shares[label]) for label in model.classes))


def _read_prior(path: Path, classes: list[str]) -> dict[str, float]:
    from lesionlab.datasets.shares import read_shares

    if not path.is_file():
        raise LesionlabError(
            f"--prior must be equal, training or a table of classes and shares; {path} is none."
        )
    return read_shares(path, classes)


@dataclass(frozen=True)
class Analyzer:
    model: Model
    prior: Prior
    input_check: bool = True
    scores_only: bool = False
    mm_per_pixel: float | None = None
    views: int = 1
    stages: bool = False
    stored_frame: bool = False
    outline_refused: bool = False
    among: Sequence[str] | None = None  # score among these classes only

    def __post_init__(self) -> None:
        check_scale(self.mm_per_pixel)
        if self.views not in VIEWS:
            raise LesionlabError(f"--views must be one of {some(VIEWS)}, not {self.views}.")
        if not any(self.prior.shares[n] for n in self.positions):
            raise LesionlabError("The prior gives none of --classes a share; change one of them.")
        self.model.actions  # noqa: B018 - a damaged graph should fail once, before any work

    @cached_property
    def classes(self) -> list[str]:
        """Those that are scored. The flag always rests on all of the model's."""
        return among(self.among, self.model.classes)

    @cached_property
    def positions(self) -> list[int]:
        return [self.model.classes.index(name) for name in self.classes]

    @cached_property
    def weights(self) -> Array:
        """The prior's share of each of the model's classes; zero for those that are not scored."""
        return np.isin(self.model.classes, self.classes) * self.prior.shares

    def weigh(self, balanced: Array) -> Array:
        """The model's scores under the prior, among `classes`."""
        weighted = (balanced.clip(1e-300) * self.weights)[self.positions]
        return weighted / weighted.sum()

    def possible(self, verdict: Verdict) -> list[str]:
        """The classes that cannot be ruled out, likeliest first. The prediction is always one."""
        order = np.argsort(-self.weigh(verdict.scores), kind="stable")
        kept = verdict.possible[self.positions]
        kept[order[0]] = verdict.possible.any()
        return [self.classes[n] for n in order if kept[n]]

    def columns(self) -> list[str]:
        measured = (
            [] if self.scores_only else measurement_names(millimetres=self.mm_per_pixel is not None)
        )
        scores = [f"p_{name}" for name in self.classes]
        return [
            "image",
            "status",
            "reason",
            "prediction",
            "flag",
            "prior",
            *scores,
            "mask",
            *measured,
            "image_type",
            "possible",
        ]

    def settings(self) -> str:
        return str([self.model.digest, *(getattr(self, f.name) for f in fields(self)[1:])])

    def decode(self, source: str | bytes) -> Decoded:
        return read_image(source, self.model.recipe.input_size())

    def __call__(self, item: Item) -> Result:
        decoded = self.decode(item.path)
        result, mask = self.analyze(
            item.name, decoded, given_mask(item, decoded), dict(item.metadata)
        )
        if item.mask_out:
            save_mask(result, mask, item.mask_out, decoded.orientation if self.stored_frame else 1)
        if item.stages_out:
            from lesionlab.reports.pictures import contact_sheet

            write_png(item.stages_out, contact_sheet(result.stages))
            result.stages = {}
        return result

    def analyze(
        self,
        name: str,
        decoded: Decoded,
        mask: Mask | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> tuple[Result, Mask | None]:
        """The result, and its mask at full size. A given `mask` replaces the model's outline."""
        model = self.model
        sample = sample_of(decoded, metadata, views=self.views, stages=self.stages)
        model.raw_scores(sample)
        verdict = model.assess(sample, self.weights)
        weighted, flag = self.weigh(verdict.scores), verdict.flag
        evidence = None if sample.evidence is None else sample.evidence[self.positions]
        result = Result(
            name,
            size=decoded.size,
            unchecked_scores=weighted.tolist(),
            image_scores=model.image_scores(sample).tolist(),
            unchecked_type=sample.image_type,
            stages=sample.stages or {},
        )
        if mask is not None:
            sample.sees_lesion = bool(mask.any())
        if self.input_check and (reason := model.check(sample, look_at_frame(decoded.image), flag)):
            result.status, result.reason = "unsuitable", reason
        else:
            result.scores = dict(zip(self.classes, result.unchecked_scores, strict=True))
            result.prediction, result.prior = self.classes[int(weighted.argmax())], self.prior.name
            sample.notes += [PHOTO_NOTE] * (sample.image_type == "clinical")
            sample.notes += unusable_inputs(model.inputs, [sample.metadata])
            result.flag, result.reason = flag, "; ".join(sample.notes)
            result.image_type, result.possible = sample.image_type, self.possible(verdict)
        outlined = sample.mask is not None or mask is not None
        if self.scores_only or not outlined or not (result.scores or self.outline_refused):
            result.evidence = evidence if result.scores and not self.scores_only else None
            return result, None
        if mask is None:
            assert sample.mask is not None
            result.outline = trace_outline(sample.mask, decoded.size)
            mask = fill_outline(result.outline, decoded.size)
        else:
            result.outline = largest_outline(mask)
        if result.scores:
            result.evidence = evidence
            result.measurements = measure_lesion(decoded, mask, self.mm_per_pixel)
            if not result.measurements:
                result.reason = "; ".join(
                    [*sample.notes, "no lesion was outlined, so there are no measurements"]
                )
        return result, mask


def among(names: Sequence[str] | None, classes: list[str]) -> list[str]:
    """The classes that `--classes` leaves."""
    chosen = classes if names is None else choose_classes(names, classes, "--classes")
    if len(chosen) < 2:
        raise LesionlabError("--classes needs at least two classes, such as MEL,NV.")
    return chosen


def check_scale(mm_per_pixel: float | None) -> None:
    if mm_per_pixel is not None and not 0 < mm_per_pixel < 1e6:
        raise LesionlabError(f"--mm-per-pixel must be a positive number, not {mm_per_pixel}.")


def given_mask(item: Item, decoded: Decoded) -> Mask | None:
    if not item.given_mask:
        return None
    try:
        mask = read_mask(item.given_mask, decoded)
    except UnreadableImageError as error:
        raise UnreadableImageError(item.name, f"its mask {error}") from None
    return resize(mask, decoded.size)


def save_mask(result: Result, mask: Mask | None, path: str, turn: int) -> None:
    write_png(path, None if mask is None else to_stored(mask, turn))
    if mask is not None:
        result.mask_file, result.mask_turn = path, turn
        result.outline = simplified(result.outline)  # the file now holds the exact one
