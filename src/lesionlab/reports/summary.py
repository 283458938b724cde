"""An evaluation's figures as plain text."""

import re
from collections.abc import Mapping
from typing import Any

from lesionlab.core.classes import describe_class
from lesionlab.core.text import HEADLINES, columns, figure, printable

_RATES = ("sensitivity", "specificity")


def counted(count: int, plural: str) -> str:
    """
    >>> counted(1, "images that were excluded"), counted(1200, "unreadable files")
    ('1 image that was excluded', '1,200 unreadable files')
    """
    if count == 1:
        plural = re.sub(r"\b(image|row|file)s\b", r"\1", plural, count=1)
        plural = plural.replace("that were", "that was", 1).replace("that are", "that is", 1)
    return f"{count:,} {plural}"


def p_value(p: float | None) -> str:
    """
    >>> p_value(0.04321), p_value(1e-9), p_value(None)
    ('0.043', '<0.001', '-')
    """
    return "-" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def evaluation_text(metrics: Mapping[str, Any]) -> str:
    rows = [[title, figure(metrics, name)] for name, title in HEADLINES.items() if name in metrics]
    if flag := metrics.get("flag"):
        rule = "Flag" if flag["rule"] == "flag" else "Cancer"
        rows += [[f"{rule} {name}", figure(flag, name)] for name in _RATES]
    for point in metrics.get("cancer", {}).get("operating_points", ()):
        free = next(name for name in _RATES if name != point["fixed"])
        if point["at"] == (0.9 if free == "sensitivity" else 0.95):
            title = f"{free.capitalize()} at {point['at']:.0%} {point['fixed']}"
            rows.append([title, figure(point, free)])
    if possible := metrics.get("possible"):
        rows.append(["Possible classes hold the truth", figure(possible, "coverage")])
        rows.append(["Possible classes, mean number", figure(possible, "mean_size")])
    blocks = [
        f"{metrics['images']:,} images in {metrics['groups']:,} groups, "
        f"with 95% intervals\n{columns(rows)}"
    ]
    blocks += [_by_class(metrics)] if "per_class" in metrics else []
    for column, parts in metrics.get("by", {}).items():
        blocks.append(_by_subgroup(column, parts, metrics))
        blocks += [_flag_by_subgroup(column, parts)] if "flag" in metrics else []
    refused = metrics["refusals"]["count"]
    notes = (
        [f"The input check would refuse {refused:,} of the images; all are scored."]
        if refused
        else []
    )
    return "\n\n".join(filter(None, [*blocks, "\n".join(map(printable, notes + metrics["notes"]))]))


def _by_class(metrics: Mapping[str, Any]) -> str:
    covered = metrics.get("possible", {}).get("by_class")
    return columns(
        [["Class", "Images", "Sensitivity", "Specificity", "AUC", *["In possible"] * bool(covered)]]
        + [
            [
                describe_class(name),
                row["images"],
                *(figure(row, n) for n in (*_RATES, "auc")),
                *([figure(covered.get(name, {}), "coverage")] if covered else []),
            ]
            for name, row in metrics["per_class"].items()
        ]
    )


def _by_subgroup(column: str, parts: Mapping[str, Any], metrics: Mapping[str, Any]) -> str:
    shown = [n for n in ("balanced_accuracy", "macro_auc", "cancer_auc", "jaccard") if n in metrics]
    return columns(
        [[f"By {column}", "Images", *(HEADLINES[n] for n in shown)]]
        + [[value, r["images"], *(figure(r, n) for n in shown)] for value, r in parts.items()]
    )


def _flag_by_subgroup(column: str, parts: Mapping[str, Any]) -> str:
    rest = "Against the rest"
    return columns(
        [[f"Flag by {column}", "Cancers", "Sensitivity", rest, "Benign", "Specificity", rest]]
        + [
            [
                value,
                *(
                    cell
                    for name, count in zip(_RATES, ("cancers", "benign"), strict=True)
                    for cell in (flag[count], figure(flag, name), flag[f"{name}_verdict"])
                ),
            ]
            for value, flag in ((value, part["flag"]) for value, part in parts.items())
        ]
    )
