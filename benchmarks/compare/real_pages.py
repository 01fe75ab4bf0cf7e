"""Saved pages from a folder, with a token that differs at every request and an edition that can change."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from benchmarks.compare.meter import BenchmarkError
from pagebell_content.errors import CheckError
from pagebell_content.extract import extract
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page

_BODY = re.compile(rb"<body\b[^>]*>", re.I)
_PARAGRAPH = re.compile(rb"<p\b[^>]*>([^<]+)", re.I)
_NOISE = b'<!-- request %s --><input type="hidden" name="csrf" value="%s">'
_PROBE = 987_654_321


class RealPage(Struct, frozen=True):
    """A page, cut where its body starts and where its edition is written."""

    head: bytes
    before: bytes
    after: bytes

    def body(self, edition: int, token: bytes) -> bytes:
        noise = _NOISE % (token, token)
        return b"".join((self.head, noise, self.before, b" Edition %d. " % edition, self.after))


def read_pages(folder: Path) -> list[RealPage]:
    """Read the UTF-8 files `*.html`, and leave out those in which an edit would not show."""
    pages = [page for path in sorted(folder.glob("*.html")) if (page := _cut(path.read_bytes()))]
    if not pages:
        raise BenchmarkError(f"{folder} holds no *.html file with a body")
    return pages


def _cut(markup: bytes) -> RealPage | None:
    """Put the edition at the end of the longest paragraph that is shown, or else at the top."""
    if not (body := _BODY.search(markup)):
        return None
    paragraphs = sorted(_PARAGRAPH.finditer(markup, body.end()), key=lambda each: -len(each[1].strip()))
    for place in (*(each.end() for each in paragraphs[:3]), body.end()):
        page = RealPage(markup[: body.end()], markup[body.end() : place], markup[place:])
        probe = Page(body=page.body(_PROBE, b""), content_type="text/html; charset=utf-8")
        with suppress(CheckError):
            if str(_PROBE) in extract(probe, ExtractOptions()).text:
                return page
    return None
