"""A plain PyTorch and timm loop: `FOLDER NETWORKS [reduced]`."""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from same_networks import Looks

FILES = sorted(Path(sys.argv[1]).iterdir())
NETWORK = Looks(sys.argv[2]).eval()
SIZE = tuple(NETWORK.sizes[0][::-1])


class Photos(torch.utils.data.Dataset):
    def __len__(self):
        return len(FILES)

    def __getitem__(self, number):
        picture = Image.open(FILES[number])
        if "reduced" in sys.argv:
            picture.draft("RGB", SIZE)
        return np.array(picture.convert("RGB").resize(SIZE, Image.Resampling.BILINEAR))


if __name__ == "__main__":
    with torch.inference_mode():
        # Batches of 8 stay in the cache, and beat larger ones on a CPU.
        for batch in torch.utils.data.DataLoader(Photos(), batch_size=8, num_workers=2):
            print(NETWORK((batch.permute(0, 3, 1, 2) / 255 - 0.45) / 0.225).softmax(1))
