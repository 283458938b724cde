"""A user's script for mypy to read. It is never run."""

from typing import reveal_type

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

import lesionlab as ll

pixels = np.zeros((64, 64, 3), np.uint8)


@ll.preprocessing_step
def darker(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return image // 2


@ll.segmentation_step
def dark(image: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return image[..., 0] < 99


@ll.feature_step
def level(image: NDArray[np.uint8]) -> float:
    return float(image.mean())


reveal_type(dark(darker(pixels)))
reveal_type(ll.register_step(ll.Step))
reveal_type(recipe := ll.make_recipe(darker, dark, level, SVC()))
reveal_type(ll.load_recipe("default"))
reveal_type(result := ll.analyze(pixels, views=2))
reveal_type((result.scores, result.measurements, result.flag, result.mask))
reveal_type((result.outline, result.heatmap()))
reveal_type(ll.analyze("mole.jpg", device="cpu"))
reveal_type(ll.analyze(["photos"]).table())
reveal_type(next(iter(ll.Analysis(["photos"]))))
reveal_type(ll.segment(pixels, "otsu"))
reveal_type(ll.extract_features("photos", "abcd"))
reveal_type(ll.plot(result))
reveal_type(ll.read_image("mole.jpg").image)
reveal_type(ll.read_mask("mask.png"))
reveal_type(data := ll.load_dataset("clinic"))
reveal_type((data.table, data.classes, data.groups, data.split(), data.folds(5)))
reveal_type(ll.split(data))
reveal_type(ll.audit(data).pairs[0]["first"])
reveal_type(model := ll.train(data, recipe))
reveal_type(ll.calibrate(data, model))
reveal_type(ll.load_model().classes)
reveal_type(ll.model_card()["flag"])
reveal_type(report := ll.evaluate(model, data, by="sex"))
reveal_type((report.balanced_accuracy, report.intervals, report.metrics["images"]))
reveal_type(report.predictions)
reveal_type(ll.compare(data, [recipe, model, "default"]).rows[0]["macro_auc"])
reveal_type(ll.Classifier().fit([pixels], [1]).predict_proba([pixels]))
reveal_type(ll.FeatureTransformer().transform([pixels]))
reveal_type(ll.change("before.jpg", "after.jpg").area_ratio)
reveal_type(ll.Reference(data).similar("mole.jpg"))
ll.export("m.onnx", model)
ll.serve([model])
