"""Cut a product page into the lines that a reader sees, and keep those that are about its own product."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from msgspec import Struct
from selectolax.lexbor import LexborNode

from pagebell_content.formats.html_styles import PageStyles
from pagebell_content.formats.html_text import EDGES, UNSEEN, pieces
from pagebell_content.price.amounts import CURRENCY, SEAM, SUPERSCRIPTS
from pagebell_content.price.html import is_old, name_words, raised_cents
from pagebell_content.price.products import PageIdentity
from pagebell_content.word_sets import names

MAX_NODES = 60_000
MAX_LINE = 300
_MAX_ANCESTORS = 30
_CARD_LINES = 14
_MAX_LINES_BELOW = 250

_SKIPPED = UNSEEN | names("nav footer svg option dialog textarea")
_HEADINGS = names("h1 h2 h3 h4 h5 h6")
_BUTTON_WORDS = names("btn button")
_SALE_WORDS = names("sale special discounted reduced final now")
_FURNITURE = names(
    """related recommended recommendations recommendation recs upsell upsells crosssell crosssells cross
    similar recently viewed accessories complementary sponsored carousel minicart modal popup popover
    tooltip newsletter cookie breadcrumb breadcrumbs footer navbar announcement advert ads facet facets
    refinement refinements"""
)
_OTHER_PRODUCTS = re.compile(
    r"related|similar|also (?:like|bought|viewed)|you (?:may|might)|bought together|recently viewed"
    r"|recommended (?:products|items|for you)|recommendations|we recommend|accessories|ähnliche|kauften auch"
    r"|zubehör|empfehl|similaires|aimerez|relacionad|también|correlati|simili"
    r"|gerelateerd|podobn|похожие|関連|おすすめ|推荐"
    r"|(?:other|more) (?:sellers|buying)|andere (?:verkäufer|anbieter)|autres vendeurs|otros vendedores"
    r"|zusammen gekauft|achetés ensemble|comprados juntos|comprati insieme",
    re.I,
)
_PICTURE = re.compile(r"\.(?:jpe?g|png|webp|gif|avif)\b|/images?/", re.I)
_SIGN = re.compile(CURRENCY)
_DIGIT = re.compile(r"\d[\d.,]*")
_PRICE = re.compile(rf"\d[{SUPERSCRIPTS}]*\W{{0,4}}(?:{CURRENCY})|(?:{CURRENCY})\W{{0,2}}\d")
_NUMBER = re.compile(rf"\d[\d.,' {SUPERSCRIPTS}]*[-–]?")


class OutlineElement(Struct, eq=False):
    """An element, with the span of the lines in it."""

    node: LexborNode
    parent: "OutlineElement | None"
    words: frozenset[str]
    """The words of its class names, its id and the like."""
    start: int
    end: int = 0
    has_title: bool = False
    is_old: bool = False
    is_button: bool = False
    link: int | None = None
    """The line of the first link to another page in it."""
    has_teaser: bool = False
    """Whether such a link is a picture or a heading."""

    def ancestry(self) -> Iterator["OutlineElement"]:
        """Yield this box and those around it, short of the one that also holds the title."""
        box: OutlineElement | None = self
        for _ in range(_MAX_ANCESTORS):
            if box is None or box.has_title:
                return
            yield box
            box = box.parent


class OutlineLine(Struct, eq=False):
    number: int
    box: OutlineElement
    """The element of its first price or number, or else of its first word."""
    text: str = ""
    old: str = ""
    """What is struck out in it, which is no part of `text`."""
    reduced: str = ""
    """The part of `text` that is marked as a sale price."""
    distance: int = 0
    """The number of the product's lines since the title, which is negative above it."""

    def words(self, levels: int) -> set[str]:
        return {word for box in islice(self.box.ancestry(), levels) for word in box.words}

    @property
    def scope(self) -> int:
        """The size in lines of the smallest element that holds both this line and the title."""
        *_, box = self.box, *self.box.ancestry()
        box = box if box.has_title else box.parent or box
        return box.end - box.start

    @property
    def is_heading(self) -> bool:
        return any(box.node.tag in _HEADINGS for box in islice(self.box.ancestry(), 2))

    @property
    def button(self) -> OutlineElement | None:
        return next((box for box in islice(self.box.ancestry(), 4) if box.is_button), None)


