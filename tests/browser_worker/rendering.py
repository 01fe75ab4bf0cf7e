"""What the browser engine makes of an address, with a task's fields as its document writes them."""

from contextlib import asynccontextmanager

import pytest

from browser_worker.browser.engine import BrowserEngine
from browser_worker.network.access import NetworkAccess
from pagebell_content.extract import extract
from pagebell_core.clock import system_clock
from pagebell_core.errors import CheckError
from pagebell_core.task.model import parse_task

# One browser serves all tests of a pytest worker, so they share its event loop too.
MARKS = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


def definition_of(url, **fields):
    geek = {"mode": "geek"} if fields.keys() & {"steps", "login"} else {}
    return parse_task({"_id": 1, "pageURL": url, **geek, **fields}, "UTC").definition


class Browser:
    def __init__(self, engine):
        self._engine = engine

    async def render(self, url, access=None, task="task", owner="", next_in=0, **fields):
        """By default the task is due again at once, so that its tab is kept."""
        definition = definition_of(url, **fields)
        return await self._engine.fetch(
            definition, access or NetworkAccess(), task, owner=owner, next_in=next_in
        )

    async def text(self, url, selector=None, **fields):
        rendered = await self.render(url, cssSelector=selector, **fields)
        return extract(rendered.page, definition_of(url, cssSelector=selector, **fields)).text

    async def error(self, url, selector=None, **fields):
        with pytest.raises(CheckError) as caught:
            await self.text(url, selector, **fields)
        return caught.value


@asynccontextmanager
async def open_browser(path, clock=system_clock, **options):
    engine = BrowserEngine(path, 4, clock, **options)
    try:
        yield Browser(engine)
    finally:
        await engine.close()


def scripted(script):
    return f"<p id=p>Loading</p><script>{script}</script>"
