"""Recognise a selector's language, and check that it is valid."""

import json
import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.limits import MAX_EXPRESSION_LENGTH

Language = Literal["css", "xpath", "json"]

MARK = "data-pagebell-contains-"
"""With a needle's number, the attribute that stands in for `:contains` in `Selector.marked`."""

_PREFIXES: dict[str, Language] = {"css": "css", "xpath": "xpath", "json": "json", "jsonpath": "json"}
_XPATH_SHAPE = re.compile(r"\(*\.?/|[a-z-]+\(")
_SUFFIX = re.compile(r"""::(?:text|attr\(\s*["']?([^\s"'()]+)["']?\s*\))$""")
_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_CONTAINS = re.compile(rf"""\\.|{_STRING}|:(?:-soup-)?contains\(\s*+({_STRING}|[^"'()]+?)\s*\)""")
_POSITION = re.compile(rf"\\.|{_STRING}|:nth-child\(([1-9]|[1-4][0-9])\)")
_BARE_PSEUDO_CLASS = re.compile(
    rf"\\(?:[0-9a-fA-F]{{1,6}}\s?|.):?|{_STRING}|(?<![^\s>+~,(])(:)(?=(?:is|not|has|where)\()"
)


class Selector(Struct, frozen=True):
    written: str
    language: Language
    query: str
    attribute: str | None = None
    """From `::attr(name)`."""
    marked: str = ""
    """A CSS query for lexbor, with an attribute test in place of each `:contains`."""
    needles: tuple[str, ...] = ()

    @property
    def is_whole_page(self) -> bool:
        """Task documents say `body` for any page, be it HTML or not."""
        return self.language == "css" and self.attribute is None and self.query in ("body", "html", ":root")

    @property
    def for_playwright(self) -> str:
        """Playwright's `:has-text` takes the place of `:contains`, and ignores letter case."""
        tests = [f":has-text({json.dumps(needle, ensure_ascii=False)})" for needle in self.needles]
        query = (
            re.sub(rf"\[{MARK}(\d+)\]", lambda mark: tests[int(mark[1])], self.marked)
            if tests
            else self.query
        )
        return f"{self.language}={query}"

    def no_match(self) -> CheckError:
        return CheckError("no_match", f"the selector {self.written!r} matched nothing")

    def misfit(self, page_format: str, advice: str) -> CheckError:
        return CheckError(
            "wrong_format", f"the selector {self.written!r} does not fit {page_format}; {advice}"
        )


@lru_cache(maxsize=1024)
def parse_selector(written: str) -> Selector:
    """Parse a CSS selector, an XPath or a JSONPath. Raise InvalidInputError if it is not valid."""
    if len(written) > MAX_EXPRESSION_LENGTH:
        raise InvalidInputError(f"the selector is longer than {MAX_EXPRESSION_LENGTH} characters; shorten it")
    if re.search("[\0\ud800-\udfff]", written):
        raise InvalidInputError(f"{written!r} holds a broken character; remove it")
    language, query = _language_of(written.strip())
    if language == "css":
        return _parse_css(written, query)
    if language == "xpath":
        from pagebell_content.selectors.xpath import require_xpath

        require_xpath(query)
    else:
        from pagebell_content.selectors.json_path import require_json_path

        require_json_path(query)
    return Selector(written, language, query)


def require_selector(selector: str) -> str:
    parse_selector(selector)
    return selector.strip()


def _language_of(text: str) -> tuple[Language, str]:
    prefix, colon, rest = text.partition(":")
    if colon and prefix.lower() in _PREFIXES:
        return _PREFIXES[prefix.lower()], rest.strip()
    return "json" if text.startswith("$") else "xpath" if _XPATH_SHAPE.match(text) else "css", text


def _parse_css(written: str, query: str) -> Selector:
    suffix = _SUFFIX.search(query)
    query = query[: suffix.start()].strip() if suffix else query
    needles: list[str] = []

    def mark(match: re.Match[str]) -> str:
        if (needle := match[1]) is None:
            return match[0]
        needles.append(re.sub(r"\\(.)", r"\1", needle[1:-1] if needle[0] in "\"'" else needle))
        return f"[{MARK}{len(needles) - 1}]"

    marked = _POSITION.sub(_by_neighbours, _CONTAINS.sub(mark, query))
    # Where `:is(…)` or its like stands without a name, lexbor tries only the parent and no other ancestor.
    marked = _BARE_PSEUDO_CLASS.sub(lambda match: "*:" if match[1] else match[0], marked)
    try:
        LexborHTMLParser("").css(marked)
    except SelectolaxError:
        raise InvalidInputError(
            f"{written!r} is not a CSS selector; write it like '#price', 'main .item > a' or 'a::attr(href)'"
        ) from None
    return Selector(written, "css", query, suffix[1] if suffix else None, marked, tuple(needles))


def _by_neighbours(match: re.Match[str]) -> str:
    """Rewrite a position as a test of neighbours, since lexbor's count is quadratic in a long table."""
    return f":is(:first-child{' + *' * (int(match[1]) - 1)})" if match[1] else match[0]
