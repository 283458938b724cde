"""The figures of docs/bundled-model.md. Nothing here is fitted or chosen."""

import functools
from pathlib import Path

import cv2
import numpy as np
from common import ham10000, ll, run_sections, with_gain

from lesionlab.core.text import figure
from lesionlab.datasets.public import image_types
from lesionlab.images.fingerprint import fingerprint, matching_pairs
from lesionlab.images.geometry import resize
from lesionlab.metrics.bootstrap import means
from lesionlab.parallel.threads import ordered_map
from lesionlab.training.augmentation import round_field
from lesionlab.training.input_check.examples import deepen_skin_tone

SEVEN = ["MEL", "NV", "BCC", "AKIEC", "BKL", "DF", "VASC"]
LABELS = {
    "milk10k": {"BEN_OTH": "benign", "INF": "benign", "MAL_OTH": "malignant"},
    "pad-ufes-20": {"ACK": "AKIEC", "NEV": "NV", "SEK": "BKL"},
    "isic2020": {"malignant": "MEL"},
    "isic-archive": {"Scar": "benign", "Lentigo NOS": "benign"},
}


@functools.cache
def model_of(path):
    return ll.load_model(path)


@functools.cache
def reporting_sets(folder):
    def load(name, split=folder / "tables/fixed_split.csv"):
        return ll.load_dataset(folder / name, split=split, label_map=LABELS.get(name)).for_testing()

    milk = load("milk10k")
    return {
        "HAM10000": load("ham10000"),
        "MILK10k dermoscopy": milk.subset(image_types(milk.table) == "dermoscopic"),
        "MILK10k ordinary photos": milk.subset(image_types(milk.table) == "clinical"),
        "PAD-UFES-20": load("pad-ufes-20"),
        "ISIC 2020": load("isic2020"),
        "ISIC 2017 validation": load("isic2017/val", None),
        "`isic-archive`": load("isic-archive", None),
    }


