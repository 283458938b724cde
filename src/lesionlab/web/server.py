"""Serving the page on this computer only."""

import socket
from collections.abc import Sequence

import uvicorn

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.core.progress import log
from lesionlab.model.model import Model, as_model
from lesionlab.web.app import create_app


def serve(
    models: Sequence[Model | AnyPath | None] = (None,),
    port: int = 8000,
    *,
    project: AnyPath | None = None,
    blind: bool = False,
) -> None:
    """Serve until interrupted. Port 0 takes any free one.

    `project` is a folder of images in which all work is kept. With `blind`, the page never shows
    the model's opinion.
    """
    if blind and project is None:
        raise LesionlabError("--blind needs a place for the reader's labels; add --project DIR.")
    app = create_app([as_model(model) for model in models], project=project, blind=blind)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError):
        raise LesionlabError(
            f"Port {port} is busy or not allowed; choose another with --port."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
        log.info(
            "Open http://127.0.0.1:%d in a browser. Ctrl-C stops the server.",
            listener.getsockname()[1],
        )
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run(
            [listener]
        )
