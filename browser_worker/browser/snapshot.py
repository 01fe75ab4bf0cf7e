"""A tab and its frames as one piece of markup."""

from importlib.resources import files

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from browser_worker import limits
from browser_worker.browser.failures import is_navigation

MAX_FRAMES = 50
"""Of one tab, in the order in which they appeared. Later ones stay empty."""

_SERIALISE = files(__package__).joinpath("serialise.js").read_text(encoding="utf-8")


def frames_of(main: Frame) -> list[Frame]:
    """Those with a document: a script in any other would wait for one."""
    shown = [frame for frame in main.page.frames if frame.url and not frame.url.startswith("chrome-error:")]
    return shown[: MAX_FRAMES + 1]


async def snapshot(main: Frame, visible_only: bool, now: bool) -> str | None:
    """None while the page is between documents or, unless `now`, has a timer running. Raises CheckError."""
    try:
        return await _markup(main, frames_of(main), visible_only, now)
    except PlaywrightError as error:
        if not is_navigation(error.message):
            raise
        return None


async def _markup(frame: Frame, wanted: list[Frame], visible_only: bool, now: bool) -> str | None:
    inside, size = [], 0
    for child in (child for child in frame.child_frames if child in wanted):
        try:
            if (content := await _markup(child, wanted, visible_only, now)) is None:
                return None
            inside.append((await child.frame_element(), content))
        except PlaywrightError as error:
            # Adverts come and go for ever, and must not keep the page from being read at last.
            if not (child.is_detached() or is_navigation(error.message)):
                raise
            if not now:
                return None
        else:
            if (size := size + len(content)) > limits.MAX_PAGE_BYTES:
                raise limits.too_large()
    options = {
        "frames": [list(pair) for pair in inside],
        "visibleOnly": visible_only,
        "now": now,
        "limit": limits.MAX_PAGE_BYTES,
        "inner": frame.parent_frame is not None,
    }
    markup = await frame.evaluate(_SERIALISE, options)
    if markup is False:
        raise limits.too_large()
    return markup if isinstance(markup, str) else None
