import numpy as np
import pytest
from sklearn.datasets import make_classification

from lesionlab.pipeline.recipe_files import PRESETS
from lesionlab.runtime.classical import outputs
from lesionlab.training.classical.export import export_estimator
from lesionlab.training.classical.presets import make_preset


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_export_gives_the_fitted_estimators_predictions(preset, classes):
    x, y = make_classification(190, 8, n_informative=5, n_classes=classes, random_state=0)
    fitted = make_preset(preset, 8, 150, seed=0).fit(x[:150], y[:150])
    parts = export_estimator(fitted, x[:150], y[:150])
    found = np.array([outputs(parts, row) for row in x[150:]])
    assert found[np.arange(40), fitted.predict(x[150:])] == pytest.approx(found.max(axis=1))
    if "svm" in preset:
        margins = found if classes > 2 else found[:, 1] - found[:, 0]
        assert margins == pytest.approx(fitted.decision_function(x[150:]), abs=1e-8)
    elif "boosted" not in preset:
        assert found == pytest.approx(fitted.predict_proba(x[150:]), abs=1e-8)
