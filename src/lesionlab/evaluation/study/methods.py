"""A draft of a paper's methods, in which every sentence comes from what ran."""

import platform
from collections.abc import Iterator
from importlib.metadata import version

from lesionlab.core.figures import Metrics
from lesionlab.core.text import DISCLAIMER
from lesionlab.core.version import __version__
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.groups import without_ids
from lesionlab.datasets.public import credits
from lesionlab.evaluation.outcomes import Run
from lesionlab.evaluation.study.model_text import (
    collections_text,
    model_sentences,
    named_classes,
    settings_list,
    versions_text,
)
from lesionlab.evaluation.study.references import References
from lesionlab.metrics.flagging import SIMILAR_WITHIN
from lesionlab.metrics.thresholds import FIXED_AT
from lesionlab.reports.markdown import listed, literal
from lesionlab.reports.summary import counted


def methods_text(metrics: Metrics, run: Run, whole: Dataset) -> str:
    references = References()
    paragraphs = {
        "Data": _data(metrics, whole, references),
        "Model" if run.manifest else "Predictions": _method(metrics, run, references),
        "Statistical analysis": _analysis(metrics, run, references),
        "Software": _software(run, references),
    }
    sections = {title: " ".join(sentences) for title, sentences in paragraphs.items()}
    if run.manifest:
        sections["Settings of the model"] = settings_list(run.manifest)
    sections["References"] = references.listing()
    blocks = [
        "# Methods",
        f"<!-- Written by lesionlab from what ran. Copy it before you edit it. {DISCLAIMER} -->",
        *(
            f"**Warning.** {literal(note)}"
            for note in metrics["notes"][: metrics["leaky"] + len(run.leaks)]
        ),
        *(f"## {title}\n\n{text}" for title, text in sections.items()),
    ]
    return "\n\n".join(blocks) + "\n"


def _data(metrics: Metrics, whole: Dataset, references: References) -> Iterator[str]:
    table = whole.table
    yield f"The data set held {collections_text(credits(table), references)}."
    for stage in metrics["flow"][:-1]:
        reasons = listed(literal(counted(n, reason)) for reason, n in stage["left_out"].items())
        yield f"Of {stage['images']:,} {stage['stage']}, we {stage['left_as']} {reasons}."
    yield f"That left {metrics['flow'][-1]['images']:,} images, all of which were scored."
    if whole.leaky:
        yield "Images were not grouped, so those of one patient were taken as independent."
        return
    ids = [kind for kind in ("patient", "lesion", "group") if (table[kind] != "").any()]
    joined = f"shared a {' or '.join(ids)} id, or that " if ids else ""
    yield f"Images that {joined}were copies of one picture{',' * bool(ids)} formed one group."
    if bare := int(without_ids(table).sum()):
        yield (
            f"For {bare:,} images without an id, further photographs of a lesion were sought by "
            "their content, but other lesions of the same patient could not be recognised."
        )
    if ids and 0 < (table["split"] == "test").sum() < len(table) and not whole.across_sides():
        yield "No recorded patient or lesion lay on two sides of the split."


def _method(metrics: Metrics, run: Run, references: References) -> Iterator[str]:
    if run.manifest:
        yield from model_sentences(run.manifest, run, references)
        if refused := metrics["refusals"]["count"]:
            yield f"It would have refused {refused:,} of the images; all were scored."
    elif run.is_reader:
        yield f"A reader's diagnoses were taken from {literal(run.name)}."
    else:
        yield f"The {'scores' if run.classes else 'outlines'} were read from {literal(run.name)}."
        if metrics.get("flag", {}).get("rule") == "flag":
            yield "So was the flag, which marks an image as positive."
        yield "Whether the method that made them had seen these images or patients was not checked."


def _analysis(metrics: Metrics, run: Run, references: References) -> Iterator[str]:
    if "per_class" in metrics:
        present = [name for name, row in metrics["per_class"].items() if row["images"]]
        yield (
            "Each image was given the class with the highest score, and a tie counted as wrong. "
            * (not run.is_reader)
            + f"Balanced accuracy is the mean sensitivity over {named_classes(present)}."
        )
        if metrics["macro_auc"] is not None:
            yield "The macro AUC is the mean area under each one's ROC curve against the rest."
    if "calibration_error" in metrics:
        yield "The top score's calibration was assessed in ten bins, with classes weighted equally."
    if "possible" in metrics:
        yield "For the sets of possible classes, we report the coverage by class and the mean size."
    if "cancer" in metrics:
        yield from _cancer(metrics, references)
    if "jaccard" in metrics:
        yield f"Jaccard and Dice are means over the {metrics['masks']:,} images with a true mask."
    if by := metrics.get("by"):
        yield f"Results are also given by {listed(map(literal, by))}."
        if "flag" in metrics:
            yield (
                "Each subgroup's sensitivity and specificity were compared with those of all other "
                "images, without correcting for the number of subgroups, and were called similar "
                f"only if the interval ruled out a difference above {SIMILAR_WITHIN:g}."
            )
    if not any(metrics["intervals"].values()):
        yield "The groups were too few for confidence intervals."
        return
    yield "Intervals are 95% confidence intervals" + (
        "." if metrics["leaky"] else " that allow for the groups."
    )
    if run.classes:
        yield (
            "Proportions have Clopper-Pearson intervals for the effective sample "
            f"size{references.cite('Korn')}."
        )
        if not run.is_reader:
            yield (
                f"AUCs have Newcombe's score interval{references.cite('Newcombe')}, widened where "
                "a bootstrap of whole groups gave a larger variance."
            )
        yield (
            "Figures that combine several of these have intervals by the method of variance "
            f"estimates recovery{references.cite('Zou')}."
        )
    if "jaccard" in metrics:
        yield "Means of outline scores have percentile intervals from a bootstrap of whole groups."


def _cancer(metrics: Metrics, references: References) -> Iterator[str]:
    cancer = metrics["cancer"]
    yield (
        f"Cancer was defined as {named_classes(cancer['concerning'])} ({cancer['cancers']:,} "
        f"images), against {cancer['benign']:,} benign images."
    )
    prevalence = f"a prevalence of {100 * cancer['prevalence']:.3g}%"
    if "decision_curve" not in cancer:
        yield f"Predictive values are stated at {prevalence}."
        return
    yield (
        "For the summed score of these classes we report the AUC, and the sensitivity at "
        f"specificities of {listed(f'{at:.0%}' for at in FIXED_AT)} and the reverse. Those "
        "thresholds were found on the evaluated images, and again in each bootstrap sample."
    )
    if metrics.get("flag", {}).get("rule") == "top class":
        yield "As there was no flag, an image counted as positive if its top class was a cancer."
    yield f"Predictive values and net benefit{references.cite('Vickers')} are for {prevalence}."
    yield (
        "For net benefit, the summed score was turned from equal class priors into a risk at this "
        "prevalence by Bayes' rule."
        if cancer["decision_curve"]["rescaled"]
        else "For net benefit, the summed score was taken as a risk as it stood."
    )


def _software(run: Run, references: References) -> Iterator[str]:
    names = ["numpy", "scipy", "pandas", *["onnxruntime", "pillow"] * bool(run.manifest)]
    libraries = {"Python": platform.python_version()} | {name: version(name) for name in names}
    yield f"The evaluation ran in lesionlab {__version__}, with {versions_text(libraries)}."
    if run.manifest:
        yield f"The model was trained with {versions_text(run.manifest['libraries'])}."
    yield f"The report says which items of TRIPOD+AI{references.cite('Collins')} it supplies."
