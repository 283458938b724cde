"""Algorithms and fitted parts as runnable steps."""

from importlib import import_module

from lesionlab.pipeline.step import Step

# Imported on demand, so that a plain analysis does not pay for Numba or SciPy.
STEPS = {
    "resize": "preprocessing.Resize",
    "dullrazor": "preprocessing.DullRazor",
    "close-hair": "preprocessing.CloseHair",
    "gaussian": "preprocessing.Gaussian",
    "equalize": "preprocessing.Equalize",
    "fuzzy-enhance": "preprocessing.FuzzyEnhance",
    "brightness-band": "preprocessing.BrightnessBand",
    "otsu": "segmentation.Otsu",
    "borders": "segmentation.Borders",
    "grabcut": "segmentation.GrabCut",
    "neutrosophic": "segmentation.Neutrosophic",
    "skin": "segmentation.Skin",
    "keep-lesion": "segmentation.KeepLesion",
    "edge-color-texture": "features.EdgeColorTexture",
    "color-texture": "features.ColorTexture",
    "network": "network.Network",
    "close-up": "close_up.CloseUp",
    "parallel-conv1d": "paper_networks.ParallelConv1d",
    "small-cnn": "paper_networks.SmallCnn",
    "network-stack": "paper_networks.NetworkStack",
    "classifier": "classifier.Classifier",
}


def step_class(name: str) -> type[Step]:
    module, _, attribute = STEPS[name].rpartition(".")
    return getattr(import_module(f"{__name__}.{module}"), attribute)
