"""An evaluation's figures as plain text."""

from collections.abc import Mapping
from typing import Any

from lesionlab.core.classes import describe_class
from lesionlab.core.text import HEADLINES, columns, figure


def evaluation_text(metrics: Mapping[str, Any]) -> str:
    rows = [[title, figure(metrics, name)] for name, title in HEADLINES.items() if name in metrics]
    rows += [
        [f"Flag {n}", figure(metrics["flag"], n)]
        for n in ("sensitivity", "specificity")
        if "flag" in metrics
    ]
    blocks = [
        f"{metrics['images']:,} images in {metrics['groups']:,} groups, "
        f"with 95% intervals\n{columns(rows)}"
    ]
    if "per_class" in metrics:
        blocks.append(
            columns(
                [["Class", "Images", "Sensitivity", "Specificity", "AUC"]]
                + [
                    [
                        describe_class(c),
                        r["images"],
                        *(figure(r, n) for n in ("sensitivity", "specificity", "auc")),
                    ]
                    for c, r in metrics["per_class"].items()
                ]
            )
        )
    for column, parts in metrics.get("by", {}).items():
        shown = [name for name in ("balanced_accuracy", "macro_auc", "jaccard") if name in metrics]
        blocks.append(
            columns(
                [[f"By {column}", "Images", *(HEADLINES[n] for n in shown)]]
                + [
                    [value, r["images"], *(figure(r, n) for n in shown)]
                    for value, r in parts.items()
                ]
            )
        )
    refused = metrics["refusals"]["count"]
    notes = (
        [f"The input check would refuse {refused:,} images; they are scored all the same."]
        if refused
        else []
    )
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes + metrics["notes"])]))
