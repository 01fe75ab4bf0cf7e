"""Reduce an answer to what a page can learn from it, in the same way for both engines."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Mapping

import xxhash

from browser_worker.recheck.tokens import without_remarks

COOKIES = "set-cookie"
"""Among the names of the headers that a page reads, this stands for `document.cookie`."""

# Libraries take all the headers at once, which does not tell which of them the page uses.
_COUNTS = re.compile(r"(?<![a-z])(?:count|total)")


def digest_of(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def answer_digest(
    status: int, headers: Mapping[str, str], body: bytes, redirected: bool, read: Collection[str]
) -> str:
    """Hash the answer to any request but the document's. `read` names the headers that the page looks up."""
    if not 0 < status < 400:
        return str(status)
    names = {name.lower() for name in headers if _COUNTS.search(name.lower())}
    seen = [headers.get(name) for name in sorted(names.union(read, ["content-type"]) - {COOKIES})]
    return digest_of(repr((status, redirected, seen)).encode() + body.removeprefix(BOM_UTF8))


def document_content(url: str, status: int, content_type: str, cookies: Iterable[str], body: bytes) -> bytes:
    """Join a document with its address, and with the cookies that its scripts read."""
    head = "\n".join([url.partition("#")[0], str(status), content_type, *sorted(cookies)])
    return head.encode(errors="replace") + b"\n" + without_remarks(body)
