import cv2
import numpy as np
import pytest
from draw import draw_lesion
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.filters import threshold_otsu

from lesionlab import segmentation as s
from lesionlab.metrics.masks import mask_scores
from lesionlab.parallel.threads import ordered_map
from lesionlab.segmentation.outline import fill_outline, trace_outline
from lesionlab.segmentation.sweep import sweep_box

ALGORITHMS = [s.otsu_mask, s.borders_mask, s.grabcut_mask, s.neutrosophic_mask]
IMAGE, MASK = draw_lesion(2, size=(192, 256))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_drawn_lesion_is_found(algorithm):
    assert mask_scores(algorithm(IMAGE), MASK)["jaccard"] > (
        0.5 if algorithm is s.borders_mask else 0.75
    )


@pytest.mark.parametrize("algorithm", [s.grabcut_mask, s.neutrosophic_mask])
def test_dark_corners_are_no_lesion(algorithm):
    view = cv2.circle(np.zeros(MASK.shape, np.uint8), (128, 96), 120, 1, -1)
    assert mask_scores(algorithm(IMAGE * view[..., None]), MASK)["jaccard"] > 0.75


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, s.skin_region])
@pytest.mark.parametrize("size", [(1, 1), (2, 3), (1, 300), (9, 9), (80, 60)])
def test_odd_images_give_a_defined_mask(algorithm, size):
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    assert algorithm(noise).shape == size
    assert not algorithm(noise * 0).any()


@pytest.mark.parametrize("colour", [(255, 255, 255), (222, 172, 165), (62, 44, 52)])
def test_the_sweep_finds_nothing_in_a_frame_of_one_colour(colour):
    assert not s.neutrosophic_mask(np.full((90, 120, 3), colour, np.uint8), (0, 0, 0.5, 0.5)).any()


def test_grabcut_does_not_depend_on_workers():
    images = [draw_lesion(seed, "melanoma", (96, 128))[0] for seed in range(6)]
    assert np.array_equal(
        list(ordered_map(s.grabcut_mask, images, 3)),
        [s.grabcut_mask(i) for i in images[::-1]][::-1],
    )


def test_otsu_equals_scikit_images():
    grey = cv2.cvtColor(IMAGE, cv2.COLOR_RGB2GRAY)
    assert (s.otsu_mask(IMAGE) == (grey <= threshold_otsu(grey))).all()


def test_inner_and_outer_divisions():
    banded = np.array([[60, 100, 100, 200, 200, 200]], np.uint8)  # k = 100, alpha = 2.47
    inner, outer = s.inner_and_outer(banded)
    assert inner.all() and outer.tolist() == [[False] * 3 + [True] * 3]
    assert s.border_edges(cv2.cvtColor(IMAGE, cv2.COLOR_RGB2GRAY)).any()


def test_neutrosophic_memberships():
    general = s.NeutrosophicNumber((0, 2, 6), 0.8, 0.4, 0.2).memberships([-1, 1, 2, 4, 7])
    assert np.allclose(
        general, [[0, 0.4, 0.8, 0.4, 0], [1, 0.7, 0.4, 0.7, 1], [1, 0.6, 0.2, 0.6, 1]]
    )
    assert np.allclose(
        s.TriangularNumber((0, 2, 4), (0, 1, 5), (1, 3, 4)).memberships(2), [1, 0.25, 0.5]
    )


def test_sweep_points_lie_on_the_border_and_inside_a_given_box():
    image = np.full((128, 128, 3), 200, np.uint8)
    for centre in ((35, 40), (95, 90)):
        cv2.circle(image, centre, 18, (90, 60, 40), -1)
    points = s.sweep_points(image, box=(0.58, 0.54, 0.9, 0.86))
    assert len(points) > 50 and np.abs(np.hypot(*(points - (95, 90)).T) - 18).max() < 3


def test_theta_does_not_depend_on_how_loose_the_box_is():
    image = np.pad(draw_lesion(2, size=(48, 48))[0], ((40, 40), (40, 40), (0, 0)), "edge")
    boxes = (0.35, 0.35, 0.65, 0.65), (0.2, 0.2, 0.8, 0.8), (0, 0, 1, 1), None
    tight, *loose = (sweep_box(image, box)[1] for box in boxes)
    assert [found.theta for found in loose] == pytest.approx([tight.theta] * 3, rel=0.05)
    assert np.array_equal(s.neutrosophic_mask(image, boxes[2]), s.neutrosophic_mask(image))


def test_the_memberships_tell_lesion_from_skin_and_set_theta(monkeypatch):
    found = sweep_box(IMAGE, None)[1]
    truth, indeterminacy, falsity, border = found.memberships.values()
    lesion, skin = (48, 64), (8, 64)
    assert truth[lesion] > 0.8 and indeterminacy[lesion] == falsity[lesion] == border[lesion] == 0
    assert truth[skin] < 0.1 and indeterminacy[skin] == 1 and falsity[skin] > 0.7
    assert border[48, :64].max() > 0.5
    with monkeypatch.context() as patch:
        patch.setattr(s.TriangularNumber, "memberships", lambda _, x: (x * 0 + 0.5,) * 3)
        assert sweep_box(IMAGE, None)[1].theta < 0.7 * found.theta
    monkeypatch.setattr(s.NeutrosophicNumber, "degree", lambda _, x: x * 0)
    assert (sweep_box(IMAGE, None)[1].region != found.region).any()


def test_a_border_along_the_lines_is_chained_in_full():
    image = np.full((128, 128, 3), 200, np.uint8)
    cv2.fillPoly(image, [np.array([[90, 25], [102, 37], [37, 102], [25, 90]])], (90, 60, 40))
    assert mask_scores(s.neutrosophic_mask(image), image[..., 0] < 200)["pixel_sensitivity"] > 0.97


@given(st.tuples(*[st.floats(0, 1)] * 4))
def test_any_box_gives_a_mask(corners):
    left, right, top, bottom = *sorted(corners[:2]), *sorted(corners[2:])
    assert s.neutrosophic_mask(IMAGE[::4, ::4], (left, top, right, bottom)).shape == (48, 64)


def test_skin_rule_keeps_dark_skin_and_the_lesion_but_not_a_drape():
    image = np.full((60, 90, 3), (30, 90, 200), np.uint8)
    image[:, :30], image[:, 30:60], image[20:40, 10:20] = (220, 170, 145), (115, 78, 58), 5
    region = s.skin_region(image)
    assert region[:, :58].all() and not region[:, 62:].any()
    refitted = s.fit_skin_rule(np.array([[30, 90, 200]]), np.array([[220, 170, 145]]))
    assert s.skin_region(image, refitted)[0].nonzero()[0].min() == 60


def test_the_outline_is_one_region_without_holes():
    lesion_map = np.full((20, 20), -5, np.float32)
    lesion_map[4:14, 4:14], lesion_map[8:10, 8:10], lesion_map[17:, 17:] = 5, -5, 5
    mask = fill_outline(trace_outline(lesion_map, (400, 400)), (400, 400))
    assert ndimage.label(mask)[1] == ndimage.label(~mask)[1] == 1
    assert mask.sum() == pytest.approx(200**2, rel=0.03)
