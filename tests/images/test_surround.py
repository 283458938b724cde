import numpy as np
import pytest
from draw import draw_lesion
from hypothesis import given
from hypothesis import strategies as st

import lesionlab as ll
from lesionlab.images.geometry import resize
from lesionlab.images.surround import into_frame, lit_window, unpadded_window

SKIN = np.full((60, 80, 3), (200, 150, 130), np.uint8)
MARGINS = st.tuples(st.integers(0, 30), st.integers(0, 30))


@given(MARGINS, MARGINS)
def test_black_margins_are_cut_away(rows, columns):
    framed = np.pad(SKIN, (rows, columns, (0, 0)), constant_values=8)
    assert np.array_equal(framed[lit_window(framed)], SKIN)


@given(MARGINS, MARGINS, st.sampled_from([(255, 255, 255), (128, 128, 128), (20, 60, 200)]))
def test_padding_is_cut_away_but_even_skin_is_not(rows, columns, colour):
    framed = np.full((60 + sum(rows), 80 + sum(columns), 3), colour, np.uint8)
    (inner := framed[rows[0] :][:60, columns[0] :][:, :80])[:] = SKIN
    inner[20:40, 30:50] = 40
    assert np.array_equal(framed[unpadded_window(framed)], inner)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (451, 601)])
@pytest.mark.parametrize("colour", [(0, 0, 0), (45, 28, 20), (255, 255, 255)])
def test_an_even_frame_stays_whole(shape, colour):
    image = np.full((*shape, 3), colour, np.uint8)
    assert image[lit_window(image)].shape == image.shape


def test_a_black_lesion_that_reaches_the_edge_stays():
    image = SKIN.copy()
    image[5:55, :50] = 5
    assert image[lit_window(image)].shape == image.shape


def test_a_reflection_on_dark_skin_is_no_field():
    image = np.full((300, 400, 3), (30, 20, 15), np.uint8)
    image[100:130, 100:130] = 255
    assert image[lit_window(image)].shape == image.shape


def test_a_map_returns_to_its_place():
    plane = np.float32([[1, 2], [3, 4]])
    found = into_frame(plane, np.s_[10:30, 40:80], (40, 80), -1)
    assert found.tolist() == [[-1] * 4, [-1, -1, 1, 2], [-1, -1, 3, 4], [-1] * 4]


@pytest.mark.parametrize("margins", [((90, 30), (150, 60)), ((200, 130), (0, 0))])
@pytest.mark.parametrize("level", [0, 255])
def test_a_surround_changes_neither_scores_nor_outline(margins, level):
    image = draw_lesion(1, size=(225, 300))[0]
    plain, framed = (
        ll.analyze(i, input_check=False)
        for i in (image, np.pad(image, (*margins, (0, 0)), constant_values=level))
    )
    moved = np.pad(plain.mask, margins)
    assert (moved & framed.mask).sum() / (moved | framed.mask).sum() > 0.9
    assert framed.scores == pytest.approx(plain.scores, abs=0.1)
    assert resize(framed.heatmap(), moved.shape)[:25].max() < 0.01  # enlarging blurs its cells
