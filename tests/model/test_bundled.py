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
