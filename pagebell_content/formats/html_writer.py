"""Write the text that is watched: an element's words, with marks for what a reader sees besides them.

Cells are parted by `|`, labels stand in `[…]`, and struck-out words in `~~…~~`. Lines break as they do in the
words alone.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from selectolax.lexbor import LexborNode

from pagebell_content.formats.html_labels import Attributes, label_of, masked_mail
from pagebell_content.formats.html_styles import struck_by_style
from pagebell_content.formats.html_text import (
    EDGES,
    NO_EDGES,
    VALUE_ATTRIBUTES,
    button_label,
    pieces,
    text_of,
)
from pagebell_content.hashing import sha256
from pagebell_content.selectors.matches import link_text
from pagebell_content.word_sets import names

MAX_COLUMNS = 100
"""Merged cells are followed across so many columns."""
STRUCK_ANCESTORS = 4
_FEW_ELEMENTS = 20
UNSHOWN = "data-pagebell-unshown"
"""The attribute of an element whose text the browser has left out, so that it gives no label either."""

# Unicode reserves these characters for a program's own use. They stand in the text until it is finished.
TRACER = "\ufdd0[0-9]{0,6}\ufdd1"
"""The pattern of what a caller may put between nodes to find them in the text. It moves no mark."""
_BAR, _ROW_END, _STRIKE, _UNSTRIKE = "\ufdd2\ufdd3\ufdd4\ufdd5"
_WORD = r"[^\s\ufdd0-\ufdd5]+"
_WORDS_OF_A_LINE = re.compile(rf"{TRACER}|({_WORD}(?:(?:[^\S\n]|{TRACER})+{_WORD})*)")
_STRIKE_EDGE = re.compile(f"([{_STRIKE}{_UNSTRIKE}])")
_STRIKE_GAP = re.compile(f"{_UNSTRIKE}( *){_STRIKE}")
_BARS_AND_GAPS = re.compile(rf"{_BAR}(?:[\s{_BAR}]|{TRACER})*")
_BARS = re.compile(f"{_BAR}+")
_ONLY_BARS = re.compile(rf"^(?:[^\S\n]|{TRACER})*{_BAR}(?:[^\S\n]|[{_BAR}{_ROW_END}]|{TRACER})*$", re.M)

_STRUCK_TAGS = names("del s strike")
_STRUCK_CLASSES = names(
    "line-through text-decoration-line-through strike strikethrough strike-through struck"
)
_CELL_ROLES = names("cell gridcell columnheader rowheader")
_NOTABLE_TAGS = _STRUCK_TAGS | names("td th tr img svg input progress meter joomla-hidden-mail")
_NOTABLE_ATTRIBUTES = names("hidden role aria-label title data-cfemail")
_NOTABLE = f"""{",".join(_NOTABLE_TAGS)}, [{"],[".join(_NOTABLE_ATTRIBUTES)}], [text], span[id^=cloak],
    [style*=line-through i], [class*=line-through], [class*=strike], [class*=struck]"""
"""Finds each element that may add more to the text than its tag's edges, so that the others cost little."""
_PANEL_NAME = re.compile(r"accordion|collaps|(?<![a-z])tabs?[_-]*(?:pane|content|body)|faq", re.I)
_POPUP_ROLES = names("dialog alertdialog alert status menu listbox tooltip")
_OPENER = "[aria-expanded], [aria-controls], [role=tab], [data-toggle], [data-bs-toggle], a[href^='#']"
IMAGE_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-srcset", "src", "srcset", "poster")
OPENER_TARGETS = ("aria-controls", "href", "data-target", "data-bs-target")