class ProductOutline:
    """The title of a page's product, and its lines. Without a title there are none."""

    def __init__(self, root: LexborNode, styles: PageStyles, identity: PageIdentity) -> None:
        self._styles, self._identity = styles, identity
        self._all: list[OutlineLine] = []
        self._is_open = False
        self._title_line: int | None = None
        self._root, self._title = root, _find_title(root, styles, identity.headings)
        self.title = _start_of(self._title) if self._title else ""
        self.may_show_hidden = styles.is_partial

    @cached_property
    def lines(self) -> list[OutlineLine]:
        if self._title is None:
            return []
        self._walk(self._title)
        return [] if self._title_line is None else self._own_lines(self._title_line)

    def has(self, node: LexborNode) -> bool:
        """Return whether the element holds one of the product's lines, or stands in one."""
        own = {box.node.mem_id for line in self.lines for box in line.box.ancestry()}
        return node.mem_id in own or (node.parent is not None and node.parent.mem_id in own)

    def _walk(self, title: LexborNode) -> None:
        """Write the lines from the start of the page's content to well below the title."""
        path = _path_to(title)
        holders, content = {node.mem_id for node in path}, _content_in(path[:-1])
        stack = [
            (
                self._root.iter(include_text=True),
                OutlineElement(self._root, None, frozenset(), 0, has_title=True),
            )
        ]
        for _ in range(MAX_NODES):
            if not stack or (
                self._title_line is not None and len(self._all) > self._title_line + _MAX_LINES_BELOW
            ):
                break
            children, box = stack[-1]
            if (node := next(children, None)) is None:
                self._close(stack.pop()[1])
            elif content and node.mem_id not in holders:
                continue
            elif node.is_text_node:
                self._write(node.text_content or "", box)
            elif node.is_element_node and (inner := self._open(node, box, node.mem_id in holders)):
                content = None if node.mem_id == content else content
                if node.mem_id == title.mem_id:
                    self._title_line = inner.start
                if cents := raised_cents(node, inner.words):
                    self._is_open = bool(self._all)
                    self._write(cents, inner)
                else:
                    stack.append((node.iter(include_text=True), inner))
        for _, box in reversed(stack):
            self._close(box)

    def _open(self, node: LexborNode, parent: OutlineElement, has_title: bool) -> OutlineElement | None:
        tag, attributes = node.tag or "", node.attrs
        # A page that is hidden as a whole is only waiting for its scripts.
        if not has_title and (tag in _SKIPPED or self._styles.hides(node)):
            return None
        words = name_words(node)
        is_dialog = attributes.get("role") in ("dialog", "navigation", "banner")
        if not has_title and (is_dialog or words & _FURNITURE or (tag == "header" and self._is_top(parent))):
            return None
        box = OutlineElement(node, parent, words, len(self._all), has_title=has_title)
        box.is_old = not has_title and (parent.is_old or is_old(node) or self._styles.strikes(node))
        kind = attributes.get("type") if tag == "input" else None
        box.is_button = (
            tag == "button" or kind in ("submit", "button", "image") or attributes.get("role") == "button"
        )
        box.is_button |= bool(words & _BUTTON_WORDS) and (tag == "a" or not words & {"buttons", "group"})
        self._is_open &= not _breaks_line(box)
        if tag == "a" and self._leads_away(attributes.get("href") or ""):
            box.link = len(self._all) - (self._is_open and not has_price(self._all[-1].text))
            box.has_teaser = parent.node.tag in _HEADINGS or node.css_first("img,h2,h3,h4") is not None
        if kind and box.is_button:
            self._write(attributes.get("value") or attributes.get("alt") or "", box)
        return box

    def _is_top(self, parent: OutlineElement) -> bool:
        return parent.has_title and self._title_line is None and parent.node.tag not in ("main", "article")

    def _close(self, box: OutlineElement) -> None:
        box.end = len(self._all)
        self._is_open &= not _breaks_line(box)
        if box.parent and box.link is not None:
            box.parent.link = box.link if box.parent.link is None else box.parent.link
            box.parent.has_teaser |= box.has_teaser

    def _leads_away(self, address: str) -> bool:
        is_page = (
            address and not address.startswith(("#", "?", "javascript:")) and not _PICTURE.search(address)
        )
        return bool(is_page) and not self._identity.has_path_of(address[:2_000])

    def _write(self, text: str, box: OutlineElement) -> None:
        if not self._is_open:
            if not text.strip():
                return
            self._all.append(OutlineLine(len(self._all), box))
            self._is_open = True
        line, text = self._all[-1], re.sub(r"\s+", " ", text[: 10 * MAX_LINE])
        if box.is_old:
            line.old = f"{line.old} {text}"[:MAX_LINE]
            text = " "
        elif any(map(str.isdecimal, text)) and len(line.text) < MAX_LINE and not has_price(line.text):
            line.box = box if has_price(line.text[-5:] + text) or not _DIGIT.search(line.text) else line.box
        if len(line.text) < MAX_LINE:
            if any(each.words & _SALE_WORDS for each in islice(box.ancestry(), 2)):
                line.reduced += text
            line.text += SEAM * (line.text[-1:].isdecimal() and text[:1].isdecimal()) + text

    def _own_lines(self, title_line: int) -> list[OutlineLine]:
        priced = {
            box
            for line in self._all
            if has_price(line.text) or _SIGN.fullmatch(line.text.strip())
            for box in line.box.ancestry()
        }
        alike = Counter(_kind(box) for box in priced if box.link is not None or self._is_headed(box))
        own: list[OutlineLine] = []
        skip_to = 0
        for line in self._all:
            line.text = " ".join(line.text.split())
            boxes = list(line.box.ancestry())
            heading = next((box for box in boxes[:3] if box.node.tag in _HEADINGS), None)
            if (
                heading
                and line.number >= skip_to
                and len(line.text) < 60
                and _OTHER_PRODUCTS.search(line.text)
            ):
                section = next((box for box in boxes if box.end > heading.end), None)
                skip_to = section.end if section else len(self._all) * (line.number > title_line)
            if line.number >= skip_to and not any(
                box in priced and self._is_card(box, alike) for box in boxes
            ):
                _append(own, line)
        title = sum(line.number < title_line for line in own)
        for place, line in enumerate(own):
            line.distance = place - title
        return own

    def _is_card(self, box: OutlineElement, alike: Counter[tuple[object, ...]]) -> bool:
        """Return whether a box with a price presents another product, by a link or a heading of its own."""
        if box.end - box.start > _CARD_LINES:
            return False
        if box.link is None:
            return self._is_headed(box) and (box.node.tag in ("li", "article") or alike[_kind(box)] > 1)
        if box.node.tag in ("a", "li", "article") or alike[_kind(box)] > 1:
            return box.has_teaser or box.link <= box.start
        # A linked picture with no name between it and the price is the logo of a brand.
        is_named = box.start < box.end and not has_price(self._all[box.start].text)
        return box.has_teaser and box.link <= box.start and is_named

    def _is_headed(self, box: OutlineElement) -> bool:
        return (
            box.end - box.start > 1
            and (first := self._all[box.start]).is_heading
            and not has_price(first.text)
        )


