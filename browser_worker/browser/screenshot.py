"""Take screenshots: the one that a `visual` task compares, and the one that explains a failure."""

import asyncio
import contextlib

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import FloatRect, Locator
from playwright.async_api import Page as PlaywrightPage
from playwright.async_api import TimeoutError as PlaywrightTimeout

from browser_worker.browser.snapshot import frames_of
from pagebell_content.selectors.parsing import parse_selector
from pagebell_core.clock import SECOND
from pagebell_core.errors import CheckError, Retry
from pagebell_core.task.definition import Definition

MAX_HEIGHT = 8000
MAX_WIDTH = 2560
MAX_VISUAL_BYTES = 6 * 1024 * 1024
TIMEOUT = 20 * SECOND

# A picture that is still loading would be a change, and lazy ones would load only once they are scrolled to.
_PICTURES_LOADED = """() => {
  const pictures = [...document.images];
  for (const picture of pictures) picture.loading = "eager";
  return document.readyState === "complete" && document.fonts.status === "loaded"
    && pictures.every(picture => picture.complete);
}"""
# Playwright refuses an area outside the page, where a closed drawer lies.
_BOXES = """elements => {
  const page = document.scrollingElement ?? document.documentElement;
  return elements.map(element => element.getBoundingClientRect())
    .filter(box => box.width && box.height)
    .map(box => [box.left + scrollX, box.top + scrollY, box.right + scrollX, box.bottom + scrollY])
    .filter(([left, top, right, bottom]) =>
      right > 0 && bottom > 0 && left < page.scrollWidth && top < page.scrollHeight);
}"""


async def take_screenshot(page: PlaywrightPage, definition: Definition) -> bytes:
    """Take a PNG of the area that the selectors cover, else of the page. Raises CheckError."""
    try:
        await page.wait_for_function(_PICTURES_LOADED, timeout=TIMEOUT, polling=100)
        # Playwright puts no time limit on a script, and this one calls functions that a page can replace.
        area = await asyncio.wait_for(_area(_locators(page, definition.selectors)), TIMEOUT / SECOND)
        screenshot = await page.screenshot(
            full_page=True,
            clip=area,
            mask=_locators(page, definition.masks),
            mask_color="#d0d7de",
            animations="disabled",
            scale="css",
            timeout=TIMEOUT,
        )
    except (PlaywrightTimeout, TimeoutError):
        raise CheckError("timeout", "the page's pictures did not load in time", Retry.TRANSIENT) from None
    if len(screenshot) > MAX_VISUAL_BYTES:
        raise CheckError("too_large", "the screenshot is larger than 6 MiB; give a selector for a part of it")
    return screenshot


async def _area(locators: list[Locator]) -> FloatRect:
    boxes = [box for each in locators for box in await each.evaluate_all(_BOXES)]
    lefts, tops, rights, bottoms = zip(*boxes or [(0, 0, MAX_WIDTH, MAX_HEIGHT)], strict=True)
    x, y = max(min(lefts), 0), max(min(tops), 0)
    width, height = (
        min(max(max(ends) - start, 1), most)
        for ends, start, most in ((rights, x, MAX_WIDTH), (bottoms, y, MAX_HEIGHT))
    )
    return {"x": x, "y": y, "width": width, "height": height}


def _locators(page: PlaywrightPage, selectors: tuple[str, ...]) -> list[Locator]:
    """Convert the selectors that the browser understands. Only the worker knows JSONPath."""
    parsed = map(parse_selector, selectors)
    return [page.locator(each.for_playwright) for each in parsed if each.language in ("css", "xpath")]


MAX_FAILURE_BYTES = 1024 * 1024
FAILURE_SECONDS = 10

_TEXT_FIELDS = (
    "textarea, input:not([type=submit], [type=button], [type=checkbox], [type=radio], [type=image])"
)


async def with_screenshot(error: CheckError, page: PlaywrightPage) -> CheckError:
    """Attach a screenshot of the window, with text fields covered, to the error if one can be taken."""
    with contextlib.suppress(PlaywrightError, TimeoutError):
        async with asyncio.timeout(FAILURE_SECONDS):
            fields = [frame.locator(_TEXT_FIELDS) for frame in frames_of(page.main_frame)]
            screenshot = await page.screenshot(type="jpeg", quality=60, mask=fields, mask_color="#888")
            error.screenshot = screenshot if len(screenshot) < MAX_FAILURE_BYTES else None
    return error
