import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import grid_points_in_poly

from lesionlab.segmentation.drawing import brush, fill_drawn


@pytest.mark.parametrize("turns", [1, 1.3, 2])
def test_a_circle_is_solid_however_often_it_is_drawn(turns):
    angles = np.linspace(0, 2 * math.pi * turns, 500)
    points = 150 * np.column_stack([np.cos(angles), np.sin(angles)]) + (299.5, 224.5)
    assert fill_drawn(points, (450, 600)).sum() == pytest.approx(math.pi * 150**2, rel=0.001)


@given(st.integers(0, 10**6))
def test_a_shape_that_leaves_the_frame_is_filled_as_scikit_image_fills_it(seed):
    rng = np.random.default_rng(seed)
    triangle = rng.uniform(-60, 100, (3, 2))
    assert (
        fill_drawn(triangle, (30, 40)) == grid_points_in_poly((30, 40), triangle[:, ::-1])
    ).all()


def test_the_brush_adds_and_the_eraser_removes():
    line = np.array([[30.0, 50], [170, 50]])
    painted = brush(np.zeros((100, 200), bool), line, 20)
    assert painted.sum() == pytest.approx(140 * 40 + math.pi * 20**2, rel=0.04)
    assert (brush(np.ones((100, 200), bool), line, 20, erase=True) == ~painted).all()
