"""The HTTP listener."""

import asyncio
import ssl
import threading
from functools import partial
from typing import Any

import uvicorn
from anyio.to_thread import current_default_thread_limiter
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from gate_service.server.admission import SPARE_THREADS, Admission
from gate_service.server.web import console, hooks
from gate_service.server.web.connections import Listener, Protocol
from gate_service.server.web.credentials import credentials_of, status_of
from releasegate.errors import GateError


def routes(admission: Admission) -> list[Route]:
    # These two run in the event loop, so they answer while every thread is busy.
    async def alive(request: Request) -> Response:
        return PlainTextResponse("alive\n")

    async def ready(request: Request) -> Response:
        return PlainTextResponse("ready\n") if admission.readiness.ready else PlainTextResponse("not ready\n", 503)

    def metrics(request: Request) -> Response:
        try:
            caller = admission.authenticator.identify(credentials_of(request), "/metrics")
        except GateError as error:
            return PlainTextResponse(f"{error}\n", status_of(error))
        return Response(admission.metrics.text_for(caller), media_type=CONTENT_TYPE_LATEST)

    probes = [Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", metrics)]
    return [*probes, *hooks.routes(admission), *console.routes(admission)]


class WebServer:
    def __init__(
        self, admission: Admission, listener: Listener, tls: ssl.SSLContext | None, *, local_only: bool
    ) -> None:
        self._admission = admission
        app = partial(
            _same_site,
            Starlette(routes=routes(admission), exception_handlers={404: partial(console.unknown_address, admission)}),
            local_only,
        )
        protocol: Any = partial(Protocol, listener)
        config = uvicorn.Config(
            app,
            http=protocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            proxy_headers=False,
            log_config=None,
            log_level="critical",
        )
        config.load()
        config.ssl = tls
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listener)), name="http", daemon=True)

    async def _serve(self, listener: Listener) -> None:
        current_default_thread_limiter().total_tokens = self._admission.max_in_flight + SPARE_THREADS
        await self._server.serve([listener])

    def start(self) -> None:
        self._thread.start()

    def close_after_each_answer(self) -> None:
        """A client that keeps its connection would otherwise stay with this replica to its last moment."""
        self._server.config.encoded_headers.append((b"connection", b"close"))

    def begin_drain(self) -> None:
        self._server.should_exit = True

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)


async def _same_site(app: ASGIApp, local_only: bool, scope: Scope, receive: Receive, send: Send) -> None:
    """Keeps other sites from using a visitor's browser, which reaches loopback and remembers passwords."""
    request = Request(scope)
    host = request.headers.get("host", "localhost").rpartition(":")
    name = host[0] if host[2].isdigit() else "".join(host)
    foreign = (
        local_only
        and name not in ("localhost", "[::1]")
        and not (name.startswith("127.") and name.replace(".", "").isdigit())
    )
    if foreign or (request.method == "POST" and "origin" in request.headers):
        app = PlainTextResponse("refused: the request comes through another site's name or page\n", 403)
    await app(scope, receive, send)
