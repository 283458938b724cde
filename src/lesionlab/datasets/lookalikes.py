"""Which images may show one patch of skin, found by sorting instead of by comparing all pairs.

Each keypoint becomes a 64-bit signature. Signatures that are neighbours in one of many sort orders
vote for a pair of images and a pose, and the pairs with the most votes for one pose are candidates
(after Charikar's search by permutations, and Lowe's voting on poses).
"""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lesionlab.core.shelf import Shelf
from lesionlab.core.types import Array
from lesionlab.features.keypoints import KEYPOINT_SIDE, MIDDLE, MOST_POINTS, mirrored

SIGNATURES = Path(__file__).with_name("signatures.npy")  # by benchmarks/learn_signatures.py
MARK = np.dtype([("bits", "<u8"), ("x", "i1"), ("y", "i1"), ("size", "u1"), ("angle", "u1")])
MARKS = 256  # for each image: its keypoints, then the largest of them mirrored; size 0 is a gap
_ORDERS = 60
_WINDOW = 2
_KEPT = 0.12  # matches for each signature and order, which keeps the work in step with the count
_FEWEST_KEPT = 120_000  # a small set can afford a wider search
_MOST_DIFFERING_BITS = 16
_AT_ONCE = 256 * MARKS
_CELL = 0.18 * KEYPOINT_SIDE  # shifts are told apart this finely
_FARTHEST = 0.6 * KEYPOINT_SIDE


@functools.cache
def hashing() -> Array:
    """A column for each bit: 128 weights for a descriptor, and the threshold of their sum."""
    return np.load(SIGNATURES).astype(np.float32)


def marks_of(points: Array) -> Array:
    """An image's keypoints in 3 kB."""
    largest = points[np.argsort(-abs(points["frame"]))[: MARKS - MOST_POINTS]]
    marks = np.zeros(MARKS, MARK)
    for start, part in ((0, points), (MOST_POINTS, mirrored(largest))):
        some = marks[start : start + len(part)]
        signs = part["descriptor"] @ hashing()[:-1] > hashing()[-1]
        some["bits"] = np.packbits(signs, axis=1).view("<u8")[:, 0]
        some["x"], some["y"] = part["place"].real.round(), part["place"].imag.round()
        some["size"] = (16 * np.log2(abs(part["frame"]))).clip(1, 255)
        some["angle"] = (np.angle(part["frame"]) * 128 / np.pi).round().astype(int) % 256
    return marks


def lookalikes(marks: Array, most: int) -> Array:
    """Rows of an image and a candidate, by image and the likeliest first; `most` for each.

    `marks` is images x MARKS.
    """
    count, marks = len(marks), marks.reshape(-1)
    starts = range(0, len(marks), _AT_ONCE)
    with tempfile.TemporaryFile() as file:
        shelf = Shelf(file, np.int64)
        for order, matches in enumerate(_matches(marks)):
            parts = np.split(matches, np.searchsorted(matches, np.array(starts[1:], int) << 32))
            for start, part in zip(starts, parts, strict=True):
                shelf[order, start] = part
        partners = np.zeros(len(marks), np.uint16)
        for start in starts:
            shelf[start] = distinct(np.concatenate([shelf[n, start] for n in range(_ORDERS)]))
            np.add.at(partners, np.concatenate(np.divmod(shelf[start], 1 << 32)), np.uint16(1))
        votes = [_votes(marks, *np.divmod(shelf[start], 1 << 32), partners) for start in starts]
    pairs, scores = map(np.concatenate, zip(*votes, strict=True))
    first, second = np.divmod(pairs, count)
    rows = np.column_stack([np.r_[first, second], np.r_[second, first]])
    rows = rows[np.lexsort((-np.tile(scores, 2), rows[:, 0]))]
    return leading(rows, most)


def leading(rows: Array, most: int) -> Array:
    """Of rows that are sorted by their first cell, the first few for each.

    >>> leading(np.array([[0, 7], [0, 5], [0, 6], [2, 1]]), 2).tolist()
    [[0, 7], [0, 5], [2, 1]]
    """
    return rows[np.arange(len(rows)) - np.searchsorted(rows[:, 0], rows[:, 0]) < most]


def distinct(values: Array) -> Array:
    values = np.sort(values)  # several times faster than the hashing in np.unique
    return values[_run_starts(values)]


def _run_starts(values: Array) -> Array:
    return np.flatnonzero(np.r_[True, values[1:] != values[:-1]][: len(values)])


