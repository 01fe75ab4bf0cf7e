"""Find what leads from a page to the next one: by a selector, or by its signs in any language."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct
from selectolax.lexbor import LexborNode

from pagebell_content.dom.naming import words
from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.request import ReadRequest
from pagebell_content.formats.trees import JsonPage, XmlPage, open_tree
from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.options import AUTOMATIC
from pagebell_content.page import Page
from pagebell_content.pagination import vocabulary
from pagebell_content.selectors.matches import resolve
from pagebell_content.selectors.parsing import Selector, parse_selector

MAX_CONTROLS = 20_000
MAX_LABEL_LENGTH = 60
ENOUGH_POINTS = 2

CONTROLS = 'a, link[rel~="next" i], button, [role="button"], input[type="submit"], input[type="button"]'
_NEXT_MEMBER = lazy_regex(r"(?i)(?:@odata\.)?next(?:[_-]?page)?(?:[_-]?(?:url|uri|link|href))?")
_ADDRESS = lazy_regex(r"https?://|[/?]")
_SCRIPTED = lazy_regex(r"(?i)\s*(?:#|javascript:)")
_PAGE_IN_PATH = lazy_regex(r"(?i)(?:[/_-]|^)(?:page|pagina|seite|p)[/_-]?(\d{1,6})(?=/?$|\.\w+$)")
_NUMBERING = lazy_regex(r"(?i)\.\w{2,5}$|\b(?:index|page|pagina|seite|p)(?![a-z])|[\d/_-]")
_SEPARATORS = lazy_regex(r"[\s!-/:-@\[-`{-~«»·\u2000-\u2bff＜＞\ue000-\uf8ff]+")


class NextLink(Struct, frozen=True):
    """The way to the next page: an address, or else the selector of a button for a browser to press."""

    url: str = ""
    button: str = ""


def find_next(page: Page, written: str, read: Collection[str] = ()) -> NextLink | None:
    """Return the way on from the page, if it has one. `read` has the earlier addresses. Raises CheckError."""
    selector = None if written == AUTOMATIC else parse_selector(written)
    tree = open_tree(page, ReadRequest((), (), "text", False, page.url))
    if isinstance(tree, HtmlPage):
        return _selected(tree, selector) if selector else _LinkFinder(tree, page.url, read).best()
    if isinstance(tree, JsonPage):
        address = _in_json(tree.values, selector)
    else:
        address = _in_xml(tree, selector) if tree else ""
    return NextLink(resolve(page.url, address)) if address else None


def _in_json(values: list[Any], selector: Selector | None) -> str:
    if selector and selector.language != "json":
        raise selector.misfit("JSON", "set nextPage to a JSONPath such as $.next")
    if selector:
        from pagebell_content.selectors.json_path import run_json_path

        found = [match.obj for match in run_json_path(values, selector.query)]
    else:
        found = [each for value in values for each in _next_members(value) if _ADDRESS.match(str(each))]
    return next((each for each in found if isinstance(each, str)), "")


def _next_members(value: object, depth: int = 0) -> Iterator[object]:
    for name, member in value.items() if isinstance(value, dict) and depth < 3 else ():
        if _NEXT_MEMBER.fullmatch(name):
            yield member.get("href") or member.get("url") if isinstance(member, dict) else member
        elif name == "links" and isinstance(member, list):
            yield from (e.get("href") for e in member if isinstance(e, dict) and e.get("rel") == "next")
        else:
            yield from _next_members(member, depth + 1)


def _in_xml(tree: XmlPage, selector: Selector | None) -> str:
    from pagebell_content.formats import xml

    root = xml.parse_xml(tree.source)
    selector = selector or parse_selector("(/*|/*/channel)/*[local-name()='link'][@rel='next']")
    for pick in xml.find_nodes(root, selector, xml.strip_default_namespace(root)):
        return pick.value or (pick.node is not None and (pick.node.get("href") or pick.node.text)) or ""
    return ""


def _selected(html: HtmlPage, selector: Selector) -> NextLink | None:
    """Take the first match that is not disabled. It may be the link, or an element around or inside it."""
    for pick in html.find(selector):
        if pick.node is None or pick.value is not None:
            if pick.value and pick.value != "null":
                return NextLink(resolve(html.base_address, pick.value))
            continue
        around = (each for each in ancestors(pick.node, 3) if each.tag in ("a", "button"))
        control = pick.node.css_first("[href], button") or next(around, pick.node)
        if not (_is_disabled(control) or _is_disabled(pick.node)):
            address = address_of(control, html)
            return NextLink(address) if address else NextLink(button=_path_to(control))
    return None


class _LinkFinder:
    """Gives each address points for the signs that it is the next page. No weak sign is enough alone."""

    def __init__(self, html: HtmlPage, url: str, read: Collection[str]) -> None:
        self._html = html
        self._url = url
        self._read = {*read, url}
        self._is_numbered = any(is_same_series(each, url) for each in read if each != url)

    def best(self) -> NextLink | None:
        signs: defaultdict[str, dict[str, int]] = defaultdict(dict)
        buttons = []
        for node in self._html.tree.css(CONTROLS)[:MAX_CONTROLS]:
            address = address_of(node, self._html)
            found = dict(self._signs(node, address))
            if not found or address in self._read or _is_disabled(node) or _is_in(node, vocabulary.WIDGETS):
                continue
            if not address:
                buttons += [node] * _turns_the_page(node, found)
            elif is_same_series(address, self._url):
                signs[address] |= found | {"series": 1}
            elif not self._is_numbered:  # After numbered pages, "next" to another kind of address is not one.
                signs[address] |= found
        # A word that leads to several addresses belongs to the items, as "read on" does.
        shared = Counter(sign for found in signs.values() for sign in found if sign.startswith("word "))
        points = {
            address: sum(value for sign, value in found.items() if shared[sign] < 2)
            for address, found in signs.items()
        }
        if points and points[best := max(points, key=points.__getitem__)] >= ENOUGH_POINTS:
            return NextLink(best)
        return NextLink(button=_path_to(buttons[-1])) if buttons else None

    def _signs(self, node: LexborNode, address: str) -> Iterator[tuple[str, int]]:
        attributes, text = node.attrs, node.text()[: 10 * MAX_LABEL_LENGTH].strip()
        if "next" in (attributes.get("rel") or "").lower().split():
            yield "rel", 4
        image = None if text else node.css_first("img[alt]")
        named = (*map(attributes.get, ("aria-label", "title", "value")), image and image.attrs.get("alt"))
        for label in (label_words(each) for each in (text, *named) if each):
            if len(label) <= MAX_LABEL_LENGTH and vocabulary.NEXT_LABEL.fullmatch(label):
                yield f"word {label}", 3
                break
        if (number := _number_in(text)) and self._current_before(node) == number - 1:
            yield "number", 5
        if any("next" in _names(each) for each in ancestors(node, 2)):
            yield "class", 1
        if text in vocabulary.FORWARD_ARROWS:
            yield "arrow", 1
        if address and _is_successor(address, self._url):
            yield "address", 2

    def _current_before(self, node: LexborNode) -> int | None:
        """Return the number just before the link, if it is shown as that of the current page."""
        for level in ancestors(node, 3):
            before = level.prev
            while before and not label_words(before.text()[:200]):
                before = before.prev
            if before is None:
                continue
            text = before.text()[:200]
            link = before.css_first("a[href], button") if before.is_element_node else None
            is_marked = link is not None and any(map(_is_current, ancestors(link, 2)))
            is_here = link is not None and address_of(link, self._html) == self._url
            last_word = label_words(text).rpartition(" ")[2]
            return _number_in(last_word) if link is None or is_marked or is_here else None
        return None


def _turns_the_page(button: LexborNode, signs: dict[str, int]) -> bool:
    """Trust a button in a pager, or one that says "next" in so many words outside forms and dialogs."""
    if not _SCRIPTED.match(button.attrs.get("href") or "#"):
        return False
    if _is_in(button, vocabulary.PAGERS):
        return "number" in signs or "class" in signs or sum(signs.values()) >= ENOUGH_POINTS
    is_free = all(each.tag not in ("form", "dialog") for each in ancestors(button, 8))
    return is_free and bool(vocabulary.NEXT_LABEL.fullmatch(label_words(button.text()[:MAX_LABEL_LENGTH])))


def address_of(node: LexborNode, html: HtmlPage) -> str:
    """Return where a link leads, or "" if it needs a script. A fragment counts only if it is a route."""
    written = (node.attrs.get("href") or "").strip()
    if not written or (written.startswith("#") and not re.search("[/=]", written)):
        return ""
    address = resolve(html.base_address, written)
    page, _, fragment = address.partition("#")
    address = address if re.search("[/=]", fragment) else page
    return address if address.lower().startswith(("http://", "https://")) else ""


def is_same_series(one: str, other: str) -> bool:
    """Tell whether two addresses differ only in their queries and in the numbering of their paths."""
    return _NUMBERING.sub("", re.split("[?#]", one)[0]) == _NUMBERING.sub("", re.split("[?#]", other)[0])


def _is_successor(address: str, url: str) -> bool:
    if not is_same_series(address, url):
        return False
    (page, offset), (own_page, own_offset) = position_of(address), position_of(url)
    return page == own_page + 1 or offset > own_offset


def position_of(url: str) -> tuple[int, int]:
    """Return the page number and the offset that an address names."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return 0, 0
    numbers = {
        re.sub("[^a-z]", "", name.lower()): int(value)
        for name, value in parse_qsl(parts.query)
        if value.isdecimal() and len(value) < 10
    }
    in_path = _PAGE_IN_PATH.search(parts.path)
    pages = (numbers[name] for name in numbers if name in vocabulary.PAGE_PARAMETERS)
    offsets = (numbers[name] for name in numbers if name in vocabulary.OFFSET_PARAMETERS)
    return next(pages, int(in_path[1]) if in_path else 1), next(offsets, 0)


