"""Intercept a tab's requests, to read its main documents and to give credentials only to their origin."""

import asyncio
import base64
import contextlib
from collections.abc import Collection
from typing import Any

from playwright.async_api import BrowserContext, CDPSession
from playwright.async_api import Error as PlaywrightError
from yarl import URL

from browser_worker.browser.main_document import MainDocument, fulfilment, headers_of, headers_with
from browser_worker.earlier_answer import EarlierAnswer
from browser_worker.network.limits import MAX_REDIRECTS, redirect_loop
from browser_worker.network.refresh import RefreshChain
from browser_worker.network.request import PreparedRequest, web_url
from browser_worker.resources import last_fragment
from pagebell_core.errors import CheckError, Retry
from pagebell_core.waiting import finish_or_cancel

_HEAVY = ("Image", "Font", "Media")

Paused = dict[str, Any]


class RequestInterceptor:
    def __init__(
        self,
        session: CDPSession,
        main_frame: str,
        outgoing: PreparedRequest,
        load_images: bool,
        accepted: Collection[int],
        earlier: EarlierAnswer | None = None,
    ) -> None:
        """`earlier` takes the place of the site's first answer to its request."""
        self._earlier = earlier
        self._session, self._main_frame = session, main_frame
        self.document: MainDocument | None = None
        """The document that the tab shows, or else a first answer or an error that is no HTML."""
        self.failure: CheckError | None = None
        self.stopped = asyncio.Event()
        """This is set once the tab's navigation has failed, or has led to something that is no HTML."""
        self._outgoing = outgoing
        self._load_images = load_images
        self._accepted = accepted
        self._is_own = self._sends_body = False
        self._hops, self._refreshes = 0, RefreshChain()
        self._fragment = ""
        self._handling: set[asyncio.Task[None]] = set()

    async def enable(self) -> None:
        """Have the tab pause requests, which it then does for good. `on_paused` must get them."""
        patterns = [{"resourceType": "Document", "requestStage": "Response"}, *patterns_for(self._outgoing)]
        if self._earlier:
            patterns.append({"requestStage": "Response"})
        if not self._load_images:
            # For frames: the main document has a policy that stops these sooner.
            patterns += [{"resourceType": kind} for kind in _HEAVY]
        await self._session.send("Fetch.enable", {"patterns": patterns})

    async def close(self) -> None:
        await finish_or_cancel(self._handling, seconds=0)

    def begin(self, own_request: bool) -> None:
        """Reset before the worker navigates. With `own_request`, the task's method and body are sent."""
        self.document, self.failure, self._hops = None, None, 0
        self._is_own, self._refreshes, self._fragment = own_request, RefreshChain(), ""
        self._sends_body = own_request and self._outgoing.method != "GET"
        self.stopped.clear()

    def fail(self, error: CheckError) -> None:
        self.failure = self.failure or error
        self.stopped.set()

    def on_paused(self, paused: Paused) -> None:
        task = asyncio.create_task(self._handle(paused))
        self._handling.add(task)
        task.add_done_callback(self._handled)

    def _handled(self, task: asyncio.Task[None]) -> None:
        self._handling.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(CheckError("browser", f"the browser failed: {type(error).__name__}", Retry.TRANSIENT))

    async def _handle(self, paused: Paused) -> None:
        is_main = paused["resourceType"] == "Document" and paused["frameId"] == self._main_frame
        # The page may have dropped the request meanwhile.
        with contextlib.suppress(PlaywrightError):
            try:
                if "responseStatusCode" not in paused and "responseErrorReason" not in paused:
                    await self._on_request(paused, is_main)
                elif is_main and "responseStatusCode" in paused:
                    await self._on_document(paused)
                else:
                    await self._on_answer(paused)
            except CheckError as error:
                self.fail(error)
                await self._reply(paused, "failRequest", errorReason="Aborted")

    async def _on_request(self, paused: Paused, is_main: bool) -> None:
        if paused["resourceType"] in _HEAVY and not self._load_images:
            await self._reply(paused, "failRequest", errorReason="BlockedByClient")
            return
        headers, changes = headers_for(self._outgoing, paused["request"]), {}
        if is_main and self._sends_body:
            changes["method"] = self._outgoing.method
            if self._outgoing.body is not None:
                changes["postData"] = base64.b64encode(self._outgoing.body).decode()
                headers["content-type"] = self._outgoing.headers["content-type"]
        listed = [{"name": name, "value": value} for name, value in headers.items()]
        await self._reply(paused, "continueRequest", headers=listed, **changes)

    async def _on_document(self, paused: Paused) -> None:
        document = MainDocument.of(paused)
        if document.redirects and not (self._is_own and document.status in self._accepted):
            self._follow(document)
            await self._reply(paused, "continueRequest")
            return
        document.fragment, self._fragment = self._fragment, ""
        if self._earlier and self._earlier.is_for is None and self._earlier.is_from_origin_of(document.url):
            earlier, self._earlier = self._earlier, None
            await document.replace_with(earlier)
        elif document.may_be_html:
            await document.read(self._session, paused["requestId"])
        if document.is_html and document.status == 200:
            document.leaves_for = self._refreshes.target(
                URL(document.url, encoded=True), document.header("refresh"), "text/html", document.body
            )
        self._sends_body = False
        if document.leaves_for:
            self._count_hop()
        else:
            self._hops, self._is_own, self._refreshes = 0, False, RefreshChain()
        if document.is_html:
            self.document = document
            await self._reply(paused, "fulfillRequest", **document.answer(self._load_images))
            return
        # The tab stays on the page that it shows, as it would for a download.
        if self.document is None or self.document.leaves_for or document.status >= 400:
            self.document = document
            self.stopped.set()
        await self._reply(paused, "failRequest", errorReason="Aborted")

    async def _on_answer(self, paused: Paused) -> None:
        earlier, request = self._earlier, paused["request"]
        is_wanted = earlier and earlier.is_for and earlier.is_for(request["url"], request.get("postData", ""))
        is_content = 200 <= paused.get("responseStatusCode", 0) < 300 and request["method"] != "OPTIONS"
        if not (earlier and is_wanted and is_content and earlier.is_from_origin_of(request["url"])):
            await self._reply(paused, "continueRequest")
            return
        self._earlier, headers = None, headers_with(earlier, headers_of(paused))
        await self._reply(paused, "fulfillRequest", **fulfilment(200, headers, earlier.body))

    def _follow(self, redirect: MainDocument) -> None:
        target = web_url(redirect.header("location"), URL(redirect.url, encoded=True))
        self._count_hop()
        self._fragment = last_fragment(self._fragment, redirect.header("location"))
        if redirect.status not in (307, 308):
            self._sends_body = False
        elif self._sends_body and not self._outgoing.is_own_origin(target):
            origin = target.origin()
            message = f"the page redirects the request's body to {origin}; watch that address instead"
            raise CheckError("bad_url", message)

    def _count_hop(self) -> None:
        self._hops += 1
        if self._hops > MAX_REDIRECTS:
            raise redirect_loop()

    async def _reply(self, paused: Paused, how: str, **parameters: object) -> None:
        await self._session.send(f"Fetch.{how}", {"requestId": paused["requestId"], **parameters})


