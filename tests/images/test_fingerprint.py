import cv2
import numpy as np
from draw import draw_lesion

from lesionlab.images.fingerprint import MAX_DIFFERING_BITS, fingerprint, matching_pairs
from lesionlab.images.geometry import to_upright


def test_copies_match_their_original_and_nothing_else():
    images = [draw_lesion(seed, size=(150, 200))[0] for seed in range(16)]
    copies = [
        cv2.imdecode(
            cv2.imencode(
                ".jpg", cv2.resize(to_upright(image, n % 8 + 1), None, fx=1.3, fy=1.3), [1, 70]
            )[1],
            1,
        )
        for n, image in enumerate(images)
    ]
    pairs = matching_pairs(
        *(np.array([fingerprint(i) for i in group]) for group in (copies, images))
    )
    assert pairs.tolist() == [[n, n] for n in range(16)]


def test_other_tiny_spots_in_the_same_place_do_not_match():
    def spot(seed):
        rng = np.random.default_rng(seed)
        skin = cv2.resize(rng.normal(190, 1.5, (48, 64)), (400, 300), interpolation=cv2.INTER_CUBIC)
        cv2.circle(skin, (170, 140), 8, 60, -1)
        return skin.astype(np.uint8)[..., None].repeat(3, axis=2)

    prints = np.array([fingerprint(spot(seed)) for seed in range(20)])
    assert np.bitwise_count(prints[0] ^ prints[1:]).sum(axis=1).min() <= MAX_DIFFERING_BITS
    assert matching_pairs(prints, prints).tolist() == [[n, n] for n in range(20)]
