"""Waiting until a page has finished writing its text."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pagebell_core.errors import CheckError
from pagebell_core.models.check import Page
from pagebell_core.models.definition import Definition
from pagebell_core.text.extract import extract

SETTLE_SECONDS = 10.0
"""The cap: a page with a ticker or a long poll never comes to rest."""
QUIET_SECONDS = 0.4
LOOK_SECONDS = 0.1

Look = Callable[[bool], Awaitable[Page | None]]
"""The page as it is; None while it is busy, unless the argument asks for it now."""


@dataclass(frozen=True, slots=True)
class _Seen:
    page: Page
    text: str | None
    """None where there is nothing to watch yet."""


async def settle(look: Look, definition: Definition | None, seconds: float) -> Page:
    """The page once it is idle and its text stands still, or at the cap.

    The text is the extractor's own, so every kind of selector is waited for, and a clock that the task
    removes holds nothing up. Without a definition, two idle looks in a row are enough.
    """
    deadline = time.monotonic() + seconds
    last: _Seen | None = None
    while True:
        late = time.monotonic() >= deadline
        if (page := await look(late)) is None:
            last = None
            await asyncio.sleep(LOOK_SECONDS)
            continue
        if late:
            return page
        seen = last if last and last.page == page else _Seen(page, await _text(page, definition))
        if last and seen.text is not None and seen.text == last.text:
            return page
        last = seen
        await asyncio.sleep(QUIET_SECONDS)


async def _text(page: Page, definition: Definition | None) -> str | None:
    if definition is None:
        return ""
    try:
        return (await asyncio.to_thread(extract, page, definition)).text or _nothing(page)
    except CheckError:
        return _nothing(page)


def _nothing(page: Page) -> str | None:
    """An error page that the task accepts is not expected to fill in."""
    return None if page.status < 300 else ""
