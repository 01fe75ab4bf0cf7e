"""Run a task's first check without storing anything, to show the text that it would watch."""

import asyncio
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from browser_worker.browser.locate import find_browser
from browser_worker.check_run import CheckRun
from browser_worker.checker import CheckRunner, outcome_of
from browser_worker.engines import Engines
from browser_worker.network.access import NetworkAccess
from pagebell.operations.context import Context
from pagebell.operations.preview.jobs import JobInput, PreviewJob
from pagebell.operations.preview.pool import borrow_engines
from pagebell.operations.tasks.editing import validate
from pagebell_content.focus.lines import FurnitureRun, furniture_runs
from pagebell_content.page import Page, PageVersion
from pagebell_content.record import Record
from pagebell_core.clock import Clock
from pagebell_core.errors import CheckError
from pagebell_core.records.check import Check, Failure, Success, Ticket
from pagebell_core.records.compression import compress, decompress
from pagebell_core.records.site import site_of
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.settings import Settings
from pagebell_core.task.definition import Definition, Engine
from pagebell_core.task.documents import Fields, require_storable
from pagebell_core.task.focus import with_default_focus
from pagebell_core.task.model import WatchTask, parse_task


class Preview(Struct, frozen=True):
    text: str
    text_hash: str
    engine: Engine
    furniture: Sequence[FurnitureRun] = ()
    """The lines whose changes would be minor."""
    notes: Sequence[str] = ()


class PreviewAttempt(Record, frozen=True, kw_only=True):
    """A first check, with the page that it got even if it then failed."""

    outcome: Success | Failure
    engine: Engine
    packed_page: bytes | None = None
    """The compressed page, unless the outcome holds it."""
    reached_private: bool = False
    """Whether further requests about the same page may go to private addresses."""
    has_secrets: bool = False

    def page(self) -> Page | None:
        packed = self.packed_page or self.outcome.page
        return Page.unpack(decompress(packed)) if packed else None


async def _attempt(given: JobInput, access: NetworkAccess, engines: Engines) -> PreviewAttempt:
    run = CheckRun(given.check, access, engines)
    outcome = await outcome_of(run, access)
    page = run.pages.get(run.engine)
    packed = await asyncio.to_thread(compress, page.pack()) if page else None
    return PreviewAttempt(
        outcome=outcome,
        engine=run.engine,
        packed_page=None if packed == outcome.page else packed,
        reached_private=access.allows_private,
        has_secrets=bool(access.scrubber),
    )


ATTEMPT = PreviewJob("attempt", PreviewAttempt, _attempt)
PREVIEW_JOBS: tuple[PreviewJob[Any], ...] = (ATTEMPT,)


async def preview(context: Context, fields: Fields) -> Preview:
    """Return the text that a task would watch.

    Raises InvalidInputError for a bad task, CheckError if a check would fail, and UnavailableError.
    """
    require_storable(fields)
    task = await validate(context, {"_id": "preview", **with_default_focus(fields)})
    async with borrow_engines(context) as engines:
        attempt = await attempt_preview(context, task, engines)
    return await _preview_of(attempt.outcome, attempt.engine, task.definition)


async def attempt_preview(context: Context, task: WatchTask, engines: Engines) -> PreviewAttempt:
    return await ATTEMPT.run(context, await job_input(context, task), engines)


async def job_input(context: Context, task: WatchTask) -> JobInput:
    """Describe a first check. A member's task is restricted even while an admin previews it."""
    owners = [task.user_key] if task.user_key else []
    trusted = context.actor.is_admin and not await context.store.users.restricted(owners)
    # A task's key finds its login session, so no two users may share one.
    check = _first_check(
        task.definition, context.settings, context.clock, trusted, f"s:preview {context.actor.user_key}"
    )
    return JobInput(check=check, worker=task.pptr_id)


async def preview_alone(fields: Fields, settings: Settings, clock: Clock) -> Preview:
    """Preview with engines of its own and without a store. Raises InvalidInputError and CheckError."""
    require_storable(fields)
    definition = parse_task({"_id": "preview", **with_default_focus(fields)}, settings.timezone).definition
    checker = CheckRunner(find_browser(settings.browser), 1, clock, settings)
    try:
        result = await checker.run(_first_check(definition, settings, clock, True, "s:preview"), "preview")
    finally:
        await checker.close()
    return await _preview_of(result.outcome, result.engine or "http", definition)


def require_length(length: int, definition: Definition) -> None:
    if length < definition.min_length:
        raise CheckError("too_short", f"the text has only {length} characters, fewer than minLength")


def _first_check(definition: Definition, settings: Settings, clock: Clock, trusted: bool, key: str) -> Check:
    ticket = Ticket(task_key=key, check_id="preview", sequence=1)
    rate = settings.rate_for(site_of(definition.url))
    return Check(ticket=ticket, definition=definition, ready_at=clock(), trusted=trusted, site_rate=rate)


async def _preview_of(outcome: Success | Failure, engine: Engine, definition: Definition) -> Preview:
    if isinstance(outcome, Failure):
        error = CheckError(outcome.kind, outcome.message, outcome.retry, outcome.retry_after)
        error.screenshot = outcome.screenshot
        raise error
    require_length(outcome.length, definition)
    assert outcome.text is not None
    text = decompress(outcome.text).decode()
    page = Page.unpack(decompress(outcome.page)) if outcome.page else None
    furniture = await find_furniture_runs(PageVersion(page, text), definition) if page else []
    return Preview(text, outcome.text_hash, engine, furniture, outcome.notes)


async def find_furniture_runs(
    version: PageVersion, definition: Definition, shared: ExtractionPool | None = None
) -> list[FurnitureRun]:
    """Return the lines whose changes the task would call minor. As in a check, all is content in doubt."""
    if definition.focus != "content":
        return []
    pool = shared or ExtractionPool(processes=1)
    try:
        return await pool.analyse(furniture_runs, definition, version)
    except CheckError:
        return []
    finally:
        if pool is not shared:
            await pool.close()
