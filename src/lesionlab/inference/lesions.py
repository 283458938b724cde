"""One answer for each lesion, from all of its photos."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from lesionlab.core.classes import find_class
from lesionlab.core.types import Array
from lesionlab.inference.analyzer import Analyzer
from lesionlab.inference.result import Result
from lesionlab.model.input_check import MIXED_LESIONS
from lesionlab.model.inputs import evidence_of
from lesionlab.model.judge import Finding

MILK10K_CLASSES = (
    *("AKIEC", "BCC", "BEN_OTH", "BKL", "DF", "INF", "MAL_OTH", "MEL", "NV", "SCCKA", "VASC"),
)


class Lesion(NamedTuple):
    """Lesion ids may repeat across patients."""

    lesion_id: str
    patient_id: str


class _Photo(NamedTuple):
    status: str
    finding: Finding | None  # None if it could not be read
    mixed: bool


class Lesions:
    """Collects results by lesion, and keeps only what combining them takes."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer, self._model = analyzer, analyzer.model
        self._photos: dict[Lesion, list[_Photo]] = {}
        scores = [f"p_{name}" for name in analyzer.classes]
        self.columns = ["lesion_id", "patient_id", "photos", "status", "reason", "prediction"]
        self.columns += ["flag", "possible", "prior", *scores]

    def add(self, lesion: Lesion, result: Result, metadata: Mapping[str, str]) -> None:
        evidence = evidence_of(self._model.inputs, metadata, len(self._model.classes))
        finding = Finding(result.unchecked_type, np.array(result.image_scores), evidence)
        self._photos.setdefault(lesion, []).append(
            _Photo(
                result.status,
                finding if result.image_scores else None,
                MIXED_LESIONS in result.reason,
            )
        )

    def rows(self) -> Iterator[dict[str, Any]]:
        """The rows of `lesions.csv`. A photo that was refused has no say."""
        analyzer = self._analyzer
        for lesion, photos in self._photos.items():
            used = [photo.finding for photo in photos if photo.finding and photo.status == "ok"]
            row: dict[str, Any] = lesion._asdict() | {"photos": len(used), "status": "ok"}
            left_out = len(photos) - len(used)
            reason = f"{left_out} of its {len(photos)} photos could not be judged" * bool(left_out)
            if not used:
                status = "unsuitable" if any(photo.finding for photo in photos) else "unreadable"
                yield row | {"status": status, "reason": reason, "flag": "not_assessed"}
                continue
            verdict, mixed = self._model.verdict(used), any(photo.mixed for photo in photos)
            scores = analyzer.weigh(verdict.scores)
            yield row | {
                "reason": "; ".join(filter(None, [reason, f"a photo {MIXED_LESIONS}" * mixed])),
                "prediction": analyzer.classes[scores.argmax()],
                # Such a photo is only accepted when it is flagged, and that warning stands.
                "flag": "high" if mixed else verdict.flag,
                "possible": "|".join(analyzer.possible(verdict)),
                "prior": analyzer.prior.name,
                **{f"p_{n}": s for n, s in zip(analyzer.classes, scores.tolist(), strict=True)},
            }

    def fits_milk10k(self) -> bool:
        return all(find_class(name, MILK10K_CLASSES) for name in self._analyzer.classes)

    def milk10k_rows(self) -> Iterator[dict[str, Any]]:
        """The challenge's table, which scores refused photos too. Other classes get 0."""
        names = [find_class(name, MILK10K_CLASSES) for name in self._analyzer.classes]
        for lesion, photos in self._photos.items():
            if findings := [photo.finding for photo in photos if photo.finding]:
                scores = against_the_best_other(
                    self._analyzer.weigh(self._model.verdict(findings).scores)
                )
                found = dict(zip(names, scores.tolist(), strict=True))
                yield {"lesion_id": lesion.lesion_id} | {
                    name: found.get(name, 0.0) for name in MILK10K_CLASSES
                }


def against_the_best_other(scores: Array) -> Array:
    """The challenge counts a class as predicted above 0.5, which this makes true of the top one.

    >>> against_the_best_other(np.array([0.45, 0.3, 0.25])).round(2).tolist()
    [0.6, 0.4, 0.36]
    """
    second, first = np.sort(scores)[-2:]
    return scores / (scores + np.where(scores == first, second, first))
