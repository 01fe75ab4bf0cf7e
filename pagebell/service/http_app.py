"""What a process answers on PAGEBELL_LISTEN: its health and metrics, and the dashboard where it has one."""

import asyncio
import contextlib
import importlib
from collections.abc import AsyncIterator
from typing import Literal

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pagebell.hosts import is_own_host
from pagebell.operations.context import Context
from pagebell.service.listener import address_of, bind, serving
from pagebell.service.monitoring import PROBES, ProcessMonitor
from pagebell_core.errors import InvalidInputError
from pagebell_core.logs import log
from pagebell_core.settings import Settings, is_loopback

Dashboard = Literal["none", "beside the roles", "alone"]


class ServiceApp:
    def __init__(self, vitals: ProcessMonitor, settings: Settings, dashboard: Dashboard) -> None:
        self._vitals = vitals
        self._settings = settings
        self._dashboard = dashboard
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp
        if scope["method"] in ("GET", "HEAD") and (probe := PROBES.get(scope["path"])):
            refusal = _refusal(403, "forbidden", "on loopback, use localhost or the host of PAGEBELL_URL")
            answer = refusal if self._is_rebound(scope) else await probe(self._vitals)
        elif self._dashboard == "none":
            answer = _refusal(404, "not_found", "this role serves only /healthz and /metrics")
        elif self._vitals.context is None:
            answer = _refusal(503, "unavailable", "waiting for the store")
        else:
            answer = self._app or await self._load(self._vitals.context)
        await answer(scope, receive, send)

    def _is_rebound(self, scope: Scope) -> bool:
        """Beyond loopback, a monitor may know this process by any name. Some send none."""
        host, settings = Headers(scope=scope).get("host"), self._settings
        return host is not None and is_loopback(settings.listen_host) and not is_own_host(host, settings)

    async def _load(self, context: Context) -> ASGIApp:
        """At the first visit, and on a thread: checks start sooner, and never wait for the imports."""
        try:
            await asyncio.to_thread(importlib.import_module, "pagebell.web.app")
        except Exception:
            log.exception("the dashboard cannot be loaded")
            raise
        from pagebell.web.app import create_app
        from pagebell.web.backend import Backend

        self._app = self._app or create_app(Backend(context, self._vitals.bus))
        return self._app

    async def aclose(self) -> None:
        if self._app is not None:
            from pagebell.web.app import release

            await release()


def _refusal(status: int, code: str, message: str) -> Response:
    return JSONResponse({"error": {"code": code, "message": message, "field": None}}, status)


@contextlib.asynccontextmanager
async def serving_http(
    vitals: ProcessMonitor, settings: Settings, dashboard: Dashboard
) -> AsyncIterator[str | None]:
    """Gives the address. A port that is taken stops no checks: it is reported, and the roles go on."""
    try:
        listener = bind(settings)
    except InvalidInputError as error:
        if dashboard == "alone":
            raise
        lost = "/healthz and /metrics" if dashboard == "none" else "the dashboard, /healthz and /metrics"
        log.warning(f"{lost} are not served", cause=str(error))
        yield None
        return
    front = ServiceApp(vitals, settings, dashboard)
    async with contextlib.aclosing(front), serving(front, listener, settings):
        log.info("serving /healthz and /metrics", address=address_of(listener))
        yield address_of(listener)
