"""The part of the HTTP API that only a project has."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, StringConstraints

from lesionlab.core.errors import LesionlabError, some
from lesionlab.inference.gallery import THUMBNAIL_SIDE, thumbnail
from lesionlab.web import downloads
from lesionlab.web.answers import picture
from lesionlab.web.masks import content_of
from lesionlab.web.project.records import ConflictError, StorageError
from lesionlab.web.project.table import LABEL_FIELDS
from lesionlab.web.workbench import Workbench

Cell = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=10_000, pattern=r"^[^\x00]*$")
]


class Cells(BaseModel, extra="allow"):
    """Any further cell is an input of the model, such as `age`."""

    __pydantic_extra__: dict[str, Cell]
    diagnosis: Cell = ""
    diagnosis_source: Cell = ""
    patient_id: Cell = ""
    lesion_id: Cell = ""
    date: Cell = ""
    notes: Cell = ""
    mask: str = Field("", description="A PNG data: address, or an earlier value of the cell")
    outline_source: Literal["", "model", "person"] = ""
    mm_per_pixel: Cell = ""


class Edit(BaseModel):
    image: str
    before: dict[str, str] = Field(description="What the editor last saw in the cells it changes")
    after: Cells


def project_routes(bench: Workbench) -> APIRouter:
    router = APIRouter(prefix="/api/project")

    @router.get("")
    def records(version: str = "") -> JSONResponse:
        """The table's version and notices; unless that is `version`, also every image's cells."""
        project = bench.require_project()
        found = project.records.since(version)
        found["notices"]["folder"] = "\n".join(project.notes)
        if "records" in found:  # JavaScript reorders keys that look like numbers
            found["records"] = list(found["records"].items())
        return JSONResponse(found)

    @router.post("/edit")
    def edit(edit: Edit) -> JSONResponse:
        """Save cells. 409 means that someone else changed one, and 507 that writing failed."""
        after = edit.after.model_dump(exclude_unset=True)
        try:
            return JSONResponse(
                bench.require_project().records.edit(edit.image, edit.before, after)
            )
        except ConflictError as error:
            return JSONResponse({"detail": str(error), "theirs": error.theirs}, 409)
        except StorageError as error:
            return JSONResponse({"detail": str(error)}, 507)

    @router.get("/results", response_model=dict[str, Any])
    def results(model: int = 0) -> Response:
        """The status, scores and area of each image that this model has already analysed."""
        project = bench.require_project()
        photos = project.saved_photos(project.records.all())
        briefs = project.analyses.briefs(bench.analyzer(model), photos)
        return Response(briefs, media_type="application/json")

    @router.get("/thumbnail", response_class=Response)
    def small_picture(image: str) -> Response:
        address = picture(bench.photo(image).source, THUMBNAIL_SIDE // 2)
        return Response(content_of(address), media_type="image/jpeg")

    @router.get("/download/{kind}")
    def download(kind: downloads.Kind, model: int = 0) -> Response:
        """The table, masks or report of the whole project, as it is saved."""
        project, analyzer = bench.require_project(), bench.analyzer(model)
        photos = project.saved_photos(saved := project.records.all())
        if unusable := [image for image in saved if image not in photos]:
            raise LesionlabError(
                f"The mask or scale of {some(unusable)} is unusable; set it again."
            )
        for image in photos:
            project.folder.image(image)  # it may have become a link since the server started
        cards = [
            downloads.Card(
                **project.analyses.row(analyzer, photo)["card"],
                labels={field: saved[image][field] for field in (*LABEL_FIELDS, *project.inputs)},
            )
            for image, photo in photos.items()
        ]
        return downloads.download(
            kind, cards, analyzer, lambda image: thumbnail(str(project.folder.image(image)))
        )

    return router
