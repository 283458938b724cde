"""Faster forms of the layers that PyTorch runs slowly on a CPU."""

from timm.layers import BatchNormAct2d
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import nn

from lesionlab.training.networks.kernels import batch_norm, depthwise
from lesionlab.training.networks.kernels.squeeze_excite import FastSqueezeExcite


def use_fast_kernels(network: nn.Module) -> None:
    """The layers keep their weights and names, and compute the same to within rounding."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and depthwise.fits(layer):
            layer.__class__ = depthwise.DepthwiseConv
        elif type(layer) is BatchNormAct2d and batch_norm.fits(layer):
            layer.__class__ = batch_norm.FusedBatchNorm
        elif type(layer) is SqueezeExcite:
            layer.__class__ = FastSqueezeExcite
