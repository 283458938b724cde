"""256-bit fingerprints that survive resizing, recompression, flips and quarter turns."""

from collections.abc import Iterator

import cv2
import numpy as np

from lesionlab.core.types import Array, Image
from lesionlab.images.geometry import resize

THUMBNAIL = (64, 64)
FINGERPRINT_BYTES = 32
MAX_DIFFERING_BITS = 32
_OF_DETAIL = 0.4  # nor may more bits differ than this share of a print's detail
# The lowest frequencies say only "a dark spot in the middle", which every lesion shares.
_FREQUENCIES = slice(2, 18)
_CHUNK = 2048
_MOST_COMPARED = 8  # for each word of a query


def fingerprint(image: Image) -> Array:
    """The signs of 16x16 middle cosine frequencies, packed into 32 bytes."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.packbits(cv2.dct(resize(grey, THUMBNAIL))[_FREQUENCIES, _FREQUENCIES] > 0)


def matching_pairs(queries: Array, known: Array) -> Array:
    """Index pairs (query, known) of fingerprints that show one picture; shape (pairs, 2).

    Only prints that share one of their sixteen 16-bit words are compared, which misses almost
    nothing at the few bits that recompression flips. Where many share a word, only those that also
    go on alike are, which keeps the search linear. Of identical known prints, only the first is
    reported.
    """
    return np.concatenate([np.empty((0, 2), np.intp), *matches_in_parts(queries, known)])


def matches_in_parts(queries: Array, known: Array) -> Iterator[Array]:
    """The rows of `matching_pairs`, for some of the queries at a time."""
    known, first = np.unique(known, axis=0, return_index=True)
    words = np.ascontiguousarray(known).view(np.uint16).T
    orders = np.argsort(_runs(words), axis=1)
    runs = np.take_along_axis(_runs(words), orders, axis=1)
    starts = [np.searchsorted(run >> 48, np.arange(2**16 + 1, dtype=np.uint64)) for run in runs]
    allowed = np.minimum(MAX_DIFFERING_BITS, _OF_DETAIL * _detail(words))
    for offset in range(0, len(queries), _CHUNK):
        found = []
        for turned in _symmetries(queries[offset : offset + _CHUNK]):
            sought = _runs(turned.view(np.uint16).T)
            for ours, run, order, start in zip(sought, runs, orders, starts, strict=True):
                word = (ours >> 48).astype(np.intp)
                low, counts = start[word], start[word + 1] - start[word]
                many = np.flatnonzero(counts > _MOST_COMPARED)
                middle = np.searchsorted(run, ours[many]) - _MOST_COMPARED // 2
                low[many] += (middle - low[many]).clip(0, counts[many] - _MOST_COMPARED)
                counts[many] = _MOST_COMPARED
                query = np.repeat(np.arange(len(word)), counts)
                within = np.arange(len(query)) - (counts.cumsum() - counts)[query]
                candidate = order[low[query] + within]
                differing = turned.view(np.uint64)[query] ^ known.view(np.uint64)[candidate]
                close = np.bitwise_count(differing).sum(axis=1) <= allowed[candidate]
                found.append((query[close] + offset) << 32 | first[candidate[close]])
        yield np.column_stack(np.divmod(np.unique(np.concatenate(found)), 1 << 32))


def _runs(words: Array) -> Array:
    """Each word with the three after it, as one number."""
    parts = [np.roll(words, -n, axis=0).astype(np.uint64) << 48 - 16 * n for n in range(4)]
    return np.bitwise_or.reduce(parts)


def _detail(words: Array) -> Array:
    """The bits that remain when each row of a print is guessed from one row or its negative.

    For a tiny spot on even skin almost none do, and any other spot in that place looks the same.
    """
    differing = (np.bitwise_count(words ^ row) for row in words)
    return np.min([np.minimum(d, 16 - d).sum(axis=0, dtype=np.uint8) for d in differing], axis=0)


def _symmetries(prints: Array) -> Iterator[Array]:
    """The prints of all eight flips and turns: mirroring negates the odd frequencies."""
    bits = np.unpackbits(prints, axis=1).reshape(-1, 16, 16)
    odd = (np.arange(16) % 2).astype(np.uint8)
    for turned in (bits, bits.swapaxes(1, 2)):
        for negated in (odd * 0, odd, odd[:, None], odd ^ odd[:, None]):
            yield np.packbits((turned ^ negated).reshape(-1, 256), axis=1)
