"""Serving the page on this computer only."""

import socket
from collections.abc import Sequence
from typing import TYPE_CHECKING

import uvicorn

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.core.progress import Progress, log, silent
from lesionlab.model.model import Model, as_model
from lesionlab.web.app import create_app

if TYPE_CHECKING:
    from lesionlab.datasets.dataset import Dataset


def serve(
    models: Sequence[Model | AnyPath | None] = (None,),
    port: int = 8000,
    *,
    project: AnyPath | None = None,
    reference: "Dataset | AnyPath | None" = None,
    blind: bool = False,
    progress: Progress = silent,
) -> None:
    """Serve the page and its API on this computer, until interrupted.

    Parameters
    ----------
    models
        Models or their files; None is the bundled model.
    port
        0 takes any free one.
    project
        A folder of images to open, in which all work is kept.
    reference
        Labelled images, among which the first model finds similar cases.
    blind
        Never show a model's opinion. It needs a `project`.
    progress
        Called while the reference is indexed.

    Returns
    -------
    None

    Examples
    --------
    >>> serve(project="photos/", reference="labelled/")  # doctest: +SKIP
    """
    if blind and project is None:
        raise LesionlabError("--blind needs a place for the reader's labels; add --project DIR.")
    loaded = [as_model(model) for model in models]
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError, OverflowError:
        raise LesionlabError(
            f"Port {port} is busy or not allowed; choose another with --port."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
        cases = None
        if reference is not None:
            from lesionlab.inference.similar import Reference

            cases = Reference(reference, loaded[0], progress=progress)
        app = create_app(loaded, project=project, reference=cases, blind=blind)
        log.info(
            "Open http://127.0.0.1:%d in a browser. Ctrl-C stops the server.",
            listener.getsockname()[1],
        )
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run(
            [listener]
        )
