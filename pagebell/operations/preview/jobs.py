"""Run the parts of a preview that reach a stranger's site or need the task's secrets.

In a fleet a worker runs them, because a process that can open the store should open no such page.
"""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from browser_worker.engines import Engines
from browser_worker.network.access import NetworkAccess
from browser_worker.network.request import PreparedRequest
from pagebell.adapters import open_bus
from pagebell.operations.context import Context
from pagebell_content.record import Record
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.bus.topics import preview_topic
from pagebell_core.errors import CheckError, ForbiddenError, UnavailableError
from pagebell_core.masking import SECRET_REFERENCE
from pagebell_core.quotas import check_quota
from pagebell_core.records.check import Check
from pagebell_core.runtime.calls import UnansweredError, call
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.settings import Settings

Answer = TypeVar("Answer", bound=Record)


class JobInput(Record, frozen=True, kw_only=True):
    check: Check
    worker: str | None = None
    """The name of the only worker that may run the job."""
    job: str = ""
    content: bytes = b""
    """The compressed page or text that the job works on."""
    reached_private: bool | None = None
    """For a job that follows a fetch, whether that fetch was allowed private addresses to its end."""

    def access(self, settings: Settings) -> NetworkAccess:
        """Return new access for a first fetch, or else access as that fetch left it. Raises CheckError."""
        access = NetworkAccess(self.check.trusted, policy=AddressPolicy.of(settings))
        if self.reached_private is not None:
            access.resume(self.reached_private)
            url = PreparedRequest.of(self.check.definition, access).url
            access.operators_proxy(url.scheme, url.raw_host or "", url.port)
            for reference in SECRET_REFERENCE.finditer(self.check.definition.to_json()):
                with contextlib.suppress(CheckError):
                    access.secret(reference[0])
        return access


class PreviewJob(Struct, Generic[Answer], frozen=True):
    name: str
    answer: type[Answer]
    work: Callable[[JobInput, NetworkAccess, Engines], Awaitable[Answer]]

    async def run(self, context: Context, given: JobInput, engines: Engines) -> Answer:
        """Run the job on a worker, or with these engines if there is no broker. Raises UnavailableError."""
        settings, member = context.settings, context.actor.scope
        quota = check_quota(context.store, settings)
        if member and given.reached_private is None and not await quota.take(member, context.clock()):
            raise ForbiddenError(quota.refusal)
        if not settings.broker:
            return await self.work(given, given.access(settings), engines)
        fleet = Fleet(await context.store.heartbeats.all(), context.clock())
        may_render = given.reached_private is None and given.check.definition.engine != "http"
        # Without a scheduler no worker is known. Every worker takes from the other topic, browser or not.
        has_browser = any(
            each.browser and given.worker in (None, each.name) for each in fleet.alive("worker")
        )
        topic = preview_topic(may_render and has_browser, given.worker)
        try:
            async with open_bus(settings) as bus:
                return self.answer.unpack(await call(bus, topic, replace(given, job=self.name).pack()))
        except UnansweredError:
            named = f" --name {given.worker}" if given.worker else ""
            raise UnavailableError(
                f"no worker took the preview, and only workers open pages; start `pagebell worker{named}`"
            ) from None
