"""Track what a tab is loading, and how each of its requests has ended."""

import asyncio
import contextlib
import html
import json
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urldefrag, urljoin

from msgspec.structs import replace
from playwright.async_api import CDPSession, Request, Response, WebSocket
from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page as PlaywrightPage

from browser_worker.browser.main_document import MainDocument
from browser_worker.resources import (
    MAX_BODY_BYTES,
    MAX_RESOURCES,
    STILL_LOADING,
    WEB_PAGE,
    Resource,
    ResourceKind,
    json_form,
    last_fragment,
)
from pagebell_core.task.definition import Definition

MAX_BODIES_BYTES = 8 * 1024 * 1024
BODIES_SECONDS = 5
NEW_REQUEST_SECONDS = 1
MAX_SOCKETS = 10
MAX_SOCKET_BYTES = 128 * 1024

_DATA = frozenset(("xhr", "fetch", "eventsource"))
_SCRIPT = re.compile(rb"""<script[^<>]{0,500}?\ssrc=["']?([^\s"'<>]+)""", re.IGNORECASE)
_AWAITED = frozenset(("document", "xhr", "fetch", "script", "stylesheet"))
_KINDS: dict[str, ResourceKind] = {
    "document": "frame",
    "xhr": "data",
    "fetch": "data",
    "script": "script",
    "stylesheet": "style",
}
_STYLES: dict[str, ResourceKind] = {"stylesheet": "file"}
_FILES: dict[str, ResourceKind] = {"image": "file", "font": "file", **_STYLES}


