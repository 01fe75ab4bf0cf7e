"""Run a task's steps in a tab."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace
from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator
from playwright.async_api import Page as PlaywrightPage
from yarl import URL

from browser_worker.browser.failures import is_navigation, is_new_document
from browser_worker.browser.screenshot import with_screenshot
from browser_worker.browser.snapshot import POLL_SECONDS, TextOf, any_text, frames_of
from browser_worker.browser.tab import BrowserTab
from browser_worker.network.access import NetworkAccess
from browser_worker.network.request import web_url
from browser_worker.resources import Resource
from pagebell_content.formats.html import parse_html
from pagebell_content.formats.html_text import pieces
from pagebell_content.selectors.parsing import parse_selector
from pagebell_content.summary.items import item_keys
from pagebell_core.clock import SECOND, format_duration
from pagebell_core.errors import CheckError, Retry
from pagebell_core.task.browser import STEPS_TIME, Step

REQUEST_WAIT_SECONDS = 3.0
"""Each step first waits this long for requests, since a click is lost while its script is still loading."""
PASSING_SHARE = 0.8
"""`scroll: bottom` passes through the page for this share of the step's time, and jumps over the rest."""
MAX_KEPT_SCREENS = 100
MAX_KEPT_BYTES = 64 * 1024 * 1024

Query = Callable[[Frame], Locator]


class _StepError(Exception):
    """A step failed. The message repeats none of the step's values."""


class _PageView(Struct, frozen=True):
    """What a page shows between two repeats of a step."""

    body: bytes
    size: int
    """The number of its pieces of text. A clock that ticks adds none."""
    keys: frozenset[str]
    """The keys of its items, if the task watches a list."""


def with_secrets(steps: Sequence[Step], access: NetworkAccess) -> list[Step]:
    """Fill in the secrets of all steps at once, so that the same ones are scrubbed whichever steps run."""
    expand: dict[str, Callable[[str], str]] = {
        "goto": access.url,
        "script": lambda script: access.secret(script, _escape_js_string),
    }
    return [replace(step, value=expand.get(step.action, access.secret)(step.value)) for step in steps]


async def run_steps(
    tab: BrowserTab, steps: Sequence[Step], title: str = "step", list_text: TextOf | None = None
) -> None:
    """Run the steps in order. A failure raises a CheckError that names the step and has a screenshot."""
    deadline = time.monotonic() + STEPS_TIME / SECOND
    for number, step in enumerate(steps, 1):
        failed = f"{title} {number} ({step.label}) failed"
        try:
            await _run(tab, step, deadline, list_text)
        except _StepError as cause:
            error = CheckError("step", f"{failed}: {cause}", Retry.TRANSIENT)
            raise await with_screenshot(error, tab.page) from None
        except CheckError as cause:
            error = CheckError(cause.kind, f"{failed}: {cause}", cause.retry, cause.retry_after)
            raise await with_screenshot(error, tab.page) from None


async def first_match(page: PlaywrightPage, query: Query) -> Locator | None:
    """Find an element in the page or, failing that, in a frame. Locators look into open shadow roots."""
    for frame in frames_of(page.main_frame):
        try:
            if await query(frame).count():
                return query(frame).first
        except PlaywrightError as error:
            if not is_navigation(error.message):
                raise
    return None


def by_selector(selector: str) -> Query:
    return lambda frame: frame.locator(parse_selector(selector).for_playwright)


async def _run(tab: BrowserTab, step: Step, deadline: float, list_text: TextOf | None) -> None:
    try:
        async with asyncio.timeout(deadline - time.monotonic()):
            if step.is_pause:
                await asyncio.sleep(step.time / SECOND)
                return
            await tab.wait_for_requests(REQUEST_WAIT_SECONDS)
            tab.raise_if_failed()
            with contextlib.suppress(*[_StepError] if step.optional else []):
                await (_repeat(tab, step, list_text) if step.repeat else _attempt(tab, step))
    except TimeoutError:
        raise _StepError(f"the steps together took more than {format_duration(STEPS_TIME)}") from None


async def _repeat(tab: BrowserTab, step: Step, list_text: TextOf | None) -> None:
    """Run the step until its button is gone, or the page has gained no text from it."""
    view, before = await _view_when_idle(tab, list_text), await tab.activity.resources(read_scripts=False)
    for _ in range(step.repeat):
        if not await _is_possible(tab, step):
            break
        await _attempt(tab, step)
        await tab.wait_for_requests(step.time / SECOND)
        earlier, view = view, await _view_when_idle(tab, list_text)
        if len(earlier.keys - view.keys) > 1 and view.keys - earlier.keys:
            _keep(tab, earlier)
            if step.action == "scroll" and step.selector is None:
                await _keep_each_screen(tab, list_text)
                break
        elif view.size <= earlier.size:
            break
    else:
        if await _is_possible(tab, step):
            tab.notes.append(f"the step {step.label} stopped at its limit of {step.repeat} repeats")
    failed = newly_failed(await tab.activity.resources(read_scripts=False), before, tab.page.url)
    # Many sites answer the request after their last part with 404.
    if failed and not (failed.problem or "").endswith(" 404"):
        raise _StepError(f"a request for more {failed.problem}")


