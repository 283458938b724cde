"""The HTTP API."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import FastAPI, Form, HTTPException, Response, UploadFile
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from lesionlab.core.classes import describe_class
from lesionlab.core.text import FLAG_WORDS
from lesionlab.core.version import __version__
from lesionlab.features.abcd import COLOURS
from lesionlab.inference.analyzer import Analyzer, Prior
from lesionlab.model.model import Model
from lesionlab.parallel.threads import usable_cores
from lesionlab.reports.pages import render
from lesionlab.web import downloads
from lesionlab.web.answers import answer
from lesionlab.web.guard import Guard

_OUTLINE: TypeAdapter[Any] = TypeAdapter(
    Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(min_length=3, max_length=20_000)]
)


def create_app(models: Sequence[Model]) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(title="lesionlab", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guard)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    analyzers = [Analyzer(model, Prior.of("equal", model)) for model in models]
    pool = ThreadPoolExecutor(usable_cores())  # more at once would only cost memory

    def analyzer_for(number: int) -> Analyzer:
        if not 0 <= number < len(analyzers):
            raise HTTPException(422, f"model must be from 0 to {len(analyzers) - 1}.")
        return analyzers[number]

    @app.get("/", include_in_schema=False)
    def page() -> HTMLResponse:
        return HTMLResponse(render("page.html"))

    @app.get("/api/about")
    def about() -> dict[str, Any]:
        """The served models, in the order that `model` counts them, and the wording of results."""
        served = [
            {
                "name": Path(m.name).name,
                "classes": {c: describe_class(c) for c in m.classes},
                "concerning": m.flag.concerning,
            }
            for m in models
        ]
        return {"models": served, "flags": FLAG_WORDS, "colours": COLOURS}

    @app.post("/api/analyze", response_model=list[dict[str, Any]])
    async def analyze(
        images: list[UploadFile],
        model: Annotated[int, Form()] = 0,
        mm_per_pixel: Annotated[float | None, Form(gt=0, lt=1e6)] = None,
        outline: Annotated[
            str | None,
            Form(description="JSON [[x, y], ...] to measure instead of the model's outline"),
        ] = None,
        detail: Annotated[
            Literal["none", "card", "view"],
            Form(description="Add pictures for a list, or for a full view"),
        ] = "none",
    ) -> JSONResponse:
        """One object per image, with the fields of `results.csv`. A bad file gets its reason."""
        analyzer = replace(analyzer_for(model), mm_per_pixel=mm_per_pixel, stages=detail == "view")
        try:
            points = None if outline is None else np.array(_OUTLINE.validate_json(outline))
        except ValidationError:
            raise HTTPException(
                422, "outline must be a JSON list of at least three [x, y] points."
            ) from None

        def work(upload: UploadFile) -> dict[str, Any]:
            return answer(analyzer, upload.filename or "image", upload.file.read(), points, detail)

        return JSONResponse(
            await asyncio.gather(
                *(asyncio.wrap_future(pool.submit(work, upload)) for upload in images)
            )
        )

    @app.post("/api/download/{kind}")
    def download(
        kind: Literal["table", "masks", "report"], cards: list[downloads.Card], model: int = 0
    ) -> Response:
        """The table, masks or report, from the `card` objects of earlier answers."""
        analyzer = replace(analyzer_for(model), scores_only=True)
        if kind == "table":
            name, content = "results.csv", downloads.table(cards, analyzer.columns())
        elif kind == "masks":
            name, content = "masks.zip", downloads.masks(cards)
        else:
            name, content = "report.html", downloads.report(cards, analyzer.model)
        return Response(
            content,
            media_type="application/octet-stream",
            headers={"content-disposition": f'attachment; filename="{name}"'},
        )

    return app
