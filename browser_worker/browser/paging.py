"""Go from page to page in one tab, and keep what each page loaded."""

import asyncio
from collections.abc import Sequence

from browser_worker.browser.main_document import MainDocument
from browser_worker.browser.snapshot import POLL_SECONDS, TextOf
from browser_worker.browser.steps import by_selector, first_match, newly_failed
from browser_worker.browser.tab import BrowserTab
from browser_worker.network.request import web_url
from browser_worker.resources import Resource
from pagebell_content.page import Page
from pagebell_content.pagination.links import NextLink
from pagebell_core.errors import CheckError, Retry


class TabTurner:
    can_click = True
    announced = ""

    def __init__(self, tab: BrowserTab, text_of: TextOf, resources: Sequence[Resource]) -> None:
        self.documents: list[MainDocument] = []
        """The following pages as they were served."""
        self._tab = tab
        self._text_of = text_of
        self._first = resources
        self._left: list[Resource] = []
        self._current = list(resources)

    @property
    def resources(self) -> list[Resource]:
        """What all the pages have loaded."""
        return self._left + self._current

    async def turn(self, link: NextLink) -> Page:
        tab, before = self._tab, self._tab.document
        if link.button:
            await self._press(link.button)
        else:
            self._left, self._current = self.resources, []
            if not await tab.open(web_url(link.url)):
                raise CheckError("not_html", "the page is no HTML")
        page = await tab.read(self._text_of, scroll=True)
        if (document := tab.document) and document is not before:
            if document.status >= 300:  # `acceptStatus` is about the task's own address.
                raise CheckError("http_status", f"the site answered with status {document.status}")
            document.ending(before.ending(None) if before else None)
            self.documents.append(document)
        self._current = await tab.activity.resources(read_scripts=False)
        if failed := newly_failed(self._current, self._first, page.url):
            raise CheckError("incomplete", f"a request for its data {failed.problem}", Retry.TRANSIENT)
        return page

    async def _press(self, selector: str) -> None:
        """Press the button even if a banner covers it. One that is hidden marks the last page."""
        async with self._tab.limit():
            if (button := await first_match(self._tab.page, by_selector(selector))) is None:
                raise CheckError("no_match", "the button that leads to it is out of reach", Retry.TRANSIENT)
            if await button.is_visible():
                await button.dispatch_event("click")
                await asyncio.sleep(POLL_SECONDS)
