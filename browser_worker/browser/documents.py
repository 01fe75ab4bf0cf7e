"""The main document of a tab, on its way from the network to the parser.

Chromium would decode an unlabelled page by its own guess and expand a compressed one without bounds, so
the body passes through the worker, which applies the HTTP engine's rules.
"""

import base64
from dataclasses import dataclass, field
from typing import Any, Self

from playwright.async_api import CDPSession
from playwright.async_api import Error as PlaywrightError
from w3lib.encoding import html_to_unicode

from browser_worker import limits
from browser_worker.browser.failures import cut_off

_READ_BYTES = 1024 * 1024
_REDIRECTS = (301, 302, 303, 307, 308)
# The network layer has acted on these already.
_SPENT = ("content-type", "content-length", "content-encoding", "transfer-encoding", "set-cookie")
# A policy stops these inside the renderer, at no cost; pausing each request would cost a round trip.
_TEXT_ONLY = "img-src data: blob:; font-src data:; media-src data: blob:"


@dataclass(slots=True)
class Document:
    url: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes = field(default=b"", repr=False)
    is_html: bool = False

    @classmethod
    def of(cls, paused: dict[str, Any]) -> Self:
        headers = [(each["name"].lower(), each["value"]) for each in paused.get("responseHeaders", ())]
        return cls(paused["request"]["url"], paused["responseStatusCode"], headers)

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
        return "html" in kind and not is_file and self.status not in (204, 205, 304)

    @property
    def may_be_cut_off(self) -> bool:
        """Chromium takes half a compressed stream for a whole one, and does not say so."""
        return bool(self.header("content-encoding")) and b"</html" not in self.body[-4096:].lower()

    async def read(self, session: CDPSession, request_id: str) -> None:
        """Raises CheckError."""
        length = self.header("content-length")
        if length.isdecimal() and int(length) > limits.MAX_PAGE_BYTES:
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
        self.body = bytes(body)
        self.is_html = True

    def answer(self, load_images: bool) -> dict[str, object]:
        """The parameters of `Fetch.fulfillRequest`."""
        declared = self.header("content-type")
        _, text = html_to_unicode(declared, self.body)
        kind = declared.partition(";")[0].strip() or "text/html"
        headers = [(name, value) for name, value in self.headers if name not in _SPENT]
        headers.append(("content-type", f"{kind}; charset=utf-8"))
        if not load_images:
            headers.append(("content-security-policy", _TEXT_ONLY))
        return {
            "responseCode": 200 if self.redirects else self.status,
            "responsePhrase": "-",  # Chromium asks for one where it does not know the status.
            "responseHeaders": [{"name": name, "value": value} for name, value in headers],
            # For an error status without a body, Chromium would show a page of its own.
            "body": base64.b64encode(text.encode() or b" ").decode(),
        }


def _bytes_of(part: dict[str, Any]) -> bytes:
    data: str = part["data"]
    return base64.b64decode(data) if part.get("base64Encoded") else data.encode()
