"""Fetch a page and its files once, and keep the page briefly to try selectors and filters on."""

import asyncio
import contextlib
import secrets
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from browser_worker.engines import Engines
from browser_worker.http.engine import HttpEngine
from browser_worker.network.access import NetworkAccess
from browser_worker.network.request import PreparedRequest, web_url
from pagebell.operations.context import Context
from pagebell.operations.preview.jobs import JobInput, PreviewJob
from pagebell.operations.preview.pool import borrow_engines
from pagebell.operations.preview.preview import (
    attempt_preview,
    find_furniture_runs,
    job_input,
    require_length,
)
from pagebell.picker import actions
from pagebell.picker.actions import PickerAction, Picks, Role
from pagebell.picker.inert import MAX_IMPORT_DEPTH, inert_copy
from pagebell_content.focus.lines import FurnitureRun
from pagebell_content.page import Page, PageVersion
from pagebell_content.record import Record
from pagebell_core.clock import MINUTE, SECOND, Clock, system_clock
from pagebell_core.errors import CheckError, InvalidInputError, NotFoundError
from pagebell_core.masking import SECRET_REFERENCE
from pagebell_core.records.check import Failure, Success
from pagebell_core.records.compression import compress, decompress
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import REQUEST_FIELDS, Definition, Engine
from pagebell_core.task.model import WatchTask

MAX_FILES = 120
MAX_FILE_BYTES = 2 * 1024 * 1024
MAX_BYTES = 8 * 1024 * 1024
SECONDS = 4.0
"""The time allowed for all stylesheets, and again for all other files."""
AT_ONCE = 6
LIFETIME = 15 * MINUTE
MAX_KEPT_FOR_ONE_USER = 4
MAX_KEPT_BYTES = 48 * 1024 * 1024


class KeptPage(Struct, frozen=True, kw_only=True):
    token: str
    user_key: str | None
    until: int
    task: WatchTask
    page: Page
    engine: Engine
    origin: JobInput
    """How the page was fetched, for the jobs that follow."""
    has_secrets: bool
    unverified: bool
    """The page has scripts, and there is no browser to run them."""
    title: str | None
    """The page's title, or None if it has no elements to point at."""

    def serves(self, task: WatchTask) -> bool:
        """Return whether that task would fetch the page in the same way."""
        own = self.task.definition
        return all(getattr(task.definition, name) == getattr(own, name) for name in REQUEST_FIELDS)


_kept: dict[str, KeptPage] = {}


class _TextAnswer(Record, frozen=True, kw_only=True):
    compressed: bytes = b""
    failure: Failure | None = None

    def unwrap(self) -> str:
        if self.failure:
            raise CheckError(self.failure.kind, self.failure.message)
        return decompress(self.compressed).decode()


async def _scrub(given: JobInput, access: NetworkAccess, _: Engines) -> _TextAnswer:
    return _TextAnswer(compressed=compress(access.scrubber.data(decompress(given.content))))


async def _copy(given: JobInput, access: NetworkAccess, engines: Engines) -> _TextAnswer:
    page, pool = Page.unpack(decompress(given.content)), engines.extraction_pool
    try:
        markup = await copy_with_files(page, given.check.definition, access, pool, system_clock)
    except CheckError as error:
        return _TextAnswer(failure=Failure.of(error))
    return _TextAnswer(compressed=await asyncio.to_thread(compress, markup.encode(errors="replace")))


_SCRUB, _COPY = PreviewJob("scrub", _TextAnswer, _scrub), PreviewJob("copy", _TextAnswer, _copy)
PICKER_JOBS: tuple[PreviewJob[Any], ...] = (_SCRUB, _COPY)


async def fetch_and_keep(context: Context, task: WatchTask) -> KeptPage:
    """Fetch the task's page and keep it. Raises CheckError if none arrives, and UnavailableError."""
    async with borrow_engines(context) as engines:
        fetched = await attempt_preview(context, task, engines)
        if (page := fetched.page()) is None:
            assert isinstance(fetched.outcome, Failure)
            raise CheckError(fetched.outcome.kind, fetched.outcome.message)
        title = await engines.extraction_pool.call(actions.pickable_title, page)
    kept = KeptPage(
        token=secrets.token_urlsafe(16),
        user_key=context.actor.user_key,
        until=context.clock() + LIFETIME,
        task=task,
        page=page,
        engine=fetched.engine,
        origin=replace(await job_input(context, task), reached_private=fetched.reached_private),
        has_secrets=fetched.has_secrets,
        unverified=isinstance(fetched.outcome, Success) and fetched.outcome.comparison == "unverified",
        title=title,
    )
    _keep(kept)
    return kept


def kept_page(context: Context, token: str) -> KeptPage:
    """Return the actor's kept page with this token. Raises NotFoundError."""
    kept = _kept.get(token)
    if kept is None or kept.user_key != context.actor.user_key or kept.until <= context.clock():
        raise NotFoundError("this copy of the page is no longer kept; load the page again")
    return kept