def _matches(marks: Array) -> Iterator[Array]:
    """For each order, the closest neighbours: two positions in one number, sorted."""
    rng, position = np.random.default_rng(0), np.uint64(2 ** len(marks).bit_length() - 1)
    present = np.count_nonzero(marks["size"])
    keys, limit = np.empty(len(marks), np.uint64), None
    for _ in range(_ORDERS):
        shuffle = _bit_shuffle(rng)
        for start in range(0, len(marks), _AT_ONCE):
            some = marks[start : start + _AT_ONCE]
            words = some["bits"].copy().view("<u2").reshape(-1, 4).T
            key = (
                functools.reduce(np.bitwise_or, map(np.take, shuffle, words, strict=True))
                & ~position
            )
            key |= np.arange(start, start + len(some), dtype=np.uint64)
            key[some["size"] == 0] = np.iinfo(np.uint64).max
            keys[start : start + len(some)] = key
        keys.sort()
        keys &= position
        order = keys[:present].view(np.int64)
        if limit is None:
            counts = sum(np.bincount(d, minlength=65) for *_, d in _neighbours(marks, order))
            limit = min(
                int(np.searchsorted(np.cumsum(counts), max(_KEPT * present, _FEWEST_KEPT))),
                _MOST_DIFFERING_BITS,
            )
        found = [np.empty(0, np.int64)]
        for first, second, differing in _neighbours(marks, order):
            close = np.flatnonzero(differing <= limit)
            first, second = first[close], second[close]
            found.append(np.minimum(first, second) << 32 | np.maximum(first, second))
        yield np.sort(np.concatenate(found))


def _bit_shuffle(rng: np.random.Generator) -> list[Array]:
    """For each 16-bit quarter of a signature, where every value's bits go."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.uint64)
    places = np.uint64(1) << rng.permutation(64).astype(np.uint64).reshape(4, 2, 8)
    return [np.bitwise_or.outer(bits @ high, bits @ low).ravel() for high, low in places]


def _neighbours(marks: Array, order: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Positions that lie within the window, and the bits in which they differ, a part at a time."""
    for start in range(0, len(order), _AT_ONCE):
        some = order[start : start + _AT_ONCE + _WINDOW]
        bits = marks.take(some)["bits"].copy()
        for step in range(1, _WINDOW + 1):
            yield some[:-step], some[step:], np.bitwise_count(bits[:-step] ^ bits[step:])


def _votes(marks: Array, first: Array, second: Array, partners: Array) -> tuple[Array, Array]:
    """Pairs of images, as one number, and the weight of the matches that agree on one pose."""
    flipped = [positions % MARKS >= MOST_POINTS for positions in (first, second)]
    useful = (first // MARKS != second // MARKS) & ~(flipped[0] & flipped[1])
    first, second, side = first[useful], second[useful], (flipped[0] + 2 * flipped[1])[useful]
    ours, theirs = marks.take(first), marks.take(second)
    twist = (theirs["angle"] - ours["angle"]).astype(np.float32) / 256
    zoom = (theirs["size"].astype(np.float32) - ours["size"]) / 16
    half = np.exp2(zoom / 2)  # each image goes half way, so that their order does not matter
    cos, sin = half * np.cos(2 * np.pi * twist), half * np.sin(2 * np.pi * twist)
    across = theirs["x"] / half - (cos * ours["x"] - sin * ours["y"])
    down = theirs["y"] / half - (sin * ours["x"] + cos * ours["y"])
    # A point that matches many others, as on a hair or a ruler, says little about any of them,
    # and nor does one far from the lesion.
    crowd = partners[first].astype(np.float32) * partners[second]
    differing = np.bitwise_count(ours["bits"] ^ theirs["bits"]).astype(np.float32)
    weights = np.exp(-((differing / _MOST_DIFFERING_BITS) ** 2)) / np.sqrt(np.sqrt(crowd))
    radii = (np.hypot(m["x"], m["y"], dtype=np.float32) for m in (ours, theirs))
    weights /= (np.minimum(*radii) / MIDDLE).clip(1) ** 2
    pairs = (first // MARKS * (len(marks) // MARKS) + second // MARKS) << 2 | side
    near = across**2 + down**2 < _FARTHEST**2
    pose = [
        value[near] for value in (8 * twist, zoom + 8.5, across / _CELL + 8.5, down / _CELL + 8.5)
    ]
    found = []
    for offset in (0, 0.5):  # votes that one grid parts, the other may join
        cells = pairs[near]
        for value in pose:
            cells = cells << 3 | (value + offset).astype(np.uint8) & 7
        order = np.argsort(cells)
        starts = _run_starts(cells[order])
        several = np.diff(starts, append=len(cells)) > 1
        sums = np.add.reduceat(weights[near][order], starts)
        found.append((cells[order[starts[several]]] >> 14, sums[several]))
    pairs, scores = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((-scores, pairs))
    best = order[_run_starts(pairs[order])]
    return pairs[best], scores[best]
