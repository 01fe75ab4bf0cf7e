"""`/healthz` and `/metrics` of a running process."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping

from msgspec import Struct
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.responses import JSONResponse, Response

from pagebell.operations.context import Context
from pagebell_core.bus.port import Bus
from pagebell_core.bus.topics import HEARTBEATS
from pagebell_core.errors import UnavailableError
from pagebell_core.records.heartbeat import Role
from pagebell_core.runtime.role_loop import RoleLoop

PROBE_SECONDS = 4


class ProcessMonitor(Struct):
    """What a process knows of itself."""

    role_loops: Mapping[Role, RoleLoop]
    """Empty in `pagebell web`."""
    bus: Bus
    context: Context | None = None
    """None in a worker, and until the store has answered."""

    async def trouble(self) -> str | None:
        roles = set(self.role_loops)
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
        return next((cause for role_loop in self.role_loops.values() for cause in role_loop.errors), None)

    async def metrics(self) -> list[Metric]:
        items = CounterMetricFamily(
            "pagebell_items", "Checks, results or alerts handled", labels=["role", "outcome"]
        )
        for role, role_loop in self.role_loops.items():
            for outcome in ("done", "failed"):
                items.add_metric([role, outcome], role_loop.counts[outcome])
        healthy = await self.trouble() is None
        found = [items, GaugeMetricFamily("pagebell_healthy", "Whether /healthz answers 200", healthy)]
        if self.context is not None and healthy and not {"scheduler", "notifier"}.isdisjoint(self.role_loops):
            from pagebell.operations.system.status import measure

            with contextlib.suppress(UnavailableError):
                figures = (await measure(self.context, self.bus, {})).figures
                found += [GaugeMetricFamily(f"pagebell_{f.name}", f.gauge.label, f.value) for f in figures]
        return found


class _Snapshot(Struct, frozen=True, eq=False):
    metrics: list[Metric]

    def collect(self) -> Iterator[Metric]:
        yield from self.metrics


async def _health(vitals: ProcessMonitor) -> Response:
    trouble = await vitals.trouble()
    roles: list[str] = [*vitals.role_loops]
    body = {"status": "failing" if trouble else "ok", "roles": roles or ["web"], "cause": trouble}
    return JSONResponse(body, 503 if trouble else 200)


async def _metrics(vitals: ProcessMonitor) -> Response:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Snapshot(await vitals.metrics()))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


PROBES = {"/healthz": _health, "/metrics": _metrics}