def _append(lines: list[OutlineLine], line: OutlineLine) -> None:
    """Add the line, or join it to the last where the two are a number and its currency."""
    last = lines[-1].text if lines else ""
    if _SIGN.fullmatch(last) and _NUMBER.fullmatch(line.text):
        line.text = f"{lines.pop().text} {line.text}"
    if _NUMBER.fullmatch(last) and _SIGN.fullmatch(line.text):
        lines[-1].text += f" {line.text}"
    else:
        lines.append(line)


def has_price(text: str) -> bool:
    """Return whether a number in the text has a currency."""
    near = (text[max(0, found.start() - 7) : found.end() + 9] for found in _DIGIT.finditer(text))
    return any(map(_PRICE.search, near))


def _path_to(node: LexborNode) -> list[LexborNode]:
    path = [node]
    while (parent := path[-1].parent) is not None and parent.is_element_node:
        path.append(parent)
    return path[::-1]


def _content_in(ancestors: list[LexborNode]) -> int | None:
    """Return the id of the `main` element among the title's ancestors, or of the body's part that has it."""
    mains = (node for node in ancestors[1:] if node.tag == "main" or node.attrs.get("role") == "main")
    parts = (node for node in ancestors[2:3] if node.tag != "header")
    return next((node.mem_id for node in (*mains, *parts)), None)


def _breaks_line(box: OutlineElement) -> bool:
    tag = box.node.tag or ""
    return box.is_button or tag == "label" or "\n" in EDGES.get(tag, ("",))[0] or "badge" in box.words


def _kind(box: OutlineElement) -> tuple[object, ...]:
    return box.parent, box.node.tag, *(box.node.attrs.get("class") or "").split()[:1]


def _find_title(root: LexborNode, styles: PageStyles, headings: tuple[str, ...]) -> LexborNode | None:
    """Return the heading that is most like the names by which the page calls itself."""
    known = {each for heading in headings for each in _trigrams(heading)}

    def likeness(node: LexborNode) -> tuple[float, bool]:
        own = _trigrams(_start_of(node))
        is_logo = node.css_first('a[href="/"]') is not None or "logo" in name_words(node)
        return -1 if is_logo else len(own & known) - len(own - known) / 2, not styles.hides(node)

    firsts = [node for node in root.css("h1")[:30] if _start_of(node)]
    best = max(firsts, key=likeness, default=None)
    if best and any(_trigrams(_start_of(best)[:12]) <= _trigrams(each[:30]) for each in headings):
        return best
    others = root.css('h2, h3, [itemprop="name"], [class*="title" i], [class*="name" i]')[:200]
    other = max(others, key=likeness, default=None)
    if other and likeness(other)[0] > max(len(known) / 4, 2 * likeness(best)[0] if best else 0):
        return other
    return best if best and likeness(best)[0] > 0 else next(iter(firsts), None)


def _start_of(node: LexborNode) -> str:
    return " ".join("".join(piece[:MAX_LINE] for piece in islice(pieces(node), 60)).split())[:MAX_LINE]


def _trigrams(text: str) -> set[str]:
    letters = re.sub(r"\W+", "", text.casefold())
    return {letters[start : start + 3] for start in range(len(letters) - 2)}
