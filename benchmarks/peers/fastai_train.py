"""Hand-tuned fastai: `TABLE OUT SEED`. TABLE has `path`, `label` and `split`.

Writes the `test` rows' scores to OUT, and prints the seconds of training, without imports.
"""

import sys
import time
from pathlib import Path

import pandas as pd
import timm  # noqa: F401 - fastai finds its models by name
import torch
from fastai.callback.channelslast import ChannelsLast
from fastai.vision.all import (
    CategoryBlock,
    ColReader,
    CrossEntropyLossFlat,
    DataBlock,
    ImageBlock,
    IndexSplitter,
    Resize,
    aug_transforms,
    set_seed,
    vision_learner,
)

set_seed(int(sys.argv[3]))
table = pd.read_csv(sys.argv[1])
tested, table = table[table["split"] == "test"], table[table["split"] != "test"]
start = time.perf_counter()
weights = table["label"].value_counts().sort_index() ** -0.5
block = DataBlock(
    (ImageBlock, CategoryBlock),
    get_x=ColReader("path"),
    get_y=ColReader("label"),
    # One row stands in for validation, so that no time goes into it.
    splitter=IndexSplitter([len(table) - 1]),
    item_tfms=Resize((168, 224), method="squish"),
    batch_tfms=aug_transforms(flip_vert=True),
)
loaders = block.weighted_dataloaders(
    table, wgts=weights[table["label"]].to_numpy(), bs=32, num_workers=2
)
learner = vision_learner(
    loaders,
    "mobilenetv3_large_100.ra_in1k",
    loss_func=CrossEntropyLossFlat(weight=torch.tensor(list(weights / weights.mean()))),
    cbs=ChannelsLast(),
    path=Path(sys.argv[2]).parent,
)
with learner.no_bar(), learner.no_logging():
    learner.fine_tune(2, base_lr=8e-3)
    print(time.perf_counter() - start)
    scores = learner.get_preds(dl=loaders.test_dl(tested))[0]
found = pd.DataFrame(scores.numpy(), columns=list(loaders.vocab))
found.assign(image=list(tested["path"])).to_csv(sys.argv[2], index=False)