class NetworkActivity:
    def __init__(self, page: PlaywrightPage, session: CDPSession, definition: Definition) -> None:
        self._session = session
        self._tab = page
        self._kinds = _KINDS | (_FILES if definition.visual else _STYLES if definition.visible_only else {})
        self._in_flight: dict[Request, float] = {}
        self._data: set[Request] = set()
        self._scripts: set[str] = set()
        self._resources: dict[Request, Resource] = {}
        self._responses: dict[Request, Response] = {}
        self._sockets: list[Resource] = []
        self._has_channel = False
        self.listeners: list[tuple[str, Callable[[Any], None]]] = [
            ("request", self._started),
            ("response", self._answered),
            ("requestfinished", lambda request: self._finished(request)),
            ("requestfailed", self._failed),
            ("websocket", self._connected),
            ("worker", self._opened),
        ]
        """The events of the page that this must get."""

    @property
    def busy(self) -> bool:
        return bool(self._in_flight)

    def busy_since(self, moment: float) -> bool:
        return any(started >= moment for started in self._in_flight.values())

    def loading(self, since: float = 0) -> list[Resource]:
        return [
            each for request, each in self._standing().items() if self._in_flight.get(request, -1) >= since
        ]

    @property
    def blocking(self) -> list[str]:
        """The addresses of the unanswered scripts and style sheets, at which a parser stops."""
        return [each.url for each in self._in_flight if each.resource_type in ("script", "stylesheet")]

    def forget(self) -> None:
        """Forget the requests before a navigation, since those of the old page do not always end."""
        self._in_flight.clear()
        self._resources.clear()
        self._responses.clear()
        self._sockets.clear()

    def fetches(self, document: MainDocument) -> bool:
        """Tell whether anything but the document and the scripts that it names may have written the text."""
        if self._data or self._has_channel:
            return True
        return bool(self._scripts) and not self._scripts <= _scripts_named_in(document)

    def _standing(self, with_styles: bool = False) -> dict[Request, Resource]:
        """Leave out the failures that a repeat has made good, and a poll that has only just begun."""
        loaded = {request: each for request, each in self._resources.items() if not each.problem}
        answered, keys = set(map(_identity, loaded)), {each.key for each in loaded.values()}
        recent = time.monotonic() - NEW_REQUEST_SECONDS
        return {
            request: each
            for request, each in self._resources.items()
            if with_styles or each.kind != "style"
            if not each.problem
            or not (
                _identity(request) in answered
                or (self._in_flight.get(request, 0) > recent and each.key in keys)
            )
        }

    async def resources(self, read_scripts: bool, with_styles: bool = False) -> list[Resource]:
        """List the data, scripts and frames as they stand, with their bodies."""
        standing = {request: replace(resource) for request, resource in self._standing(with_styles).items()}
        room = MAX_BODIES_BYTES
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(BODIES_SECONDS):
                for request in await self._unread():
                    if request in standing:
                        standing[request].unread = True
                for request, resource in sorted(
                    standing.items(),
                    key=lambda each: (each[1].kind == "style", each[1].kind in ("script", "file")),
                ):
                    if room > 0 and not resource.problem and (read_scripts or resource.kind != "script"):
                        await self._read_body(request, resource)
                        room -= len(resource.body or b"")
        return [*standing.values(), *(replace(each) for each in self._sockets)]

    async def _unread(self) -> list[Request]:
        """List the page's calls of `fetch` whose answers it has not looked at."""
        urls = {
            request: response.url
            for request, response in self._responses.items()
            if request.resource_type == "fetch" and request.frame == self._tab.main_frame
        }
        if not urls:
            return []
        code = f"{json.dumps([*urls.values()])}.filter(url => !__pagebellReadAnswers.has(url))"
        with contextlib.suppress(PlaywrightError):
            answer = await self._session.send("Runtime.evaluate", {"expression": code, "returnByValue": True})
            if isinstance(unread := answer["result"].get("value"), list):
                return [request for request, url in urls.items() if url in unread]
        return []

    async def _read_body(self, request: Request, resource: Resource) -> None:
        """Add what Chromium has kept of an answer. It drops large ones, and those of earlier pages."""
        if response := self._responses.get(request):
            with contextlib.suppress(PlaywrightError):
                body = await response.body()
                resource.body = body[:MAX_BODY_BYTES]
                is_json = response.status == 200 and "json" in response.headers.get("content-type", "")
                if is_json and resource.kind == "data" and len(body) <= MAX_BODY_BYTES:
                    resource.form = json_form(body)

    def _started(self, request: Request) -> None:
        kind, is_page = request.resource_type, is_main(self._tab, request)
        if kind in _AWAITED:
            self._in_flight[request] = time.monotonic()
        if kind == "script":
            self._scripts.add(request.url)
        elif kind in _DATA or (kind == "document" and not is_page):
            self._data.add(request)
        if kind in self._kinds and not is_page and request.url.startswith("http"):
            first = request.redirected_from and self._resources.pop(request.redirected_from, None)
            fragment = last_fragment(first.redirected_to, first.headers.get("location", "")) if first else ""
            if len(self._resources) < MAX_RESOURCES:
                self._resources[request] = Resource(
                    self._kinds[kind],
                    (first or request).url,
                    STILL_LOADING,
                    method=(first or request).method,
                    sent_headers=first.sent_headers if first else request.headers,
                    sent_body=first.sent_body if first else request.post_data_buffer,
                    redirected_to=request.url.partition("#")[0] + fragment if request.redirected_from else "",
                    sent_at=time.monotonic(),
                )

    def _answered(self, response: Response) -> None:
        request = response.request
        if resource := self._resources.get(request):
            resource.status, resource.headers = response.status, response.headers
            resource.answered_at = time.monotonic()
            is_page = response.status != 204 and "html" in resource.headers.get("content-type", "")
            resource.form = WEB_PAGE if is_page else ""
            self._responses[request] = response
            if response.status >= 400:
                resource.problem = f"answered with status {response.status}"
        # A beacon reports and learns nothing. An empty answer to a GET may be a list that fills tomorrow.
        is_empty = response.status == 204 or response.headers.get("content-length") == "0"
        if request.method == "POST" and response.ok and is_empty:
            self._data.discard(request)
            self._finished(request)
            self._responses.pop(request, None)

    def _finished(self, request: Request, problem: str | None = None) -> None:
        self._in_flight.pop(request, None)
        if (resource := self._resources.get(request)) and resource.problem == STILL_LOADING:
            resource.problem = problem

    def _failed(self, request: Request) -> None:
        # Chromium also calls a request aborted if its answer is empty, or the page does not read it.
        was_answered = request.failure == "net::ERR_ABORTED" and request in self._responses
        self._finished(request, None if was_answered else _problem(request.failure or ""))
        self._responses.pop(request, None)

    def _connected(self, socket: WebSocket) -> None:
        self._has_channel = True
        if len(self._sockets) >= MAX_SOCKETS:
            return
        self._sockets.append(resource := Resource("data", socket.url))

        def received(message: bytes | str) -> None:
            if len(body := resource.body or b"") < MAX_SOCKET_BYTES:
                more = message.encode(errors="replace") if isinstance(message, str) else message
                resource.body = body + b" " + more[:MAX_SOCKET_BYTES]

        def failed(_: str) -> None:
            resource.problem = None if resource.body else "did not connect"

        socket.on("framereceived", received)
        socket.on("socketerror", failed)

    def _opened(self, _: object) -> None:
        self._has_channel = True


def _problem(failure: str) -> str:
    return f"did not load ({failure.removeprefix('net::')})" if "net::" in failure else "did not load"


def _identity(request: Request) -> tuple[str, bytes | None]:
    return request.url, request.post_data_buffer


def is_main(page: PlaywrightPage, request: Request) -> bool:
    return request.is_navigation_request() and request.frame == page.main_frame


def _scripts_named_in(document: MainDocument) -> set[str]:
    """Find the document's script URLs. A missed one counts as injected, which only costs a rendering."""
    sources = (html.unescape(found.decode(errors="replace")) for found in _SCRIPT.findall(document.body))
    try:
        return {urldefrag(urljoin(document.url, source)).url for source in sources}
    except ValueError:
        return set()
