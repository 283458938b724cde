"""Finding other photographs of one lesion, and copies that were turned or cropped."""

import hashlib
import itertools
import tempfile
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lesionlab.core.cache import cache_key, recall, remember
from lesionlab.core.progress import Progress, log, silent, tracked
from lesionlab.core.shelf import Shelf
from lesionlab.core.types import Array
from lesionlab.core.version import __version__
from lesionlab.datasets.copies import ALL_PAIRED, WORTH_A_MESSAGE, Survey
from lesionlab.datasets.links import NO_LINKS, components
from lesionlab.datasets.lookalikes import MARK, MARKS, hashing, leading, lookalikes, marks_of
from lesionlab.features.keypoints import KEYPOINT, KEYPOINT_SIDE, find_keypoints, same_skin
from lesionlab.images.decode import read_image
from lesionlab.parallel.threads import ordered_map

_ALL_PAIRS_UP_TO = 40  # images
_CANDIDATES = 24  # for each image
_TRIED_AT_ONCE = 3  # of them; only an image that has found a repeat goes on to the next few
_SAVED_AT_ONCE = 1000
_PAIRS_IN_A_TASK = 50


def find_repeats(
    paths: Sequence[str], seen: Survey, wanted: Array | None = None, progress: Progress = silent
) -> Array:
    """Pairs of rows that show one patch of skin. Each joins a `wanted` row or a copy of one.

    The cache keeps each image's marks, each pair's verdict and the whole result.
    """
    files = [paths[row] for row in seen.rows]
    wanted = np.ones(len(files), bool) if wanted is None else wanted[seen.rows]
    whole = hashlib.sha256(b"".join(seen.keys) + wanted.tobytes()).hexdigest()
    key = cache_key("repeats by keypoints", __version__, whole)
    if (kept := recall([key]).get(key)) is None:
        if len(files) > WORTH_A_MESSAGE and progress is silent:
            log.info(
                "Looking for photographs of one lesion among %s images, as ids are missing; "
                "the result is kept.",
                f"{len(files):,}",
            )
        with tempfile.TemporaryFile() as file:
            matcher = _Matcher(files, seen.keys, Shelf(file, KEYPOINT), progress)
            if len(files) > _ALL_PAIRS_UP_TO:
                pairs = _search(matcher, np.searchsorted(seen.rows, seen.copies()), wanted)
            else:
                pairs = np.column_stack(np.triu_indices(len(files), 1))
                pairs = matcher.confirmed(pairs[wanted[pairs].any(axis=1)])
        remember({key: (kept := pairs.astype(np.int64).tobytes())})
    return seen.rows[np.frombuffer(kept, np.int64).reshape(-1, 2)]


class _Matcher:
    """Keypoints take 30 kB an image, so they wait on a shelf and stay out of the cache."""

    def __init__(
        self, files: list[str], keys: list[bytes], shelf: Shelf, progress: Progress
    ) -> None:
        self._files, self._keys, self._shelf, self._progress = files, keys, shelf, progress

    def _points(self, number: int) -> Array:
        if number not in self._shelf:
            decoded = read_image(self._files[number], (KEYPOINT_SIDE * 3 // 4, KEYPOINT_SIDE))
            self._shelf[number] = find_keypoints(decoded.image)
        return self._shelf[number]

    def marks(self, numbers: list[int]) -> Array:
        recipe = hashlib.sha256(hashing().tobytes()).hexdigest()
        keys = [cache_key("marks", recipe, self._keys[n].hex()) for n in numbers]
        marks, new = np.zeros((len(numbers), MARKS), MARK), []
        for start in range(0, len(keys), _SAVED_AT_ONCE):
            known = recall(some := keys[start : start + _SAVED_AT_ONCE])
            for row, key in enumerate(some, start):
                if key in known:
                    marks[row] = np.frombuffer(known[key], MARK)
                else:
                    new.append(row)
        np.empty(2**24, np.uint8)  # once glibc has freed this, it keeps SIFT's memory for reuse
        found = ordered_map(lambda row: (row, marks_of(self._points(numbers[row]))), new)
        found = tracked(found, len(new), "Finding keypoints", self._progress)
        while done := dict(itertools.islice(found, _SAVED_AT_ONCE)):
            marks[list(done)] = list(done.values())
            remember({keys[row]: marks[row].tobytes() for row in done})
        return marks

    def confirmed(self, pairs: Array) -> Array:
        def verdicts(some: list[tuple[int, bytes]]) -> list[tuple[bytes, bytes]]:
            return [
                (name, bytes([same_skin(*map(self._points, pairs[row].tolist()))]))
                for row, name in some
            ]

        names = [
            cache_key("one patch", __version__, self._keys[a].hex(), self._keys[b].hex())
            for a, b in pairs.tolist()
        ]
        known = recall(names)
        new = [(row, name) for row, name in enumerate(names) if name not in known]
        tasks = [new[n : n + _PAIRS_IN_A_TASK] for n in range(0, len(new), _PAIRS_IN_A_TASK)]
        matched = tracked(ordered_map(verdicts, tasks), len(tasks), "Matching", self._progress)
        judged = itertools.chain.from_iterable(matched)
        while done := dict(itertools.islice(judged, _SAVED_AT_ONCE)):
            remember(done)
            known |= done
        return pairs[np.array([known[name][0] for name in names], bool)]


def _search(matcher: _Matcher, copies: Array, wanted: Array) -> Array:
    """Try each image's likeliest candidates, and then the other pairs within each small group."""
    count = len(wanted)
    # One copy stands for all, or they would be each other's only candidates.
    _, originals, picture = np.unique(
        components(count, [copies]), return_index=True, return_inverse=True
    )
    wanted = np.isin(picture, picture[wanted])
    waiting = originals[lookalikes(matcher.marks(originals.tolist()), _CANDIDATES)]
    waiting = waiting[wanted[waiting].any(axis=1)]
    found, groups = [NO_LINKS], picture
    while len(waiting):
        tried = np.unique(np.sort(leading(waiting, _TRIED_AT_ONCE), axis=1), axis=0)
        found.append(matcher.confirmed(tried))
        groups = components(count, [copies, *found])
        untried = ~np.isin(np.sort(waiting, axis=1) @ [count, 1], tried @ [count, 1])
        apart = groups[waiting[:, 0]] != groups[waiting[:, 1]]
        waiting = waiting[untried & apart & np.isin(waiting[:, 0], found[-1])]
    sizes = np.bincount(groups)[groups]
    members = pd.Series(np.flatnonzero((sizes > 2) & (sizes <= ALL_PAIRED)))
    within = [
        pair
        for _, rows in members.groupby(groups[members])
        for pair in itertools.combinations(rows, 2)
        if wanted[list(pair)].any()
    ]
    found.append(matcher.confirmed(np.array(within, np.int64).reshape(-1, 2)))
    return np.unique(np.concatenate(found), axis=0)
