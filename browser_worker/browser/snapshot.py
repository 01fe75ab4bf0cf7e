"""Serialise a tab and its frames as one piece of markup, once the page has finished writing its text."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from importlib.resources import files
from itertools import count

from msgspec import Struct
from playwright.async_api import CDPSession, Frame
from playwright.async_api import Error as PlaywrightError

from browser_worker.browser.failures import is_navigation
from browser_worker.network import limits
from pagebell_content.extract import MISSING
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition

MAX_FRAMES = 50
"""This many frames of a tab are read, in the order in which they appeared. Later ones stay empty."""

_SERIALISE = files(__package__).joinpath("serialise.js").read_text(encoding="utf-8").rstrip(";\n")


def frames_of(main: Frame) -> list[Frame]:
    """List the frames that have a document. A script in any other would wait for one."""
    shown = [frame for frame in main.page.frames if frame.url and not frame.url.startswith("chrome-error:")]
    return shown[: MAX_FRAMES + 1]


class DomSerialiser:
    """Takes snapshots of one tab. Markup that has not changed since the last one is not transferred again."""

    def __init__(self, main: Frame, session: CDPSession, visible_only: bool) -> None:
        self.closed_roots = True
        self._session = session
        self._main = main
        self._visible_only = visible_only
        self._numbers = count(1)
        self._last: tuple[int, str | None] = 0, None

    async def take(self, force: bool) -> str | None:
        """Return the markup, or None while the page is navigating or, unless `force`, has a timer running.

        Raises CheckError.
        """
        try:
            return await self._markup(self._main, frames_of(self._main), force)
        except PlaywrightError as error:
            if not is_navigation(error.message):
                raise
            return None

    async def _markup(self, frame: Frame, wanted: list[Frame], force: bool) -> str | None:
        inside, size = [], 0
        for child in (child for child in frame.child_frames if child in wanted):
            try:
                if (content := await self._markup(child, wanted, force)) is None:
                    return None
                inside.append([await child.frame_element(), content])
            except PlaywrightError as error:
                # Adverts come and go for ever, and must not keep the page from being read at last.
                if not (child.is_detached() or is_navigation(error.message)):
                    raise
                if not force:
                    return None
            else:
                if (size := size + len(content)) > limits.MAX_PAGE_BYTES:
                    raise limits.too_large()
        return await self._serialise(frame, inside, force)

    async def _serialise(self, frame: Frame, inside: Sequence[object], force: bool) -> str | None:
        inner, number = frame is not self._main, next(self._numbers)
        last_number, last = (0, None) if inner else self._last
        options = {
            "frames": inside,
            "visibleOnly": self._visible_only,
            "closedRoots": self.closed_roots,
            "now": force,
            "limit": limits.MAX_PAGE_BYTES,
            "inner": inner,
            "number": number,
            "lastNumber": last_number,
        }
        markup = await (frame.evaluate(_SERIALISE, options) if inner or inside else self._directly(options))
        if markup is False:
            raise limits.too_large()
        if not isinstance(markup, str):
            return last if markup is True else None
        if not inner:
            self._last = number, markup
        return markup

    async def _directly(self, options: object) -> object:
        """Run the script over CDP, skipping the helpers that Playwright compiles and only frames need."""
        call = {"expression": f"({_SERIALISE})({json.dumps(options)})", "returnByValue": True}
        answer = await self._session.send("Runtime.evaluate", call)
        if "exceptionDetails" in answer:
            raise PlaywrightError(answer["result"].get("description") or "the page cannot be read")
        return answer["result"].get("value")


SETTLE_SECONDS = 10.0
"""The longest wait, since a page with a ticker or a long poll never becomes idle."""
QUIET_SECONDS = 0.4
POLL_SECONDS = 0.1

TakeSnapshot = Callable[[bool], Awaitable[Page | None]]
"""Returns the page as it is, or None while it is busy, unless the argument forces a snapshot."""
TextOf = Callable[[Page], Awaitable[str | None]]
LoadMore = Callable[[], Awaitable[bool]]

_NOT_READY_YET = ("no_match", "no_price", "blank", "challenge")


class _Snapshot(Struct, frozen=True):
    page: Page
    text: str | None
    """The watched text, or None if there is nothing to watch yet."""


async def settle(
    take_snapshot: TakeSnapshot, text_of: TextOf, seconds: float, load_more: LoadMore | None = None
) -> Page:
    """Return the page once it is idle and its text has stopped changing, or else after `seconds`.

    `load_more` runs between two snapshots until it has once had work, whose time is not counted.
    """
    deadline = time.monotonic() + seconds
    last: _Snapshot | None = None
    while True:
        late = time.monotonic() >= deadline
        if (page := await take_snapshot(late)) is None:
            last = None
            await asyncio.sleep(POLL_SECONDS)
            continue
        began = time.monotonic()
        if load_more and await load_more():
            load_more, late, last = None, False, None
            deadline = max(deadline, began + QUIET_SECONDS) + time.monotonic() - began
        if late:
            return page
        current = last if last and last.page == page else _Snapshot(page, await text_of(page))
        if last and current.text is not None and current.text == last.text:
            return page
        last = current
        await asyncio.sleep(max(began + QUIET_SECONDS - time.monotonic(), POLL_SECONDS))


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
