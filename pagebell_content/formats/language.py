"""Read the language that a page or a feed declares."""

import re

from pagebell_content.page import Page

_HEAD_BYTES = 300_000
_TAG = rb"""[\s"']*([a-z]{2,3}(?:[-_][a-z0-9]{2,8}){0,2})\b"""
_DECLARATIONS = (
    rb"<(?:html|body|feed)\b[^<>]{0,4000}?[\s:]lang\s*=" + _TAG,
    rb"<meta\b(?=[^<>]{0,200}(?:content-language|og:locale[\"'\s]))[^<>]{0,200}?\scontent\s*=" + _TAG,
    rb"<(?:dc:)?language>" + _TAG,
)


def page_language(page: Page) -> str:
    """Return a tag in lower case, such as `de` or `es-mx`, or "" if the page declares none."""
    # Without its zero bytes, the markup of UTF-16 reads as ASCII.
    head = page.body[:_HEAD_BYTES].replace(b"\0", b"").lower()
    if "json" in page.content_type.lower() or head.startswith((b"{", b"[")):
        return ""
    # Comments hold the `html` tags that are meant for old browsers.
    head = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", head)
    found = next(filter(None, (re.search(pattern, head) for pattern in _DECLARATIONS)), None)
    return found[1].decode().replace("_", "-") if found else ""
