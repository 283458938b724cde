"""The part of the HTTP API that sets an image beside others: its other visit, or similar cases."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form

from lesionlab.core.errors import LesionlabError
from lesionlab.images.decode import read_image
from lesionlab.inference.change import change_between
from lesionlab.inference.gallery import thumbnail
from lesionlab.inference.visits import SIDE, Visit
from lesionlab.model.model import Model
from lesionlab.web.forms import ImageField, MaskField, ModelField, TextField
from lesionlab.web.photos import Photo
from lesionlab.web.workbench import Workbench


def comparing_routes(bench: Workbench) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.post("/change")
    def change(
        before: ImageField,
        after: ImageField,
        before_mask: MaskField = "",
        after_mask: MaskField = "",
        model: ModelField = 0,
    ) -> dict[str, Any]:
        """The fields of `change.json`, and as `html` what the page shows."""
        chosen = bench.analyzer(model).model
        found = change_between(
            _visit(bench.photo(before, mask=before_mask), chosen),
            _visit(bench.photo(after, mask=after_mask), chosen),
            chosen,
        )
        return found.summary() | {"html": found.html("change_view.html")}

    @router.post("/similar")
    def similar(
        image: ImageField,
        patient_id: TextField = "",
        lesion_id: TextField = "",
        count: Annotated[int, Form(ge=1, le=20)] = 5,
    ) -> dict[str, Any]:
        """The nearest labelled cases of other lesions in the reference, and their vote."""
        if not (reference := bench.reference):
            raise LesionlabError("This server has no reference; start it with --reference DATA.")
        decoded = read_image(bench.photo(image).source, reference.model.recipe.input_size())
        cases = reference.similar(decoded, count, patient=patient_id, lesion=lesion_id)
        shown = [
            {
                "image": Path(case.path).name.encode(errors="replace").decode(),
                "label": case.label,
                "similarity": case.similarity,
                "picture": thumbnail(case.path),
            }
            for case in cases
        ]
        return {"cases": shown, "vote": reference.vote(cases)}

    return router


def _visit(photo: Photo, model: Model) -> Visit:
    decoded = read_image(photo.source, (SIDE * 3 // 4, SIDE))
    return Visit.of(photo.name, decoded, model, photo.given_mask(decoded))
