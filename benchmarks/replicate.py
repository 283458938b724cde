"""The tables of docs/methods/results.md.

Finished runs are kept under --work, so a rerun resumes.
"""

import math

import numpy as np
from common import ham10000, ll, run_sections

from lesionlab.core.text import figure
from lesionlab.evaluation.compare.compare import file_name
from lesionlab.inference.segment import ALGORITHMS
from lesionlab.metrics.bootstrap import means
from lesionlab.pipeline.recipe_files import PRESETS
from lesionlab.pipeline.runner import sample_of
from lesionlab.segmentation.regions import box_of

# Each paper's claim, and the figure that it is stated in.
CLAIMS = {
    "edge-color-texture": ("accuracy 0.886", "accuracy"),
    "color-texture-svm": (
        "one-against-rest accuracy 0.947, on other images",
        "one_against_rest_accuracy",
    ),
    "fuzzy-gc-scnn": ("accuracy 0.998", "accuracy"),
    "neutrosophic-cnn": ("accuracy 0.983, melanoma against the rest", "melanoma"),
    "default": ("", "accuracy"),
}
EIGHT = [
    "medium-knn",
    "mlp",
    "medium-gaussian-svm",
    "random-forest",
    "naive-bayes",
    "linear-svm",
    "logistic-regression",
    "fine-tree",
]
VARIANTS = {"fuzzy-gc-scnn": ["plain-hinge-svm", "softmax"], "neutrosophic-cnn": EIGHT}


def budget(arguments, method, share=1.0):
    """The stack has three networks, so it gets three times the minutes or a third of the passes."""
    stack = 3 if method == "fuzzy-gc-scnn" else 1
    if arguments.epochs:
        return {"epochs": math.ceil(arguments.epochs * share / stack)}
    return {"time_limit": 60 * arguments.minutes * share * stack}


def spent(arguments, method, found, share=1.0):
    minutes = next(row["training_seconds"] for row in found.rows if row["method"] == method) / 60
    passes = budget(arguments, method, share).get("epochs")
    return f"{minutes:.1f}" + (f" ({passes} passes)" if passes else "")


def run(arguments, name, data, method, share=1.0, variants=(), options=None):
    if method == "fuzzy-gc-scnn" and arguments.stack:
        options = {"network-stack.encoders": arguments.stack} | (options or {})
    return ll.compare(
        data,
        [method, *(f"{method}:{preset}" for preset in variants)],
        out=arguments.work / name / method,
        options=options,
        **budget(arguments, method, share),
    )


def fixed(arguments, method):
    return run(
        arguments,
        "fixed",
        ham10000(arguments.data, "ham10000_split.csv"),
        method,
        variants=VARIANTS.get(method, ()),
    )


def inner(arguments, **options):
    """The `train` rows alone, which `compare` then splits 80/20."""
    return ham10000(arguments.data, "ham10000_split.csv", **options).for_training()


def melanoma_against_rest(found):
    row = found.per_class["MEL"]
    return [
        figure(row, name) for name in ("accuracy", "sensitivity", "specificity", "precision", "auc")
    ]


def headline(arguments):
    yield (
        "method",
        "claimed",
        "ours by image (leaky)",
        "balanced accuracy, `test` rows",
        "macro AUC",
        "minutes (leaky, fixed)",
    )
    for method, (claim, name) in CLAIMS.items():
        if method in (arguments.only or CLAIMS):
            honest = fixed(arguments, method)
            leaky = run(arguments, "leaky", inner(arguments, group_column="none"), method, 1 / 3)
            theirs = leaky.evaluations[method]
            yield (
                f"`{method}`",
                claim,
                melanoma_against_rest(theirs)[0]
                if name == "melanoma"
                else figure(theirs.metrics, name),
                figure(honest.evaluations[method].metrics, "balanced_accuracy"),
                figure(honest.evaluations[method].metrics, "macro_auc"),
                f"{spent(arguments, method, leaky, 1 / 3)}, {spent(arguments, method, honest)}",
            )


def presets(arguments):
    yield (
        "preset",
        "balanced accuracy, pooled",
        "one-against-rest accuracy",
        "sensitivity",
        "specificity",
    )
    found = ll.compare(
        arguments.data / "pad-ufes-20", PRESETS[:19], folds=10, out=arguments.work / "presets"
    )
    for row in found.rows:
        over_folds = [
            f"{row[f'fold_mean_{n}']:.3f} ± {row[f'fold_sd_{n}']:.3f}"
            for n in ("one_against_rest_accuracy", "balanced_accuracy", "macro_specificity")
        ]
        yield f"`{row['method']}`", figure(row, "balanced_accuracy"), *over_folds
    yield from (
        (f"`{name}`", f"failed: {error}", "", "", "") for name, error in found.failures.items()
    )


