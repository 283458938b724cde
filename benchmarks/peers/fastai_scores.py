"""Scoring with fastai as its docs advise.

Arguments: `export FOLDER MODEL NETWORKS`, or `score PATH MODEL`.
"""

import sys
from pathlib import Path

from fastai.vision.all import (
    ImageDataLoaders,
    Learner,
    Normalize,
    Resize,
    get_image_files,
    imagenet_stats,
    load_learner,
)
from same_networks import Looks

action, path, model = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]).absolute()
if action == "export":
    files, network = get_image_files(path)[:70], Looks(sys.argv[4])
    loaders = ImageDataLoaders.from_lists(
        path,
        files,
        [str(n % 7) for n in range(len(files))],
        bs=32,
        item_tfms=Resize(tuple(network.sizes[0]), method="squish"),
        batch_tfms=Normalize.from_stats(*imagenet_stats),
    )
    Learner(loaders, network).export(model)
else:
    learner = load_learner(model)
    with learner.no_bar():
        if path.is_file():
            print(learner.predict(path))
        else:
            print(
                learner.get_preds(dl=learner.dls.test_dl(get_image_files(path), num_workers=2))[0]
            )
