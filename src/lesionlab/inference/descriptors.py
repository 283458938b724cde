"""What a model sees in an image, as a point that can be compared with others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lesionlab.core.cache import cache_key, file_stamp, recall, remember
from lesionlab.core.errors import UnreadableImageError
from lesionlab.core.progress import Progress, silent, tracked
from lesionlab.core.types import Array
from lesionlab.core.version import __version__
from lesionlab.images.decode import Decoded, read_image
from lesionlab.model.model import Model
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.runner import sample_of

_DIMENSIONS = 64
_FITTED_ON = 2000
_SCORES_SHARE = 0.5  # of the similarity; the features give the rest
_AT_ONCE = 200


def describe(decoded: Decoded, model: Model) -> Array:
    """The roots of the scores, then the features, whose range asinh keeps within half floats."""
    model.raw_scores(sample := sample_of(decoded))
    features = [np.arcsinh(np.nan_to_num(vector.ravel())) for vector in sample.features.values()]
    return np.concatenate([np.sqrt(model.image_scores(sample)), *features]).astype(np.float16)


def network_features(decoded: Decoded, model: Model) -> Array:
    """The early and late features of a network, without its scores."""
    model.raw_scores(sample := sample_of(decoded))
    assert sample.appearance is not None
    late = np.sqrt(sample.features["embedding"].clip(0))
    return np.concatenate([sample.appearance, late]).astype(np.float16)


def describe_files(
    paths: Sequence[str],
    model: Model,
    progress: Progress = silent,
    describe: Callable[[Decoded, Model], Array] = describe,
) -> list[Array | None]:
    """None for an unreadable file. The user's cache keeps the rest, so a file is described once."""
    kind = describe.__name__, __version__, model.digest
    keys = [cache_key(*kind, file_stamp(path)) for path in paths]
    known, fresh = recall(keys), {}
    missing = {key: path for key, path in zip(keys, paths, strict=True) if key not in known}

    def content(path: str) -> bytes:
        try:
            return describe(read_image(path, model.recipe.input_size()), model).tobytes()
        except UnreadableImageError:
            return b""

    described = tracked(ordered_map(content, missing.values()), len(missing), "Indexing", progress)
    for key, descriptor in zip(missing, described, strict=True):
        if descriptor:
            known[key] = fresh[key] = descriptor
        if len(fresh) >= _AT_ONCE:  # an interrupted run loses little
            remember(fresh)
            fresh.clear()
    remember(fresh)
    return [np.frombuffer(known[key], np.float16) if key in known else None for key in keys]


@dataclass(frozen=True)
class Space:
    """Few dimensions, in which the dot product of two places is their similarity."""

    classes: int
    centre: Array
    axes: Array  # the principal axes of the standardised features

    @classmethod
    def fitted(cls, descriptors: Sequence[Array], classes: int) -> Space:
        step = -(-len(descriptors) // _FITTED_ON)
        features = np.array(descriptors[::step], np.float32)[:, classes:]
        centre, spread = features.mean(axis=0), features.std(axis=0)
        spread += 0.01 * spread.sum() / max(1, len(spread)) + 1e-6
        axes = np.linalg.svd((features - centre) / spread, full_matrices=False)[2][:_DIMENSIONS]
        return cls(classes, centre, (axes / spread).T)

    def place(self, descriptors: Array) -> Array:
        scores, features = np.split(descriptors.astype(np.float32), [self.classes], axis=-1)
        features = _unit((features - self.centre) @ self.axes)
        parts = [_SCORES_SHARE**0.5 * scores, (1 - _SCORES_SHARE) ** 0.5 * features]
        return _unit(np.concatenate(parts, axis=-1))

    def place_all(self, descriptors: Sequence[Array]) -> Array:
        starts = range(0, len(descriptors), _FITTED_ON)
        return np.vstack([self.place(np.array(descriptors[n : n + _FITTED_ON])) for n in starts])


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-12))
