"""Let a fleet's worker run the previews that the dashboard and the API are asked for."""

import asyncio
import importlib
import sys
from functools import partial

from pagebell_core.bus.port import Bus
from pagebell_core.bus.topics import preview_topic
from pagebell_core.clock import Clock
from pagebell_core.errors import InvalidInputError
from pagebell_core.runtime.calls import answer_calls
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings

_PICKER = "pagebell.picker.kept_pages"


async def serve_previews(
    bus: Bus, settings: Settings, clock: Clock, name: str | None, has_browser: bool, role_loop: RoleLoop
) -> None:
    """Answer previews with engines of their own, so that none waits behind a backlog of checks."""
    topics = {preview_topic(browser, worker) for browser in {False, has_browser} for worker in {None, name}}
    try:
        await answer_calls(bus, topics, partial(_run_job, settings, clock), role_loop)
    finally:
        if _PICKER in sys.modules:
            from pagebell.operations.preview.pool import close_previews

            await close_previews()


async def _run_job(settings: Settings, clock: Clock, body: bytes) -> bytes:
    # At the first preview and on a thread, so that a worker pays for these modules only if it needs them.
    await asyncio.to_thread(importlib.import_module, _PICKER)
    from pagebell.operations.preview.jobs import JobInput
    from pagebell.operations.preview.pool import worker_engines
    from pagebell.operations.preview.preview import PREVIEW_JOBS
    from pagebell.operations.sites.preview import SURVEY
    from pagebell.picker.kept_pages import PICKER_JOBS

    given = JobInput.unpack(body)
    if (job := {job.name: job for job in (*PREVIEW_JOBS, *PICKER_JOBS, SURVEY)}.get(given.job)) is None:
        raise InvalidInputError(f"the worker does not know the job {given.job!r}; upgrade it")
    with worker_engines(settings, clock) as engines:
        return bytes((await job.work(given, given.access(settings), engines)).pack())
