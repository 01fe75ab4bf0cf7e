"""Reduce an answer to what a page can learn from it, in the same way for both engines."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Mapping, Sequence

import xxhash

from browser_worker.page_reads import FrameReads
from browser_worker.recheck.tokens import without_remarks
from browser_worker.resources import Resource

COOKIES = "set-cookie"
"""Among the names of the headers that a page reads, this stands for `document.cookie`."""

# Libraries take all the headers at once, which does not tell which of them the page uses.
_COUNTS = re.compile(r"(?<![a-z])(?:count|total)")
_OF_THE_TRANSFER = ("age", "content-length")
_OF_THE_BODY = ("content-type", "etag", "last-modified")


def digest_of(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def headers_read(reads: Sequence[FrameReads], resources: Iterable[Resource], text: str) -> tuple[str, ...]:
    """Name the headers that the page looks up, and those that it seems to use if it takes all at once."""
    names = {name for frame in reads for name in frame.headers}
    if any(frame.takes_all_headers for frame in reads):
        for name, value in {
            pair for each in resources if each.kind == "data" for pair in each.headers.items()
        }:
            is_shown = value and value in text and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text)
            # A date is shown in another format.
            if name == "last-modified" or (is_shown and name not in _OF_THE_TRANSFER):
                names.add(name)
    return tuple(sorted(names))


def _compared_headers(headers: Mapping[str, str], read: Collection[str]) -> list[str]:
    counts = {name.lower() for name in headers if _COUNTS.search(name.lower())}
    return sorted(counts.union(read, ["content-type", "refresh"]) - {COOKIES})


def has_telling_headers(headers: Mapping[str, str], read: Collection[str]) -> bool:
    """Tell whether the page may learn something from an answer that its ETag does not stand for."""
    return any(name in headers and name not in _OF_THE_BODY for name in _compared_headers(headers, read))


def answer_digest(
    status: int, headers: Mapping[str, str], body: bytes, redirected_to: str, read: Collection[str]
) -> str:
    """Hash the answer to any request but the document's. `read` names the headers that the page looks up."""
    if not 0 < status < 400:
        return str(status)
    seen = [headers.get(name) for name in _compared_headers(headers, read)]
    # A page can read where it was sent, and a module or a frame loads its parts from there.
    return digest_of(repr((status, redirected_to, seen)).encode() + body.removeprefix(BOM_UTF8))


def document_content(
    url: str, status: int, headers: Mapping[str, str], cookies: Iterable[str], body: bytes
) -> bytes:
    """Join a document with its address, and with the cookies that its scripts read."""
    handling = headers.get("content-type", "") + headers.get("refresh", "")
    head = "\n".join([url, str(status), handling, *sorted(cookies)])
    return head.encode(errors="replace") + b"\n" + without_remarks(body)
