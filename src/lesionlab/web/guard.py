"""What keeps other web pages, outdated pages and oversized uploads away from the server."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 200_000_000
_TOO_LARGE = f"The upload is over {MAX_REQUEST_BYTES // 10**6} MB; send fewer or smaller images."
_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'"
)


class Guard:
    """`setup` names what is served. A page that was loaded under another one gets 412."""

    def __init__(self, app: ASGIApp, setup: str) -> None:
        self.app, self.setup = app, setup

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        name, _, port = host.partition(":")
        local = name.lower() in ("127.0.0.1", "localhost") and (port.isdigit() or not port)
        if not local or headers.get("origin", f"http://{host}") != f"http://{host}":
            return await JSONResponse(
                {"detail": "Only this computer's own page may call this server."}, 403
            )(scope, receive, send)
        if headers.get("x-lesionlab-setup", self.setup) != self.setup:
            return await JSONResponse(
                {"detail": "The server was restarted with other models or options."}, 412
            )(scope, receive, send)
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return await JSONResponse({"detail": _TOO_LARGE}, 413)(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_REQUEST_BYTES:  # a chunked upload states no length
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {
                        "content-security-policy": _POLICY,
                        "cross-origin-resource-policy": "same-origin",
                        "x-content-type-options": "nosniff",
                        "cache-control": "no-store",
                    }
                )
            await send(message)

        return await self.app(scope, counted, with_policy)
