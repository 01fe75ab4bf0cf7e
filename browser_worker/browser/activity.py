"""Track what a tab is loading, and whether its scripts fetch data."""

import html
import re
from urllib.parse import urldefrag, urljoin

from playwright.async_api import Page as PlaywrightPage
from playwright.async_api import Request, Response

from browser_worker.browser.documents import MainDocument

_DATA = frozenset(("xhr", "fetch", "eventsource"))
_SCRIPT = re.compile(rb"""<script[^<>]{0,500}?\ssrc=["']?([^\s"'<>]+)""", re.IGNORECASE)
_AWAITED = frozenset(("document", "xhr", "fetch", "script", "stylesheet"))


class NetworkActivity:
    def __init__(self, page: PlaywrightPage) -> None:
        self._tab = page
        self._in_flight: set[Request] = set()
        self._data: set[Request] = set()
        self._scripts: set[str] = set()
        self._has_channel = False
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)
        page.on("websocket", self._opened)
        page.on("worker", self._opened)

    @property
    def busy(self) -> bool:
        return bool(self._in_flight)

    def forget(self) -> None:
        """Forget the running requests before a navigation, since those of the old page do not always end."""
        self._in_flight.clear()

    def fetches(self, document: MainDocument) -> bool:
        """Tell whether anything but the document and the scripts that it names may have written the text."""
        if self._data or self._has_channel:
            return True
        return bool(self._scripts) and not self._scripts <= _scripts_named_in(document)

    def _started(self, request: Request) -> None:
        kind = request.resource_type
        if kind in _AWAITED:
            self._in_flight.add(request)
        if kind == "script":
            self._scripts.add(request.url)
        elif kind in _DATA or (kind == "document" and not is_main(self._tab, request)):
            self._data.add(request)

    def _answered(self, response: Response) -> None:
        # A beacon reports and learns nothing. An empty answer to a GET may be a list that fills tomorrow.
        is_empty = response.status == 204 or response.headers.get("content-length") == "0"
        if response.request.method == "POST" and response.ok and is_empty:
            self._data.discard(response.request)
            self._ended(response.request)

    def _ended(self, request: Request) -> None:
        self._in_flight.discard(request)

    def _opened(self, _: object) -> None:
        self._has_channel = True


def is_main(page: PlaywrightPage, request: Request) -> bool:
    return request.is_navigation_request() and request.frame == page.main_frame


def _scripts_named_in(document: MainDocument) -> set[str]:
    """Find the document's script URLs. A missed one counts as injected, which only costs a rendering."""
    sources = (html.unescape(found.decode(errors="replace")) for found in _SCRIPT.findall(document.body))
    try:
        return {urldefrag(urljoin(document.url, source)).url for source in sources}
    except ValueError:
        return set()
