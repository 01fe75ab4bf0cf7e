"""XPath 1.0, with a few later functions that people expect. None of them reads outside the page."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from lxml import etree

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.patterns import PatternMatcher
from pagebell_content.selectors.matches import SelectorMatch
from pagebell_content.word_sets import names

Element = etree._Element

_LITERAL = re.compile(r""""[^"]*"|'[^']*'""")
_PREFIX = re.compile(r"(?<![\w.-])([^\W\d][\w.-]*+):(?!:)")
_CALL = re.compile(r"((?:[^\W\d][\w.-]*+:(?!:))?[^\W\d][\w.-]*+)\s*\(")
_REGEX_NAMESPACE = "http://exslt.org/regular-expressions"
_KNOWN_CALLS = names(
    """and or div mod node text comment processing-instruction last position count id local-name name
    namespace-uri string concat starts-with contains substring-before substring-after substring string-length
    normalize-space translate boolean not true false lang number sum floor ceiling round
    lower-case upper-case ends-with matches re:test"""
)


def require_xpath(query: str) -> None:
    for name in _CALL.findall(_LITERAL.sub("''", query)):
        if name not in _KNOWN_CALLS:
            raise InvalidInputError(f"{query!r} calls {name}(), which is unknown; use XPath 1.0 functions")
    try:
        run_xpath(etree.Element("html"), query, {})
    except CheckError:
        raise InvalidInputError(f"{query!r} is not an XPath; write it like //div[@id='price']") from None


def run_xpath(root: Element, query: str, namespaces: Mapping[str, str]) -> list[SelectorMatch[Element]]:
    # A prefix that the page does not declare matches nothing, as any other absent name.
    prefixes = dict.fromkeys(_PREFIX.findall(_LITERAL.sub("''", query)), "urn:pagebell:absent")
    prefixes |= {"xml": "http://www.w3.org/XML/1998/namespace", **namespaces, "re": _REGEX_NAMESPACE}
    try:
        path = etree.XPath(query, namespaces=prefixes, extensions=_functions(), regexp=False)
        result = path(root.getroottree()) if query.strip() != "/" else [root]
    except (etree.XPathError, TypeError, ValueError) as error:
        raise CheckError("bad_selector", f"the XPath {query!r} cannot be evaluated: {error}") from None
    if isinstance(result, list):
        return [_pick(item) for item in result if not isinstance(item, tuple)]
    # `string(//gone)` is empty, and should fail as `//gone` does.
    return [SelectorMatch(None, text)] if (text := _string(result)) else []


def _pick(item: Any) -> SelectorMatch[Element]:
    if not isinstance(item, str):
        is_element = isinstance(item.tag, str)
        return SelectorMatch(item) if is_element else SelectorMatch(item.getparent(), item.text or "")
    result: Any = item
    owner = result.getparent()
    # Line breaks in a text node are the source's wrapping.
    return SelectorMatch(
        owner.getparent() if result.is_tail else owner, item.replace("\n", " "), result.attrname
    )


def _string(value: Any) -> str:
    if isinstance(value, list):
        return _string(value[0]) if value else ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else str(value)
    return str(value if isinstance(value, str) else value.xpath("string()")).replace("\n", " ")


def _functions() -> Any:
    matcher = cache(PatternMatcher)

    def matches(_: object, text: object, pattern: object, flags: object = "") -> bool:
        return matcher(_string(pattern), "i" in _string(flags)).finds(_string(text))

    functions: dict[tuple[str | None, str], Callable[..., object]] = {
        (None, "lower-case"): lambda _, text: _string(text).lower(),
        (None, "upper-case"): lambda _, text: _string(text).upper(),
        (None, "ends-with"): lambda _, text, end: _string(text).endswith(_string(end)),
        (None, "matches"): matches,
        (_REGEX_NAMESPACE, "test"): matches,
    }
    return functions


NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
