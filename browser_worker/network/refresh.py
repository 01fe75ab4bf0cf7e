"""Decide whether a `Refresh` header or meta tag sends the visitor on, whichever engine met it."""

import re

from selectolax.lexbor import LexborHTMLParser
from yarl import URL

from browser_worker.network.request import web_url
from pagebell_content.formats.decoding import decode
from pagebell_core.errors import CheckError

MAX_WAIT_SECONDS = 10
"""A page that stays longer is there to be read."""
HEAD_BYTES = 16 * 1024

_REFRESH = re.compile(
    r"""\s*+(?=[\d.])0*+(\d{0,9}+)(?:\.[\d.]*+)?(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?(?:'([^']*)|"([^"]*)|(.*))""",
    re.ASCII | re.IGNORECASE | re.DOTALL,
)
_META = re.compile(rb"""-(?:equiv|EQUIV|Equiv)\s*+=[\s"']*+(?i:refresh)""")
# What is in `noscript` mostly leads to a page that asks for JavaScript.
_INERT = re.compile(r"(?is)<!--.*?(?:-->|\Z)|<(script|noscript|template)\b.*?(?:</\1|\Z)")


class RefreshChain:
    """Follows the refreshes of one fetch. The engine counts each as a redirect."""

    def __init__(self) -> None:
        self._left: set[URL] = set()

    def target(self, url: URL, header: str, content_type: str, body: bytes) -> URL | None:
        """Return where the page at `url` leads, or None if it is to be read as it is."""
        refreshes = [(header, "")] if header else []
        if "html" in (content_type.lower() or "html") and _META.search(body, 0, HEAD_BYTES):
            refreshes += _meta_refreshes(decode(body[:HEAD_BYTES], content_type))
        for refresh, base in refreshes:
            if (found := _REFRESH.match(refresh)) and (wait := int(found[1] or 0)) <= MAX_WAIT_SECONDS:
                try:
                    target = web_url(found[2] or found[3] or found[4] or str(url), web_url(base, url))
                except CheckError:
                    continue  # A browser stays on a page that opens an app or a mail program.
                if _without_fragment(target) == _without_fragment(url):
                    continue
                # Pages that take turns, and one that reloads with a new query, come round again.
                page = _without_fragment(url).with_query(None)
                if not (wait and page in self._left):
                    self._left.add(page)
                    return target.with_user(None)
        return None


def _meta_refreshes(markup: str) -> list[tuple[str, str]]:
    """Return the value of each refresh tag, with the address that the page's links are relative to."""
    tree = LexborHTMLParser(_INERT.sub("", markup))
    base = tree.css_first("base[href]")
    return [
        (tag.attributes.get("content") or "", (base and base.attributes["href"]) or "")
        for tag in tree.css("meta[http-equiv=refresh i]")
    ]


def _without_fragment(url: URL) -> URL:
    """Also spell the escapes in one way, so that two spellings of an address are equal."""
    return URL(str(url)).with_user(None).with_fragment(None)
