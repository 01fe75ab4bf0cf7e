"""`/healthz` and `/metrics` of a running process."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from pagebell.operations.context import Context
from pagebell_core.bus.port import Bus
from pagebell_core.bus.topics import HEARTBEATS
from pagebell_core.errors import UnavailableError
from pagebell_core.logs import log
from pagebell_core.models.heartbeat import Role
from pagebell_core.shift import Shift

PROBE_SECONDS = 4


@dataclass(slots=True)
class Vitals:
    """What a process knows of itself."""

    shifts: Mapping[Role, Shift]
    bus: Bus
    context: Context | None = None
    """None in a worker, and until the store has answered."""

    async def trouble(self) -> str | None:
        roles = set(self.shifts)
        if self.context is None and roles != {"worker"}:
            return "waiting for the store"
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                if self.context is not None:
                    await self.context.store.states.load(["s:"])
                if roles != {"notifier"}:
                    await self.bus.depth(HEARTBEATS)
        except UnavailableError as error:
            return str(error)
        except TimeoutError:
            return f"the store or the broker did not answer within {PROBE_SECONDS} seconds"
        return next((cause for shift in self.shifts.values() for cause in shift.troubles), None)

    async def metrics(self) -> list[Metric]:
        items = CounterMetricFamily(
            "pagebell_items", "Checks, results or alerts handled", labels=["role", "outcome"]
        )
        for role, shift in self.shifts.items():
            for outcome in ("done", "failed"):
                items.add_metric([role, outcome], shift.tally[outcome])
        healthy = await self.trouble() is None
        found = [items, GaugeMetricFamily("pagebell_healthy", "Whether /healthz answers 200", healthy)]
        if self.context is not None and healthy and not {"scheduler", "notifier"}.isdisjoint(self.shifts):
            from pagebell.operations.status import measure

            with contextlib.suppress(UnavailableError):
                figures = (await measure(self.context, self.bus, {})).figures
                found += [GaugeMetricFamily(f"pagebell_{f.name}", f.gauge.label, f.value) for f in figures]
        return found


@dataclass(frozen=True, eq=False)
class _Snapshot:
    metrics: list[Metric]

    def collect(self) -> Iterator[Metric]:
        yield from self.metrics


@contextlib.asynccontextmanager
async def monitored(address: str, vitals: Vitals) -> AsyncIterator[None]:
    """A port that is taken stops no checks: it is reported, and the process goes on."""

    async def healthz(_: web.Request) -> web.Response:
        trouble = await vitals.trouble()
        body = {"status": "failing" if trouble else "ok", "roles": list(vitals.shifts), "cause": trouble}
        return web.json_response(body, status=503 if trouble else 200)

    async def metrics(_: web.Request) -> web.Response:
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_Snapshot(await vitals.metrics()))
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    application = web.Application()
    application.add_routes([web.get("/healthz", healthz), web.get("/metrics", metrics)])
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    host, _, port = address.rpartition(":")
    try:
        await web.TCPSite(runner, host.strip("[]") or "127.0.0.1", int(port)).start()
        log.info("serving /healthz and /metrics", address=f"{host}:{runner.addresses[0][1]}")
    except (OSError, OverflowError) as error:
        log.warning(
            f"/healthz and /metrics are not served; set another PAGEBELL_LISTEN than {address}",
            cause=str(error),
        )
    try:
        yield
    finally:
        await runner.cleanup()
