"""The recipes, steps and presets that there are."""

import json
import textwrap
from typing import Any

from lesionlab.core.text import columns
from lesionlab.pipeline.recipe_files import PRESETS, built_in_recipes, load_recipe
from lesionlab.pipeline.registry import all_steps


def catalogue() -> dict[str, Any]:
    steps = {name: kind() for name, kind in all_steps().items()}
    return {
        "recipes": {name: load_recipe(name).to_dict() for name in built_in_recipes()},
        "steps": {
            name: {
                "description": step.__doc__,
                "needs": sorted(step.needs()),
                "provides": sorted(step.provides()),
                "settings": step.settings(),
            }
            for name, step in steps.items()
        },
        "presets": list(PRESETS),
    }


def catalogue_text() -> str:
    found = catalogue()
    lines = [
        "Recipes (--method NAME)",
        textwrap.indent(
            columns([[n, r["description"]] for n, r in found["recipes"].items()]), "  "
        ),
    ]
    lines += ["", "Steps (--option STEP.NAME=VALUE), with their defaults"]
    for name, step in found["steps"].items():
        settings = " ".join(
            f"{key}={json.dumps(value, separators=(',', ':'))}"
            for key, value in step["settings"].items()
        )
        lines += [f"  {name}: {step['description']}", *_wrapped(settings, 6)]
    return "\n".join(
        [
            *lines,
            "",
            "Classifier presets (--method PRESET or RECIPE:PRESET)",
            *_wrapped(", ".join(PRESETS), 2),
        ]
    )


def _wrapped(text: str, indent: int) -> list[str]:
    return [" " * indent + line for line in textwrap.wrap(text, 90, break_on_hyphens=False)]