def label_words(text: str) -> str:
    """Return a label in lower case, without its arrows, icons and punctuation."""
    return _SEPARATORS.sub(" ", text.lower()).strip()


def _number_in(text: str) -> int | None:
    found = vocabulary.NUMBER_LABEL.fullmatch(label_words(text))
    return int(found[1]) if found else None


def ancestors(node: LexborNode, count: int | None = None) -> Iterator[LexborNode]:
    """Yield the element and those around it, up to so many and short of the body."""

    def climb(each: LexborNode | None) -> Iterator[LexborNode]:
        while each is not None and each.is_element_node and each.tag not in ("body", "html"):
            yield each
            each = each.parent

    return islice(climb(node), count)


def _names(node: LexborNode) -> frozenset[str]:
    """Return the words in an element's names. A class such as `disabled:opacity-50` only styles a state."""
    written = " ".join(node.attrs.get(name) or "" for name in ("id", "class", "aria-label", "data-testid"))
    return words(" ".join(each for each in written.split() if ":" not in each))


def is_named(node: LexborNode, names: Collection[str]) -> bool:
    return not _names(node).isdisjoint(names)


def _is_in(node: LexborNode, names: Collection[str]) -> bool:
    return any(is_named(each, names) for each in ancestors(node, 4))


def _is_current(node: LexborNode) -> bool:
    is_stated = node.attrs.get("aria-current", "false") != "false"
    return is_stated or is_named(node, vocabulary.CURRENT) or "disabled" in node.attrs


def _is_disabled(node: LexborNode) -> bool:
    return any(
        "disabled" in each.attrs
        or "hidden" in each.attrs
        or each.attrs.get("aria-disabled") == "true"
        or "disabled" in _names(each)
        for each in ancestors(node, 2)
    )


def _path_to(node: LexborNode) -> str:
    steps = []
    for each in ancestors(node):
        position, before = 1, each.prev
        while before:
            position, before = position + (before.tag == each.tag), before.prev
        steps.append(f"{each.tag}[{position}]")
    return "/".join(["xpath:/html/body", *reversed(steps)])
