"""Say which addresses belong to a site: those at or below its address, narrowed by its patterns."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import re2
from msgspec import Struct

from pagebell_content.discovery.addresses import clean_url, identity_of, origin_of, split_url
from pagebell_content.errors import InvalidInputError
from pagebell_content.patterns import compile_pattern
from pagebell_content.record import Record

DEFAULT_LIMIT = 1000
MAX_LIMIT = 50_000
MAX_SECTIONS = 8

_PAGE_FILE = re.compile(r"/[^/]*\.(?:[sx]?html?|php|aspx?|jsp|cfm|cgi|xml|xml\.gz)$", re.I)
_WHOLE_ADDRESS = re.compile(r"https?://", re.I)
_REGEX_SYNTAX = re.compile(r"[\^\\(\[|{]|\.\+|\.\*")
_SEPARATORS = "/?&=."


class SiteScope(Record, frozen=True, kw_only=True):
    url: str
    """The task's address as it is written, which may hold a login or refer to secrets."""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    limit: int = DEFAULT_LIMIT
    moved: str = ""
    """Where the address redirects to, if that is another origin or folder. It counts besides `url`."""

    @property
    def start(self) -> str:
        """The task's address, written like any other page's."""
        return _start(self.url)

    def place(self, url: str) -> str | None:
        """Return a clean address as the site spells it, or None if it is not at or below the site's address.

        A link that differs only in its scheme or in `www.` is given the site's own origin.
        """
        host, path, query = split_url(url)
        for root in _roots(self.url, self.moved):
            if host == root.host and f"{path}/".startswith(root.folder):
                return f"{root.origin}{path}{'?' * bool(query)}{query}"
        return None

    def excludes(self, url: str) -> bool:
        return bool(self.exclude) and _patterns(self.exclude, below=False).match(url)

    def admits(self, url: str) -> bool:
        """Tell whether the page at a clean address is to be watched."""
        if self.place(url) is None or self.excludes(url):
            return False
        return not self.include or _patterns(self.include, below=True).match(url)

    def depth_of(self, url: str) -> int:
        """Return how many of the segments of an address's path are the site's own."""
        path = f"{split_url(url)[1]}/"
        folders = (root.folder for root in _roots(self.url, self.moved) if path.startswith(root.folder))
        return next(folders, "/").count("/") - 1


class _SiteRoot(Struct, frozen=True):
    origin: str
    host: str
    folder: str
    """The path with a slash at its end."""


@lru_cache(1024)
def _start(url: str) -> str:
    return clean_url(url) or url


@lru_cache(1024)
def _roots(url: str, moved: str) -> tuple[_SiteRoot, ...]:
    return tuple(
        _SiteRoot(origin_of(each), split_url(each)[0], folder_of(each))
        for each in (moved, _start(url))
        if each
    )


def folder_of(url: str) -> str:
    """Return the path that a site at this address covers. A file like `intro.html` stands for its folder."""
    return _PAGE_FILE.sub("", split_url(url)[1]).rstrip("/") + "/"


def sections_of(urls: Iterable[str], scope: SiteScope) -> tuple[tuple[str, int], ...]:
    """Return the largest folders directly below the site, each as a pattern with its number of pages."""
    counts: Counter[str] = Counter()
    for url in urls:
        segments, depth = split_url(url)[1].split("/"), scope.depth_of(url)
        if len(segments) > depth + 2:
            counts["/".join(segments[: depth + 2]) + "/"] += 1
    return tuple((folder, count) for folder, count in counts.most_common(MAX_SECTIONS) if count > 1)


class _AddressPatterns:
    """Matches addresses against `include` or `exclude`. With `below`, a whole address covers its folder."""

    def __init__(self, patterns: tuple[str, ...], below: bool) -> None:
        self._pages: set[str] = set()
        expressions = []
        for pattern in patterns:
            if _WHOLE_ADDRESS.match(pattern) and (url := clean_url(pattern)):
                self._pages.add(identity_of(url))
                if not below and "*" not in pattern and "\\" not in pattern:
                    continue
            expressions.append(f"(?:{_compiled(pattern).pattern})")
        # One search for them all, because a page may have thousands of links.
        self._expression = _joined(expressions) if expressions else None

    def match(self, url: str) -> bool:
        if self._pages and identity_of(url) in self._pages:
            return True
        if self._expression is None:
            return False
        # An expression may be anchored at the address or at its path, and be written with or without escapes.
        path = "/" + url.split("/", 3)[3]
        text = "\n".join({url, path, unquote(url), unquote(path)})
        return self._expression.search(text) is not None


_patterns = lru_cache(256)(_AddressPatterns)


def _joined(expressions: list[str]) -> Any:
    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        return re2.compile("|".join(expressions), options)
    except re2.error:
        raise InvalidInputError("the patterns are too complex together; simplify or remove some") from None


def _compiled(pattern: str) -> Any:
    """Compile a regular expression, or whole parts of an address in which `*` stands for anything."""
    if _REGEX_SYNTAX.search(pattern):
        return compile_pattern(pattern)
    body = pattern.removesuffix("$")
    if _WHOLE_ADDRESS.match(body):
        host, slash, rest = body.partition("://")[2].partition("/")
        body, before = host.lower().removeprefix("www.") + slash + rest, r"^https?://(?:www\.)?"
    else:
        # The line that starts with a slash is the path, so a word is never found in the host's name.
        before = "^(?:/.*)?" if body.startswith((*_SEPARATORS, "*")) else f"^(?:/|/.*[{_SEPARATORS}])"
    if pattern.endswith("$"):
        after = "$"
    elif body.endswith("/"):
        body, after = body[:-1], r"(?:[/?]|$)"
    else:
        after = "" if body.endswith((*_SEPARATORS, "*", "-", "_")) else f"(?:[{_SEPARATORS}]|$)"
    return compile_pattern(before + ".*".join(map(re2.escape, body.split("*"))) + after)


def require_address_patterns(written: Iterable[str], below: bool) -> tuple[str, ...]:
    """Validate `include`, for which `below` is true, or `exclude`. Raises InvalidInputError."""
    patterns = tuple(each.strip() for each in written)
    if "" in patterns:
        raise InvalidInputError("a pattern is empty; remove it")
    _patterns(patterns, below=below)
    return patterns
