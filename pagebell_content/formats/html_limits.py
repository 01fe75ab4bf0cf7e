"""Refuse HTML that would take the parser quadratic time or memory, before it is parsed.

The HTML algorithm searches the open elements at most tags, and reopens unclosed formatting in every later
block; lexbor also searches an element's attributes, and its table of names, for each new one.
"""

import re
import secrets
from collections import defaultdict

import xxhash

from pagebell_content.errors import CheckError
from pagebell_content.limits import (
    MAX_ATTRIBUTES,
    MAX_HTML_DEPTH,
    MAX_NAMES,
    give_up_attempt,
    too_deep,
    too_many_attributes,
)
from pagebell_content.word_sets import names

_SMALL_PAGE = 128 * 1024
_LARGE_PAGE = 1024 * 1024
_SEARCH_STEPS = MAX_HTML_DEPTH * (MAX_HTML_DEPTH + 100) // 2
_SEARCH_STEPS_A_TAG = 256
_UNUSUAL_TAGS = 5000
_COPIES = 500_000
_COPIES_A_TAG = 4

FORMATTING = names("b big code em font i nobr s small strike strong tt u")
_VOID = names(
    "area base basefont br col embed frame hr img input link meta param source track wbr html head body"
)
_ENDED_BY_THE_NEXT = names("a button dd dt form li optgroup option p rp rt tbody td th tr")
_SCOPES = names("dl object ol table template ul")
_CELLS = names("caption object table tbody td template th tr")
_NEVER_SELF_CLOSING = FORMATTING | _SCOPES | {"div", "span", "section"}

_VALUE = r"""=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
# Every branch succeeds once begun, so that nothing is scanned twice.
_TAG = re.compile(
    r"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(script|style|textarea|xmp)(?=[\s>]).*?(?:</\1|\Z)"
    rf"|(/?)([a-z][^\s/>]*+)((?:[^>=]++|{_VALUE}|(?!))*+))",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"([^\s/>=]++)\s*+(?:{_VALUE})?")
_ATTRIBUTE_BYTES = re.compile(_ATTRIBUTE.pattern.encode())
_STYLED = re.compile(rf"<(?i:{'|'.join(sorted(FORMATTING))})[\s/]".encode())
# This runs on every page, so it goes by the first two letters alone.
_MAY_BE_STYLED = re.compile(rb"<[bcefinstuBCEFINSTU][imotIMOT\s/][^>]*+")
_TAG_START = re.compile(rb"<(?:[a-zA-Z]|/(?!\w++>))")
_UP_TO_BRACKET = re.compile(_TAG_START.pattern + rb"[^>]*+")
_LONG_TAG = re.compile(rb"<[a-zA-Z/][^>]{%d,}+" % (2 * MAX_ATTRIBUTES))
_BRACKET_IN_SINGLE_QUOTES = re.compile(rb"'(?<=[=\s]')[^'>]*+>")
# Most bytes of a page are between double quotes, so this search runs backwards from each `>`.
_BRACKET_IN_DOUBLE_QUOTES = re.compile(rb'>[^">]*+"\s*+=')
_WHOLE_TAG = re.compile(rf"</?[^\s/>]*+(?:[^>=]++|{_VALUE}|(?!))*+".encode())
_SEPARATORS = bytes.maketrans(b"\t\n\r\f/=>", b" " * 7)

_recent_answers: dict[bytes, bool] = {}
"""The answers of `_is_ordinary` by the markup's hash, because a changed page is parsed several times."""
_REMEMBERED = 4096
_SEED = secrets.randbits(64)


def require_within_limits(markup: str, encoded: bytes) -> None:
    """Raise CheckError for markup beyond a limit. `encoded` is the same markup in UTF-8."""
    if _is_ordinary(encoded):
        return
    give_up_attempt()
    elements = _OpenElements()
    attribute_lists: set[str] = set()
    merged: set[str] = set()  # Every further <html> or <body> adds its attributes to the first.
    for tag in _TAG.finditer(markup.lower()):
        _, closing, name, attributes = tag.groups()
        if closing:
            elements.close(name)
        elif name:
            (merged if name in ("html", "body") else attribute_lists).add(attributes)
            elements.open(name, attributes)
    _require_few_names(attribute_lists | {" ".join(merged)}, len(elements.depths))


