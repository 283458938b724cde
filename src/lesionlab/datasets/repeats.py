"""Finding other photographs of one lesion, and copies that were turned or cropped."""

import hashlib
import itertools
import tempfile
import threading
from collections.abc import Sequence

import numpy as np

from lesionlab.core.cache import cache_key, file_stamp, recall, remember
from lesionlab.core.progress import Progress, log, silent, tracked
from lesionlab.core.types import Array
from lesionlab.datasets.copies import WORTH_A_MESSAGE, Survey
from lesionlab.features.keypoints import KEYPOINT, find_keypoints, same_skin
from lesionlab.images.decode import read_image
from lesionlab.model.file import BUNDLED
from lesionlab.parallel.threads import ordered_map

_DECODE_SIZE = (300, 400)
_ALL_PAIRS_UP_TO = 40  # images; among so few, matching every pair costs less than the network
_NEIGHBOURS = 16
_DIMENSIONS = 192
_SIMILARITIES_AT_ONCE = 20_000_000
_SAVED_AT_ONCE = 1000


def find_repeats(
    paths: Sequence[str], seen: Survey, wanted: Array | None = None, progress: Progress = silent
) -> Array:
    """Pairs of rows that show one patch of skin, at least one of them `wanted`.

    They are sought among each image's neighbours in the bundled network's features, and confirmed
    by keypoints. The cache keeps each image's features, each pair's verdict and the whole result.
    """
    files = [paths[row] for row in seen.rows]
    wanted = np.ones(len(files), bool) if wanted is None else wanted[seen.rows]
    whole = hashlib.sha256(b"".join(seen.keys) + wanted.tobytes()).hexdigest()
    key = cache_key("repeat pairs", file_stamp(str(BUNDLED)), whole)
    if (kept := recall([key]).get(key)) is None:
        if len(files) > WORTH_A_MESSAGE and progress is silent:
            log.info(
                "Looking for photographs of one lesion among %s images, as ids are missing. "
                "The first time takes minutes; the result is kept.",
                f"{len(files):,}",
            )
        pairs = (
            _neighbours(bundled_features(files, seen.keys, progress))
            if len(files) > _ALL_PAIRS_UP_TO
            else np.column_stack(np.triu_indices(len(files), 1))
        )
        pairs = pairs[wanted[pairs].any(axis=1)]
        kept = pairs[_confirmed(pairs, files, seen.keys, progress)].astype(np.int64).tobytes()
        remember({key: kept})
    return seen.rows[np.frombuffer(kept, np.int64).reshape(-1, 2)]


def bundled_features(files: list[str], keys: list[bytes], progress: Progress) -> list[Array]:
    """The bundled network's description of each file. `keys` are those of its `Survey`."""
    # Imported here, since a result from the cache needs no model.
    from lesionlab.model.model import as_model
    from lesionlab.pipeline.runner import run_steps, sample_of

    model = as_model(None)
    keys = [cache_key("features", model.digest, key.hex()) for key in keys]
    known = recall(keys)
    new = [n for n, key in enumerate(keys) if key not in known]
    actions = model.feature_actions() if new else []

    def describe(number: int) -> tuple[bytes, bytes]:
        decoded = read_image(files[number], _DECODE_SIZE)
        sample = run_steps(actions, sample_of(decoded))
        assert sample.appearance is not None
        vector = np.concatenate([sample.appearance, np.sqrt(sample.features["embedding"].clip(0))])
        return keys[number], vector.astype(np.float16).tobytes()

    found = tracked(ordered_map(describe, new), len(new), "Describing", progress)
    while some := dict(itertools.islice(found, _SAVED_AT_ONCE)):
        remember(some)
        known |= some
    return [np.frombuffer(known[key], np.float16) for key in keys]


def _confirmed(pairs: Array, files: list[str], keys: list[bytes], progress: Progress) -> Array:
    def name(pair: Array) -> bytes:
        return cache_key("same skin", keys[pair[0]].hex(), keys[pair[1]].hex())

    same = np.zeros(len(pairs), np.int8)
    for start in range(0, len(pairs), _SAVED_AT_ONCE):
        names = list(map(name, pairs[start : start + _SAVED_AT_ONCE]))
        known = recall(names)
        same[start : start + len(names)] = [known[n][0] if n in known else -1 for n in names]
    new = np.flatnonzero(same < 0)
    needed, lock = np.unique(pairs[new]).tolist(), threading.Lock()

    def points(number: int) -> bytes:
        return find_keypoints(read_image(files[number], _DECODE_SIZE).image).tobytes()

    # Keypoints take 50 kB an image, so they wait on disk and stay out of the cache.
    with tempfile.TemporaryFile() as file:
        found = tracked(ordered_map(points, needed), len(needed), "Finding keypoints", progress)
        spans = {n: (file.tell(), file.write(p)) for n, p in zip(needed, found, strict=True)}

        def stored(number: int) -> Array:
            with lock:
                file.seek(spans[number][0])
                return np.frombuffer(file.read(spans[number][1]), KEYPOINT)

        def verdicts(batch: Array) -> list[tuple[int, bool]]:
            return [(n, same_skin(*map(stored, pairs[n]))) for n in batch]

        batches = np.array_split(new, len(new) // _NEIGHBOURS + 1)
        matched = tracked(ordered_map(verdicts, batches), len(batches), "Matching", progress)
        judged = itertools.chain.from_iterable(matched)
        while some := dict(itertools.islice(judged, _SAVED_AT_ONCE)):
            same[list(some)] = list(some.values())
            remember({name(pairs[n]): bytes([verdict]) for n, verdict in some.items()})
    return same == 1


def _neighbours(vectors: list[Array]) -> Array:
    """The pairs of which either is among the other's nearest."""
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
    return pairs[pairs[:, 0] < pairs[:, 1]]
