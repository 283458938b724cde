"""Learn how SIFT descriptors become signatures: `python benchmarks/learn_signatures.py DATA`.

The bits are signs along the main axes of the descriptors in ISIC 2017's training images.
"""

import sys
from pathlib import Path

import numpy as np
from common import ll

from lesionlab.datasets.lookalikes import SIGNATURES
from lesionlab.features.keypoints import find_keypoints

WHITENING = 0.35  # 0.5 would give the weak, noisy axes as much say as the strong ones


def learn(descriptors):
    variances, axes = np.linalg.eigh(np.cov(descriptors.T))
    mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(64, 64)))[0]
    directions = (axes * variances**-WHITENING)[:, -64:] @ mixing
    return np.vstack([directions, descriptors.mean(axis=0) @ directions]).astype(np.float16)


if __name__ == "__main__":
    paths = ll.load_dataset(Path(sys.argv[1], "isic2017/train")).table["path"][::5]
    found = [find_keypoints(ll.read_image(path).image)["descriptor"] for path in paths]
    np.save(SIGNATURES, learn(np.concatenate(found)))
