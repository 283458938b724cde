"""The labelled images of a collection that look most like a new one to a model."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from lesionlab.core.cache import file_stamp
from lesionlab.core.errors import LesionlabError, UnreadableImageError, some
from lesionlab.core.files import AnyPath
from lesionlab.core.progress import Progress, log, silent
from lesionlab.core.types import Array, Image
from lesionlab.datasets.loading import as_dataset
from lesionlab.datasets.tables import id_key, per_value
from lesionlab.features.keypoints import KEYPOINT_SIDE, find_keypoints, same_skin
from lesionlab.images.decode import Decoded, from_array, read_image
from lesionlab.images.fingerprint import fingerprint, matching_pairs
from lesionlab.inference.descriptors import Space, describe, describe_files
from lesionlab.model.model import Model, as_model

if TYPE_CHECKING:
    from lesionlab.datasets.dataset import Dataset

_SHORTLIST = 200
_PHOTOS_CHECKED = 3  # of each lesion, for being the very lesion that is asked about


@dataclass(frozen=True)
class Case:
    path: str
    label: str
    similarity: float  # a cosine: 1 for the same picture


class Reference:
    """An index of labelled images, for finding the cases that are most like a new one.

    Each image is run through the model once; the user's cache keeps the result.

    Parameters
    ----------
    data
        A data set, folder or label table. Its unlabelled and `test` rows are left out.
    model
        The model that judges likeness, or its file. Default: the bundled model.
    progress
        Called while images are indexed.

    Examples
    --------
    >>> reference = Reference("labelled/")  # doctest: +SKIP
    >>> cases = reference.similar("mole.jpg", lesion="L17")  # doctest: +SKIP
    >>> [case.label for case in cases], reference.vote(cases)  # doctest: +SKIP
    """

    def __init__(
        self,
        data: "Dataset | AnyPath",
        model: Model | AnyPath | None = None,
        *,
        progress: Progress = silent,
    ) -> None:
        self.model = as_model(model)
        data = as_dataset(data)
        data = data.subset((data.table["label"] != "") & (data.table["split"] != "test"))
        described = describe_files(data.table["path"].tolist(), self.model, progress)
        if unread := [p for p, d in zip(data.table["path"], described, strict=True) if d is None]:
            log.warning("%s reference images cannot be read (%s).", len(unread), some(unread, 3))
        if len(unread) == len(data):
            raise LesionlabError("The reference has no labelled images; give it a label table.")
        self.index(data.subset(np.array([d is not None for d in described])), described)

    def index(self, data: "Dataset", described: list[Array | None]) -> None:
        descriptors = [descriptor for descriptor in described if descriptor is not None]
        self._space = Space.fitted(descriptors, len(self.model.classes))
        self._places = self._space.place_all(descriptors)
        self._paths, self._labels = (data.table[c].tolist() for c in ("path", "label"))
        self._patients, self._lesion_ids = (
            per_value(data.table[column], id_key).to_numpy(str) for column in ("patient", "lesion")
        )
        self._lesions = data.lesions
        self._lesion_counts = Counter(dict(zip(self._lesions, self._labels, strict=True)).values())

    def similar(
        self,
        image: AnyPath | Image | Decoded,
        count: int = 5,
        *,
        patient: str = "",
        lesion: str = "",
    ) -> list[Case]:
        """The nearest photograph of each of the nearest lesions, but never of the image's own.

        That lesion is known by its ids, and by pictures that are copies or show the same skin.

        Parameters
        ----------
        image
            A file or an RGB array.
        count
            How many cases to give.
        patient, lesion
            The image's own ids, if it has any.

        Returns
        -------
        list of Case
            The nearest first, each with its `path`, `label` and `similarity`.
        """
        if not isinstance(image, Decoded):
            image = from_array(image) if isinstance(image, np.ndarray) else read_image(image)
        marks = _marks(image.image)
        cases: list[Case] = []
        for photos in self.nearest(describe(image, self.model), patient, lesion):
            if not any(_is_same(marks, case.path) for case in photos[:_PHOTOS_CHECKED]):
                cases.append(photos[0])
            if len(cases) >= count:
                break
        return cases

    def nearest(
        self, descriptor: Array, patient: str = "", lesion: str = ""
    ) -> Iterator[list[Case]]:
        """Each lesion's photographs, nearest first, except the lesion with these ids."""
        similarity = self._places @ self._space.place(descriptor)
        if lesion:
            rows = np.flatnonzero(self._lesion_ids == id_key(lesion))
            if patient:  # lesion ids repeat across patients
                rows = rows[np.isin(self._patients[rows], ["", id_key(patient)])]
            similarity[rows] = -np.inf
        shortlist = np.argpartition(-similarity, min(_SHORTLIST, len(similarity)) - 1)[:_SHORTLIST]
        by_lesion: dict[int, list[Case]] = {}
        for row in shortlist[np.argsort(-similarity[shortlist])]:
            if similarity[row] > -np.inf:
                case = Case(self._paths[row], self._labels[row], float(similarity[row]))
                by_lesion.setdefault(self._lesions[row], []).append(case)
        return iter(by_lesion.values())

    def vote(self, cases: list[Case]) -> str:
        """The leading label. As in the scores, a class does not gain by being common."""
        weights = {case.label: 0.0 for case in cases}
        for case in cases:
            weights[case.label] += self._lesion_counts[case.label] ** -0.5
        return max(weights, key=weights.__getitem__, default="")


def _marks(image: Image) -> tuple[Array, Array]:
    return fingerprint(image)[None], find_keypoints(image)


@lru_cache(maxsize=1000)
def _file_marks(path: str, stamp: str) -> tuple[Array, Array]:
    return _marks(read_image(path, (KEYPOINT_SIDE * 3 // 4, KEYPOINT_SIDE)).image)


def _is_same(marks: tuple[Array, Array], path: str) -> bool:
    try:
        prints, points = _file_marks(path, file_stamp(path))
    except UnreadableImageError:
        return True  # it has gone since it was indexed, and cannot be shown either
    return same_skin(marks[1], points) or len(matching_pairs(marks[0], prints)) > 0
