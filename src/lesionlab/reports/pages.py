"""Self-contained HTML pages. Everything that users wrote is escaped."""

import html
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from lesionlab.core import text
from lesionlab.core.classes import FULL_NAMES, describe_class
from lesionlab.core.version import __version__

TEMPLATES = Path(__file__).parent / "templates"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        text=text,
        figure=text.figure,
        describe=describe_class,
        names=FULL_NAMES,
        version=__version__,
    )
    environment.filters["count"] = "{:,}".format
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def in_frame(page: str) -> str:
    """For notebooks, whose own styles a frame keeps apart from ours."""
    style = "width:100%;height:640px;border:0"
    return f'<div><iframe sandbox srcdoc="{html.escape(page)}" style="{style}"></iframe></div>'
