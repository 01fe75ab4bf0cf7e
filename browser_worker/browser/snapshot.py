"""Serialise a tab and its frames as one piece of markup."""

import json
from collections.abc import Sequence
from importlib.resources import files
from itertools import count

from playwright.async_api import CDPSession, Frame
from playwright.async_api import Error as PlaywrightError

from browser_worker.browser.failures import is_navigation
from browser_worker.network import limits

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
