"""The main document of a tab, on its way from the network to the parser.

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

from browser_worker.network import limits
from browser_worker.network.limits import cut_off
from pagebell_content.cost import HEAVY_PAGE_BYTES
from pagebell_content.formats.readers import sniff
from pagebell_content.page import Page
from pagebell_content.word_sets import names

_CHARSETS = {
    resolve_encoding(label): label
    for label in names(
        """big5 euc-jp euc-kr iso-2022-jp iso-8859-16 macintosh shift_jis utf-16be utf-16le windows-874
        x-mac-cyrillic"""
    )
}
"""The web's names for those encodings that Python calls something else."""
_READ_BYTES = 1024 * 1024
_REDIRECTS = (301, 302, 303, 307, 308)
# The network layer has acted on these already.
_SPENT = ("content-type", "content-length", "content-encoding", "transfer-encoding", "set-cookie")
# A policy stops these inside the renderer; pausing each request would cost a round trip.
_NO_FONTS_OR_MEDIA = "font-src data:; media-src data: blob:"


class MainDocument(Struct):
    url: str
    method: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes = b""
    is_html: bool = False
    """By its content, once that has been read."""
    charset: str = "utf-8"

    __repr__ = object.__repr__  # The fields may hold secrets.

    @classmethod
    def of(cls, paused: dict[str, Any]) -> Self:
        headers = [(each["name"].lower(), each["value"]) for each in paused.get("responseHeaders", ())]
        return cls(
            paused["request"]["url"], paused["request"]["method"], paused["responseStatusCode"], headers
        )

    def header(self, name: str) -> str:
        return dict(self.headers).get(name, "")

    @property
    def redirects(self) -> bool:
        return self.status in _REDIRECTS and bool(self.header("location"))

    @property
    def may_be_html(self) -> bool:
        """By its headers."""
        is_file = self.header("content-disposition").lower().startswith("attachment")
        kind = self.header("content-type").lower() or "html"
        return "html" in kind and not (is_file or self.redirects or self.status in (204, 205, 304))

    @property
    def has_length(self) -> bool:
        """Whether the headers tell how long the expanded body is."""
        is_packed = self.header("content-encoding") or self.header("transfer-encoding")
        return self.header("content-length").isdecimal() and not is_packed

    async def read(self, session: CDPSession, request_id: str) -> None:
        """Raises CheckError."""
        length = int(self.header("content-length")) if self.has_length else 0
        if length > limits.MAX_PAGE_BYTES:
            raise limits.too_large()
        body = bytearray()
        stream = (await session.send("Fetch.takeResponseBodyAsStream", {"requestId": request_id}))["stream"]
        part = {"eof": False}
        while not part["eof"]:
            try:
                part = await session.send("IO.read", {"handle": stream, "size": _READ_BYTES})
            except PlaywrightError as error:
                raise cut_off() from error
            body += _bytes_of(part)
            if len(body) > limits.MAX_PAGE_BYTES:
                raise limits.too_large()
        if len(body) < length and self.status < 300:
            raise cut_off()
        self.body = bytes(body)
        if len(body) > HEAVY_PAGE_BYTES:
            await asyncio.to_thread(self._examine)
        else:
            self._examine()

    def _examine(self) -> None:
        declared = self.header("content-type")
        self.is_html = sniff(Page(body=self.body, content_type=declared)).name in ("html", "blank")
        codec = html_encoding(declared, self.body)
        self.charset = _CHARSETS.get(codec, codec)

    def answer(self, load_images: bool) -> dict[str, object]:
        """The parameters of `Fetch.fulfillRequest`."""
        kind = self.header("content-type").partition(";")[0].strip() or "text/html"
        headers = [(name, value) for name, value in self.headers if name not in _SPENT]
        headers.append(("content-type", f"{kind}; charset={self.charset}"))
        if not load_images:
            headers.append(("content-security-policy", _NO_FONTS_OR_MEDIA))
        return {
            "responseCode": self.status,
            "responsePhrase": "-",  # Chromium asks for one where it does not know the status.
            "responseHeaders": [{"name": name, "value": value} for name, value in headers],
            # For an error status without a body, Chromium would show a page of its own.
            "body": base64.b64encode(self.body or b" ").decode(),
        }


def _bytes_of(part: dict[str, Any]) -> bytes:
    data: str = part["data"]
    return base64.b64decode(data) if part.get("base64Encoded") else data.encode()
