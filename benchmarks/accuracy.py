"""The figures of docs/bundled-model.md. Nothing here is fitted or chosen."""

from pathlib import Path

import cv2
import numpy as np
from common import ham10000, ll, run_sections

from lesionlab.core.text import figure
from lesionlab.images.fingerprint import fingerprint, matching_pairs
from lesionlab.images.geometry import resize
from lesionlab.metrics.bootstrap import means
from lesionlab.metrics.classification import calibration_error, classification_metrics
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.sample import Sample
from lesionlab.training.input_check.examples import deepen_skin_tone

MODEL = ll.load_model()


def other_clinics(data):
    strangers = dict.fromkeys(["Scar", "Lentigo NOS"], "")
    return {
        "ISIC 2017 validation": ll.load_dataset(data / "isic2017/val"),
        "`isic-archive`": ll.load_dataset(data / "isic-archive", label_map=strangers),
    }


def results(arguments):
    yield (
        "images",
        "balanced accuracy",
        "macro AUC",
        "Jaccard",
        "flag sensitivity",
        "flag specificity",
        "refused",
    )
    for number, (title, data) in enumerate(
        ({"HAM10000 `test`": ham10000(arguments.data)} | other_clinics(arguments.data)).items()
    ):
        found = ll.evaluate(
            MODEL,
            data,
            out=arguments.work / f"evaluation-{number}",
            by=["source"],
        )
        figures = [
            figure(found.metrics, name) for name in ("balanced_accuracy", "macro_auc", "jaccard")
        ]
        yield (
            f"{title} ({found.images:,})",
            *figures,
            *(figure(found.flag, name) for name in ("sensitivity", "specificity")),
            found.refusals["count"],
        )
        if not number:
            test = found
    # A perfect model's labels follow its scores; so what error remains is chance.
    rng, weights = np.random.default_rng(0), test.scores / np.bincount(test.truth)[test.truth, None]
    draws = [
        np.concatenate(
            [
                rng.choice(len(weights), n, p=w / w.sum())
                for n, w in zip(np.bincount(test.truth), weights.T, strict=True)
            ]
        )
        for _ in range(200)
    ]
    perfect = np.mean([calibration_error(np.sort(test.truth), test.scores[rows]) for rows in draws])
    print(
        f"\nOn `test`: flag sensitivity for melanoma {figure(test.flag, 'sensitivity_MEL')}; "
        f"calibration error {test.calibration_error:.3f}, "
        f"and {perfect:.3f} for a simulated perfect model."
    )


def recompressed(image, rng, cast=0.0):
    image = cv2.transform(image, np.diag(1 + rng.uniform(-cast, cast, 3)))
    width = int(rng.choice([256, 320, 600, 1024]))
    image = resize(image, (width * image.shape[0] // image.shape[1], width))
    return cv2.imencode(
        ".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))]
    )[1].tobytes()


def robustness(arguments):
    yield "`test` rows", "balanced accuracy", "macro AUC"
    data = ham10000(arguments.data).for_testing()

    def score(row):
        content = recompressed(
            ll.read_image(row[1]).image, np.random.default_rng(row[0]), cast=0.06
        )
        decoded = ll.read_image(content, MODEL.recipe.input_size())
        return MODEL.run(Sample(decoded.image, decoded.size))

    scores = np.array(list(ordered_map(score, enumerate(data.table["path"]))))
    changed = classification_metrics(
        data.table["label"].map(MODEL.classes.index).to_numpy(), scores, MODEL.classes, data.groups
    )
    for title, found in (
        ("256 to 1,024 px wide, JPEG quality 50 to 95, each colour ±6%", changed),
        ("`--views 2`", ll.evaluate(MODEL, data, views=2).metrics),
    ):
        yield title, figure(found, "balanced_accuracy"), figure(found, "macro_auc")


def input_check(arguments):
    yield "images", "accepted", "accepted when darkened"
    model = ll.load_model(arguments.check_of)
    sets = {"every fourth `test` row": ham10000(arguments.data).for_testing().table["path"][::4]}
    sets |= {title: data.table["path"] for title, data in other_clinics(arguments.data).items()}
    sets |= {
        f"unseen examples: {folder.name}": sorted(folder.iterdir())
        for folder in sorted(arguments.examples.glob("test/*"))
    }
    for title, paths in sets.items():

        def accepted(path):
            image = ll.read_image(path).image
            return [
                ll.analyze(deepen_skin_tone(image, depth), model, scores_only=True).status == "ok"
                for depth in (0, 1)
            ]

        found = np.array(list(ordered_map(accepted, paths)))
        yield f"{title} ({len(found)})", *(f"{share:.1%}" for share in found.mean(axis=0))


def heatmaps(arguments):
    yield "fall in the top score on every fourth `test` row, hiding", "mean"
    data = ham10000(arguments.data).for_testing()
    data = data.subset(np.arange(len(data)) % 4 == 0)

    def falls(row):
        image = ll.read_image(row[1]).image
        result = ll.analyze(image, MODEL, input_check=False)
        heat = resize(result.heatmap(), image.shape[:2])
        hottest = heat >= np.quantile(heat, 0.9)
        # The same shape elsewhere, since scattered pixels would be a different kind of damage.
        shifted = np.roll(hottest, np.random.default_rng(row[0]).integers(image.shape[:2]), (0, 1))
        hidden = [
            np.where(part[..., None], image.mean(axis=(0, 1)), image).astype(np.uint8)
            for part in (hottest, shifted)
        ]
        return [
            result.scores[result.prediction]
            - ll.analyze(h, MODEL, input_check=False, scores_only=True).scores[result.prediction]
            for h in hidden
        ]

    hot, random = np.array(list(ordered_map(falls, enumerate(data.table["path"])))).T
    found = means(
        {"the hottest tenth": hot, "a random tenth": random, "difference": hot - random},
        data.groups,
    )
    yield from ((name, figure(found, name)) for name in found["intervals"])


def overlap(arguments):
    yield "images", "matched to the training images"
    data = ham10000(arguments.data)
    training = [
        *data.for_training().table["path"][::8],
        *ll.load_dataset(arguments.data / "isic2017/train").table["path"][::8],
    ]
    sets = {
        "training images, resized and recompressed": ordered_map(
            lambda row: recompressed(ll.read_image(row[1]).image, np.random.default_rng(row[0])),
            enumerate(training),
        ),
        "`test` rows": data.for_testing().table["path"],
    }
    for title, sources in sets.items():
        prints = np.array(
            [
                fingerprint(ll.read_image(source, MODEL.recipe.input_size()).image)
                for source in sources
            ]
        )
        yield (
            title,
            f"{len(set(matching_pairs(prints, MODEL.fingerprints)[:, 0])):,} of {len(prints):,}",
        )


if __name__ == "__main__":
    run_sections(
        __doc__,
        [results, robustness, input_check, heatmaps, overlap],
        examples={"type": Path, "default": Path("runs/refusals")},
        check_of={"type": Path, "help": "another model for input_check"},
    )
