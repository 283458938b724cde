"""The one registry of steps, which the built-in ones join just as a user's do."""

import importlib
import pkgutil
import sys
from functools import cache
from pathlib import Path

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.core.progress import log
from lesionlab.pipeline.step import Step

ENTRY_POINTS = "lesionlab.steps"
_BUILT_IN = "lesionlab.pipeline.steps"
_registered: dict[str, type[Step]] = {}


def register_step[S: type[Step]](kind: S) -> S:
    """Make a subclass of `Step` known by its `name` to recipes, models and commands.

    Parameters
    ----------
    kind
        A frozen dataclass whose settings all have defaults.

    Returns
    -------
    S
        The class itself, so that this serves as a decorator.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @register_step
    ... @dataclass(frozen=True, kw_only=True)
    ... class Negative(Step):
    ...     name = "negative"
    ...     def apply(self, sample):
    ...         sample.change("negative", 255 - sample.image)
    """
    if not _is_built_in(kind):
        _import_built_ins()
        if kind.name in _registered and _is_built_in(_registered[kind.name]):
            raise LesionlabError(f"{kind.name} is a built-in step; give yours another name.")
    _registered[kind.name] = kind
    return kind


def find_step(name: str) -> type[Step] | None:
    """The name is only ever looked up; it never decides what is imported."""
    if name not in _registered:
        importlib.import_module(f"{_BUILT_IN}.network")  # all that a plain analysis needs
    return _registered.get(name) or all_steps().get(name)


def all_steps() -> dict[str, type[Step]]:
    _import_built_ins()
    _import_entry_points()
    return dict(sorted(_registered.items()))


def load_plugin(path: AnyPath) -> None:
    """Run a Python file that the user named, for the steps that it registers."""
    import runpy
    import traceback

    if not Path(path).is_file():
        raise LesionlabError(f"The plugin {path} does not exist; check the path.")
    sys.path.append(str(Path(path).absolute().parent))  # for the modules beside it
    try:
        runpy.run_path(str(path), run_name=Path(path).stem)
    except LesionlabError:
        raise
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f", line {lines[-1]}" if lines else ""
        raise LesionlabError(
            f"The plugin {path}{where}, failed ({type(error).__name__}: {error}); correct it."
        ) from error


def _is_built_in(kind: type[Step]) -> bool:
    return kind.__module__.startswith(f"{_BUILT_IN}.")


@cache
def _import_built_ins() -> None:
    for module in pkgutil.iter_modules(
        importlib.import_module(_BUILT_IN).__path__, f"{_BUILT_IN}."
    ):
        importlib.import_module(module.name)


@cache
def _import_entry_points() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:  # one broken package must not take the others' steps with it
            log.warning("The plugin %s could not be loaded (%s).", entry.name, error)
