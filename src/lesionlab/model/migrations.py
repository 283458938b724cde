"""Bringing what earlier releases stored up to the present format."""

from typing import Any


def migrate(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest of any earlier version, as one of the newest that gives the same results."""
    for version, upgrade in enumerate(_UPGRADES, 1):
        if manifest["format_version"] == version:
            manifest = upgrade(manifest) | {"format_version": version + 1}
    return manifest


def current_part_name(name: str) -> str:
    return {"check/refusers": "check/rejection_rules"}.get(name, name)


def _to_version_2(manifest: dict[str, Any]) -> dict[str, Any]:
    recipe = manifest["recipe"]
    # An early head lives on inside its graph, so only the setting goes.
    steps = [{k: v for k, v in step.items() if k != "early_head"} for step in recipe["steps"]]
    return manifest | {
        "recipe": recipe | {"steps": steps},
        "image_types": {},
        # What its training images were like is unknown, so the newer rules refuse nothing.
        "input_check": manifest["input_check"]
        | {"needs_colour": False, "most_padding": 1.0, "largest_second": 1.0},
    }


def _to_version_3(manifest: dict[str, Any]) -> dict[str, Any]:
    # Its held-out scores are gone, so it cannot say which classes are possible.
    types = {name: point | {"floors": None} for name, point in manifest["image_types"].items()}
    steps = [
        {"theta": "box"} | step if step["step"] == "neutrosophic" else step
        for step in manifest["recipe"]["steps"]
    ]
    return manifest | {
        "recipe": manifest["recipe"] | {"steps": steps},
        "members": 1,
        "lesion_free": [],
        "floors": None,
        "image_types": types,
        "inputs": [],
        "combinations": [],
        "training": manifest["training"] | {"giveaway_inputs": []},
    }


_UPGRADES = (_to_version_2, _to_version_3)
