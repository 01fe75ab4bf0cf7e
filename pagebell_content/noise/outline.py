"""The parts of a page that a selector could name, each with its lines and what the page calls it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from pagebell_content.formats.decoding import decode
from pagebell_content.formats.html_text import UNSEEN, text_of
from pagebell_content.formats.json import parse_json, select_json
from pagebell_content.noise.vocabulary import COUNTER_FIELD, ROTATING, words
from pagebell_content.normalise import normalise
from pagebell_content.page import Page

MAX_ELEMENTS = 20_000
MAX_BLOCK_CHARACTERS = 4000
MAX_DEPTH = 40

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,60}")
_QUOTABLE = re.compile(r"\w[\w '?-]{0,40}")
_NUMBERED = re.compile(r"([A-Za-z][A-Za-z_-]*[_-])[A-Za-z]*\d\w*")
_NAMING = ("aria-label", "role", "data-testid", "data-component", "data-module", "data-widget", "data-type")
_HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_CONTENT = "h1, main, [role=main]"


class Part(Struct, frozen=True):
    """All that one selector matches on one page."""

    lines: tuple[str, ...] = ()
    name: str = ""
    """The words of its attributes and of its heading."""
    setting: str = ""
    """The same for the blocks around it, and its tag."""
    is_bulk: bool = False
    """It is most of the main content."""


UNFIT = Part(name="-")
"""On this page the selector matches the main content, or more than it was meant to."""


def outlines(pages: Sequence[Page]) -> dict[str, list[Part]]:
    """By selector, its part of each page. The pages have passed `extract`, and so its limits."""
    read = {page: _outline(page) for page in dict.fromkeys(pages)}
    selectors = dict.fromkeys(selector for parts in read.values() for selector in parts)
    found = {selector: [read[page].get(selector, Part()) for page in pages] for selector in selectors}
    return {selector: parts for selector, parts in found.items() if all(p is not UNFIT for p in parts)}


def _outline(page: Page) -> dict[str, Part]:
    source = decode(page.body, page.content_type)
    if source.lstrip().startswith("<"):
        return _html_outline(source)
    values = parse_json(source, declared=False) if "json" in page.content_type or source[:1] == "{" else None
    return dict(islice(_members(values[0], "$", ""), MAX_ELEMENTS)) if values else {}


def _members(value: Any, path: str, setting: str) -> Iterator[tuple[str, Part]]:
    if not isinstance(value, dict) or path.count(".") > MAX_DEPTH:
        return
    for key, member in value.items():
        if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII):
            [text] = select_json([member], (), ())
            if text and len(text) <= MAX_BLOCK_CHARACTERS:
                lines = (line.strip().rstrip(",") for line in text.split("\n"))
                worded = tuple(line for line in lines if re.search(r"\w", line) and line[-1] not in "[{")
                yield f"{path}.{key}", Part(worded, words(key), setting)
            yield from _members(member, f"{path}.{key}", f"{setting} {words(key)}")


def _html_outline(source: str) -> dict[str, Part]:
    """XML is read as HTML too. A selector that then fits nothing fails its trial."""
    body = LexborHTMLParser(source).body
    elements = list(islice(_elements(body, ["body"], "", 0), MAX_ELEMENTS)) if body else []
    if body is None or len(elements) == MAX_ELEMENTS:
        return {}  # What else a selector would match is unknown.
    content = {node.mem_id for main in body.css("main, [role=main]") for node in main.traverse()}
    size = sum(len(main.text(strip=True)) for main in body.css("main, [role=main]")[:1])
    matches: defaultdict[str, list[Part | None]] = defaultdict(list)
    for node, selectors, setting in elements:
        is_beside = bool(content) and node.mem_id not in content
        part = _part(node, setting + " aside" * is_beside) if selectors else None
        if part and content and not is_beside and len(node.text(strip=True)) > size / 2:
            part = replace(part, is_bulk=True)
        for selector in selectors:
            matches[selector].append(part)
    return {
        selector: _joined(parts) if all(parts) and _is_exact(body, selector, len(parts)) else UNFIT
        for selector, parts in matches.items()
    }


def _is_exact(body: LexborNode, selector: str, count: int) -> bool:
    """A prefix, or a part of a text, may also fit elements that it was not made from."""
    if label := re.search(r'(\w+):contains\("([^"]+)"\)', selector):
        return all(
            _heading(node) or node.tag == "th" for node in body.css(label[1]) if label[2] in node.text()
        )
    return "^=" not in selector or len(body.css(selector)) == count


def _joined(matches: list[Part | None]) -> Part:
    """A selector is only as sure as the least telling of its matches."""
    parts = [part for part in matches if part]
    lines = tuple(line for part in parts for line in part.lines)
    weakest = min(parts, key=lambda part: _is_telling(part.name))
    return Part(lines, weakest.name, weakest.setting, any(part.is_bulk for part in parts))


def _elements(
    parent: LexborNode, above: list[str], setting: str, depth: int
) -> Iterator[tuple[LexborNode, list[str], str]]:
    for node in parent.iter():
        if not node.is_element_node or node.tag in UNSEEN or not _PLAIN.fullmatch(node.tag or ""):
            continue
        own = list(dict.fromkeys(_selectors(node)))
        selectors = own + [f"{each} > {node.tag}" for each in above[:2] if each.count(">") < 3]
        yield node, selectors, f"{setting} {node.tag}"
        if depth < MAX_DEPTH:
            inner = f"{setting} {node.tag} {_name(node)}" if _is_block(node) else setting
            yield from _elements(node, selectors, inner, depth + 1)


def _selectors(node: LexborNode) -> Iterator[str]:
    """Only from names that need no escaping, so that page text cannot become selector syntax."""
    tag, attributes = node.tag, node.attributes
    for attribute, sign in (("id", "#"), ("class", ".")):
        for name in filter(_PLAIN.fullmatch, (attributes.get(attribute) or "").split()[:8]):
            yield f"{tag}{sign}{name}"
            if numbered := _NUMBERED.fullmatch(name):
                yield f'{tag}[{attribute}^="{numbered[1]}"]'
    for attribute, value in attributes.items():
        if attribute in _NAMING and _QUOTABLE.fullmatch(value or ""):
            yield f'{tag}[{attribute}="{value}"]'
        elif (
            attribute.startswith("data-")
            and _PLAIN.fullmatch(attribute)
            and ROTATING.search(words(attribute))
        ):
            yield f"{tag}[{attribute}]"
    if tag and (tag in ("aside", "blockquote", "marquee", "ins") or _is_telling(tag)):
        yield tag
    yield from _by_label(node)


@lru_cache(maxsize=8192)
def _is_telling(name: str) -> bool:
    return bool(ROTATING.search(words(name)) or COUNTER_FIELD.search(words(name)))


def _by_label(node: LexborNode) -> Iterator[str]:
    tag = node.tag
    if column := _column(node):
        nth = f":nth-child({column[0]})"
        yield f'table:has(th{nth}:contains("{column[1]}")) td{nth}'
    if heading := _heading(next(node.iter(), None)):
        yield f'{tag}:has(> {heading[0]}:contains("{heading[1]}"))'
    if heading := _heading(_previous(node)):
        yield f'{heading[0]}:contains("{heading[1]}") + {tag}'


def _column(cell: LexborNode) -> tuple[int, str] | None:
    """The number and the head of a table's column of counts."""
    row = cell.parent if cell.tag == "td" else None
    table = row.parent.parent if row and row.parent else None
    first = table.css_first("tr") if table else None
    if row is None or first is None:
        return None
    for number, (head, each) in enumerate(zip(first.iter(), row.iter(), strict=False), 1):
        if each.mem_id == cell.mem_id and head.tag == "th":
            text = head.text(strip=True)
            return (number, text) if COUNTER_FIELD.fullmatch(text) else None
    return None