def patterns_for(outgoing: PreparedRequest) -> list[dict[str, str]]:
    """Select the requests to pause for credentials. Pausing costs CPU, so a plain GET pauses none."""
    if not (outgoing.headers or outgoing.cookies or outgoing.method != "GET"):
        return []
    return [{"urlPattern": f"*://{outgoing.url.host_subcomponent}*"}]


def headers_for(outgoing: PreparedRequest, request: dict[str, Any]) -> dict[str, str]:
    """Build one hop's headers. Chromium drops them at a redirect; Playwright's routes would repeat them."""
    headers = {name.lower(): value for name, value in request["headers"].items()}
    url = URL(request["url"], encoded=True)
    if outgoing.is_own_origin(url):
        # The type belongs to the task's body, and not to those that the page's scripts send.
        return headers | {name: value for name, value in outgoing.headers.items() if name != "content-type"}
    if "cookie" in headers and url.raw_host == outgoing.url.raw_host:
        # A browser shares cookies between the ports of a host.
        cookies = headers["cookie"].split("; ")
        headers["cookie"] = "; ".join(c for c in cookies if c.partition("=")[0] not in outgoing.cookies)
    return headers


async def add_cookies(context: BrowserContext, outgoing: PreparedRequest) -> None:
    """Put the task's cookies into the jar, not a header, since scripts look there for consent or settings."""
    if not outgoing.cookies:
        return
    root = f"{outgoing.url.origin()}/"
    try:
        await context.add_cookies(
            [{"name": name, "value": value, "url": root} for name, value in outgoing.cookies.items()]
        )
    except PlaywrightError as error:
        if "Invalid cookie" not in error.message:
            raise
        raise CheckError("cookies", "the browser refuses one of the cookies; check their lengths") from None
