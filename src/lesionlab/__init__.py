"""Outline, measure and classify skin lesions; train and honestly evaluate such models.

For research and teaching. Not a medical device.
"""

import time
from typing import TYPE_CHECKING

from lesionlab.core.lazy import lazy_attributes
from lesionlab.core.version import __version__ as __version__

_imported_at = time.monotonic()  # where a command's time limit starts

_EXPORTS = {
    "core.errors": "LesionlabError",
    "datasets.dataset": "Dataset",
    "datasets.loading": "load_dataset",
    "features": "features",
    "images.decode": "read_image read_mask",
    "model.card": "model_card",
    "model.model": "Model load_model",
    "preprocessing": "preprocessing",
    "segmentation": "segmentation",
    "web.server": "serve",
    "inference.analyze": "Analysis analyze",
    "evaluation.audit.audit": "audit",
    "training.calibrate": "calibrate",
    "evaluation.compare.compare": "compare",
    "evaluation.evaluate": "evaluate",
    "inference.change": "Change change",
    "inference.similar": "Reference",
    "inference.features": "extract_features",
    "inference.result": "Result Results",
    "inference.segment": "segment",
    "inference.gallery": "plot",
    "datasets.split": "split",
    "training.train": "train",
    "inference.transformer": "FeatureTransformer",
}

if TYPE_CHECKING:
    from lesionlab import features as features
    from lesionlab import preprocessing as preprocessing
    from lesionlab import segmentation as segmentation
    from lesionlab.core.errors import LesionlabError as LesionlabError
    from lesionlab.datasets.dataset import Dataset as Dataset
    from lesionlab.datasets.loading import load_dataset as load_dataset
    from lesionlab.datasets.split import split as split
    from lesionlab.evaluation.audit.audit import audit as audit
    from lesionlab.evaluation.compare.compare import compare as compare
    from lesionlab.evaluation.evaluate import evaluate as evaluate
    from lesionlab.images.decode import read_image as read_image
    from lesionlab.images.decode import read_mask as read_mask
    from lesionlab.inference.analyze import Analysis as Analysis
    from lesionlab.inference.analyze import analyze as analyze
    from lesionlab.inference.change import Change as Change
    from lesionlab.inference.change import change as change
    from lesionlab.inference.features import extract_features as extract_features
    from lesionlab.inference.gallery import plot as plot
    from lesionlab.inference.result import Result as Result
    from lesionlab.inference.result import Results as Results
    from lesionlab.inference.segment import segment as segment
    from lesionlab.inference.similar import Reference as Reference
    from lesionlab.inference.transformer import FeatureTransformer as FeatureTransformer
    from lesionlab.model.card import model_card as model_card
    from lesionlab.model.model import Model as Model
    from lesionlab.model.model import load_model as load_model
    from lesionlab.training.calibrate import calibrate as calibrate
    from lesionlab.training.train import train as train
    from lesionlab.web.server import serve as serve
else:
    __getattr__ = lazy_attributes(__name__, _EXPORTS)


def __dir__() -> list[str]:
    return ["__version__", *" ".join(_EXPORTS.values()).split()]
