"""Wait until a page has finished writing its text."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from msgspec import Struct

from pagebell_content.extract import MISSING
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition

SETTLE_SECONDS = 10.0
"""The longest wait, since a page with a ticker or a long poll never becomes idle."""
QUIET_SECONDS = 0.4
POLL_SECONDS = 0.1

TakeSnapshot = Callable[[bool], Awaitable[Page | None]]
"""Returns the page as it is, or None while it is busy, unless the argument forces a snapshot."""
TextOf = Callable[[Page], Awaitable[str | None]]

_NOT_READY_YET = ("no_match", "no_price", "blank", "challenge")


class _Snapshot(Struct, frozen=True):
    page: Page
    text: str | None
    """The watched text, or None if there is nothing to watch yet."""


async def settle(take_snapshot: TakeSnapshot, text_of: TextOf, seconds: float) -> Page:
    """Return the page once it is idle and its text has stopped changing, or else after `seconds`."""
    deadline = time.monotonic() + seconds
    last: _Snapshot | None = None
    while True:
        late = time.monotonic() >= deadline
        if (page := await take_snapshot(late)) is None:
            last = None
            await asyncio.sleep(POLL_SECONDS)
            continue
        if late:
            return page
        current = last if last and last.page == page else _Snapshot(page, await text_of(page))
        if last and current.text is not None and current.text == last.text:
            return page
        last = current
        await asyncio.sleep(QUIET_SECONDS)


async def watched_text(extraction_pool: ExtractionPool, definition: Definition, page: Page) -> str | None:
    """Extract the task's text, or None if it is not there yet.

    Using the real extractor waits for every kind of selector, and ignores a clock that the task removes.
    """
    try:
        text = (await extraction_pool.extract(page, definition)).text
    except CheckError as error:
        if error.kind in _NOT_READY_YET:
            return None
        raise
    return None if text == MISSING else text


async def any_text(_: Page) -> str:
    """Give the same text for every page, so that a wait ends once the page is idle."""
    return ""
