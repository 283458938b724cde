"""A small study whose images say nothing, so that only its table can."""

import numpy as np
import pandas as pd
from draw import draw_lesion
from PIL import Image

import lesionlab as ll


@ll.feature_step
def mean_brightness(image):
    return image.mean(axis=(0, 1))


BLIND = ll.make_recipe(mean_brightness, {"step": "classifier", "preset": "logistic-regression"})


def study(folder, lesions=80):
    """Two photos of each lesion. Melanomas are mostly of the old."""
    rng, rows = np.random.default_rng(0), []
    for lesion in range(lesions):
        cancer = lesion % 2
        case = {
            "diagnosis": ["NV", "MEL"][cancer],
            "patient_id": f"P{lesion}",
            "lesion_id": f"L{lesion}",
            "age_approx": round(rng.normal(35 + 35 * cancer, 9)),
            "Gender": rng.choice(["F", "male"]),
            "localization": rng.choice(["back", "chest", "face", "unknown"]),
            "dx_type": rng.choice(["histo", "follow_up"]),
            "biopsed": rng.choice(["True", "False"]),
            "ward": "AB"[cancer],
        }
        for name in (f"{2 * lesion}.png", f"{2 * lesion + 1}.png"):
            Image.fromarray(draw_lesion(len(rows), size=(48, 64))[0]).save(folder / name)
            rows.append({"image": name} | case)
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    return folder
