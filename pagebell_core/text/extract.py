"""`extract`: the one way from a page to its text. It touches neither I/O nor the clock."""

import re
import unicodedata
from dataclasses import dataclass

from w3lib.encoding import html_to_unicode

from pagebell_core.errors import CheckError, Retry
from pagebell_core.ids import sha256
from pagebell_core.models.check import Page
from pagebell_core.models.definition import Definition
from pagebell_core.text import html
from pagebell_core.text.patterns import compile_pattern

EXTRACTOR = 1
"""Raise this whenever a page may give another text than before, so that the upgrade alerts nobody."""

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]")


@dataclass(frozen=True, slots=True)
class Extract:
    text: str
    outer_html: str | None = None

    @property
    def text_hash(self) -> str:
        return sha256(self.text.encode())


def extract(page: Page, definition: Definition) -> Extract:
    """Raises CheckError where the page holds nothing to watch."""
    _, source = html_to_unicode(page.content_type, page.body)
    if not source.strip():
        raise CheckError("blank", "the page is empty", Retry.TRANSIENT)
    outer_html = None
    if definition.selector or "html" in (page.content_type or "html").lower():
        matches = html.select(source, definition.selector, definition.remove)
        if not matches and definition.selector:
            raise CheckError("no_match", f"the selector {definition.selector!r} matched nothing")
        source = "\n".join(html.text_of(match) for match in matches)
        if definition.keep_html:
            outer_html = "\n".join(match.html or "" for match in matches)
    text = normalise(source)
    if not text and not definition.selector:
        raise CheckError("blank", "the page has no text", Retry.TRANSIENT)
    for pattern in definition.ignore:
        text = normalise(compile_pattern(pattern).sub("", text))
    return Extract(text, outer_html)


def normalise(text: str) -> str:
    """Single spaces, no empty lines, no invisible characters, NFC."""
    lines = (" ".join(line.split()) for line in _INVISIBLE.sub("", text).split("\n"))
    return unicodedata.normalize("NFC", "\n".join(line for line in lines if line))