def _previous(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    return before


def _heading(node: LexborNode | None) -> tuple[str, str] | None:
    """The tag and text of a short label that announces filler."""
    if node is None or node.tag not in (*_HEADINGS, "strong", "b", "small", "span", "title"):
        return None
    text = normalise(node.text())
    if node.tag == "title":  # Of a feed's item, as in "Sponsored: …".
        text = re.split(r"[:\]]", text.lstrip("["))[0] if re.match(r"\[?\w+[:\]]", text) else ""
    text = text.rstrip(":")
    # `:contains("Ad")` would also match the item that Adam posts tomorrow.
    is_label = len(text) >= 4 and len(text.split()) <= 5 and _QUOTABLE.fullmatch(text)
    return (node.tag or "", text) if is_label and ROTATING.search(words(text)) else None


def _name(node: LexborNode) -> str:
    attributes = node.attributes
    names = [attributes.get(name) or "" for name in ("id", "class", *_NAMING)]
    names += [node.tag or "", column[1] if (column := _column(node)) else ""]
    names += [name for name in attributes if name.startswith("data-")]
    names += [
        heading[1] for each in (next(node.iter(), None), _previous(node)) if (heading := _heading(each))
    ]
    return words(" ".join(names))


def _is_block(node: LexborNode) -> bool:
    return len(node.text(strip=True)) <= MAX_BLOCK_CHARACTERS and node.css_first(_CONTENT) is None


def _part(node: LexborNode, setting: str) -> Part | None:
    """None for what holds the page's own content."""
    if not _is_block(node):
        return None
    return Part(tuple(filter(None, normalise(text_of(node)).split("\n"))), _name(node), setting)