async def watched_text(context: Context, kept: KeptPage, definition: Definition) -> str:
    """Extract the text that a check would watch. Raises CheckError where a check would fail."""
    async with borrow_engines(context) as engines:
        text = (await engines.extraction_pool.extract(kept.page, definition)).text
        if kept.has_secrets:  # Parsing may reveal one that the markup did not spell out.
            given = replace(kept.origin, content=compress(text.encode(errors="replace")))
            text = (await _SCRUB.run(context, given, engines)).unwrap()
    require_length(len(text), definition)
    return text


async def furniture_in(
    context: Context, kept: KeptPage, text: str, definition: Definition
) -> list[FurnitureRun]:
    """Return the lines of the watched text whose changes would be minor."""
    async with borrow_engines(context) as engines:
        return await find_furniture_runs(PageVersion(kept.page, text), definition, engines.extraction_pool)


async def matched_elements(context: Context, kept: KeptPage, picks: Picks) -> dict[Role, list[int]]:
    """Return the numbers of the elements that the picks match. Raises CheckError."""
    if kept.title is None or not any(picks.values()):
        return {}
    async with borrow_engines(context) as engines:
        return await engines.extraction_pool.call(actions.matched_numbers, kept.page, picks)


async def picks_after(context: Context, kept: KeptPage, picks: Picks, action: PickerAction) -> Picks:
    """Return the picks after an action. Raises CheckError if it cannot be carried out."""
    _require_elements(kept)
    async with borrow_engines(context) as engines:
        return await engines.extraction_pool.call(actions.apply_action, kept.page, picks, action)


async def copy_to_show(context: Context, kept: KeptPage) -> str:
    """Return a copy of the page without scripts or addresses. Raises CheckError."""
    _require_elements(kept)
    async with borrow_engines(context) as engines:
        given = replace(kept.origin, content=await asyncio.to_thread(compress, kept.page.pack()))
        return (await _COPY.run(context, given, engines)).unwrap()


def _require_elements(kept: KeptPage) -> None:
    if kept.title is None:
        raise InvalidInputError("this page has no elements to pick; type a selector")


def _keep(new: KeptPage) -> None:
    """Keep a page, and evict the oldest ones beyond the limits, the same user's first."""
    _kept[new.token] = new
    own = [each for each in _kept.values() if each.user_key == new.user_key]
    for each in own[:-MAX_KEPT_FOR_ONE_USER]:
        del _kept[each.token]
    for each in sorted(_kept.values(), key=lambda each: each.user_key != new.user_key):
        if each is not new and sum(kept.page.size for kept in _kept.values()) > MAX_KEPT_BYTES:
            del _kept[each.token]
    asyncio.get_running_loop().call_later(LIFETIME / SECOND, _kept.pop, new.token, None)


async def copy_with_files(
    page: Page, definition: Definition, access: NetworkAccess, pool: ExtractionPool, clock: Clock
) -> str:
    """Return an inert copy of the page with its files embedded, except those that fail or come late.

    `access` is as the page's own fetch left it, so a public page cannot load a private file. Raises
    CheckError.
    """
    http = HttpEngine(clock, access.policy, MAX_FILE_BYTES)
    files, now = _FileFetcher(http, definition, access), asyncio.get_running_loop().time
    try:
        copy = await pool.call(inert_copy, page, {})
        deadline = now() + SECONDS
        for _ in range(MAX_IMPORT_DEPTH + 1):
            if sheets := [url for url, kind in copy.missing.items() if kind == "sheet"]:
                await files.fetch(sheets, deadline)
                copy = await pool.call(inert_copy, page, files.found)
        kinds = copy.missing
        if others := [url for url, kind in kinds.items() if kind != "sheet"]:
            await files.fetch(sorted(others, key=lambda url: kinds[url] != "image"), now() + SECONDS)
            copy = await pool.call(inert_copy, page, files.found)
        return copy.markup
    finally:
        await http.close()


class _FileFetcher:
    def __init__(self, http: HttpEngine, definition: Definition, access: NetworkAccess) -> None:
        self.found: dict[str, Page | None] = {}
        self._http = http
        self._definition = definition
        self._access = access
        self._request = PreparedRequest.of(definition, access)
        self._bytes_left = MAX_BYTES

    async def fetch(self, urls: list[str], deadline: float) -> None:
        waiting = iter(urls[: max(MAX_FILES - len(self.found), 0)])

        async def work() -> None:
            while self._bytes_left > 0 and (url := next(waiting, None)):
                self.found[url] = None
                with contextlib.suppress(CheckError):
                    self.found[url] = await self._fetch(url)

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(deadline), asyncio.TaskGroup() as group:
                for _ in range(AT_ONCE):
                    group.create_task(work())

    async def _fetch(self, url: str) -> Page | None:
        if SECRET_REFERENCE.search(url):  # The page wrote this address, and must not have it filled in.
            return None
        request = self._request
        definition = Definition(url=url, proxy=self._definition.proxy, verify_tls=self._definition.verify_tls)
        if request.is_own_origin(web_url(url)):
            definition = replace(
                definition, headers=(*request.headers.items(),), cookies=(*request.cookies.items(),)
            )
        download = await self._http.fetch(definition, self._access)
        assert download
        self._bytes_left -= len(download.page.body)
        clean = replace(download.page, body=self._access.scrubber.data(download.page.body))
        return clean if self._bytes_left >= 0 else None
