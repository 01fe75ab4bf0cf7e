"""Fetch further addresses during a site's check, at the site's rate and with its credentials kept at home."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence

from msgspec.structs import replace

from browser_worker.engines import Engines
from browser_worker.network.access import NetworkAccess
from browser_worker.network.request import PreparedRequest, web_url
from pagebell_content.discovery.addresses import may_log_out, origin_of
from pagebell_content.discovery.links import PageLinks, read_links, read_text
from pagebell_content.discovery.scope import SiteScope
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.masking import MASK, names_a_credential
from pagebell_core.page_keys import site_key_of
from pagebell_core.records.check import Check
from pagebell_core.task.definition import Definition

TurnWaiter = Callable[[], Awaitable[None]]
"""Waits until the site's rate allows one more request."""

_FOR_ANY_ORIGIN = ("user-agent", "accept", "accept-language")


def definition_at(url: str, definition: Definition, scope: SiteScope) -> Definition:
    """Return the definition for one of a site's addresses. Only its own origin gets the credentials."""
    if url in (scope.start, scope.url):
        return replace(definition, url=scope.url)
    own = origin_of(scope.start)
    if origin_of(url) not in (own, own.replace("http:", "https:", 1) if own.count(":") == 1 else own):
        headers = tuple(each for each in definition.headers if each[0].lower() in _FOR_ANY_ORIGIN)
        return replace(
            definition, url=url, headers=headers, cookies=(), basic_auth=None, login=None, steps=()
        )
    login, at, _ = scope.url.partition("://")[2].partition("/")[0].rpartition("@")
    return replace(definition, url=url.replace("://", f"://{login}{at}", 1))


def as_it_runs(check: Check) -> Check:
    """Return the check of a site or of its page with the right credentials, and the site's login session."""
    assert check.scope
    return replace(
        check,
        definition=definition_at(check.definition.url, check.definition, check.scope),
        ticket=replace(check.ticket, task_key=_session_key(check)),
    )


def _session_key(check: Check) -> str:
    return site_key_of(check.ticket.task_key) or check.ticket.task_key


class SiteFetcher:
    """Fetches and reads addresses for one check that has a scope. Its methods raise CheckError."""

    def __init__(
        self, check: Check, access: NetworkAccess, engines: Engines, wait_turn: TurnWaiter | None = None
    ) -> None:
        """Without `wait_turn`, only this check's own requests are spaced."""
        assert check.scope
        self.check = check
        self.scope = check.scope
        self.engines = engines
        self._access = access
        self._wait_turn = wait_turn or self._wait_own_turn
        self._next_turn = 0.0

    async def admit_own_host(self) -> None:
        """Judge the task's own host before any other, so that a public site leads to nothing private."""
        request = PreparedRequest.of(self._definition_at(self.scope.start), self._access)
        url, host = request.url, request.url.raw_host or ""
        await self._access.admit(
            host, request.proxy or self._access.operators_proxy(url.scheme, host, url.port)
        )

    async def download(self, url: str) -> Page:
        """Fetch by plain HTTP."""
        definition = replace(self._definition_at(url), accept_status=())
        await self._wait_turn()
        try:
            download = await self.engines.http.fetch(definition, self._access)
        finally:
            self._access.memory.release()
        assert download
        return download.page

    async def visit(self, url: str) -> tuple[Page, PageLinks]:
        """Get a page with its links. It is rendered if the task asks for that, or only scripts can link."""
        definition = self._definition_at(url)
        await self.engines.robots.require_allowed(web_url(url), definition, self._access)
        page = (definition.engine == "browser" and await self._render(definition)) or await self.download(url)
        links = await self.links_of(page)
        may_render = definition.engine == "auto" and self.engines.has_browser and not links.links
        if may_render and not await self.engines.extraction_pool.is_static(page):
            with contextlib.suppress(CheckError):
                if rendered := await self._render(definition):
                    return rendered, await self.links_of(rendered)
        return page, links

    async def links_of(self, page: Page) -> PageLinks:
        return await self.engines.extraction_pool.run(read_links, page, self.scope)

    async def text_of(self, page: Page) -> str:
        return await self.engines.extraction_pool.run(read_text, page)

    async def allowed(self, urls: Sequence[str]) -> list[str]:
        """Return the addresses that robots.txt allows, and that neither hold a secret nor end a session."""
        definition = self.check.definition
        if (
            definition.cookies
            or definition.login
            or any(names_a_credential(name) for name, _ in definition.headers)
        ):
            urls = [url for url in urls if not may_log_out(url)]
        allowed: set[str] = set()
        for origin in set(map(origin_of, urls)):
            own = [url for url in urls if url.startswith(f"{origin}/")]
            allowed.update(await self.engines.robots.allowed(origin, own, definition, self._access))
        return self.without_secrets(url for url in urls if url in allowed)

    def without_secrets(self, urls: Iterable[str]) -> list[str]:
        start = self.scope.start
        return [url for url in urls if url == start or MASK not in self._access.scrub(url)]

    async def declared_sitemaps(self, origin: str) -> list[str]:
        return await self.engines.robots.sitemaps(origin, self.check.definition, self._access)

    def scrub(self, text: str) -> str:
        return self._access.scrub(text)

    def _definition_at(self, url: str) -> Definition:
        return definition_at(url, self.check.definition, self.scope)

    async def _render(self, definition: Definition) -> Page | None:
        await self._wait_turn()
        rendered = await self.engines.browser().fetch(definition, self._access, _session_key(self.check))
        return rendered.page if rendered else None

    async def _wait_own_turn(self) -> None:
        rate = self.engines.robots.rate_for(self.check)
        start = max(self._next_turn, time.monotonic())
        self._next_turn = start + (1 / rate if rate else 0)
        await asyncio.sleep(start - time.monotonic())
