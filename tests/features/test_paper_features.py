import numpy as np
import pytest
from draw import draw_lesion
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage.feature import graycomatrix, graycoprops

from lesionlab import features as f
from lesionlab.features.laws import LAWS_VECTORS

IMAGE, MASK = draw_lesion(4, size=(48, 64))
WEIGHTS = np.array([[1, 2, 4], [8, 0, 16], [32, 64, 128]])


def types_by_scipy(edges):
    return ndimage.correlate(edges.astype(int), WEIGHTS, mode="constant")


def test_the_papers_example_is_type_232():
    patch = np.array([[0, 0, 0], [1, 1, 0], [1, 1, 1]], bool)
    assert f.line_segment_histogram(patch)[8 + 32 + 64 + 128] == 1
    assert f.line_segment_name(232) == "curve"


@given(st.integers(0, 99))
def test_grid_cells_equal_scipys_counts(seed):
    edges = np.random.default_rng(seed).random((13, 18)) < 0.5
    cell = np.s_[3:6, 8:12]
    assert (
        f.line_segment_grid(edges)[6]
        == np.bincount(types_by_scipy(edges)[cell][edges[cell]], minlength=256)
    ).all()


def test_laws_rows_equal_scipys():
    grey = IMAGE[..., 1]
    masks = [np.outer(a, b) for a in LAWS_VECTORS.values() for b in LAWS_VECTORS.values()]
    level, *others = (
        np.abs(ndimage.correlate(grey.astype(int), mask, mode="mirror")) for mask in masks
    )
    expected = [level.ravel() // 256] + [types_by_scipy(r > r.mean())[r > r.mean()] for r in others]
    assert (f.laws_rows(grey) == [np.bincount(values, minlength=256) for values in expected]).all()


def test_histograms_of_pure_blue():
    assert f.color_histograms(np.uint8([[[0, 0, 255]]])).argmax(axis=1).tolist() == [
        0,
        0,
        255,
        29,
        255,
        107,
        171,
        255,
        255,
    ]


def test_colour_statistics_equal_scipys_inside_the_region():
    red = IMAGE[..., 0][MASK].astype(float)
    shares = np.unique(red, return_counts=True)[1] / len(red)
    expected = [red.min(), red.max(), red.mean(), stats.mode(red).mode, red.std(), stats.skew(red)]
    expected += [
        (shares**2).sum(),
        stats.entropy(shares, base=2),
        stats.kurtosis(red, fisher=False),
    ]
    assert f.color_statistics(IMAGE, MASK)[0] == pytest.approx(expected)


def test_glcm_equals_scikit_images_and_ignores_the_outside():
    levels = IMAGE[..., 0] // 8
    matrix = graycomatrix(
        levels[5:30, 10:50], [1], np.arange(4) * np.pi / 4, 32, symmetric=True, normed=True
    )
    region = np.zeros(levels.shape, bool)
    region[5:30, 10:50] = True
    expected = [
        graycoprops(matrix, name).mean()
        for name in ("contrast", "correlation", "ASM", "homogeneity")
    ]
    assert f.glcm_features(levels, region, 32) == pytest.approx(expected)


def test_ngtdm_worked_example():
    # Tones 1, 1, 2: neighbour means 1, 1.5, 1, so p = (2/3, 1/3) and s = (0.5, 1).
    found = f.ngtdm_features(np.array([[0, 0, 1]]), np.ones((1, 3), bool))
    assert found == pytest.approx([0, 4 / 9, 1 / 9, 4 / 3])


def test_ngtdm_equals_mirps():
    # From mirp 2.7.0 (2D, tones counted from 1), which is too large to install for a test.
    y, x = np.indices((12, 15))
    found = f.ngtdm_features((y * y + 3 * x + x * y // 2) % 7, (y - 5) ** 2 + (x - 7) ** 2 < 40)
    assert found == pytest.approx([2.5014613172, 32.1251516438, 0.3334122468, 0.5217328424])


@pytest.mark.parametrize(
    ("off", "rows"), [("edge", np.r_[16:50]), ("color", np.r_[:16, 25:50]), ("texture", np.r_[:25])]
)
def test_row_groups_switch_off(off, rows):
    whole = f.edge_color_texture_matrix(IMAGE)
    assert whole.shape == (50, 256)
    assert (f.edge_color_texture_matrix(IMAGE, **{off: False}) == whole[rows]).all()


@pytest.mark.parametrize("size", [(1, 1), (2, 5), (40, 40)])
@pytest.mark.parametrize("value", [0, 130])
def test_blank_and_tiny_images_have_finite_features(size, value):
    image = np.full((*size, 3), value, np.uint8)
    for found in (
        f.edge_color_texture_matrix(image),
        f.color_texture_features(image),
        f.color_texture_features(image, np.zeros(size, bool)),
    ):
        assert np.isfinite(found).all()
