"""The HTTP API."""

import asyncio
import mimetypes
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import FastAPI, Form, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ValidationError

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.core.version import __version__
from lesionlab.images.decode import read_image
from lesionlab.model.model import Model
from lesionlab.reports.pages import render
from lesionlab.web import downloads, folders
from lesionlab.web.answers import Detail, picture
from lesionlab.web.comparing import comparing_routes
from lesionlab.web.forms import Image, ImageField, ImagesField, Inputs, MaskField, ModelField
from lesionlab.web.guard import Guard
from lesionlab.web.masks import MOST_POINTS, Source, Stroke, content_of, mask_address
from lesionlab.web.project_routes import project_routes
from lesionlab.web.workbench import Workbench

if TYPE_CHECKING:
    from lesionlab.inference.similar import Reference


_BAD_OUTLINE = f"outline must be a JSON list of 3 to {MOST_POINTS:,} [x, y] points."
_BAD_STROKE = f"stroke must be JSON with a tool, a radius and up to {MOST_POINTS:,} points."
_BAD_INPUTS = 'inputs must be a JSON object such as {"age": 61}.'
_LARGEST_PICTURE = 8192


def create_app(
    models: Sequence[Model],
    *,
    project: AnyPath | None = None,
    reference: "Reference | None" = None,
    blind: bool = False,
) -> FastAPI:
    bench = Workbench(models, project, reference, blind)
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(title="lesionlab", version=__version__, docs=None)
    app.add_middleware(Guard, setup=bench.about["setup"])
    # Windows takes these from its registry, and a browser rejects a script sent as plain text.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))

    app.include_router(project_routes(bench))
    app.include_router(comparing_routes(bench))

    @app.exception_handler(LesionlabError)
    def refuse(_: Request, error: LesionlabError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.get("/", include_in_schema=False)
    def page() -> HTMLResponse:
        return HTMLResponse(render("page.html", project=bench.project))

    @app.get("/api/about")
    def about() -> dict[str, Any]:
        """The served models, in the order that `model` counts them, and the wording of results."""
        return bench.about

    @app.post("/api/folder")
    def folder(files: list[folders.ListedFile]) -> folders.SortedFolder:
        """Which of a folder's files `lesionlab analyze` would take, and a word on the rest."""
        return folders.sort_folder(files)

    @app.post("/api/analyze", response_model=list[dict[str, Any]])
    async def analyze(
        images: ImagesField,
        model: ModelField = 0,
        mm_per_pixel: Annotated[float | None, Form(gt=0, lt=1e6)] = None,
        outline: Annotated[
            str | None,
            Form(description="JSON [[x, y], ...] to measure instead of the model's outline"),
        ] = None,
        mask: MaskField = "",
        outline_source: Annotated[Source, Form(description="Who drew `mask`")] = "person",
        inputs: Annotated[str, Form(description='JSON such as {"age": 61, "sex": "male"}')] = "{}",
        detail: Annotated[
            Detail, Form(description="Add pictures for a list, or for a full view")
        ] = "none",
    ) -> JSONResponse:
        """One object per image, with the fields of `results.csv`. A bad file gets its reason."""
        analyzer = bench.analyzer(model)
        given: dict[str, Any] = {
            "mask": mask,
            "outline_source": outline_source,
            "mm_per_pixel": mm_per_pixel,
            "inputs": bench.inputs(_parse(Inputs, inputs, _BAD_INPUTS).root),
        }
        if outline is not None:
            drawn = f'{{"points": {outline}, "tool": "outline"}}'
            given["stroke"] = _parse(Stroke, drawn, _BAD_OUTLINE)

        def work(image: Image) -> dict[str, Any]:
            return bench.answer(analyzer, bench.photo(image, **given), detail)

        return JSONResponse(await asyncio.gather(*(bench.run(work, image) for image in images)))

    @app.post("/api/picture", response_class=Response)
    def shown_picture(
        image: ImageField, longest: Annotated[int, Form(ge=16, le=_LARGEST_PICTURE)]
    ) -> Response:
        """The image as an upright sRGB JPEG, no larger than `longest` pixels."""
        address = picture(bench.photo(image).source, longest)
        return Response(content_of(address), media_type="image/jpeg")

    @app.post("/api/stroke")
    def draw(
        image: ImageField,
        stroke: Annotated[str, Form(description="JSON with `tool`, `points` and `radius`")],
        mask: MaskField = "",
    ) -> dict[str, str]:
        """The mask after one stroke of the `outline`, `brush` or `eraser` tool."""
        photo = bench.photo(image, mask=mask, stroke=_parse(Stroke, stroke, _BAD_STROKE))
        drawn = photo.given_mask(read_image(photo.source, (1, 1)))
        assert drawn is not None
        return {"mask": mask_address(drawn, "person")}

    @app.post("/api/download/{kind}")
    def download(kind: downloads.Kind, cards: list[downloads.Card], model: int = 0) -> Response:
        """The table, masks or report, from the `card` objects of earlier answers."""
        return downloads.download(kind, cards, bench.analyzer(model))

    return app


def _parse[Parsed: BaseModel](kind: type[Parsed], text: str, complaint: str) -> Parsed:
    try:
        return kind.model_validate_json(text)
    except ValidationError:
        raise LesionlabError(complaint) from None
