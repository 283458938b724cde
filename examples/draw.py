"""Draw synthetic lesions: the sample image, or a small clinic or study for trying the commands.

    python examples/draw.py sample examples/synthetic_lesion.jpg
    python examples/draw.py clinic clinic/
    python examples/draw.py study study/

The pictures only imitate dermoscopy. No score on them says anything about real skin.
"""

import argparse
import csv
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

# Pigment colour, and how ragged the border is.
KINDS = {
    "naevus": ((140, 88, 62), 0.06),
    "melanoma": ((62, 44, 52), 0.2),
    "angioma": ((165, 45, 80), 0.03),
}


def noise(rng: np.random.Generator, size: tuple[int, int], grain: float) -> np.ndarray:
    """Smooth noise of unit deviation, with blobs about `grain` pixels wide."""
    coarse = rng.standard_normal([int(side / grain) + 3 for side in size]).astype(np.float32)
    field = cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC)
    return field / field.std()


def draw_lesion(
    seed: int, kind: str = "naevus", size: tuple[int, int] = (450, 600)
) -> tuple[np.ndarray, np.ndarray]:
    """An RGB image and its true mask."""
    rng = np.random.default_rng(seed)
    pigment, ragged = KINDS[kind]
    unit = min(size) / 450
    y, x = (np.indices(size, np.float32) - np.reshape(size, (2, 1, 1)) / 2) / min(size)
    angle, shift = rng.uniform(0, np.pi), rng.normal(0, 0.03, 2)
    along = (x - shift[0]) * np.cos(angle) + (y - shift[1]) * np.sin(angle)
    across = (y - shift[1]) * np.cos(angle) - (x - shift[0]) * np.sin(angle)
    distance = np.hypot(along / rng.uniform(0.3, 0.37), across / rng.uniform(0.22, 0.28))
    distance += ragged * noise(rng, size, 70 * unit) + 0.035 * noise(rng, size, 16 * unit)

    body = 1 / (1 + np.exp(np.clip((distance - 1) * 14, -30, 30)))
    network = np.exp(-2 * noise(rng, size, max(1, 5 * unit)) ** 2)
    blotches = 0.1 * noise(rng, size, 45 * unit) + 0.05 * noise(rng, size, 12 * unit)
    depth = body * (1.1 - 0.55 * distance.clip(0, 1) ** 2 + 0.28 * network + blotches)
    skin = np.array([222, 172, 165]) + rng.normal(0, 5, 3)
    image = skin * (np.array(pigment) / skin) ** depth[..., None]
    for grain, tint in (
        (90, (1, 2, 2)),
        (22, (0.5, 1.6, 1.5)),
        (6, (0.8, 1.3, 1.4)),
        (2, (1, 1, 1)),
    ):
        image *= 1 + 0.009 * noise(rng, size, max(1, grain * unit))[..., None] * tint
    image *= (1 - 0.16 * (x**2 + y**2))[..., None]
    return image.clip(0, 255).astype(np.uint8), distance < 1


def draw_sample(path: Path) -> None:
    image = draw_lesion(seed=3)[0]
    cv2.putText(
        image,
        "synthetic",
        (528, 440),
        cv2.FONT_HERSHEY_SIMPLEX,
        0.45,
        (150, 110, 105),
        1,
        cv2.LINE_AA,
    )
    Image.fromarray(image).save(path, quality=92, comment="Synthetic: drawn by examples/draw.py")


def draw_clinic(folder: Path, count: int = 120, size: tuple[int, int] = (192, 256)) -> None:
    """Images, masks and labels.csv; each made-up patient has two lesions."""
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "diagnosis", "patient_id", "site"])
        for number in range(count):
            kind, name = list(KINDS)[number % len(KINDS)], f"synthetic_{number:03d}"
            image, mask = draw_lesion(100 + number, kind, size)
            Image.fromarray(image).save(folder / "images" / f"{name}.jpg", quality=92)
            Image.fromarray(mask).save(folder / "masks" / f"{name}_segmentation.png")
            table.writerow(
                [f"{name}.jpg", kind, f"P{number // 2:03d}", ("north", "south")[number // 2 % 2]]
            )


def draw_study(folder: Path, lesions: int = 100, size: tuple[int, int] = (120, 160)) -> None:
    """Photos with an untidy spreadsheet, a reader's answers, and three new photos. All made up."""
    rng = np.random.default_rng(0)
    names = {"melanoma": "Melanoma", "naevus": "Mole", "angioma": "Angioma"}
    sheet = [["Photo", "Histology", "Hospital no", "Spot", "Age", "Sex", "Skin type", "Consent"]]
    answers = [["image", "diagnosis"]]

    def photograph(path: Path, seed: int, kind: str, turn: int = 0) -> str:
        path.parent.mkdir(parents=True, exist_ok=True)
        move = cv2.getRotationMatrix2D((size[1] / 2, size[0] / 2), turn, 1)
        image = draw_lesion(seed, kind, size)[0]
        image = cv2.warpAffine(image, move, size[::-1], borderMode=cv2.BORDER_REFLECT)
        Image.fromarray(image).save(path, quality=92)
        return path.name

    for number in range(lesions):
        kind = ("melanoma", "naevus", "melanoma", "naevus", "angioma")[number % 5]
        # Some melanomas look like moles, and only the patient's age hints at them.
        look = "naevus" if kind == "melanoma" and rng.random() < 0.3 else kind
        age = {7: "999", 8: ""}.get(number, round(rng.normal(68 if kind == "melanoma" else 42, 9)))
        label = {9: "Mole", 11: "no biopsy"}.get(number, names[kind])  # the first is a slip
        patient = [age, rng.choice(["F", "M"]), rng.choice(["II", "III", "V"], p=[0.5, 0.4, 0.1])]
        answer = kind if rng.random() < 0.8 else rng.choice(list(KINDS))
        for turn in (0, 40)[: 1 + (number % 6 == 0)]:
            name = f"IMG_{len(sheet):03d}.jpg"
            photograph(folder / "data/photos" / name, 500 + number, look, turn)
            consent = "withdrawn" if number == 13 else "yes"
            sheet.append([name, label, f"H{number:03d}", 1, *patient, consent])
            answers += [[name, names[answer]]] * (number % 4 > 0)
    cases = [["image", "lesion_id", "age", "sex"]] + [
        [photograph(folder / "new" / f"{lesion}{turn}.jpg", seed, kind, turn), lesion, age, "F"]
        for lesion, seed, kind, turn, age in (
            ("A", 1, "melanoma", 0, 71),
            ("A", 1, "melanoma", 40, 71),
            ("B", 2, "naevus", 0, 55),
        )
    ]
    for name, rows in {"data/sheet": sheet, "reader": answers, "new/cases": cases}.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    drawings = {"sample": draw_sample, "clinic": draw_clinic, "study": draw_study}
    parser.add_argument("what", choices=drawings)
    parser.add_argument("path", type=Path)
    arguments = parser.parse_args()
    drawings[arguments.what](arguments.path)