class _Grid:
    """Follows the columns through the rows of one table."""

    def __init__(self) -> None:
        self._row_id = self._row = self._column = self._width = 0
        self._taken_until: dict[int, int] = {}

    def bars(self, row_id: int, attributes: Attributes) -> str:
        """Return a bar for each column between the start of the last cell and that of this one."""
        if row_id != self._row_id:
            self._row_id, self._row, self._column, self._width = row_id, self._row + 1, 0, 0
        bars = _BAR * self._width
        self._column += self._width
        while self._taken_until.get(self._column, 0) > self._row:
            self._column += 1
            bars += f" {_BAR}"
        self._width = min(_span(attributes.get("colspan")), MAX_COLUMNS)
        if (height := _span(attributes.get("rowspan"))) > 1:
            columns = range(self._column, min(self._column + self._width, MAX_COLUMNS))
            self._taken_until.update(dict.fromkeys(columns, self._row + height))
        return f" {bars} "


class HtmlTextWriter:
    """Writes elements of one page. With `links`, each link is followed by its address.

    `base` gives the address that links are relative to. It is asked for late, since that is a search.
    """

    def __init__(self, root: LexborNode, base: Callable[[], str], links: bool) -> None:
        self._base = base
        self._root = root
        self._links = links
        self._struck_by_style = struck_by_style(root)
        self._grids: defaultdict[int, _Grid] = defaultdict(_Grid)

    def text(self, match: LexborNode) -> str:
        """Return the element's text, even if it is hidden. If it has none, return its media's addresses."""
        attributes = match.attributes
        if match.tag in VALUE_ATTRIBUTES:
            text = text_of(match).strip() or label_of(match, attributes)
        else:
            self._grids.clear()
            words = pieces(match, self._edges, self._notable_in(match))
            text = self.own_words(match, attributes) + "".join(words)
            text = masked_mail(match, attributes) or text
        if any(self._is_struck(each, each.attributes) for each in _nearest(match)):
            text = _STRIKE + text + _UNSTRIKE
        text = _with_bars(_with_strikes(text))
        if match.tag != "body" and (not text or text.isspace()):
            text = "\n".join(self._image_addresses(match))
        return text + self._address(match, attributes)

    def own_words(self, node: LexborNode, attributes: Attributes) -> str:
        """Return the element's label as it stands in the text."""
        if not (label := label_of(node, attributes)) or UNSHOWN in attributes:
            return ""
        # Scripts replace emoji with images of them, which must read the same.
        is_emoji = not label.isascii() and not any(map(str.isalnum, label))
        return label if is_emoji else f" [{' '.join(label.split())}] "

    def is_hidden(self, node: LexborNode, attributes: Attributes) -> bool:
        """Return whether the element is hidden, and is not a tab or a section that a click would open."""
        if attributes.get("hidden", "until-found") == "until-found":
            return False
        if attributes.get("role") in _POPUP_ROLES:
            return True
        return not (
            attributes.get("role") in ("tabpanel", "region")
            or "aria-labelledby" in attributes
            or _PANEL_NAME.search(attributes.get("class") or "")
            or _follows_opener(node)
            or attributes.get("id") in self._opened_ids
        )

    @cached_property
    def _opened_ids(self) -> set[str]:
        targets = (
            opener.attrs.get(name) or "" for opener in self._root.css(_OPENER) for name in OPENER_TARGETS
        )
        return {each.removeprefix("#") for target in targets for each in target.split()}

    def _notable_in(self, match: LexborNode) -> set[int] | None:
        """Return the elements that `_edges` must see, or None for all, if they are too few for a search."""
        if len(list(islice(match.traverse(), _FEW_ELEMENTS))) < _FEW_ELEMENTS:
            return None
        found = match.css(_NOTABLE + ",a" * self._links)
        return self._struck_by_style.union(node.mem_id for node in found)

    def _edges(self, node: LexborNode, tag: str) -> tuple[str, str | None]:
        attributes = node.attributes
        before, after = EDGES.get(tag, NO_EDGES)
        if tag in _NOTABLE_TAGS or not _NOTABLE_ATTRIBUTES.isdisjoint(attributes):
            if self.is_hidden(node, attributes):
                return "", None
            role = attributes.get("role")
            if (tag in ("td", "th") or role in _CELL_ROLES) and (row := node.parent) and (rows := row.parent):
                before += self._grids[rows.mem_id].bars(row.mem_id, attributes)
            elif tag == "tr" or role == "row":
                after = _ROW_END + after
            before += button_label(node) if tag == "input" else ""
            before += self.own_words(node, attributes)
        if self._links:
            after = self._address(node, attributes) + after
        if self._is_struck(node, attributes):
            before, after = before + _STRIKE, _UNSTRIKE + after
        may_be_mail = (
            "data-cfemail" in attributes or "text" in attributes or (tag == "span" and "id" in attributes)
        )
        if may_be_mail and UNSHOWN not in attributes and (mail := masked_mail(node, attributes)):
            return before + mail + after, None
        return before, after

    def _is_struck(self, node: LexborNode, attributes: Attributes) -> bool:
        return (
            node.tag in _STRUCK_TAGS
            or node.mem_id in self._struck_by_style
            or "line-through" in (attributes.get("style") or "").lower()
            or not _STRUCK_CLASSES.isdisjoint((attributes.get("class") or "").split())
        )

    def _address(self, node: LexborNode, attributes: Attributes) -> str:
        address = attributes.get("href") if self._links and node.tag == "a" else None
        return f" <{link_text(self._base(), address)}> " if address else ""

    def _image_addresses(self, match: LexborNode) -> Iterator[str]:
        whole = (
            match.parent if match.tag == "img" and match.parent and match.parent.tag == "picture" else match
        )
        for image in whole.css(f":is(img, source, video, audio):not([{UNSHOWN}])"):
            if {image.attrs.get("width"), image.attrs.get("height")} <= {"0", "1"}:
                continue  # A counter's address is new on every visit.
            # Until a lazy image is loaded, `src` is a placeholder.
            sources = map(image.attrs.get, IMAGE_SOURCES)
            source = next(filter(None, sources), "")
            if source.startswith("data:"):
                yield f"Image with SHA-256 {sha256(source.encode())}"
            elif source:
                yield link_text(self._base(), source)