def isic2017(arguments):
    yield "class", "accuracy", "sensitivity", "specificity", "AUC"
    found = run(
        arguments,
        "isic2017",
        ll.load_dataset(arguments.data / "isic2017"),
        "edge-color-texture",
        1 / 3,
    ).evaluations["edge-color-texture"]
    for title, code in (("melanoma", "MEL"), ("seborrhoeic keratosis", "BKL")):
        yield (
            title,
            *(
                figure(found.per_class[code], name)
                for name in ("accuracy", "sensitivity", "specificity", "auc")
            ),
        )


MASK_FIGURES = ("jaccard", "dice", "pixel_sensitivity", "pixel_specificity", "pixel_accuracy")


def outline_figures(arguments, name, **how):
    data, out = arguments.data / "isic2017/val", arguments.work / "masks" / name
    ll.segment(data / "images", out=out, **how)
    found = ll.evaluate(None, data, predicted_masks=out / "masks")
    return [
        figure(found.metrics, "jaccard"),
        *(f"{found.metrics[name]:.3f}" for name in MASK_FIGURES[1:]),
    ]


def segmenters(arguments):
    yield "algorithm", "Jaccard", "Dice", "pixel sensitivity", "specificity", "accuracy"
    yield from (
        (f"`{name}`", *outline_figures(arguments, name, algorithm=name)) for name in ALGORITHMS
    )


def boxes(arguments):
    yield "sweep", "Jaccard", "Dice", "pixel sensitivity", "specificity", "accuracy"
    fixed(arguments, method := "neutrosophic-cnn")
    model = ll.load_model(
        arguments.work / "fixed" / method / "models" / f"{file_name(method)}.lesion"
    )
    yield "in the CNN's box", *outline_figures(arguments, "boxed", model=model)
    yield (
        "in an estimated box",
        *outline_figures(arguments, "neutrosophic", algorithm="neutrosophic"),
    )
    data, overlaps = ll.load_dataset(arguments.data / "isic2017/val"), []
    for path, mask in zip(data.table["path"], data.table["mask"], strict=True):
        decoded = ll.read_image(path)
        model.run(sample := sample_of(decoded))
        both = np.array([sample.box, box_of(ll.read_mask(mask))])
        shared = (both[:, 2:].min(axis=0) - both[:, :2].max(axis=0)).clip(0).prod()
        overlaps.append(shared / ((both[:, 2:] - both[:, :2]).prod(axis=1).sum() - shared))
    found = means(
        {"iou": np.array(overlaps), "found": np.greater(overlaps, 0.8).astype(float)}, data.groups
    )
    print(
        f"\nThe CNN's box has an IoU of {figure(found, 'iou')}, "
        f"and is above 0.8 for {figure(found, 'found')}."
    )


def classifiers(arguments):
    yield "melanoma against the rest", "accuracy", "sensitivity", "specificity", "precision", "AUC"
    yield from (
        (f"`{name}`", *melanoma_against_rest(found))
        for name, found in fixed(arguments, "neutrosophic-cnn").evaluations.items()
    )


def hinges(arguments):
    yield "last stage", "balanced accuracy", "against the best"
    yield from (
        (f"`{row['method']}`", figure(row, "balanced_accuracy"), figure(row, "difference"))
        for row in fixed(arguments, "fuzzy-gc-scnn").rows
    )


def optimiser_grid(arguments, method, step, optimisers, rates, share, options, every=1):
    yield "balanced accuracy", *(f"rate {rate:g}" for rate in rates)
    data = inner(arguments)
    data = data.subset(data.groups % every == 0)
    grid = {f"{step}.optimizer": optimisers, f"{step}.learning_rate": rates}
    found = run(arguments, "optimisers", data, method, share, options=grid | options).evaluations
    for name in optimisers:
        cells = [found.get(f"{method} optimizer={name} learning_rate={rate}") for rate in rates]
        yield (
            name,
            *("diverged" if cell is None else f"{cell.balanced_accuracy:.3f}" for cell in cells),
        )


def first_optimisers(arguments):
    optimisers = ["sgd", "rmsprop", "adagrad", "adadelta", "adam", "adamax", "nadam"]
    return optimiser_grid(
        arguments,
        "edge-color-texture",
        "parallel-conv1d",
        optimisers,
        [0.01, 0.001, 0.0001],
        1 / 10,
        {},
    )


def third_optimisers(arguments):
    return optimiser_grid(
        arguments,
        "fuzzy-gc-scnn",
        "network-stack",
        ["rmsprop", "adam", "adagrad", "adadelta"],
        [0.001, 0.0001],
        1 / 5,
        {
            "network-stack.encoders": ["mobilenetv3_large_100.ra_in1k"],
            "network-stack.sub_models": 1,
        },
        every=4,
    )


if __name__ == "__main__":
    run_sections(
        __doc__,
        [
            headline,
            presets,
            isic2017,
            segmenters,
            boxes,
            classifiers,
            hinges,
            first_optimisers,
            third_optimisers,
        ],
        minutes={"type": float, "default": 30, "help": "for each network on the fixed split"},
        epochs={"type": int, "help": "passes in place of minutes, which suits a GPU"},
        only={"action": "append", "help": "limit the headline table to this method"},
        stack={"action": "append", "help": "a stand-in encoder for the stack"},
    )
