"""Fetch the stylesheets, images and fonts of a page, so that its copy needs no request of its own."""

import asyncio
import contextlib

from msgspec.structs import replace

from browser_worker.http.engine import HttpEngine
from browser_worker.network.access import NetworkAccess
from browser_worker.network.request import PreparedRequest, web_url
from pagebell.picker.embedding import MAX_IMPORT_DEPTH
from pagebell.picker.inert import inert_copy
from pagebell_content.page import Page
from pagebell_core.clock import Clock
from pagebell_core.errors import CheckError
from pagebell_core.masking import SECRET_REFERENCE
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition

MAX_FILES = 120
MAX_FILE_BYTES = 2 * 1024 * 1024
MAX_BYTES = 8 * 1024 * 1024
SECONDS = 4.0
"""The time allowed for all stylesheets, and again for all other files."""
AT_ONCE = 6


async def copy_with_files(
    page: Page, definition: Definition, access: NetworkAccess, pool: ExtractionPool, clock: Clock
) -> str:
    """Return an inert copy of the page with its files embedded, except those that fail or come late.

    `access` is the one that fetched the page, so a public page cannot load a private file. Raises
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
