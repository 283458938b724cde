"""The model card, from the manifest alone, so that `info` starts at once."""

from lesionlab.core.classes import FULL_NAMES, describe_class
from lesionlab.core.files import AnyPath
from lesionlab.core.text import DISCLAIMER, SCORES_NOTE, columns, figure
from lesionlab.model.file import blaming, model_path, read_manifest
from lesionlab.model.manifest import Card, Manifest

_LIGHT_SKINNED = ("HAM10000", "ISIC 2017", "ISIC 2020", "MILK10k", "PAD-UFES-20")


def model_card(path: AnyPath | None = None) -> Card:
    """Read what a model file says of itself, without opening its networks.

    Parameters
    ----------
    path
        A `.lesion` file. The default is the bundled model.

    Returns
    -------
    Card
        The file's manifest as a dictionary, with `network`, `input_size` and `limits` spelled out.

    Examples
    --------
    >>> model_card()["licence"]
    'CC BY-NC 4.0'
    """
    file = model_path(path)
    manifest = read_manifest(file)
    with blaming(file):
        card = card_of(manifest)
        card_text(card)  # a damaged manifest fails here, in one sentence
    return card


def card_of(manifest: Manifest) -> Card:
    steps = [step for step in manifest["recipe"]["steps"] if step["step"] != "close-up"]
    close_ups = [step for step in manifest["recipe"]["steps"] if step["step"] == "close-up"]
    encoders = [
        name for step in steps for name in step.get("encoders", [step.get("encoder")]) if name
    ]
    sizes = [step["size"] for step in steps if "size" in step]
    return {
        "network": ", ".join(encoders) or None,
        "input_size": list(sizes[-1]) if sizes else None,
        "close_ups": [{"network": s["encoder"], "input_size": list(s["size"])} for s in close_ups],
        "class_names": {name: FULL_NAMES.get(name, name) for name in manifest["classes"]},
        **manifest,
        "limits": _limits(manifest),
    }


def _limits(manifest: Manifest) -> list[str]:
    training = manifest["training"]
    limits = [
        DISCLAIMER,
        SCORES_NOTE,
        "A lesion of any other kind is still given one of these classes.",
    ]
    if any(c["name"] in _LIGHT_SKINNED for c in manifest["data"]):
        limits.append(
            "The public training data has almost no dark skin, so accuracy there is unknown."
        )
    if manifest["image_types"]:
        limits.append("Scores of ordinary (clinical) photos are less reliable than of dermoscopy.")
    if any(step.get("holds_feature_vectors") for step in training["steps"]):
        limits.append(
            "This file holds feature vectors of training images; share it as you would the data."
        )
    if training["leaky"]:
        limits.append("LEAKY: trained without grouping, so the holdout figures flatter it.")
    if giveaways := training["giveaway_inputs"]:
        limits.append(f"Its input {', '.join(giveaways)} seems to give the diagnosis away.")
    if training["interrupted"]:
        limits.append("Training was interrupted before its end.")
    return limits


def card_text(card: Card, *, brief: bool = False) -> str:
    flag, held, recipe = card["flag"], card["holdout"], card["recipe"]
    facts = [
        ["Recipe", f"{recipe['name']}: {' > '.join(step['step'] for step in recipe['steps'])}"]
    ]
    facts += [["Network", card["network"]]] if card["network"] else []
    facts += (
        [["Input", "{} high, {} wide".format(*card["input_size"])]] if card["input_size"] else []
    )
    facts += [
        ["Close-up", "{}, {} high, {} wide".format(look["network"], *look["input_size"])]
        for look in card["close_ups"]
    ]
    facts += [["Ensemble", f"{card['members']} members, one for each fold"]] * (card["members"] > 1)
    inputs = ", ".join(column["name"] for column in card["inputs"])
    facts += [["Also takes", inputs]] if inputs else []
    if card["lesion_free"]:
        facts.append(["Without a lesion", ", ".join(card["lesion_free"])])
    facts.append(["Licence", card["licence"]])
    for data in card["data"]:
        credit = f"; {data['credit']}" if data["credit"] else ""
        facts.append(
            [
                "Data",
                f"{data['name']}, {data['images']:,} images (licence: {data['licence']}{credit})",
            ]
        )
    types = card["image_types"]
    thresholds = {f" in {name} images": point["threshold"] for name, point in types.items()}
    reaches = [
        f"{threshold:.3f}{where}"
        for where, threshold in (thresholds or {"": flag["threshold"]}).items()
        if threshold is not None
    ]
    rule = "not assessed"
    if reaches:
        rule = f"high when {' + '.join(flag['concerning'])} reaches {' or '.join(reaches)}"
        rule += f", set for {flag['target_sensitivity']:.0%} sensitivity"
    facts.append(["Flag", rule])

    results = [
        ["Balanced accuracy", figure(held, "balanced_accuracy")],
        ["Macro AUC", figure(held, "macro_auc")],
    ]
    results += [
        ["Calibration error", figure(held, "calibration_error")],
        ["Log loss", figure(held, "log_loss")],
    ]
    results += [["Jaccard", figure(held["outline"], "jaccard")]] if "outline" in held else []
    results += [["Cancer AUC", figure(held, "cancer_auc")]] if "cancer_auc" in held else []
    by_type = {f", {name}": point.get("holdout", {}) for name, point in types.items()}
    results += [
        [f"Flag {n}{where}", figure(figures["flag"], n)]
        for where, figures in (by_type or {"": held}).items()
        for n in ("sensitivity", "specificity")
        if "flag" in figures
    ]
    classes = [["Class", "Images", "Sensitivity", "AUC"]] + [
        [describe_class(name), row["images"], figure(row, "sensitivity"), figure(row, "auc")]
        for name, row in held["per_class"].items()
    ]
    subgroups = [
        columns(
            [[f"By {title}", "Images", "Classes", "Balanced accuracy", "Macro AUC"]]
            + [
                [
                    v,
                    r["images"],
                    r["classes"],
                    figure(r, "balanced_accuracy"),
                    figure(r, "macro_auc"),
                ]
                for v, r in parts.items()
            ]
        )
        for title, parts in held["by"].items()
    ]
    heading = f"On the {held['images']:,} held-out images that set calibration (95% intervals):\n"
    combined = [_combinations_text(card)] if card["combinations"] else []
    limits = "Limits\n" + "\n".join(f"- {limit}" for limit in card["limits"])
    if brief:
        return "\n\n".join(
            [heading + columns(results), columns(classes), *combined, f"Flag: {rule}."]
        )
    return "\n\n".join(
        [
            columns(facts),
            heading + columns(results),
            columns(classes),
            *combined,
            *subgroups,
            limits,
        ]
    )


def _combinations_text(card: Card) -> str:
    rows = [["Together", "Cases", "Balanced accuracy", "Cancer AUC", "Flag specificity"]]
    for mix in card["combinations"]:
        held = mix.get("holdout", {})
        parts = [name or "image" for name in mix["image_types"]] + ["inputs"] * mix["inputs"]
        figures = [figure(held, "balanced_accuracy"), figure(held, "cancer_auc")]
        specificity = figure(held.get("flag", {}), "specificity")
        rows.append([" + ".join(parts), str(held.get("images", "-")), *figures, specificity])
    return columns(rows)
