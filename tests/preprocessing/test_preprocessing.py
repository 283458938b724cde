import cv2
import numpy as np
import pytest
from draw import draw_lesion

from lesionlab import preprocessing as p

SKIN = np.full((256, 256, 3), (215, 170, 150), np.uint8)
DARK = (60, 40, 30)


@pytest.mark.parametrize("side", [227, 512])
@pytest.mark.parametrize("remove", [p.remove_hair, p.close_hair])
def test_drawn_hair_goes(remove, side):
    clean = cv2.GaussianBlur(draw_lesion(1, size=(side, side))[0], (0, 0), 2)
    hairy, t = clean.copy(), np.linspace(0, 1, 50)
    for x, y in ((t, 0.2 + 0.5 * t**2), (0.8 - 0.3 * t, t), (t, 0.85 + 0.05 * np.sin(5 * t))):
        cv2.polylines(
            hairy, [np.int32(np.column_stack([x, y]) * side)], False, DARK, side // 200, cv2.LINE_AA
        )
    before, after = (np.abs(image.astype(int) - clean).sum() for image in (hairy, remove(hairy)))
    assert after < 0.25 * before


def test_dullrazor_leaves_dots_and_network_that_closing_erases():
    image = SKIN.copy()
    for x, y in np.random.default_rng(0).integers(10, 100, (15, 2)).tolist():
        cv2.circle(image, (x, y), 2, DARK, -1)
    corners = 5 * np.exp(1j * np.pi * np.arange(6) / 3)
    for column in range(12):
        for row in range(11):
            cell = corners + 135 + 7.5 * column + 1j * (135 + 8.66 * (row + column % 2 / 2))
            cv2.polylines(
                image, [np.int32(np.column_stack([cell.real, cell.imag]).round())], True, DARK
            )
    drawn = (image != SKIN).any(axis=2)
    assert (p.remove_hair(image) != image).any(axis=2)[drawn].mean() < 0.03
    assert (p.close_hair(image) != image).any(axis=2)[drawn].mean() > 0.8


def test_interpolation_crosses_the_strand():
    ramp = np.tile(np.arange(0, 200, 10, dtype=np.uint8)[None, :, None], (20, 1, 3))
    hair = np.zeros((20, 20), bool)
    hair[:, 8:11] = True
    assert (p.interpolate_hair(ramp * ~hair[..., None], hair) == ramp).all()


def test_equalising_spreads_grey_over_the_whole_range():
    grey = np.arange(100, 116, dtype=np.uint8).reshape(4, 4, 1).repeat(3, axis=2)
    assert p.equalize(grey)[..., 0].ravel().tolist() == list(range(0, 256, 17))


def test_gaussian_weights():
    impulse = np.zeros((5, 5, 3), np.uint8)
    impulse[2, 2] = 255
    assert p.gaussian_smooth(impulse)[2, :, 0].tolist() == pytest.approx([0, 21, 158, 21, 0], abs=1)


@pytest.mark.parametrize(
    "change", [p.remove_hair, p.close_hair, p.equalize, p.fuzzy_enhance, p.gaussian_smooth]
)
@pytest.mark.parametrize("side", [1, 3, 64])
def test_a_flat_image_stays_as_it_is(change, side):
    assert np.abs(change(SKIN[:side, :side]).astype(int) - SKIN[:side, :side]).max() <= 1
