"""Read a sitemap: a list of pages or of further sitemaps, as XML, a feed or plain text, perhaps gzipped."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable
from itertools import islice

from lxml import etree
from msgspec import Struct

from pagebell_content.discovery.addresses import clean_url, is_file
from pagebell_content.discovery.scope import SiteScope
from pagebell_content.errors import CheckError
from pagebell_content.formats.decoding import decode
from pagebell_content.formats.xml import FEEDS, local_name, parse_xml
from pagebell_content.page import Page

MAX_SITEMAP_BYTES = 50 * 1024 * 1024
MAX_ENTRIES = 50_000
"""These are the limits of the sitemap protocol."""
MAX_TAGS = 3_000_000

_GZIP_MAGIC = b"\x1f\x8b"
_HTML = re.compile(r"<(?:!doctype\s+html|html|body)\b", re.I)


class Sitemap(Struct, frozen=True):
    pages: tuple[str, ...] = ()
    sitemaps: tuple[str, ...] = ()


def is_packed(page: Page) -> bool:
    return page.body.startswith(_GZIP_MAGIC)


def read_sitemap(page: Page, scope: SiteScope) -> Sitemap:
    """Return the site's pages in a sitemap, and the further sitemaps. Raises CheckError if it is none."""
    listed = _read(page)
    placed = dict.fromkeys(filter(None, map(scope.place, listed.pages)))
    return Sitemap(tuple(url for url in placed if scope.admits(url) and not is_file(url)), listed.sitemaps)


def _read(page: Page) -> Sitemap:
    text = decode(_unpacked(page.body) if is_packed(page) else page.body, page.content_type).lstrip()
    if not text.startswith("<"):
        lines = (line for line in io.StringIO(text, None) if line.lstrip().startswith("http"))
        return Sitemap(pages=_cleaned(lines, page.url))
    if _HTML.search(text, 0, 1024):
        raise CheckError("wrong_format", "it is a web page and no sitemap")
    if "<!ENTITY" in text:
        raise CheckError("wrong_format", "it declares entities, which no sitemap needs")
    if text.count("<") > MAX_TAGS:
        raise CheckError("too_large", f"it has more than {MAX_TAGS:,} tags")
    root = parse_xml(text)
    if local_name(root) in FEEDS:
        links = (*root.iterfind(".//{*}item/{*}link"), *root.iterfind("{*}entry/{*}link"))
        return Sitemap(pages=_cleaned((each.get("href") or each.text or "" for each in links), page.url))
    return Sitemap(_locations(root, "url", page.url), _locations(root, "sitemap", page.url))


def _unpacked(body: bytes) -> bytes:
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_SITEMAP_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise CheckError("cut_off", "its compressed data is damaged") from None
    if len(body) > MAX_SITEMAP_BYTES:
        raise CheckError("too_large", "it expands to more than 50 MiB")
    return body


def _locations(root: etree._Element, entry: str, base: str) -> tuple[str, ...]:
    return _cleaned((each.text or "" for each in root.iterfind(f"{{*}}{entry}/{{*}}loc")), base)


def _cleaned(links: Iterable[str], base: str) -> tuple[str, ...]:
    urls = (clean_url(link, base) for link in islice(links, MAX_ENTRIES) if link.strip())
    return tuple(dict.fromkeys(filter(None, urls)))
