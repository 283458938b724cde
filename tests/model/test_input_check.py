import cv2
import numpy as np
import pytest
from draw import draw_lesion
from PIL import Image
from skimage import data

import lesionlab as ll
from lesionlab.features.frame import look_at_frame
from lesionlab.training.input_check.examples import deepen_skin_tone

IMAGE = draw_lesion(3)[0]
UNSUITABLE = {
    "blank": (IMAGE * 0 + 140, "blank"),
    "dark": (IMAGE // 9, "too dark"),
    "burnt": (cv2.convertScaleAbs(IMAGE, alpha=1.5, beta=150), "overexposed"),
    "blurred": (cv2.GaussianBlur(IMAGE, (0, 0), 12), "blurred"),
    "tiny": (IMAGE[::20, ::20], "too small"),
    "greyscale": (IMAGE[..., [1, 1, 1]], "greyscale"),
    "cat": (data.chelsea(), ""),
    "coffee": (data.coffee(), ""),
}


@pytest.mark.parametrize("case", UNSUITABLE)
@pytest.mark.parametrize("own", [False, True])
def test_refusals_give_a_reason_and_no_diagnosis(case, own, svm_file):
    image, reason = UNSUITABLE[case]
    result = ll.analyze(image, svm_file if own else None)
    assert (result.status, result.scores, result.prediction, result.flag) == (
        "unsuitable",
        {},
        "",
        "not_assessed",
    )
    assert result.reason and reason in result.reason


def test_a_model_that_was_trained_on_greyscale_accepts_it(halves, tmp_path):
    paths = [str(tmp_path / f"{number}.png") for number in range(len(halves[0]))]
    for source, path in zip(halves[0].table["path"], paths, strict=True):
        Image.open(source).convert("L").save(path)
    model = ll.train(ll.Dataset(halves[0].table.assign(path=paths)), "color-texture-svm")
    assert ll.analyze(paths, model).table()["status"].eq("ok").mean() > 0.9


def test_a_model_that_cannot_cut_padding_away_refuses_it(svm_file):
    padded = np.pad(IMAGE, ((60, 60), (80, 80), (0, 0)), constant_values=255)
    assert "margins" in ll.analyze(padded, svm_file).reason


@pytest.mark.parametrize("own", [False, True])
def test_two_lesions_never_get_below_threshold(own, svm_file):
    model = ll.load_model(svm_file if own else None)
    never = {"threshold": 2.0}
    points = {name: point | never for name, point in model.manifest["image_types"].items()}
    changed = {"flag": model.manifest["flag"] | never, "image_types": points}
    changed["input_check"] = model.manifest["input_check"] | {"farthest": 1e9}
    result = ll.analyze(np.hstack([IMAGE, IMAGE]), ll.Model(model.manifest | changed, model.parts))
    assert result.flag == "not_assessed" and "more than one lesion" in result.reason


def test_the_check_can_be_turned_off():
    assert ll.analyze(data.chelsea(), input_check=False).status == "ok"


def test_a_dermatoscopes_soft_dark_rim_is_not_blur():
    y, x = np.indices(IMAGE.shape[:2])
    light = ((230 - np.hypot(y - 225, x - 300)) / 30).clip(0, 1)[..., None]
    plain, rimmed = (look_at_frame(i).sharpness for i in (IMAGE, (IMAGE * light).astype(np.uint8)))
    assert rimmed > 0.8 * plain


def test_taught_examples_are_refused_for_their_reason(halves, tmp_path):
    def striped(seed):
        image = draw_lesion(seed, size=(96, 128))[0].copy()
        image[:, ::4] //= 2
        return image

    for seed in range(40):
        Image.fromarray(striped(seed)).save(tmp_path / f"{seed}.png")
    model = ll.train(halves[0], "color-texture-svm", refuse={"is striped": tmp_path})
    reasons = [ll.analyze(striped(seed), model).reason for seed in range(50, 70)]
    assert reasons.count("is striped") >= 15
    assert ll.evaluate(model, halves[1]).refusals["count"] <= 1


def test_skin_without_a_lesion_is_refused():
    assert (
        ll.analyze(np.pad(IMAGE[:, :70], ((0, 0), (0, 530), (0, 0)), mode="symmetric")).status
        == "unsuitable"
    )


def test_real_dermoscopy_is_accepted_on_deeper_skin_too(real_data):
    images = [
        ll.read_image(path).image for path in sorted((real_data / "originals/ham10000").iterdir())
    ]
    statuses = [
        ll.analyze(deepen_skin_tone(image, depth)).status for image in images for depth in (0, 1)
    ]
    assert statuses.count("ok") >= 31
