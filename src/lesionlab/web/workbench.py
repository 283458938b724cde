"""What one server offers, and the threads that do its work."""

import asyncio
import hashlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from lesionlab.core.classes import describe_class
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.core.text import FLAG_WORDS
from lesionlab.core.version import __version__
from lesionlab.features.abcd import COLOURS
from lesionlab.inference.analyzer import Analyzer, Prior
from lesionlab.model.model import Model
from lesionlab.parallel.threads import usable_cores
from lesionlab.web import guard
from lesionlab.web.answers import Detail, answer, model_id, model_name
from lesionlab.web.forms import Image
from lesionlab.web.photos import Photo
from lesionlab.web.project.project import Project

if TYPE_CHECKING:
    from lesionlab.inference.similar import Reference


class Workbench:
    def __init__(
        self,
        models: Sequence[Model],
        project: AnyPath | None,
        reference: "Reference | None",
        blind: bool,
    ) -> None:
        self._inputs = {c.name: list(c.levels) for model in models for c in model.inputs}
        self.project = None if project is None else Project(project, list(self._inputs))
        self.reference = reference
        self._analyzers = [Analyzer(model, Prior.of("equal", model)) for model in models]
        self._pool = ThreadPoolExecutor(usable_cores())  # more at once would only cost memory
        self.about: dict[str, Any] = {
            "models": [_about_model(model) for model in models],
            "flags": FLAG_WORDS,
            "colours": COLOURS,
            "project": self.project and self.project.about,
            "inputs": list(self._inputs.items()),
            "reference": reference is not None,
            "blind": blind,
            "most_bytes": guard.MAX_REQUEST_BYTES,
        }
        self.about["setup"] = hashlib.sha256(ascii([__version__, self.about]).encode()).hexdigest()

    def analyzer(self, number: int) -> Analyzer:
        if not 0 <= number < len(self._analyzers):
            raise LesionlabError(f"model must be from 0 to {len(self._analyzers) - 1}.")
        return self._analyzers[number]

    def inputs(self, given: Mapping[str, object]) -> dict[str, str]:
        if unknown := [name for name in given if name not in self._inputs]:
            raise LesionlabError(
                f"There is no input {some(unknown)}; there is {some(self._inputs, 30) or 'none'}."
            )
        return {
            name: str(given[name]) for name in self._inputs if given.get(name) not in ("", None)
        }

    def require_project(self) -> Project:
        if not self.project:
            raise LesionlabError("This server has no project; upload a file, or add --project DIR.")
        return self.project

    def photo(self, image: Image, **given: Any) -> Photo:
        if isinstance(image, str):
            return self.require_project().photo(image, **given)
        return Photo(image.filename or "image", image.file.read(), **given)

    def answer(self, analyzer: Analyzer, photo: Photo, detail: Detail) -> dict[str, Any]:
        if self.project and detail == "card" and isinstance(photo.source, str):
            return self.project.analyses.row(analyzer, photo)
        return answer(analyzer, photo, detail)

    async def run[T](self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._pool.submit(work, *arguments))


def _about_model(model: Model) -> dict[str, Any]:
    return {
        "name": model_name(model),
        "id": model_id(model),
        "classes": {name: describe_class(name) for name in model.classes},
        "class_order": model.classes,  # JavaScript reorders keys that look like numbers
        "concerning": model.flag.concerning,
        "target_sensitivity": model.flag.target_sensitivity,
        "outlines": "mask" in model.recipe.provides(),
    }
