"""The searches for repeats and copies, which must not compare all pairs."""

import cv2
import numpy as np
import pytest
from draw import draw_lesion

from lesionlab.datasets.copies import ALL_PAIRED, Survey
from lesionlab.datasets.links import components, fewest_links
from lesionlab.datasets.lookalikes import leading, lookalikes, marks_of
from lesionlab.features.keypoints import find_keypoints
from lesionlab.images.fingerprint import FINGERPRINT_BYTES, matching_pairs


def test_a_turned_or_mirrored_photograph_is_the_first_candidate():
    images = [draw_lesion(n, size=(180, 240))[0] for n in range(30)]
    for n, image in enumerate(images[:10]):
        turned = cv2.warpAffine(image, cv2.getRotationMatrix2D((120, 90), 15 * n, 1.1), (240, 180))
        images.append(turned[:, :: 1 if n % 2 else -1])
    marks = np.array([marks_of(find_keypoints(image)) for image in images])
    first = dict(leading(lookalikes(marks, 24), 1).tolist())
    assert [first[30 + n] for n in range(10)] == list(range(10))


def test_images_without_keypoints_have_no_candidates():
    blank = marks_of(find_keypoints(np.full((90, 120, 3), 180, np.uint8)))
    assert len(lookalikes(np.array([blank] * 50), 24)) == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_fewest_links_join_what_all_links_join(seed):
    links = np.random.default_rng(seed).integers(60, size=(70, 2))
    fewest = fewest_links(60, [links])
    assert list(components(60, [fewest])) == list(groups := components(60, [links]))
    assert len(fewest) == 60 - len(set(groups))


def flipped(prints, bits, rng):
    changed = np.unpackbits(prints, axis=1)
    changed[np.arange(len(prints))[:, None], rng.integers(256, size=(len(prints), bits))] ^= 1
    return np.packbits(changed, axis=1)


def test_each_recompressed_print_finds_its_own_among_many():
    rng = np.random.default_rng(0)
    known = rng.integers(256, size=(5000, FINGERPRINT_BYTES), dtype=np.uint8)
    found = matching_pairs(flipped(known[:500], 8, rng), known)
    assert found.tolist() == [[n, n] for n in range(500)]


def test_many_copies_of_one_picture_are_one_group_without_a_pair_for_each_two():
    rng, count = np.random.default_rng(0), 1000
    original = rng.integers(256, size=(1, FINGERPRINT_BYTES), dtype=np.uint8)
    prints = flipped(original.repeat(count, axis=0), 4, rng)
    pairs = Survey(np.arange(count), [], prints, {}).copies()
    assert set(components(count, [pairs])) == {0}
    assert len(pairs) < ALL_PAIRED * count
