"""A model's encoders, untrained, for the peers to run."""

import json

import timm
import torch


class Looks(torch.nn.Module):
    """Later networks get the same frame resized, so a peer pays for no outline and no crop."""

    def __init__(self, description):
        """`description` is JSON: a timm name and an input size for each network."""
        super().__init__()
        names, self.sizes = zip(*json.loads(description), strict=True)
        self.networks = torch.nn.ModuleList(
            timm.create_model(name, num_classes=7, pad_type="") for name in names
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, images):
        scores = self.networks[0](images)
        for network, size in zip(self.networks[1:], self.sizes[1:], strict=True):
            scores = scores + network(torch.nn.functional.interpolate(images, size))
        return scores
