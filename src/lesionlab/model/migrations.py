"""Bringing what earlier releases stored up to the present format."""

from collections.abc import Mapping
from typing import Any


def current_settings(step: Mapping[str, Any]) -> dict[str, Any]:
    """A step's entry without the settings that are gone. A stored graph keeps its early head."""
    return {name: value for name, value in step.items() if name != "early_head"}


def migrate(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest of any earlier version, as one of the newest that gives the same scores."""
    for version, upgrade in enumerate(_UPGRADES, 1):
        if manifest["format_version"] == version:
            manifest = upgrade(manifest) | {"format_version": version + 1}
    return manifest


def _to_version_2(manifest: dict[str, Any]) -> dict[str, Any]:
    recipe = manifest["recipe"]
    return manifest | {
        "recipe": recipe | {"steps": [current_settings(step) for step in recipe["steps"]]},
        "image_types": {},
        # What its training images were like is unknown, so the newer rules refuse nothing.
        "input_check": manifest["input_check"]
        | {"needs_colour": False, "most_padding": 1.0, "largest_second": 1.0},
    }


_UPGRADES = (_to_version_2,)
