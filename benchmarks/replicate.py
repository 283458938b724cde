"""The tables of docs/methods/, on fixed_split.csv.

In the headline table every network trains for --epochs, under both protocols. Finished runs and
checkpoints are kept under --work, so the same command resumes.
"""

import numpy as np
import pandas as pd
from common import ham10000, ll, run_sections, with_gain
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lesionlab.cli.process import keep_freed_memory
from lesionlab.core.text import figure
from lesionlab.evaluation.compare.compare import file_name
from lesionlab.inference.segment import algorithms
from lesionlab.metrics.bootstrap import means
from lesionlab.pipeline.recipe_files import PRESETS
from lesionlab.pipeline.runner import sample_of
from lesionlab.segmentation.regions import box_of

FIRST, SECOND, THIRD, FOURTH = PAPERS = (
    "edge-color-texture",
    "color-texture-svm",
    "fuzzy-gc-scnn",
    "neutrosophic-cnn",
)
# Each paper's claim, and the figure that it is stated in.
CLAIMS = {
    FIRST: ("accuracy 0.886", "accuracy"),
    f"{FIRST}-lean": ("", "accuracy"),
    SECOND: ("one-against-rest accuracy 0.947, on other images", "one_against_rest_accuracy"),
    THIRD: ("accuracy 0.998", "accuracy"),
    FOURTH: ("accuracy 0.983, melanoma against the rest", "melanoma"),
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
LAST_STAGES = {THIRD: ["plain-hinge-svm", "softmax"], FOURTH: EIGHT}
RATES = ("accuracy", "sensitivity", "specificity", "precision", "auc")
MASK_FIGURES = ("jaccard", "dice", "pixel_sensitivity", "pixel_specificity", "pixel_accuracy")
MASK_TITLES = ("Jaccard", "Dice", "pixel sensitivity", "specificity", "accuracy")
GAIN_TITLES = ("balanced accuracy", "difference", "macro AUC", "difference")
SMALL_STACK = ["mobilenetv3_large_100.ra_in1k", "efficientnet_lite0.ra_in1k"]


def folder(arguments, *names):
    return arguments.work.joinpath(f"sample-{arguments.sample}" if arguments.sample else "", *names)


def sampled(arguments, data):
    """With --sample, that many images of each class on each side, from different groups."""
    if not arguments.sample:
        return data
    data = data.subset(~pd.Series(data.groups).duplicated())
    return data.subset(data.table.groupby(["label", "split"]).cumcount() < arguments.sample)


def inner(arguments, every=1, **options):
    """Of the `train` rows, one group in `every`, which `compare` then splits 80/20."""
    data = ham10000(arguments.data, **options).for_training()
    return data if arguments.sample else data.subset(data.groups % every == 0)


def run(arguments, name, data, methods, epochs=None, **settings):
    """Only the tables that compare a method with itself have `epochs` of their own."""
    return ll.compare(
        sampled(arguments, data),
        methods,
        out=folder(arguments, *name),
        epochs=arguments.epochs if arguments.sample or not epochs else epochs,
        **settings,
    )


def stand_ins(arguments, method):
    return (
        {"network-stack.encoders": arguments.stack} if method == THIRD and arguments.stack else {}
    )


_fixed = {}


def fixed(arguments, method):
    """One run of a method's networks serves every table that is on the `test` rows."""
    if method not in _fixed:
        methods = [method, *(f"{method}:{preset}" for preset in LAST_STAGES.get(method, ()))]
        data, options = ham10000(arguments.data), stand_ins(arguments, method)
        _fixed[method] = run(arguments, ("fixed", method), data, methods, options=options)
    return _fixed[method]


def fixed_model(arguments, method):
    fixed(arguments, method)
    return ll.load_model(
        folder(arguments, "fixed", method, "models", f"{file_name(method)}.lesion")
    )


def rates(found, name="MEL"):
    return [figure(found.per_class[name], rate) for rate in RATES]


def headline(arguments):
    yield (
        f"method, {arguments.epochs} epochs",
        "claimed",
        "ours by image (leaky)",
        "balanced accuracy, `test` rows",
        "macro AUC",
    )
    for method in arguments.only or CLAIMS:
        (claim, name), options = CLAIMS[method], stand_ins(arguments, method)
        honest, by_image = fixed(arguments, method), inner(arguments, group_column="none")
        leaky = run(arguments, ("leaky", method), by_image, [method], options=options)
        theirs = leaky.evaluations[method]
        yield (
            f"`{method}`" + (f", with {', '.join(arguments.stack)}" if options else ""),
            claim,
            rates(theirs)[0] if name == "melanoma" else figure(theirs.metrics, name),
            figure(honest.evaluations[method].metrics, "balanced_accuracy"),
            figure(honest.evaluations[method].metrics, "macro_auc"),
        )


def presets(arguments):
    over_folds = {
        "one_against_rest_accuracy": "one-against-rest accuracy",
        "balanced_accuracy": "sensitivity",
        "macro_specificity": "specificity",
    }
    yield "preset", "balanced accuracy, pooled", *over_folds.values()
    data = ll.load_dataset(arguments.data / "pad-ufes-20")
    found = run(arguments, ["presets"], data, PRESETS[:19], folds=2 if arguments.sample else 10)
    for row in found.rows:
        spreads = [f"{row[f'fold_mean_{n}']:.3f} ± {row[f'fold_sd_{n}']:.3f}" for n in over_folds]
        yield f"`{row['method']}`", figure(row, "balanced_accuracy"), *spreads
    for name, error in found.failures.items():
        yield f"`{name}`", f"failed: {error}", "", "", ""


def isic2017(arguments):
    yield "class", *RATES
    found = run(arguments, ["isic2017"], ll.load_dataset(arguments.data / "isic2017"), [FIRST])
    for title, code in (("melanoma", "MEL"), ("seborrhoeic keratosis", "BKL")):
        yield title, *rates(found.evaluations[FIRST], code)


def isic2020(arguments):
    """The fourth paper tests on ISIC 2020 without training on it."""
    yield "melanoma against the rest", *RATES
    data = ll.load_dataset(
        arguments.data / "isic2020", split=arguments.data / "tables/fixed_split.csv"
    )
    tested = sampled(arguments, data).for_testing()
    paths = list(tested.table["path"])
    results = ll.analyze(paths, fixed_model(arguments, FOURTH), input_check=False)
    scores = pd.DataFrame([r.scores for r in results], [r.image for r in results])
    # Against the best other class, so that the call is the model's own top class.
    pair = pd.DataFrame({"malignant": scores.pop("MEL"), "benign": scores.max(axis=1)})
    yield "trained on HAM10000", *malignant_rates(tested, pair.div(pair.sum(axis=1), axis=0))
    found = run(arguments, ["isic2020"], data, [FOURTH]).evaluations[FOURTH]
    yield "trained on ISIC 2020's `train` rows", *rates(found, "malignant")
    training = sampled(arguments, data).for_training()
    rule = make_pipeline(StandardScaler(), LogisticRegression())
    rule.fit(rim_colours(training), training.table["label"])
    pair = pd.DataFrame(rule.predict_proba(rim_colours(tested)), paths, rule.classes_)
    yield "the colour of the frame's rim alone", *malignant_rates(tested, pair)


def malignant_rates(data, scores):
    return rates(ll.evaluate(None, data, predictions=scores.rename_axis("image")), "malignant")


def rim_colours(data):
    """Of each frame's top and bottom twelfth, which tell more of the camera than of the lesion."""
    strips = (np.array_split(ll.read_image(path).image, 12) for path in data.table["path"])
    rims = (np.vstack([top, bottom]).reshape(-1, 3) for top, *_, bottom in strips)
    return np.array([[*rim.mean(axis=0), *rim.std(axis=0)] for rim in rims])


def validation(arguments):
    return sampled(arguments, ll.load_dataset(arguments.data / "isic2017/val"))


def outline_figures(arguments, name, **how):
    data, out = validation(arguments), folder(arguments, "masks", name)
    ll.segment(list(data.table["path"]), out=out, **how)
    found = ll.evaluate(None, data, predicted_masks=out / "masks").metrics
    return [figure(found, "jaccard"), *(f"{found[name]:.3f}" for name in MASK_FIGURES[1:])]


def segmenters(arguments):
    yield "algorithm", *MASK_TITLES
    for name in algorithms():
        yield f"`{name}`", *outline_figures(arguments, name, algorithm=name)


def boxes(arguments):
    yield "sweep", *MASK_TITLES
    model = fixed_model(arguments, FOURTH)
    yield "in the CNN's box", *outline_figures(arguments, "boxed", model=model)
    *steps, sweep = (recipe := model.manifest["recipe"])["steps"]
    recipe = recipe | {"steps": [*steps, sweep | {"theta": "box"}]}
    by_box = ll.Model(model.manifest | {"recipe": recipe}, model.parts)
    yield "with theta from the box", *outline_figures(arguments, "box-theta", model=by_box)
    yield "without a box", *outline_figures(arguments, "neutrosophic", algorithm="neutrosophic")
    # Such a CNN has no box head, so the length of its training cannot matter to the outline.
    if not (path := folder(arguments, "without-masks.lesion")).exists():
        few = sampled(arguments, inner(arguments, every=24))
        ll.train(ll.Dataset(few.table.assign(mask="")), FOURTH, epochs=1, out=path)
    yield "trained without masks", *outline_figures(arguments, "without-masks", model=path)
    data, overlaps = validation(arguments), []
    for path, mask in zip(data.table["path"], data.table["mask"], strict=True):
        model.run(sample := sample_of(ll.read_image(path)))
        both = np.array([sample.box, box_of(ll.read_mask(mask))])
        shared = (both[:, 2:].min(axis=0) - both[:, :2].max(axis=0)).clip(0).prod()
        overlaps.append(shared / ((both[:, 2:] - both[:, :2]).prod(axis=1).sum() - shared))
    found = means(
        {"iou": np.array(overlaps), "found": np.greater(overlaps, 0.8).astype(float)}, data.groups
    )
    yield None
    yield "the CNN's box", "IoU", "share above 0.8"
    yield "ISIC 2017 validation", figure(found, "iou"), figure(found, "found")


def classifiers(arguments):
    yield "melanoma against the rest", *RATES
    for name, found in fixed(arguments, FOURTH).evaluations.items():
        yield f"`{name}`", *rates(found)


def hinges(arguments):
    yield "last stage", "balanced accuracy", "against the best"
    for row in fixed(arguments, THIRD).rows:
        yield f"`{row['method']}`", figure(row, "balanced_accuracy"), figure(row, "difference")


def stages(arguments):
    """Each paper with each stage off, inside the `train` rows. The slow ones get a quarter."""
    small_stack = {"network-stack.encoders": SMALL_STACK}
    shortened = {THIRD: (4, 2, small_stack), FOURTH: (4, 5, {})}
    for method in PAPERS:
        if method in (arguments.only or PAPERS):
            every, epochs, options = shortened.get(method, (1, 10, {}))
            settings = {"options": options, "ablate": True, "baseline": method}
            data = inner(arguments, every)
            found = run(arguments, ("stages", method), data, [method], epochs, **settings)
            yield from stage_rows(found, method)
            yield None


def gain_cells(row):
    """Each figure, and its paired difference from the baseline's."""
    keys = ("balanced_accuracy", "macro_auc")
    return [cell for key in keys for cell in (f"{row[key]:.3f}", with_gain(row, key)[1])]


def scored_rows(found):
    """In the order given, and not that of the ranking."""
    if found.failures:
        raise SystemExit(f"Some methods failed: {found.failures}")
    rows = {row["method"]: row for row in found.rows}
    return {name: rows[name] for name in found.evaluations}


def stage_rows(found, method):
    yield f"`{method}`", *GAIN_TITLES, "Jaccard"
    for name, row in scored_rows(found).items():
        yield name.removeprefix(method).strip() or "whole", *gain_cells(row), figure(row, "jaccard")


def grid(method, step, optimisers, learning_rates, options):
    return {
        f"{name} {rate}": ll.load_recipe(
            method, options | {f"{step}.optimizer": name, f"{step}.learning_rate": rate}
        )
        for name in optimisers
        for rate in learning_rates
    }


def first_optimisers(arguments):
    optimisers = ["sgd", "rmsprop", "adagrad", "adadelta", "adam", "adamax", "nadam"]
    learning_rates = [0.01, 0.001, 0.0001, 0.00001]
    methods = grid(FIRST, "parallel-conv1d", optimisers, learning_rates, {})
    rows = scored_rows(run(arguments, ("optimisers", FIRST), inner(arguments), methods, 3))
    yield "balanced accuracy", *(f"rate {rate:g}" for rate in learning_rates)
    for name in optimisers:
        yield name, *(f"{rows[f'{name} {r}']['balanced_accuracy']:.3f}" for r in learning_rates)


def third_optimisers(arguments):
    """The paper's other three axes are each changed alone, from the recipe's Adam at 0.0001."""
    options = {"network-stack.encoders": SMALL_STACK[:1], "network-stack.sub_models": 1}
    axes = ["rmsprop", "adam", "adagrad", "adadelta"], [0.001, 0.0001]
    changes = {
        "batch size 64": {"network-stack.batch_size": 64},
        "five dense layers": {"network-stack.dense": [512, 256, 128, 64]},
        "weight decay 0.001": {"network-stack.weight_decay": 0.001},
    }
    methods = grid(THIRD, "network-stack", *axes, options)
    methods |= {name: ll.load_recipe(THIRD, options | change) for name, change in changes.items()}
    data = inner(arguments, every=4)
    found = run(arguments, ("optimisers", THIRD), data, methods, 2, baseline="adam 0.0001")
    yield "setting", *GAIN_TITLES
    for name, row in scored_rows(found).items():
        yield name, *gain_cells(row)


if __name__ == "__main__":
    keep_freed_memory()
    run_sections(
        __doc__,
        [
            headline,
            classifiers,
            hinges,
            segmenters,
            boxes,
            isic2017,
            isic2020,
            presets,
            stages,
            first_optimisers,
            third_optimisers,
        ],
        epochs={"type": int, "default": 12, "help": "for every network, under both protocols"},
        only={"action": "append", "choices": CLAIMS, "help": "limit `headline` and `stages`"},
        stack={"action": "append", "help": "a stand-in encoder for the stack"},
        sample={"type": int, "help": "images of each class and side, to try the script"},
    )
