"""Describe a rendering, and the requests that its page made."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from typing import Literal
from zlib import crc32

from msgspec import DecodeError, Raw, Struct, json

from pagebell_content.substitutes.json import error_text
from pagebell_core.records.check import KnownText
from pagebell_core.records.site import site_of
from pagebell_core.task.definition import Definition

MAX_RESOURCES = 200
"""A rendering notes no more requests than this."""
MAX_BODY_BYTES = 2 * 1024 * 1024
"""A rendering keeps no more than this of an answer."""
STILL_LOADING = "was still loading"
WEB_PAGE, DATA = "a web page", "data"
MAX_ERROR_BYTES = 4096
PIXEL_BYTES = 100

ResourceKind = Literal["data", "frame", "script", "file", "style"]
"""A file is an image, a font or a style sheet, where the task watches how the page looks.

In any other task a style sheet has the kind `style`, and matters only to the log of requests.
"""

_NUMBERED = re.compile(r"\b[^\W\d]*+\d\w*+|\b\w{20,}")
_WRITES = re.compile(
    rb"HTML|Text|\.text|\.html|[aA]ppend|prepend|insert|remove|replace|write|render|style|class"
)


class Resource(Struct):
    """One request that a page made."""

    kind: ResourceKind
    url: str
    problem: str | None = None
    form: str = ""
    """What the answer is, where that is known."""
    body: bytes | None = None
    unread: bool = False
    method: str = "GET"
    sent_headers: Mapping[str, str] = {}
    """The request's headers without its cookies. Like those of the answer, their names are in lower case."""
    sent_body: bytes | None = None
    status: int = 0
    """The status of the last answer, or 0 if none came."""
    headers: Mapping[str, str] = {}
    redirected_to: str = ""
    """The last address if the request was redirected, with any fragment that a redirect has named."""
    sent_at: float = 0
    answered_at: float = 0
    """Both are by the monotonic clock, and only tell the order of requests."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    @property
    def key(self) -> int:
        """Identify the request across checks, whatever the versions, times and tokens in its address."""
        _, _, path = self.url.partition("://")[2].partition("/")
        return crc32(f"{self.kind} {site_of(self.url)} {_NUMBERED.sub('0', path)}".encode(errors="replace"))

    def is_from_site_of(self, url: str) -> bool:
        """Compare the hosts' last two labels. This only breaks ties, so a rough answer will do."""
        return site_of(self.url).split(".")[-2:] == site_of(url).split(".")[-2:]


class Rendering(Struct, frozen=True):
    """A rendered text, with all that it may have come from."""

    url: str
    text: str
    served_text: str
    """The watched text of the document before any script ran."""
    document: bytes
    resources: Sequence[Resource]
    depth: int = 0


def last_fragment(*addresses: str) -> str:
    """Return the fragment that a chain of redirects ends with, each of which keeps it or names another."""
    return next((each[each.index("#") :] for each in reversed(addresses) if "#" in each), "")


def json_form(body: bytes) -> str:
    """Tell what a JSON answer is: data, or something that a server sends in its place under status 200."""
    try:
        document = json.decode(
            body.removeprefix(BOM_UTF8), type=Raw if len(body) > MAX_ERROR_BYTES else object
        )
    except (DecodeError, UnicodeError, RecursionError):
        return "broken JSON"
    # An object holds data if even an added error does not make it a mere report of one.
    if not isinstance(document, dict) or error_text(document | {"error": True}) is None:
        return DATA
    return "" if error_text(document, old=["data"]) is None else "an error"


def may_be_rechecked(definition: Definition, known: KnownText | None) -> bool:
    """Tell whether a rendering is to note all that a later check needs to ask again without a browser."""
    if known and known.validators and known.validators.log and known.validators.log.pause:
        return False
    return not (definition.has_effects or definition.visual or definition.next_page or definition.keep_pages)


def is_inert(resource: Resource) -> bool:
    if resource.kind == "data" or not resource.body:
        return resource.unread
    if resource.kind == "script":
        return not _WRITES.search(resource.body)
    # A style sheet may be as short as a pixel.
    return resource.kind == "file" and len(resource.body) < PIXEL_BYTES and b"\0" in resource.body
