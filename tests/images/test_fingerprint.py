import cv2
import numpy as np
from draw import draw_lesion

from lesionlab.images.fingerprint import fingerprint, matching_pairs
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