def _nearest(node: LexborNode | None) -> Iterator[LexborNode]:
    """Yield the element and a few of its ancestors. A longer search would be slow on deep pages."""
    for _ in range(1 + STRUCK_ANCESTORS):
        if node is None or not node.is_element_node:
            return
        yield node
        node = node.parent


def _span(written: str | None) -> int:
    return max(1, int(written)) if written and written.isdecimal() and len(written) < 6 else 1


def _follows_opener(node: LexborNode) -> bool:
    """Return whether the previous element is a button that expands something, or a heading with one."""
    before = node.prev
    for _ in range(5):
        if before is None or before.is_element_node:
            break
        before = before.prev
    near = [before, *islice(before.iter(), 3)] if before and before.is_element_node else []
    return any(
        each.is_element_node and "aria-expanded" in each.attrs and "aria-controls" not in each.attrs
        for each in near
    )


def _with_strikes(text: str) -> str:
    """Enclose the struck-out words of each line and cell, however their elements are nested or split."""
    if _STRIKE not in text:
        return text
    runs: list[list[str]] = [[]]
    depth = 0
    for part in _STRIKE_EDGE.split(_STRIKE_GAP.sub(r"\1", text)):
        if part in (_STRIKE, _UNSTRIKE):
            was_struck, depth = depth > 0, depth + (1 if part == _STRIKE else -1)
            runs += [[]] * (was_struck != (depth > 0))
        else:
            runs[-1].append(part)
    joined = list(map("".join, runs))
    joined[1::2] = (
        _WORDS_OF_A_LINE.sub(lambda m: f"~~{m[1]}~~" if m[1] else m[0], run) for run in joined[1::2]
    )
    return "".join(joined)


def _with_bars(text: str) -> str:
    """Put each bar on the line of the words that follow it, and leave none on a line without words."""
    if _BAR in text:
        text = _BARS_AND_GAPS.sub(
            lambda m: f"{m[0].replace(_BAR, '')} {' '.join(_BARS.findall(m[0]))} ", text
        )
        text = _ONLY_BARS.sub(lambda m: m[0].replace(_BAR, ""), text).replace(_BAR, "|")
    return text.replace(_ROW_END, "")
