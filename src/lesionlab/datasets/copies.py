"""Finding the files that are copies of one picture, by content and by name."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lesionlab.core.cache import cache_key, file_stamp, recall, remember
from lesionlab.core.errors import UnreadableImageError
from lesionlab.core.progress import Progress, log, silent, tracked
from lesionlab.core.types import Array
from lesionlab.core.version import __version__
from lesionlab.datasets.links import NO_LINKS, fewest_links
from lesionlab.images.decode import read_image
from lesionlab.images.fingerprint import FINGERPRINT_BYTES, fingerprint, matches_in_parts
from lesionlab.parallel.threads import ordered_map

WORTH_A_MESSAGE = 500  # images
ALL_PAIRED = 8  # images of one picture or lesion; more are only chained
_DECODE_SIZE = (128, 128)
# Roboflow's and Augmentor's names, and ISIC's ids, hold the name of the original.
_ORIGINAL = re.compile(
    r".*(isic_\d{7}).*"
    r"|(.+?)(?:_(?:jpe?g|png|bmp|tiff?|webp))?\.rf\.\w+"
    r"|.+_original_(.+)\.\w+_[0-9a-f-]{36}"
)
_ALTERED = re.compile(
    r"^(copy of |aug(mented)?[ _-]?\d*[ _-])"
    r"|[ _-]+(copy|kopie|copie|copia|aug|[hv]?flip|mirror|rot|crop|resize|zoom)[a-z]*[\d ()_-]*$"
)


@dataclass(frozen=True)
class Survey:
    """What one look at each file shows. `keys` and `prints` follow `rows`."""

    rows: Array  # those that could be read
    keys: list[bytes]  # each changes whenever its file does
    prints: Array
    unreadable: dict[int, str]

    def among(self, chosen: Array) -> Survey:
        kept = chosen[self.rows]
        keys = list(itertools.compress(self.keys, kept))
        return Survey(self.rows[kept], keys, self.prints[kept], {})

    def copies(self) -> Array:
        """Pairs of rows that show one picture. Many copies of one are chained, not all paired."""
        key = cache_key("copies", __version__, hashlib.sha256(self.prints.tobytes()).hexdigest())
        if (kept := recall([key]).get(key)) is None:
            kept = _copies(self.prints).astype(np.int64).tobytes()
            remember({key: kept})
        return self.rows[np.frombuffer(kept, np.int64).reshape(-1, 2)]


def _copies(prints: Array) -> Array:
    few, chained = [], NO_LINKS
    for pairs in matches_in_parts(prints, prints) if len(prints) else ():
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        _, query, counts = np.unique(pairs[:, 0], return_inverse=True, return_counts=True)
        few.append(pairs[counts[query] < ALL_PAIRED])
        if len(many := pairs[counts[query] >= ALL_PAIRED]):
            chained = fewest_links(len(prints), [chained, many])
    return np.concatenate([*few, chained])


def survey(paths: Sequence[str], progress: Progress = silent) -> Survey:
    """Fingerprint each image. A file is decoded only if the cache has not seen it unchanged."""
    stamps = map(file_stamp, paths)
    keys = {
        row: cache_key("print", __version__, stamp) for row, stamp in enumerate(stamps) if stamp
    }
    unreadable = {
        row: "cannot be opened; check the path" for row in range(len(paths)) if row not in keys
    }
    known = recall(keys.values())
    new = [row for row, key in keys.items() if key not in known]
    if len(new) > WORTH_A_MESSAGE and progress is silent:
        log.info("Looking for copies among %s images; the result is kept.", f"{len(new):,}")
    looks = tracked(ordered_map(_look, (paths[row] for row in new)), len(new), "Reading", progress)
    for row, found in zip(new, looks, strict=True):
        if isinstance(found, str):
            unreadable[row] = found
            del keys[row]
        else:
            known[keys[row]] = found
    remember({keys[row]: known[keys[row]] for row in new if row in keys})
    prints = np.frombuffer(b"".join(known[key] for key in keys.values()), np.uint8)
    return Survey(
        np.array(list(keys), int),
        list(keys.values()),
        prints.reshape(-1, FINGERPRINT_BYTES),
        unreadable,
    )


def _look(path: str) -> bytes | str:
    try:
        decoded = read_image(path, _DECODE_SIZE)
    except UnreadableImageError as error:
        return error.reason
    if (decoded.image == decoded.image[0, 0]).all():  # every plain colour has the same fingerprint
        return hashlib.sha256(decoded.image[0, 0].tobytes()).digest()
    return fingerprint(decoded.image).tobytes()


def identical_pairs(first: Iterable[str], second: Iterable[str]) -> list[tuple[str, str]]:
    """The files of one list and the other that hold the same bytes, each content once."""

    def digests(paths: Iterable[str]) -> dict[bytes, str]:
        return {hashlib.sha256(Path(p).read_bytes()).digest(): p for p in paths if file_stamp(p)}

    others = digests(second)
    return [(path, others[key]) for key, path in digests(first).items() if key in others]


def originals_by_name(paths: Sequence[str]) -> list[str]:
    """The name of the picture that each file was made from, or "" if its name does not say.

    >>> originals_by_name(["a_jpg.rf.1f.jpg", "a.jpg", "b.jpg", "b_rot90.png", "c_aug1.png"])
    ['a', 'a', 'b', 'b', '']
    """
    stems = [path.rpartition(os.sep)[2].rpartition(".")[0].casefold() for path in paths]
    present, sources = set(stems), {}
    for stem in present:
        if named := _ORIGINAL.fullmatch(stem):
            sources[stem] = next(filter(None, named.groups()))
        elif _ALTERED.search(stem):
            shorter = itertools.accumulate(range(4), lambda s, _: _ALTERED.sub("", s), initial=stem)
            if (source := list(shorter)[-1]) in present:
                sources[stem] = source
    sources |= {source: source for source in sources.values()}
    return [sources.get(stem, "") for stem in stems]
