"""An HTTP server inside the event loop that runs the roles."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import AsyncIterator

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from pagebell_core.errors import InvalidInputError
from pagebell_core.settings import Settings

_GRACE_SECONDS = 2
IDLE_SECONDS = 75
"""Longer than proxies keep an idle connection, so that none sends a request into one that is closing."""
MAX_CONNECTIONS = 1000
"""Visitors must not use up the open files that the checks need."""


class _Connection(H11Protocol):
    """Closes idle connections. Uvicorn's own timer starts only after a response, and one byte stops it."""

    _idle: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()
        if len(self.connections) > MAX_CONNECTIONS:
            transport.close()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_waiting()

    def _await_request(self) -> None:
        self._stop_waiting()
        self._idle = self.loop.call_later(IDLE_SECONDS, self._drop_if_idle)

    def _stop_waiting(self) -> None:
        if self._idle:
            self._idle.cancel()

    def _drop_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


class _Server(uvicorn.Server):
    """Leaves signals to the process, and waits for an event instead of waking ten times a second."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping = asyncio.Event()

    def capture_signals(self) -> contextlib.nullcontext[None]:  # type: ignore[override]
        return contextlib.nullcontext()

    async def main_loop(self) -> None:
        await self.stopping.wait()


def bind(settings: Settings) -> socket.socket:
    """Open the socket that PAGEBELL_LISTEN names. Raises InvalidInputError."""
    host, port = settings.listen_host, int(settings.listen.rpartition(":")[2])
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InvalidInputError(
            f"cannot listen on {settings.listen}: {cause}; set another PAGEBELL_LISTEN"
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@contextlib.asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket, settings: Settings) -> AsyncIterator[None]:
    """Serve for as long as the block lasts, and then close the socket."""
    # The application logs its own failures; what is left is one line for each stranger's bad request.
    for library in ("uvicorn.error", "python_multipart"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    server = _Server(
        uvicorn.Config(
            app,
            interface="asgi3",
            http=_Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            forwarded_allow_ips=[str(network) for network in settings.web_proxies],
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
    )
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.stopping.set()
        await running
