"""Inputs, several photos and possible classes: the figures of docs/lesions.md."""

from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import SEVEN, model_of, reporting_sets
from common import fresh, ll, run_sections, with_gain

from lesionlab.core.text import figure
from lesionlab.datasets.public import image_types
from lesionlab.inference.lesions import MILK10K_CLASSES
from lesionlab.metrics.bootstrap import estimate

FIGURES = ("balanced_accuracy", "cancer_auc")
SYMPTOMS = ("itch", "grew", "hurt", "changed", "bleed", "elevation")


def paired_rows(found, names):
    yield (
        "balanced accuracy",
        "its gain",
        "cancer AUC",
        "its gain",
        "flag sensitivity",
        "specificity",
    )
    for name in names:
        row = next(row for row in found.rows if row["method"] == name)
        cells = [cell for kind in FIGURES for cell in with_gain(row, kind)]
        flag = found.evaluations[name].flag or {}
        yield *cells, figure(flag, "sensitivity"), figure(flag, "specificity")


def titled(title, names, rows):
    for name, row in zip([title, *names], rows, strict=True):
        yield name, *row


def together(arguments):
    """MILK10k's test lesions, by what the model is given."""
    sets, tables = reporting_sets(arguments.data), {}
    dermoscopy, photos = sets["MILK10k dermoscopy"], sets["MILK10k ordinary photos"]
    both = pd.concat([dermoscopy.table, photos.table])
    for name, rows, columns in (
        ("dermoscopy", dermoscopy.table, []),
        ("both photos", both, []),
        ("both photos, age, sex and site", both, ["age_approx", "sex", "site"]),
    ):
        found = ll.analyze(
            list(rows["path"]),
            model_of(arguments.model),
            table=rows[["path", "lesion_id", *columns]],
            scores_only=True,
            input_check=False,
        )
        tables[name] = pd.DataFrame(found.lesions)
    found = ll.compare(dermoscopy, tables, baseline="dermoscopy")
    yield from titled(f"{len(dermoscopy)} lesions", tables, paired_rows(found, tables))


def symptoms(arguments):
    """PAD-UFES-20 without its test rows. The bundled model has seen it, so training starts anew."""
    data = ll.load_dataset(
        arguments.data / "pad-ufes-20", split=arguments.data / "tables/fixed_split.csv"
    )
    names = ["default (images alone)", "default"]
    found = ll.compare(
        data,
        ["default"],
        folds=5,
        epochs=4,
        inputs=["age", "sex", "region", *SYMPTOMS],
        baseline=names[0],
    )
    titles = ["images alone", "with age, sex, region and six symptoms"]
    yield from titled(f"{found.images} photos", titles, paired_rows(found, names))


def possible(arguments):
    model = model_of(arguments.model)
    yield "`test` rows", "mean size", *model.classes
    for title, data in list(reporting_sets(arguments.data).items())[:3]:
        found = ll.evaluate(model, data, classes=SEVEN if title == "HAM10000" else None, inputs=[])
        lesions = data.table.replace("SCCKA", "SCC").groupby("label")["lesion"].nunique()
        cells = [
            figure(found.possible["by_class"][name], "coverage")
            if lesions.get(name, 0) >= 30
            else ""
            for name in model.classes
        ]
        yield title, f"{found.possible['mean_size']:.1f}", *cells


def eleven_classes(arguments):
    """The challenge's macro F1, from the submission table. The prior is fixed beforehand."""
    data = ll.load_dataset(
        arguments.data / "milk10k", split=arguments.data / "tables/fixed_split.csv"
    )
    path = arguments.work / "eleven.lesion"
    ll.train(
        data,
        from_model=arguments.model or "bundled",
        epochs=arguments.epochs,
        inputs=["age", "sex", "site"],
        out=path,
    )
    test, out = data.for_testing(), fresh(arguments)
    # F1 punishes both false alarms of rare classes and their misses, so this is half way.
    prior = np.sqrt(data.for_training().table["label"].value_counts()).to_dict()
    table = test.table[["path", "lesion_id", "age_approx", "sex", "site"]]
    ll.analyze(
        list(table["path"]),
        path,
        table=table,
        prior=prior,
        scores_only=True,
        isic_submission=True,
        out=out,
    )
    lesions = test.subset(image_types(test.table) == "dermoscopic")
    submitted = pd.read_csv(out / "milk10k_submission.csv").set_index("lesion_id")
    called = submitted.loc[lesions.table["lesion_id"], list(MILK10K_CLASSES)].to_numpy() > 0.5
    truth = lesions.table["label"].to_numpy(str)[:, None] == np.array(MILK10K_CLASSES)

    def f1(weights):
        scores = 2 * weights @ (called & truth) / (weights @ (called * 1 + truth)).clip(1e-9)
        return {"macro": scores.mean(axis=1)} | dict(zip(MILK10K_CLASSES, scores.T, strict=True))

    values, intervals = estimate(f1, lesions.groups)
    yield f"{len(lesions)} lesions", "macro F1", *MILK10K_CLASSES
    macro = figure(values | {"intervals": intervals}, "macro")
    yield "F1", macro, *(f"{values[name]:.2f}" for name in MILK10K_CLASSES)


if __name__ == "__main__":
    run_sections(
        __doc__,
        [together, symptoms, possible, eleven_classes],
        model={"type": Path, "help": "another model than the bundled one"},
        epochs={"type": int, "default": 3, "help": "for the eleven classes"},
    )
