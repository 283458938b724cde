"""Finding copies of an image, and other photographs of the same lesion."""

import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lesionlab.core.errors import UnreadableImageError
from lesionlab.core.progress import Progress, tracked
from lesionlab.core.types import Array, Size
from lesionlab.features.keypoints import KEYPOINT, SAME_SKIN, agreeing_points, find_keypoints
from lesionlab.images.decode import read_image
from lesionlab.images.fingerprint import fingerprint, matching_pairs
from lesionlab.model.model import as_model
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.sample import Sample

_NEIGHBOURS = 16
_DIMENSIONS = 192
_SIMILARITIES_AT_ONCE = 20_000_000


@dataclass(frozen=True)
class Survey:
    pairs: dict[tuple[int, int], str]  # rows -> "copy" or "same lesion"
    sizes: list[Size | None]
    unreadable: dict[int, str]


def survey(paths: list[str], progress: Progress) -> Survey:
    """Copies match by fingerprint. Other photographs are sought among each image's neighbours in
    the bundled network's features, and confirmed by keypoints, which wait on disk meanwhile."""
    actions, lock = as_model(None).feature_actions(), threading.Lock()
    rows, unreadable, prints, vectors = [], {}, [], []
    sizes: list[Size | None] = []
    spans: list[tuple[int, int]] = []

    def look(path: str) -> tuple[Size, Array, Array, Array] | str:
        try:
            decoded = read_image(path, (300, 400))
        except UnreadableImageError as error:
            return error.reason
        sample = Sample(decoded.image, decoded.size)
        for action in actions:
            action(sample)
        assert sample.appearance is not None
        vector = np.concatenate([sample.appearance, np.sqrt(sample.features["embedding"].clip(0))])
        return (
            decoded.size,
            fingerprint(decoded.image),
            vector.astype(np.float16),
            find_keypoints(decoded.image),
        )

    with tempfile.TemporaryFile() as file:

        def keypoints(number: int) -> Array:
            with lock:
                file.seek(spans[number][0])
                return np.frombuffer(file.read(spans[number][1]), KEYPOINT)

        def confirmed(candidates: tuple[int, list[int]]) -> list[tuple[int, int]]:
            ours = keypoints(candidates[0])
            return [
                (candidates[0], n)
                for n in candidates[1]
                if agreeing_points(ours, keypoints(n)) >= SAME_SKIN
            ]

        for row, found in enumerate(
            tracked(ordered_map(look, paths), len(paths), "Reading images", progress)
        ):
            sizes.append(None if isinstance(found, str) else found[0])
            if isinstance(found, str):
                unreadable[row] = found
                continue
            rows.append(row)
            prints.append(found[1])
            vectors.append(found[2])
            spans.append((file.tell(), file.write(found[3].tobytes())))
        if len(rows) < 2:
            return Survey({}, sizes, unreadable)
        matches = tracked(
            ordered_map(confirmed, _candidates(vectors)), len(rows), "Matching", progress
        )
        pairs = {(rows[a], rows[b]): "same lesion" for found in matches for a, b in found}
    copies = np.sort(matching_pairs(np.array(prints), np.array(prints)), axis=1).tolist()
    return Survey(
        pairs | {(rows[a], rows[b]): "copy" for a, b in copies if a != b}, sizes, unreadable
    )


def _candidates(vectors: list[Array]) -> Iterator[tuple[int, list[int]]]:
    """Each image with the later ones that are among its neighbours, or have it among theirs."""
    sample = np.array(vectors[:: len(vectors) // 4000 + 1], np.float32)
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    standard = (sample - centre) / spread
    variances, directions = np.linalg.eigh(standard.T @ standard / len(sample))
    # Whitening lifts what is particular to one lesion above what its class and camera share.
    projection = (
        directions[:, -_DIMENSIONS:]
        / np.sqrt(variances[-_DIMENSIONS:].clip(0) + 1)
        / spread[:, None]
    )
    points = np.concatenate(
        [
            (np.array(vectors[n : n + 2000], np.float32) - centre) @ projection
            for n in range(0, len(vectors), 2000)
        ]
    )
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
    count, step = min(_NEIGHBOURS + 1, len(points)), max(1, _SIMILARITIES_AT_ONCE // len(points))
    nearest = np.concatenate(
        [
            np.argpartition(points[n : n + step] @ points.T, -count, axis=1)[:, -count:].copy()
            for n in range(0, len(points), step)
        ]
    )
    pairs = np.unique(
        np.sort(np.column_stack([np.arange(len(points)).repeat(count), nearest.ravel()]), axis=1),
        axis=0,
    )
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    for first, later in enumerate(
        np.split(pairs[:, 1], np.searchsorted(pairs[:, 0], np.arange(1, len(points))))
    ):
        yield first, later.tolist()
