"""What a model's manifest says, as sentences of a paper's methods."""

from collections.abc import Iterator, Mapping, Sequence

from lesionlab.core.classes import describe_class
from lesionlab.evaluation.outcomes import Run
from lesionlab.evaluation.study.references import References
from lesionlab.model.card import card_of
from lesionlab.model.manifest import Credit, Manifest
from lesionlab.reports.markdown import listed, literal


def named_classes(names: Sequence[str]) -> str:
    return listed(literal(describe_class(name)) for name in names)


def versions_text(libraries: Mapping[str, str]) -> str:
    return listed(literal(f"{name} {version}") for name, version in libraries.items())


def collections_text(collections: Sequence[Credit], references: References) -> str:
    return listed(
        f"{c['images']:,} images"
        + (
            " from no public collection that lesionlab knows" * (len(collections) > 1)
            if c["name"] == "own images"
            else f" of {literal(c['name'])}{references.cite(c['name'])}"
            + f" ({literal(c['credit'])})" * (c["name"] == "ISIC Archive")
        )
        for c in collections
    )


def model_sentences(manifest: Manifest, run: Run, references: References) -> Iterator[str]:
    card, recipe, training = card_of(manifest), manifest["recipe"], manifest["training"]
    steps = listed(literal(step["step"]) for step in recipe["steps"])
    yield f"The model follows the recipe {literal(recipe['name'])}, which consists of: {steps}."
    if card["network"]:
        size = " at {} x {} pixels".format(*card["input_size"]) if card["input_size"] else ""
        yield f"Its encoder is {literal(card['network'])}{literal(size)}."
    yield f"It scores {named_classes(manifest['classes'])}."
    collections = collections_text(manifest["data"], references)
    if collections != f"{training['images']:,} images":
        yield f"Its training data, with that of any model that it builds on, was {collections}."
    epochs = [f"{step['epochs']} epochs" for step in training["steps"] if "epochs" in step]
    yield (
        f"Its training run used {training['images']:,} images"
        + (f" for {literal(listed(epochs))}" if epochs else "")
        + f", with seed {literal(training['seed'])}"
        + ", and was interrupted" * training["interrupted"]
        + "."
    )
    held = f"{manifest['holdout']['images']:,} held-out images"
    if (members := manifest["members"]) > 1:
        yield (
            f"It averages {members} members, each of which was trained without one fold of the "
            "groups."
        )
        held = f"the out-of-fold scores of {manifest['holdout']['images']:,} images"
    yield (
        f"Scores were calibrated for equal class priors on {held}"
        + ", separately for dermoscopic and clinical ones" * bool(manifest["image_types"])
        + ", and so are not risks."
    )
    yield from _inputs(manifest, run)
    yield _flag(manifest, with_inputs=bool(run.inputs))
    if any(outcome.possible for outcome in run.outcomes):
        yield (
            "The classes that cannot be ruled out form a class-wise conformal "
            f"set{references.cite('Sadinle')}, aimed at a coverage of 90% on the same scores."
        )
    if run.views > 1:
        yield f"Each prediction is the mean over {run.views} flips and turns of the image."
    if len(run.classes) < len(manifest["classes"]):
        yield f"The scores were shared among {listed(map(literal, run.classes))} only."
    if not run.leaks:
        yield (
            "No evaluated image matched the fingerprint of an image that had trained or calibrated "
            "the model."
        )
    yield "An input check refuses images that are unlike those of training or too poor to judge."


def _inputs(manifest: Manifest, run: Run) -> Iterator[str]:
    if run.inputs:
        yield (
            f"Beside the image, the model was given {listed(map(literal, run.inputs))}. The log of "
            "each value's relative frequency in each class of the training data was added to the "
            "image's log scores, with weights fitted on held-out scores. A missing, implausible or "
            "unknown value added nothing, and none was imputed."
        )
    if unused := [c["name"] for c in manifest["inputs"] if c["name"] not in run.inputs]:
        yield f"It can take {listed(map(literal, unused))}, which it was not given."


def _flag(manifest: Manifest, *, with_inputs: bool) -> str:
    flag, types = manifest["flag"], manifest["image_types"]
    plain = {name: point["threshold"] for name, point in types.items()} or {"": flag["threshold"]}
    cases = [
        (name, " without inputs" * with_inputs, threshold) for name, threshold in plain.items()
    ]
    cases += [
        (mix["image_types"][0], " with inputs", mix["threshold"])
        for mix in manifest["combinations"]
        if with_inputs and mix["inputs"] and len(mix["image_types"]) == 1
    ]
    reached = [
        f"{threshold:.3f}" + f" in {literal(name)} images" * bool(name) + inputs
        for name, inputs, threshold in cases
        if threshold is not None
    ]
    if not reached:
        return "The model has no threshold for flagging an image."
    return (
        f"An image is flagged if the summed score of {listed(map(literal, flag['concerning']))} "
        f"reaches {' or '.join(reached)}, which was set on the same held-out scores for a "
        f"sensitivity of {100 * flag['target_sensitivity']:g}%."
        + " Where some inputs are missing, the image alone can raise the flag too."
        * with_inputs
    )


def settings_list(manifest: Manifest) -> str:
    lines = []
    for step in manifest["recipe"]["steps"]:
        settings = [
            f"{name} = {', '.join(map(str, value)) if isinstance(value, list | tuple) else value}"
            for name, value in step.items()
            if name != "step" and value not in ([], (), "", None)
        ]
        lines.append(
            f"- Step {literal(step['step'])}: {literal('; '.join(settings)) or 'no settings'}"
        )
    return "\n".join(lines)
