import numpy as np
import pytest
from draw import draw_lesion

import lesionlab as ll
from lesionlab.images.geometry import resize


@pytest.mark.parametrize("seed", range(4))
def test_the_heatmap_peaks_on_the_lesion_and_turns_with_the_image(seed):
    image, mask = (part[:330, :440] for part in draw_lesion(seed)[:2])  # off centre
    first, turned = (ll.analyze(i, input_check=False) for i in (image, image[::-1, ::-1]))
    heat, back = first.heatmap(), turned.heatmap(first.prediction)[::-1, ::-1]
    assert resize(mask, heat.shape).flat[heat.argmax()]
    assert np.corrcoef(heat.ravel(), back.ravel())[0, 1] > 0.75


def test_its_scores_on_the_synthetic_sample(sample):
    result = ll.analyze(sample)
    expected = [0.063, 0.815, 0.012, 0.015, 0.040, 0.003, 0.027, 0.024]
    assert list(result.scores.values()) == pytest.approx(expected, abs=0.005)
    assert result.image_type == "dermoscopic"
    assert result.measurements["area_px"] == pytest.approx(62_728, rel=0.01)


def test_the_fast_model_is_int8_and_sees_the_sample_as_the_bundled_one_does(sample):
    fast = ll.load_model("fast")
    assert fast.recipe.steps[0].int8 and np.array_equal(fast.learned, ll.load_model().learned)
    assert fast.inputs and fast.chosen_inputs(None) == []
    ours, theirs = ll.analyze(sample, "fast"), ll.analyze(sample)
    assert (ours.status, ours.prediction) == ("ok", theirs.prediction)
    assert (ours.mask & theirs.mask).sum() > 0.9 * (ours.mask | theirs.mask).sum()
