"""Read the title of a page or a feed, by which a task without a name is shown."""

import html
import re

from pagebell_content.formats.decoding import decode
from pagebell_content.normalise import normalise
from pagebell_content.page import Page

MAX_TITLE_LENGTH = 120

_TITLE = re.compile(r"<(?:title(?:\s[^<>]{0,200})?>(?:<!\[CDATA\[)?([^<]{0,1000})|body[\s>]|svg[\s>])", re.I)


def page_title(page: Page) -> str:
    """Return the title on one line, or "" if the page has none before its body."""
    if not 200 <= page.status < 300 or page.body.startswith((b"{", b"[", b"%PDF")):
        return ""
    found = _TITLE.search(decode(page.body, page.content_type))
    written = (found[1] or "").removesuffix("]]>") if found else ""
    title = normalise(html.unescape(written)).replace("\n", " ")
    return title if len(title) <= MAX_TITLE_LENGTH else title[: MAX_TITLE_LENGTH - 1].rstrip() + "…"
