"""Read a paused answer, and hand it on to the tab.

Chromium would decode an unlabelled page by its own guess and expand a compressed one without bounds, so
the body passes through the worker, which applies the HTTP engine's rules.
"""

import asyncio
import base64
from typing import Any, Self

from msgspec import Struct
from playwright.async_api import CDPSession
from playwright.async_api import Error as PlaywrightError
from w3lib.encoding import html_encoding, resolve_encoding
from yarl import URL

from browser_worker.earlier_answer import EarlierAnswer
from browser_worker.network import limits
from browser_worker.network.endings import require_ending
from browser_worker.network.limits import cut_off
from browser_worker.network.statuses import REDIRECTS
from pagebell_content.cost import HEAVY_PAGE_BYTES
from pagebell_content.formats.readers import sniff
from pagebell_content.page import Page
from pagebell_content.word_sets import names
from pagebell_core.records.check import PageEnding

_CHARSETS = {
    resolve_encoding(label): label
    for label in names(
        """big5 euc-jp euc-kr iso-2022-jp iso-8859-16 macintosh shift_jis utf-16be utf-16le windows-874
        x-mac-cyrillic"""
    )
}
"""The web's names for those encodings that Python calls something else."""
_READ_BYTES = 1024 * 1024
# The network layer or the worker has acted on these already.
_APPLIED_HEADERS = (
    "content-type",
    "content-length",
    "content-encoding",
    "transfer-encoding",
    "set-cookie",
    "refresh",
)
# A policy stops these inside the renderer; pausing each request would cost a round trip.
_NO_FONTS_OR_MEDIA = "font-src data:; media-src data: blob:"


class MainDocument(Struct):
    url: str
    method: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes = b""
    is_html: bool = False
    """Whether the body, once it has been read, proves to be HTML."""
    charset: str = "utf-8"
    leaves_for: URL | None = None
    """Where its refresh leads, if that is to be followed."""
    fragment: str = ""
    """The fragment that the redirects to it have named, with its `#`."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    @classmethod
    def of(cls, paused: dict[str, Any]) -> Self:
        request = paused["request"]
        return cls(request["url"], request["method"], paused["responseStatusCode"], headers_of(paused))

    def header(self, name: str) -> str:
        return dict(self.headers).get(name, "")

    @property
    def redirects(self) -> bool:
        return self.status in REDIRECTS and bool(self.header("location"))

    @property
    def may_be_html(self) -> bool:
        """Tell whether the headers leave open that the body is HTML."""
        is_file = self.header("content-disposition").lower().startswith("attachment")
        kind = self.header("content-type").lower() or "html"
        return "html" in kind and not (is_file or self.redirects or self.status in (204, 205, 304))

    @property
    def has_length(self) -> bool:
        """Whether the headers tell how long the expanded body is."""
        is_packed = self.header("content-encoding") or self.header("transfer-encoding")
        return self.header("content-length").isdecimal() and not is_packed

    async def read(self, session: CDPSession, request_id: str) -> None:
        """Receive the body within the page's limit, and find its format and charset. Raises CheckError."""
        length = int(self.header("content-length")) if self.has_length else 0
        if length > limits.MAX_PAGE_BYTES:
            raise limits.too_large()
        body = bytearray()
        stream = (await session.send("Fetch.takeResponseBodyAsStream", {"requestId": request_id}))["stream"]
        part: dict[str, Any] = {"eof": False}
        while not (part["eof"] or 0 < length <= len(body)):
            try:
                part = await session.send("IO.read", {"handle": stream, "size": _READ_BYTES})
            except PlaywrightError as error:
                raise cut_off() from error
            body += base64.b64decode(part["data"]) if part.get("base64Encoded") else part["data"].encode()
            if len(body) > limits.MAX_PAGE_BYTES:
                raise limits.too_large()
        if len(body) < length and self.status < 300:
            raise cut_off()
        await self._take(bytes(body))

    async def replace_with(self, earlier: EarlierAnswer) -> None:
        self.status, self.headers = 200, headers_with(earlier, self.headers)
        await self._take(earlier.body)

    async def _take(self, body: bytes) -> None:
        self.body = body
        if len(body) > HEAVY_PAGE_BYTES:
            await asyncio.to_thread(self._examine)
        else:
            self._examine()

    def ending(self, expected: PageEnding | None) -> PageEnding | None:
        """Return how the document ends, or raise CheckError if it is cut off."""
        return require_ending(
            self.body, self.header("content-type"), bool(self.header("content-length")), expected
        )

    def _examine(self) -> None:
        declared = self.header("content-type")
        self.is_html = sniff(Page(body=self.body, content_type=declared)).name in ("html", "blank")
        codec = html_encoding(declared, self.body)
        self.charset = _CHARSETS.get(codec, codec)

    def answer(self, load_images: bool) -> dict[str, object]:
        """Build the parameters of `Fetch.fulfillRequest`."""
        kind = self.header("content-type").partition(";")[0].strip() or "text/html"
        headers = [(name, value) for name, value in self.headers if name not in _APPLIED_HEADERS]
        headers.append(("content-type", f"{kind}; charset={self.charset}"))
        if self.leaves_for:  # The page's scripts still run first, but nobody has to wait.
            headers.append(("refresh", f"0; url={self.leaves_for}"))
        if not load_images:
            headers.append(("content-security-policy", _NO_FONTS_OR_MEDIA))
        # For an error status without a body, Chromium would show a page of its own.
        return fulfilment(self.status, headers, self.body or b" ")


def headers_of(paused: dict[str, Any]) -> list[tuple[str, str]]:
    return [(each["name"].lower(), each["value"]) for each in paused.get("responseHeaders", ())]


def fulfilment(status: int, headers: list[tuple[str, str]], body: bytes) -> dict[str, object]:
    return {
        "responseCode": status,
        "responsePhrase": "-",  # Chromium asks for one where it does not know the status.
        "responseHeaders": [{"name": name, "value": value} for name, value in headers],
        "body": base64.b64encode(body).decode(),
    }


def headers_with(earlier: EarlierAnswer, headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Fit the headers of the site's answer to the body that takes its place, whose nonces are others."""
    kept = [each for each in headers if each[0] not in (*_APPLIED_HEADERS, "content-security-policy")]
    return [*kept, ("content-type", earlier.content_type), ("content-length", str(len(earlier.body)))]
