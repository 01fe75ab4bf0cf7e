"""Scroll through a page a screen at a time, so that it loads the sections that wait to be seen."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from importlib.resources import files

from playwright.async_api import CDPSession
from playwright.async_api import Error as PlaywrightError

from browser_worker.browser.failures import is_navigation
from browser_worker.browser.network_activity import NetworkActivity
from browser_worker.resources import Resource

MAX_SCREENS = 150
MAX_NEW_SCREENS = 30
"""A page is followed for this many screens beyond the length that it began with."""
MAX_EXTENSIONS = 8
"""A page that has grown this often on reaching its end is endless."""
MAX_SECONDS = 20
CATCH_UP_FACTOR = 3
"""A later pass has this many times as long as the first, to get as far."""
REQUEST_SECONDS = 5
FRAME_SECONDS = 0.02

Position = dict[str, float]
"""The screens that are `done` and `left`, whether a move `reachedEnd`, and whether scrolling is `watched`."""

_SCROLL = files(__package__).joinpath("scroll.js").read_text(encoding="utf-8").rstrip(";\n")


class PageScroller:
    """Waits for what each move loads, so that an endless page ends at the same place in every check."""

    def __init__(self, session: CDPSession, activity: NetworkActivity) -> None:
        self._session = session
        self._activity = activity
        self._at_limit = False
        self.jumps = False
        """Whether `to_bottom` skips the screens between, as version 0.1.0 did, until `catch_up`."""
        self._jumped = False
        self.seconds: float = MAX_SECONDS
        self.depth = 0
        """After how many moves the pass through the page was cut short for time, now or for the baseline."""
        self._max_moves, self._moves = MAX_SCREENS, 0
        self._expected: Callable[[Resource], bool] = lambda _: False

    def expect(self, resources: Callable[[Resource], bool], depth: int | None) -> None:
        """Name the requests that are worth a long wait, and the baseline's depth if there is one."""
        self._expected, self._max_moves = resources, depth or MAX_SCREENS
        self.seconds = MAX_SECONDS * (1 if depth is None else CATCH_UP_FACTOR)

    async def load_lazy_sections(self) -> bool:
        """Pass through the page and return to the start. Returns False if nothing waits for that."""
        start = await self._move("start")
        if self._at_limit or not (start and start["left"] and start["watched"]):
            return False
        self._at_limit = True
        try:
            async with asyncio.timeout(self.seconds):
                self._at_limit = not await self._pass(start, MAX_EXTENSIONS)
            self.depth = self._moves if self._moves == self._max_moves < MAX_SCREENS else 0
        except TimeoutError:
            self.depth = self._moves
            await self._move("rest")  # The last move's part is loaded, as it will be in the next check.
        await self._move("return")
        return True

    async def to_bottom(self, seconds: float) -> None:
        """Pass through the page to its end, once, so that an endless page loads one more part."""
        if (start := await self._move("start")) and self.jumps:
            self._jumped = True
            await self._move("bottom")
        elif start and start["left"]:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    if await self._pass(start, 0):
                        return
            await self._move("bottom")

    async def screens(self) -> AsyncIterator[None]:
        """Stop at each screen from the top, until the page ends and has not grown there."""
        await self._move("start")
        position = await self._move("top")
        yield
        while position and position["left"]:
            began, done = time.monotonic(), position["done"]
            if (position := await self._move("down")) and position["reachedEnd"]:
                await self._move("rest")
            await self._wait_for_requests(began)
            yield
            if (position := await self._move("stay")) and position["done"] <= done:
                return

    async def catch_up(self) -> None:
        """Pass the screens that were jumped over, but not those that the page has added at its end since."""
        if self._jumped and (start := await self._move("start")):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(MAX_SECONDS):
                    await self._move("top")
                    await self._pass(start, 0, keep=start["left"] + 1)
            await self._move("return")

    async def _pass(self, start: Position, extensions: int, keep: float = -1) -> bool:
        """Scroll to the page's end, and on as it grows there. Returns False if a limit came first.

        The pass stops once no more than `keep` screens are left.
        """
        done, last_screen = -1.0, start["done"] + start["left"] + MAX_NEW_SCREENS
        follows_growth = extensions > 0
        for moves in range(self._max_moves):
            began, self._moves = time.monotonic(), moves + 1
            if not (position := await self._move("down")) or not done < position["done"] <= last_screen:
                return False
            done = position["done"]
            if not position["reachedEnd"]:
                await self._wait_for_requests(began)
                if position["left"] <= keep:
                    return True
                continue
            if not follows_growth:
                return True
            await self._move("rest")
            await self._wait_for_requests(began)
            if not ((position := await self._move("stay")) and position["left"]):
                return True
            if not (extensions := extensions - 1):
                break
        return False

    async def _wait_for_requests(self, since: float) -> None:
        def is_loading() -> bool:
            if time.monotonic() < since + REQUEST_SECONDS:
                return self._activity.busy_since(since)
            return any(map(self._expected, self._activity.loading(since)))

        while is_loading():
            while is_loading():
                await asyncio.sleep(FRAME_SECONDS)
            await asyncio.sleep(FRAME_SECONDS)  # The page gets one more frame to show what has arrived.

    async def _move(self, move: str) -> Position | None:
        """Make a move of `scroll.js`. Returns None if the page has gone on to another or cannot scroll."""
        call = {"expression": f"({_SCROLL})('{move}')", "returnByValue": True, "awaitPromise": True}
        try:
            answer = await self._session.send("Runtime.evaluate", call)
        except PlaywrightError as error:
            if not is_navigation(error.message):
                raise
            return None
        return None if "exceptionDetails" in answer else answer["result"].get("value")