def _is_ordinary(markup: bytes) -> bool:
    """Return True if a few counts prove the markup cheap to parse, as they do for nearly all real pages."""
    if len(markup) > _LARGE_PAGE:
        return False
    if (answer := _recent_answers.get(key := xxhash.xxh3_128_digest(markup, _SEED))) is None:
        if len(_recent_answers) > _REMEMBERED:
            _recent_answers.clear()
        answer = _recent_answers[key] = _has_ordinary_counts(markup)
    return answer


def _has_ordinary_counts(markup: bytes) -> bool:
    if (tags := count_tags(markup)) > MAX_HTML_DEPTH:
        return False
    styles = sum(1 for tag in set(_MAY_BE_STYLED.findall(markup)) if _STYLED.match(tag))
    return tags * styles <= _COPIES and _has_few_attributes(markup)


def count_tags(markup: bytes) -> int:
    return len(markup) - len(markup.replace(b"<", b""))  # This uses memchr, at half the cost of `count`.


def _has_few_attributes(markup: bytes) -> bool:
    """Take every `<` for the start of a tag, even in a script or a comment, so that none can hide."""
    # Only a long tag can have too many attributes, or one that goes on after a `>` between quotes.
    ends = {found.end() - 1 for found in _LONG_TAG.finditer(markup)}
    ends.update(found.end() - 1 for found in _BRACKET_IN_SINGLE_QUOTES.finditer(markup))
    ends.update(len(markup) - 1 - found.start() for found in _BRACKET_IN_DOUBLE_QUOTES.finditer(markup[::-1]))
    tags, bytes_left = set(), 4 * len(markup)
    if len(ends) > _UNUSUAL_TAGS:
        return False
    for end in ends:
        for start in _TAG_START.finditer(markup, markup.rfind(b">", 0, end) + 1, end + 1):
            tag = next(_WHOLE_TAG.finditer(markup, start.start()))[0]
            bytes_left -= len(tag)
            if bytes_left < 0 or len(_ATTRIBUTE_BYTES.findall(tag)) > MAX_ATTRIBUTES:
                return False
            tags.add(tag)
    if len(markup) <= _SMALL_PAGE:  # It has no room for enough names to slow the parser.
        return True
    words = b" ".join(tags.union(_UP_TO_BRACKET.findall(markup))).translate(_SEPARATORS)
    return words.count(b" ") < MAX_NAMES or len(set(words.split())) < MAX_NAMES


def _require_few_names(attribute_lists: set[str], tag_names: int) -> None:
    seen: set[str] = set()
    for attributes in attribute_lists:
        found = _ATTRIBUTE.findall(attributes)
        if len(found) > MAX_ATTRIBUTES:
            raise too_many_attributes()
        seen.update(found)
    if len(seen) + tag_names > MAX_NAMES:
        raise CheckError(
            "too_large", f"the page has more than {MAX_NAMES:,} different tag and attribute names"
        )


class _OpenElements:
    """An estimate of the parser's open elements, and of the work that they cause."""

    def __init__(self) -> None:
        self.depths: defaultdict[str, list[int]] = defaultdict(list)
        self._open: list[tuple[str, str]] = []
        self._scopes = [-1]
        self._dangling: dict[tuple[str, str], None] = {}
        self._steps_left = _SEARCH_STEPS
        self._copies_left = _COPIES

    def open(self, name: str, attributes: str) -> None:
        self._charge()
        depths = self.depths[name]
        if name in _VOID or (attributes.endswith("/") and name not in _NEVER_SELF_CLOSING):
            return
        if name in _ENDED_BY_THE_NEXT and depths and depths[-1] > self._scopes[-1]:
            self.close(name)
        depth = len(self._open)
        if depth >= MAX_HTML_DEPTH:
            raise too_deep("HTML", MAX_HTML_DEPTH)
        if name in _SCOPES:
            self._scopes.append(depth)
        depths.append(depth)
        self._open.append((name, attributes))

    def close(self, name: str) -> None:
        if not self.depths[name]:
            self._charge()
            if name in FORMATTING and self._dangling:
                self._dangling.popitem()
            return
        while True:
            element = self._open.pop()
            if self.depths[element[0]].pop() == self._scopes[-1]:
                self._scopes.pop()
            if element[0] == name:
                return
            if element[0] in FORMATTING and name not in _CELLS:
                self._dangling[element] = None

    def _charge(self) -> None:
        depth = len(self._open)
        if depth > _SEARCH_STEPS_A_TAG:
            self._steps_left -= depth
        self._copies_left += _COPIES_A_TAG - len(self._dangling)
        if self._steps_left < 0 or self._copies_left < 0:
            raise CheckError("too_deep", "the HTML leaves too many elements open for too long")
