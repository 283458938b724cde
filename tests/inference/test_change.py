import json

import cv2
import numpy as np
import pytest
from draw import draw_lesion
from later_visit import centre_of, enlarged, later_visit, moved, with_a_lobe
from PIL import Image

import lesionlab as ll
from lesionlab.inference.alignment import align, warp, zoom_of
from lesionlab.inference.border import follow_border
from lesionlab.segmentation.regions import grow


def small_lesion(seed):
    """A lesion with room to grow, on skin that continues around it."""
    image, mask = draw_lesion(seed, size=(150, 200))
    rng = np.random.default_rng(seed)
    pores = Image.fromarray(rng.normal(1, 0.025, (100, 133)).astype("f4")).resize((400, 300), 3)
    skin = np.pad(image, ((75, 75), (100, 100), (0, 0)), "edge") * np.asarray(pores)[..., None]
    return skin.clip(0, 255).astype(np.uint8), np.pad(mask, ((75, 75), (100, 100)))


@pytest.mark.parametrize(
    ("way", "growth", "tolerance"),
    [(enlarged, 1, 0.03), (enlarged, 1.2, 0.05), (enlarged, 1.5, 0.05), (with_a_lobe, 1.3, 0.1)],
)
def test_growth_is_measured_through_a_turn_a_zoom_and_other_light(way, growth, tolerance):
    image, mask = small_lesion(1)
    found = ll.change(image, later_visit(image, mask, growth, np.random.default_rng(0), way))
    assert found.aligned and found.area_ratio == pytest.approx(growth, abs=tolerance)
    words = " ".join(found.sentences())
    assert ("beyond the noise" in words) == (growth > 1)
    assert "stable" not in words and "safe" not in words


def test_still_skin_right_up_to_the_edge_does_not_hold_the_border_back():
    image, mask = small_lesion(8)
    mask = grow(mask, 4)
    enlarging = cv2.getRotationMatrix2D(centre_of(mask).tolist(), 0, 1.5**0.5)
    grown = moved(mask, enlarging)
    later = np.where(grown[..., None], moved(image, enlarging), image)
    followed = follow_border(image, mask, later, grow(grown, 2))
    assert followed.sum() / mask.sum() == pytest.approx(1.5, abs=0.02)


def test_the_skin_sets_the_scale_even_where_the_lesion_matches_better():
    image, mask = small_lesion(2)
    grown, grown_mask = enlarged(image, mask, 2, None)
    pose = align(image, mask, grown.astype(np.uint8), grown_mask).pose
    assert zoom_of(pose) == pytest.approx(1, abs=0.005)


def test_different_skin_is_not_aligned_even_under_the_same_lesion_or_dust():
    (first, mask), (second, _) = small_lesion(3), small_lesion(4)
    second[mask] = first[mask]
    for top, left in np.random.default_rng(0).integers(0, 290, (25, 2)):
        first[top : top + 4, left : left + 4] = second[top : top + 4, left : left + 4] = 60
    found = ll.change(first, second)
    assert (found.aligned, found.area_ratio, found.map()) == (False, None, None)
    assert not ll.change(np.zeros((1, 1, 3), np.uint8), np.zeros((40, 900, 3), np.uint8)).aligned


def test_a_change_of_colour_is_mapped_and_a_change_of_light_is_not():
    image, mask = small_lesion(5)
    dimmer = (image * [0.8, 0.75, 0.7]).astype(np.uint8)
    assert ll.change(image, dimmer).colour_change < 1
    dimmer[140:160, 190:210] //= 3
    recoloured = ll.change(image, dimmer).recoloured > 12
    assert recoloured[145:155, 195:205].all() and recoloured.sum() < 0.15 * mask.sum()


def test_growth_beyond_the_earlier_frame_counts(tmp_path):
    image, mask = small_lesion(6)
    grown, grown_mask = enlarged(image, mask, 1.6, None)
    cut = np.array([[1.0, 0, 4 - np.flatnonzero(mask.any(axis=0))[0]], [0, 1, 0], [0, 0, 1]])
    pictures = [warp(image, cut, (300, 250)), grown.astype(np.uint8)]
    masks = {"before_mask": warp(mask, cut, (300, 250)), "after_mask": grown_mask}
    for name, picture in masks.items():
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
    found = ll.change(*pictures, **{name: tmp_path / f"{name}.png" for name in masks})
    assert found.area_ratio == pytest.approx(grown_mask.sum() / mask.sum(), abs=0.02)


@pytest.mark.parametrize("given", ["before_mask", "after_mask"])
def test_one_loose_outline_of_a_persons_is_no_change(tmp_path, given):
    image, mask = small_lesion(7)
    Image.fromarray(grow(mask, 8)).save(tmp_path / "loose.png")
    found = ll.change(image, image, **{given: tmp_path / "loose.png"})
    assert found.area_ratio == pytest.approx(1, abs=0.05)


def test_the_command_writes_its_files_and_replaces_only_its_own(cli, tmp_path):
    before, after, out = tmp_path / "<b>.png", tmp_path / "after.png", tmp_path / "out"
    for path, seed in ((before, 1), (after, 2)):
        Image.fromarray(small_lesion(seed)[0]).save(path)
    assert cli("change", before, before, "--out", out)[0] == 0
    found = json.loads((out / "change.json").read_text())
    assert found["aligned"] and found["area_ratio"] == pytest.approx(1, abs=0.005)
    assert "&lt;b&gt;.png" in (out / "report.html").read_text()
    assert "other images" in cli("change", after, after, "--out", out)[2]
    status, printed, _ = cli("change", before, after, "--out", tmp_path / "other")
    found = json.loads((tmp_path / "other/change.json").read_text())
    assert (status, found["aligned"], found["area_ratio"]) == (0, False, None)
    assert "could not be aligned" in printed and "%" not in printed
    status, _, message = cli("change", before, tmp_path / "absent.jpg")
    assert status == 2 and "absent.jpg" in message
