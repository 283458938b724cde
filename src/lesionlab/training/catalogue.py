"""The recipes, steps and presets that there are."""

import json
import textwrap
from dataclasses import asdict
from typing import Any

from lesionlab.core.text import columns
from lesionlab.pipeline.steps import STEPS, step_class
from lesionlab.training.recipe_files import PRESETS, built_in_recipes, load_recipe


def catalogue() -> dict[str, Any]:
    steps = {name: step_class(name)() for name in STEPS}
    return {
        "recipes": {name: load_recipe(name).to_dict() for name in built_in_recipes()},
        "steps": {
            name: {
                "description": step.__doc__,
                "needs": sorted(step.needs()),
                "provides": sorted(step.provides()),
                "settings": asdict(step),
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