def newly_failed(resources: Sequence[Resource], before: Sequence[Resource], url: str) -> Resource | None:
    """Return a request for the site's own data that has failed, unless its like had failed before."""
    known = {each.key for each in before if each.problem}
    failed = (each for each in resources if each.problem and each.kind == "data" and each.key not in known)
    return next((each for each in failed if each.is_from_site_of(url)), None)


async def _is_possible(tab: BrowserTab, step: Step) -> bool:
    if (selector := step.selector) is None:
        return True
    element = await first_match(tab.page, lambda frame: by_selector(selector)(frame).filter(visible=True))
    return element is not None and (step.action != "click" or await element.is_enabled())


async def _keep_each_screen(tab: BrowserTab, list_text: TextOf | None) -> None:
    """Read a list that holds only the items near the screen, of which a jump to the end would miss most."""
    seen: set[str] = set()
    count = 0
    async for _ in tab.scroller.screens():
        view = await _view_when_idle(tab, list_text)
        if view.keys - seen:
            _keep(tab, view)
        seen |= view.keys
        if (count := count + 1) == MAX_KEPT_SCREENS:
            tab.notes.append(f"the list was read for its first {MAX_KEPT_SCREENS} screens only")
            return


def _keep(tab: BrowserTab, view: _PageView) -> None:
    tab.earlier_views.append(view.body)
    if sum(map(len, tab.earlier_views)) > MAX_KEPT_BYTES:
        raise CheckError("too_large", "the parts of the list together are larger than 64 MiB")


async def _view_when_idle(tab: BrowserTab, list_text: TextOf | None) -> _PageView:
    page = await tab.read(any_text)

    def count() -> int:
        root = parse_html(page.body.decode()).root
        return sum(not piece.isspace() for piece in filter(None, pieces(root))) if root else 0

    text = await list_text(page) if list_text else None
    return _PageView(page.body, await asyncio.to_thread(count), frozenset(item_keys(text or "")))


async def _attempt(tab: BrowserTab, step: Step) -> None:
    obstacle = "it did not finish"
    try:
        async with asyncio.timeout(step.time / SECOND):
            if step.selector is None and step.action != "waitText":
                await _act_on_page(tab, step)
                return
            obstacle = "nothing visible matched"
            element = await _find(tab, step)
            obstacle = "no such option appeared" if step.action == "select" else "it was covered or disabled"
            await _act_on(element, step)
    except TimeoutError:
        raise _StepError(f"{obstacle} within {format_duration(step.time)}") from None
    except PlaywrightError as error:
        tab.raise_if_failed()
        if tab.page.is_closed():
            raise
        raise _StepError(_cause(error, step)) from None


async def _find(tab: BrowserTab, step: Step) -> Locator:
    def visible(frame: Frame) -> Locator:
        found = by_selector(step.selector)(frame) if step.selector else frame.get_by_text(step.value)
        return found.filter(visible=True)

    while (element := await first_match(tab.page, visible)) is None:
        tab.raise_if_failed()
        await asyncio.sleep(POLL_SECONDS)
    return element


async def _act_on(element: Locator, step: Step) -> None:
    # Playwright goes on trying after a cancellation, so it is given an end just behind ours.
    timeout = step.time + POLL_SECONDS * SECOND
    match step.action:
        case "click":
            await element.click(timeout=timeout, no_wait_after=True)
        case "fill":
            await element.fill(step.value, timeout=timeout)
        case "select":
            await element.select_option(step.value, timeout=timeout)
        case "press":
            await element.press(step.value, timeout=timeout, no_wait_after=True)
        case "hover":
            await element.hover(timeout=timeout)
        case "check" | "uncheck":
            await element.set_checked(step.action == "check", timeout=timeout)
        case "scroll":
            await element.scroll_into_view_if_needed(timeout=timeout)
    if step.action not in ("wait", "waitText"):
        await _let_page_react()


async def _act_on_page(tab: BrowserTab, step: Step) -> None:
    match step.action:
        case "press":
            await tab.page.keyboard.press(step.value)
        case "goto":
            if not await tab.open(web_url(step.value, URL(tab.page.url, encoded=True))):
                raise _StepError("the address holds no HTML")
        case "scroll" if step.value == "top":
            await tab.page.evaluate("scrollTo({top: 0, behavior: 'instant'})")
        case "scroll":
            await tab.scroller.to_bottom(step.time / SECOND * PASSING_SHARE)
        case "script":
            await _run_script(tab.page, step.value)
    await _let_page_react()


async def _run_script(page: PlaywrightPage, script: str) -> None:
    try:
        await page.evaluate(f"async () => {{ await (async () => {{\n{script}\n}})(); }}")
    except PlaywrightError as error:
        if not is_new_document(error.message):
            raise


async def _let_page_react() -> None:
    """Pause, since scroll handlers and forms start a frame later, and steps wait only for requests."""
    await asyncio.sleep(POLL_SECONDS)


def _cause(error: PlaywrightError, step: Step) -> str:
    # The lines after the first are a log of the call, with the values.
    line = re.sub(r"^\w+\.\w+: (Error: )?", "", error.message.splitlines()[0])
    return (line.replace(step.value, "…") if len(step.value) > 2 else line)[:200]


def _escape_js_string(secret: str) -> str:
    """Escape a secret for a JavaScript string, whichever quotes are around it."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: f"\\u{{{ord(found[0]):x}}}", secret)
