import cv2
import numpy as np
import pytest
from draw import draw_lesion
from scipy import ndimage

from lesionlab.features.abcd import COLOURS, measure

Y, X = np.mgrid[-200:200, -250:250]
DISC = np.hypot(X, Y) <= 100


def painted(mask, colour="dark_brown"):
    return np.where(mask[..., None], COLOURS[colour], (230, 190, 175)).astype(np.uint8)


def test_a_disc():
    found = measure(painted(DISC), DISC)
    assert [
        found[name] for name in ("area_px", "diameter_px", "perimeter_px", "border_irregularity")
    ] == pytest.approx([np.pi * 1e4, 200, 200 * np.pi, 1], rel=0.012)
    assert max(found["shape_asymmetry_major"], found["shape_asymmetry_minor"]) < 0.02
    assert found["border_abruptness"] > 0.95 and found["share_dark_brown"] > 0.93
    assert (found["colour_count"], found["runs_off_frame"]) == (1, False)


def test_millimetres():
    found = measure(painted(DISC), DISC, mm_per_pixel=0.05)
    assert (found["diameter_mm"], found["area_mm2"]) == pytest.approx((10, 25 * np.pi), rel=0.01)


def test_a_triangle_is_symmetric_about_one_axis_only():
    triangle = (np.abs(Y) < (X + 200) / 5) & (X < 200)
    found = measure(painted(triangle), triangle)
    # Mirrored about its centroid, a triangle keeps two thirds of itself.
    assert (found["shape_asymmetry_major"], found["shape_asymmetry_minor"]) == pytest.approx(
        (0, 1 / 3), abs=0.03
    )


def test_two_colours_on_either_side_of_the_minor_axis():
    ellipse = np.hypot(X / 2, Y) < 80
    found = measure(
        np.where(X[..., None] < 0, painted(ellipse, "black"), painted(ellipse, "red")), ellipse
    )
    assert (found["share_black"], found["share_red"]) == pytest.approx((0.5, 0.5), abs=0.06)
    assert found["colour_asymmetry_major"] < 2 and found["colour_asymmetry_minor"] > 50


def test_a_faded_border_is_less_abrupt():
    assert measure(cv2.GaussianBlur(painted(DISC), (0, 0), 25), DISC)["border_abruptness"] < 0.4


def test_frame_and_empty_cases():
    assert measure(painted(DISC)[:, 200:], DISC[:, 200:])["runs_off_frame"]
    assert measure(painted(DISC), DISC & False) == {}
    for sliver in ((X == 0) & (Y == 0), Y == 0, X < 999):
        assert np.isfinite(list(measure(painted(DISC), sliver).values())).all()


@pytest.mark.parametrize(("angle", "zoom"), [(35, 1), (90, 1), (0, 0.6), (200, 1.7)])
def test_stable_under_turning_and_resizing(angle, zoom):
    image, mask = draw_lesion(3)
    mask = ndimage.binary_fill_holes(mask)
    matrix = cv2.getRotationMatrix2D((300, 225), angle, zoom) + np.array([[0, 0, 300], [0, 0, 375]])
    moved = [
        cv2.warpAffine(p, matrix, (1200, 1200), borderMode=cv2.BORDER_REPLICATE)
        for p in (image, mask * np.uint8(255))
    ]
    before, after = measure(image, mask, 1), measure(moved[0], moved[1] > 127, 1 / zoom)
    assert after == pytest.approx(before, rel=0.08, abs=0.03)
