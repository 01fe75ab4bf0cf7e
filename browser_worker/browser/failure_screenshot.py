"""A picture of the page on which a check failed."""

import asyncio
import contextlib

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page as Tab

from browser_worker.browser.snapshot import frames_of
from pagebell_core.errors import CheckError

MAX_SCREENSHOT_BYTES = 1024 * 1024
SCREENSHOT_SECONDS = 10

_TYPED_INTO = "textarea, input:not([type=submit], [type=button], [type=checkbox], [type=radio], [type=image])"


async def with_screenshot(error: CheckError, tab: Tab) -> CheckError:
    """Of the window, with text fields covered. A page that gives none still fails for its own reason."""
    with contextlib.suppress(PlaywrightError, TimeoutError):
        async with asyncio.timeout(SCREENSHOT_SECONDS):
            fields = [frame.locator(_TYPED_INTO) for frame in frames_of(tab.main_frame)]
            picture = await tab.screenshot(type="jpeg", quality=60, mask=fields, mask_color="#888")
            error.screenshot = picture if len(picture) < MAX_SCREENSHOT_BYTES else None
    return error