def thinned(data, most):
    return data.subset(np.arange(len(data)) % -(-len(data) // most) == 0)


def mean_of(function, data):
    """The mean of each figure that `function` gives for an image and its mask."""

    def run(row):
        return function(ll.read_image(row[0]).image, ll.read_mask(row[1]) if row[1] else None)

    rows = list(ordered_map(run, zip(data.table["path"], data.table["mask"], strict=True)))
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    found = means(columns, data.groups)
    return [figure(found, name) for name in columns]


def results(arguments):
    yield (
        *("images", "balanced accuracy", "cancer AUC", "flag sensitivity", "flag specificity"),
        *("melanomas flagged", "Jaccard", "accepted", "image type right"),
    )
    tones = []
    for title, data in reporting_sets(arguments.data).items():
        classes = SEVEN if title == "HAM10000" else None
        found = ll.evaluate(model_of(arguments.model), data, classes=classes, inputs=[])
        rows, types = found.predictions, image_types(data.table)
        yield (
            f"{title} ({found.images:,})",
            figure(found.metrics if title != "ISIC 2020" else {}, "balanced_accuracy"),
            figure(found.metrics, "cancer_auc"),
            *(figure(found.flag, n) for n in ("sensitivity", "specificity", "sensitivity_MEL")),
            figure(found.metrics, "jaccard"),
            f"{(rows['status'] == 'ok').mean():.1%}",
            f"{(rows['image_type'] == types)[types != ''].mean():.1%}",
        )
        if "skin_tone_class" in data.table:
            darker = data.table["skin_tone_class"].isin(["0", "1", "2"]).to_numpy()
            cancer = rows["label"].isin(["MEL", "BCC", "AKIEC", "SCCKA", "malignant"]).to_numpy()
            high = (rows["flag"] == "high").to_numpy()
            columns = {
                "sensitivity": np.where(cancer, high, np.nan),
                "specificity": np.where(cancer, np.nan, ~high),
                "refused": (rows["status"] != "ok").to_numpy(float),
            }
            for tone, part in (("0 to 2", darker), ("3 to 5", ~darker)):
                shares = means({name: c[part] for name, c in columns.items()}, data.groups[part])
                cells = [figure(shares, name) for name in columns]
                tones.append((f"{title}, tones {tone} ({part.sum()})", *cells))
    yield None
    yield "images", "flag sensitivity", "flag specificity", "refused"
    yield from tones


def fast(arguments):
    """The fast model, or `--model`, against the bundled one on the same images."""
    kinds = {"macro_auc": "macro AUC", "cancer_auc": "cancer AUC"}
    yield "images", *(title for name in kinds.values() for title in (name, "against `bundled`"))
    models = {"bundled": model_of(None), "other": model_of(arguments.model or "fast")}
    for title, data in reporting_sets(arguments.data).items():
        tested = ll.Dataset(data.table.assign(split="test"))
        rows = ll.compare(tested, models, baseline="bundled", inputs=[]).rows
        row = next(row for row in rows if row["method"] == "other")
        yield f"{title} ({len(data):,})", *(c for kind in kinds for c in with_gain(row, kind))


def steadiness(arguments):
    yield "flag unchanged", "after a half turn", "after JPEG at quality 75"

    def same(image, _):
        content = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
        first, turned, saved = (
            ll.analyze(i, model_of(arguments.model), input_check=False, scores_only=True).flag
            for i in (image, image[::-1, ::-1], ll.read_image(content.tobytes()).image)
        )
        return {"turned": turned == first, "saved": saved == first}

    for title, data in list(reporting_sets(arguments.data).items())[:5]:
        yield f"{title} ({len(data := thinned(data, 350))})", *mean_of(same, data)


def grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def in_circle(image):
    light = round_field(image.shape[:2], 0.25, np.random.default_rng(int(image.sum())))
    return (image * light[..., None]).astype(np.uint8)


def input_check(arguments):
    model = model_of(arguments.model)

    def accepted(paths, changes):
        def statuses(path):
            image = ll.read_image(path).image
            return [ll.analyze(c(image), model, scores_only=True).status == "ok" for c in changes]

        return [f"{share:.1%}" for share in np.mean(list(ordered_map(statuses, paths)), axis=0)]

    changes = [np.copy, functools.partial(deepen_skin_tone, depth=1)]
    yield "accepted", "as they are", "darkened", "in a round field", "in greyscale"
    for title, data in reporting_sets(arguments.data).items():
        paths = thinned(data, 120).table["path"]
        yield f"{title} ({len(paths)})", *accepted(paths, [*changes, in_circle, grey])
    paths = sorted((arguments.examples / "test").iterdir())
    yield f"other things than skin ({len(paths)})", *accepted(paths, [*changes, in_circle, grey])


def awkward_images(arguments):
    model, data = model_of(arguments.model), reporting_sets(arguments.data)["HAM10000"]
    melanomas, naevi = (data.table[data.table["label"] == name][:100] for name in ("MEL", "NV"))

    def pasted(image, mask, other):
        """Into the naevus's own skin, as a neighbour."""
        height, width = other.shape[:2]
        frame = cv2.copyMakeBorder(other, 0, 0, 0, width, cv2.BORDER_REFLECT)
        frame[:, width:] = np.median(other[:, -20:], axis=(0, 1))
        share = cv2.GaussianBlur(resize(mask, (height, width)).astype(np.float32), (0, 0), 4)
        frame[:, width:] = cv2.blendLinear(image, frame[:, width:], share, 1 - share)
        return np.pad(frame, ((height // 3,) * 2, (0, 0), (0, 0)), mode="edge")

    changes = {
        "as they are": lambda image, *_: image,
        "in greyscale": lambda image, *_: grey(image),
        "in white padding": lambda image, *_: np.pad(
            image, ((150, 250), (300, 100), (0, 0)), constant_values=255
        ),
        "beside a picture of a naevus": lambda image, _, other: np.hstack([other, image]),
        "pasted into a picture of a naevus": pasted,
    }
    yield "100 melanomas", "refused", "`high`", "`below_threshold`", "largest area ratio"
    plain = None
    for title, change in changes.items():

        def run(row, change=change):
            image, other = (ll.read_image(path).image for path in row[::2])
            return ll.analyze(change(image, ll.read_mask(row[1]), other), model)

        rows = zip(melanomas["path"], melanomas["mask"], naevi["path"], strict=True)
        found = list(ordered_map(run, rows))
        areas = np.array([result.measurements.get("area_px", np.nan) for result in found])
        plain = areas if plain is None else plain
        flags = [result.flag for result in found]
        counts = map(flags.count, ("not_assessed", "high", "below_threshold"))
        yield title, *counts, f"{np.nanmax(areas / plain):.2f}" if "padding" in title else ""


def heatmaps(arguments):
    model = model_of(arguments.model)
    yield (
        *("heatmaps", "correlation, half turn", "correlation, mirror", "peak on the lesion"),
        *("fall in score, hottest tenth hidden", "the same shape elsewhere"),
    )

    def analyse(image):
        return ll.analyze(image, model, input_check=False)

    def figures(image, truth):
        result = analyse(image)
        heat = resize(result.heatmap(), image.shape[:2])
        found = {}
        for name, flip in (("turn", np.s_[::-1, ::-1]), ("mirror", np.s_[:, ::-1])):
            other = resize(analyse(image[flip]).heatmap(result.prediction), image.shape[:2])[flip]
            found[name] = np.nan_to_num(np.corrcoef(heat.ravel(), other.ravel())[0, 1])
        found["peak"] = resize(truth, image.shape[:2]).flat[heat.argmax()]
        hottest = heat >= np.quantile(heat, 0.9)
        # The same shape elsewhere, since scattered pixels would be a different kind of damage.
        shift = np.random.default_rng(int(image.sum())).integers(image.shape[:2])
        for name, part in (("hot", hottest), ("random", np.roll(hottest, shift, (0, 1)))):
            hidden = np.where(part[..., None], image.mean(axis=(0, 1)), image).astype(np.uint8)
            found[name] = (
                result.scores[result.prediction] - analyse(hidden).scores[result.prediction]
            )
        return found

    for title in ("HAM10000", "ISIC 2017 validation"):
        data = thinned(reporting_sets(arguments.data)[title], 250)
        yield f"{title} ({len(data)})", *mean_of(figures, data)


def exported(arguments):
    import onnxruntime
    from PIL import Image

    yield "the exported graph against `analyze`", "same top class", "mean difference of a score"
    model, options = model_of(arguments.model), onnxruntime.SessionOptions()
    ll.export(path := arguments.work / "exported.onnx", model)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def both(file):
        (theirs,) = session.run(["scores"], {"image": np.asarray(Image.open(file).convert("RGB"))})
        return theirs, ll.analyze(file, model, scores_only=True).unchecked_scores

    sets = list(reporting_sets(arguments.data).values())[:5]
    for title, files in {
        "`test` rows": [file for data in sets for file in data.table["path"]],
        "untouched originals": sorted((arguments.data / "originals").rglob("*.jpg")),
    }.items():
        theirs, ours = np.array(list(ordered_map(both, files))).swapaxes(0, 1)
        same = (theirs.argmax(axis=1) == ours.argmax(axis=1)).sum()
        yield title, f"{same:,} of {len(files):,}", f"{np.abs(theirs - ours).mean():.4f}"


def recompressed(image, rng):
    width = int(rng.choice([256, 320, 600, 1024]))
    image = resize(image, (width * image.shape[0] // image.shape[1], width))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))]
    return cv2.imencode(".jpg", image[..., ::-1], quality)[1].tobytes()


def overlap(arguments):
    yield "images", "matched to the training images"
    model, data = model_of(arguments.model), ham10000(arguments.data)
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
        images = (ll.read_image(source, model.recipe.input_size()).image for source in sources)
        prints = np.array(list(map(fingerprint, images)))
        matched = set(matching_pairs(prints, model.fingerprints)[:, 0])
        yield title, f"{len(matched):,} of {len(prints):,}"


if __name__ == "__main__":
    run_sections(
        __doc__,
        [results, fast, steadiness, input_check, awkward_images, heatmaps, exported, overlap],
        examples={"type": Path, "default": Path("runs/refusals")},
        model={"help": "another model than the bundled one: a file, or `fast`"},
    )
