"""Read from a page the links that a crawler may follow, and what tells the page from others."""

import re
from functools import lru_cache

from msgspec import Struct
from selectolax.lexbor import LexborHTMLParser

from pagebell_content.discovery.addresses import (
    clean_url,
    is_action,
    is_data,
    is_file,
    origin_of,
    without_view,
)
from pagebell_content.discovery.scope import MAX_LIMIT, SiteScope
from pagebell_content.formats.html import parse_html
from pagebell_content.formats.html_text import text_of
from pagebell_content.formats.readers import SniffedPage
from pagebell_content.page import Page

MAX_LINKS = 2 * MAX_LIMIT

_LINKS = "a[href], area[href], link[rel~=next i][href], frame[src], iframe[src]"
_DOES_SOMETHING = ("data-method", "data-turbo-method", "data-confirm")
_WORD = re.compile(r"\b[^\W\d]+\b")


class PageLinks(Struct, frozen=True):
    links: tuple[str, ...] = ()
    """The site's addresses, whether or not its patterns admit them, in the page's order."""
    canonical: str | None = None
    """The canonical address, if that is one of the site's."""
    heading: str = ""
    """The title and the first headline."""


def read_links(page: Page, scope: SiteScope) -> PageLinks:
    """Raises CheckError for HTML beyond the parser's limits. A page that is no HTML has no links."""
    if (tree := _parsed(page)) is None:
        return PageLinks()
    declared = tree.css_first("base[href]")
    base = (declared and clean_url(declared.attrs.get("href") or "", page.url)) or page.url
    folder = base.partition("#")[0].partition("?")[0]
    folder = folder[: folder.rfind("/") + 1] if folder.count("/") > 2 else folder + "/"
    origin = origin_of(folder)
    links: dict[str, None] = {}
    for node in tree.css(_LINKS)[:MAX_LINKS]:
        attributes = node.attributes
        link = (attributes.get("href") or attributes.get("src") or "").strip().partition("#")[0]
        if not link or "nofollow" in (attributes.get("rel") or "").lower():
            continue
        # Each link is resolved against as little as it needs, so that a menu is worked out once for a site.
        against = (
            origin if link.startswith(("/", "http://", "https://")) else base if link[0] == "?" else folder
        )
        if (url := _followed(link, against)) and not any(name in attributes for name in _DOES_SOMETHING):
            links[scope.place(url) or ""] = None
    named = tree.css_first("head link[rel~=canonical i][href]")
    canonical = named and (href := named.attrs.get("href")) and clean_url(href, base)
    heading = "\n".join(each.text().strip()[:200] for tag in ("title", "h1") if (each := tree.css_first(tag)))
    return PageLinks(tuple(filter(None, links)), scope.place(canonical) if canonical else None, heading)


def read_text(page: Page) -> str:
    """Return the text of an HTML page, and "" for any other. Raises CheckError."""
    tree = _parsed(page)
    return text_of(tree.body) if tree and tree.body else ""


def words_in(text: str) -> frozenset[str]:
    """Return the words that hold no digit."""
    return frozenset(_WORD.findall(text.casefold()))


def _parsed(page: Page) -> LexborHTMLParser | None:
    sniffed = SniffedPage(page, as_source=True)
    return parse_html(sniffed.html) if sniffed.format.name == "html" else None


def _followed(link: str, base: str) -> str | None:
    return (_resolve_cached if len(link) + len(base) < 400 else _resolve)(link, base)


def _resolve(link: str, base: str) -> str | None:
    url = clean_url(link, base)
    return None if url is None or is_file(url) or is_data(url) or is_action(url) else without_view(url)


_resolve_cached = lru_cache(10_000)(_resolve)
