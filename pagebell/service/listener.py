"""The HTTP server on PAGEBELL_LISTEN, which runs in the same event loop as the roles.

It serves `/healthz`, `/metrics`, and the dashboard if the process has one.
"""

import asyncio
import contextlib
import importlib
import logging
import socket
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Literal

import uvicorn
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from pagebell.hosts import is_own_host
from pagebell.operations.context import Context
from pagebell_core.bus.port import Bus
from pagebell_core.clock import SECOND
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.logs import log
from pagebell_core.peers import Peer
from pagebell_core.records.heartbeat import Role
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings, is_loopback

PROBE_SECONDS = 4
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
        # Uvicorn copies this into each request's state. No header can change it, as one can the client.
        self.app_state = {"peer": Peer(transport)}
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


class ProcessMonitor(Struct):
    """Reports the health and the metrics of this process."""

    role_loops: Mapping[Role, RoleLoop]
    """Empty in `pagebell web`."""
    bus: Bus
    context: Context | None = None
    """None in a worker, and until the store has answered."""

    async def failure_cause(self) -> str | None:
        """Return why the process is unhealthy, or None if it is healthy."""
        roles = set(self.role_loops)
        if self.context is None and roles != {"worker"}:
            return "waiting for the store"
        if self.context is not None and (trouble := self.context.store.trouble()):
            return trouble
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                if self.context is not None:
                    await self.context.store.states.load(["s:"])
                if roles != {"notifier"}:
                    await self.bus.probe()
        except UnavailableError as error:
            return str(error)
        except TimeoutError:
            return f"the store or the broker did not answer within {PROBE_SECONDS} seconds"
        return next((cause for role_loop in self.role_loops.values() for cause in role_loop.errors), None)

    async def metrics(self) -> list[Metric]:
        items = CounterMetricFamily(
            "pagebell_items", "Checks, results or alerts handled", labels=["role", "outcome"]
        )
        for role, role_loop in self.role_loops.items():
            for outcome in ("done", "failed"):
                items.add_metric([role, outcome], role_loop.counts[outcome])
        healthy = await self.failure_cause() is None
        found = [items, GaugeMetricFamily("pagebell_healthy", "Whether /healthz answers 200", healthy)]
        if self.context is not None and healthy and not {"scheduler", "notifier"}.isdisjoint(self.role_loops):
            from pagebell.operations.system.status import measure_figures

            with contextlib.suppress(UnavailableError):
                status = await measure_figures(self.context, self.bus, {})
                gauges = [(each.name, each.gauge.label, each.value) for each in status.figures]
                since = min((each.status.since or status.now for each in status.targets), default=status.now)
                gauges.append(
                    ("target_failing_seconds", "The longest failure", (status.now - since) / SECOND)
                )
                found += [
                    GaugeMetricFamily(f"pagebell_{name}", label, value) for name, label, value in gauges
                ]
        return found


class _MetricsSnapshot(Struct, frozen=True, eq=False):
    metrics: list[Metric]

    def collect(self) -> Iterator[Metric]:
        yield from self.metrics


async def _health(monitor: ProcessMonitor) -> Response:
    cause = await monitor.failure_cause()
    roles: list[str] = [*monitor.role_loops]
    body = {"status": "failing" if cause else "ok", "roles": roles or ["web"], "cause": cause}
    return JSONResponse(body, 503 if cause else 200)


async def _metrics(monitor: ProcessMonitor) -> Response:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_MetricsSnapshot(await monitor.metrics()))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


PROBES = {"/healthz": _health, "/metrics": _metrics}
Dashboard = Literal["none", "beside the roles", "alone"]


class ServiceApp:
    def __init__(self, monitor: ProcessMonitor, settings: Settings, dashboard: Dashboard) -> None:
        self._monitor = monitor
        self._settings = settings
        self._dashboard = dashboard
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler: ASGIApp
        if scope["method"] in ("GET", "HEAD") and (probe := PROBES.get(scope["path"])):
            advice = "on loopback, use localhost or the host of PAGEBELL_URL"
            rebound = self._is_rebound(scope)
            handler = _error_response(403, "forbidden", advice) if rebound else await probe(self._monitor)
        elif self._dashboard == "none":
            handler = _error_response(404, "not_found", "this role serves only /healthz and /metrics")
        elif self._monitor.context is None:
            handler = _error_response(503, "unavailable", "waiting for the store")
        else:
            handler = self._app or await self._load(self._monitor.context)
        await handler(scope, receive, send)

    def _is_rebound(self, scope: Scope) -> bool:
        """Detect DNS rebinding on loopback. Elsewhere, a monitor may use any host name, or none."""
        host, settings = Headers(scope=scope).get("host"), self._settings
        return host is not None and is_loopback(settings.listen_host) and not is_own_host(host, settings)

    async def _load(self, context: Context) -> ASGIApp:
        """Load the dashboard at its first visit, on a thread, so that checks never wait for the imports."""
        try:
            await asyncio.to_thread(importlib.import_module, "pagebell.web.app")
        except Exception:
            log.exception("the dashboard cannot be loaded")
            raise
        from pagebell.web.app import create_app
        from pagebell.web.backend import Backend

        self._app = self._app or create_app(Backend(context, self._monitor.bus))
        return self._app

    async def aclose(self) -> None:
        if self._app is not None:
            from pagebell.operations.preview.pool import close_previews

            await close_previews()


def _error_response(status: int, code: str, message: str) -> Response:
    return JSONResponse({"error": {"code": code, "message": message, "field": None}}, status)


@contextlib.asynccontextmanager
async def serving_http(
    monitor: ProcessMonitor, settings: Settings, dashboard: Dashboard
) -> AsyncIterator[str | None]:
    """Serve HTTP and yield the address. A taken port is logged, and the roles run without it."""
    try:
        listener = bind(settings)
    except InvalidInputError as error:
        if dashboard == "alone":
            raise
        lost = "/healthz and /metrics" if dashboard == "none" else "the dashboard, /healthz and /metrics"
        log.warning(f"{lost} are not served", cause=str(error))
        yield None
        return
    app = ServiceApp(monitor, settings, dashboard)
    async with contextlib.aclosing(app), serving(app, listener, settings):
        log.info("serving /healthz and /metrics", address=address_of(listener))
        yield address_of(listener)
