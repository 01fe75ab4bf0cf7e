"""Decide whether a browser could show anything that a page's bytes do not."""

import re

from pagebell_content.page import Page

_HEAD_BYTES = 16 * 1024
_MAY_BE_HTML = ("html", "unknown", "*/*")
_DATA_BLOCK = rb"""(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*')){0,8}?\s+type=["']?application/(?:ld\+)?json["'\s>]"""
_ACTIVE_TAG = re.compile(rb"<(?:[a-z]{1,20}:)?(?:script(?!" + _DATA_BLOCK + rb")|i?frame|object|embed)[\s/>]")
_HANDLER = re.compile(rb"""on(?<=[\s"'/]on)[a-z]{3,30}\s*=""")
_REFRESH = re.compile(rb"""http-equiv\s*=[\s"']*refresh""")


def is_static(page: Page) -> bool:
    """Return False in doubt. That costs a rendering, while a wrong True would hide a change."""
    content_type = page.content_type.lower()
    is_xhtml = "xml" in content_type and b"<html" in page.body[:1024]
    if content_type and not is_xhtml and not any(word in content_type for word in _MAY_BE_HTML):
        return True
    # Most pages have a script near their start, which spares the search of the rest.
    if _ACTIVE_TAG.search(page.body[: page.body.rfind(b">", 0, _HEAD_BYTES) + 1].replace(b"\0", b"").lower()):
        return False
    # Without its zero bytes, the markup of UTF-16 reads as ASCII.
    markup = page.body.replace(b"\0", b"").lower()
    return not (
        _ACTIVE_TAG.search(markup)
        or _HANDLER.search(markup)
        or _REFRESH.search(markup)
        or b"shadowrootmode" in markup
    )
