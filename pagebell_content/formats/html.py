"""Read what the selectors match in an HTML page, less what is removed."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from operator import attrgetter
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from pagebell_content.errors import CheckError, Retry
from pagebell_content.formats.challenge import is_challenge, short_text
from pagebell_content.formats.html_contains import marking
from pagebell_content.formats.html_limits import require_within_limits
from pagebell_content.formats.html_text import pieces, text_of
from pagebell_content.formats.html_writer import HtmlTextWriter
from pagebell_content.formats.json import parse_json, select_json
from pagebell_content.formats.request import ReadRequest, SelectedContent
from pagebell_content.limits import MAX_BASE_LENGTH, SizeBudget
from pagebell_content.selectors.matches import MatchedRegion, SelectorMatch, resolve
from pagebell_content.selectors.parsing import Selector

if TYPE_CHECKING:
    from pagebell_content.formats.html_xpath import XPathTree

_Picks = list[SelectorMatch[LexborNode]]


def read_html(markup: str, request: ReadRequest) -> SelectedContent:
    page = HtmlPage(markup, request)
    # Everything is matched before anything is removed, so `:nth-child` means what it does in a browser.
    found = [page.find(selector) for selector in request.selectors] or [page.whole()]
    blank = not all(found) and not page.has_words()
    kept = page.remove(request.remove, found)
    texts = [page.texts(picks) if any_ else None for picks, any_ in zip(kept, found, strict=True)]
    outer = "\n".join(page.source(pick) for picks in kept for pick in picks) if request.keep_markup else None
    indented = bool(request.selectors) and all(selector.language == "json" for selector in request.selectors)
    return SelectedContent(texts, outer, indented, blank)


def fragment_text(markup: str, request: ReadRequest) -> str:
    """Return the text of the HTML inside a feed, or of that made from a Word file."""
    root = parse_html(markup).root
    assert root is not None
    if request.words_only:
        return text_of(root)
    return HtmlTextWriter(root, lambda: request.url, request.output == "links").text(root)


def parse_html(markup: str) -> LexborHTMLParser:
    encoded = markup.encode(errors="ignore")
    require_within_limits(markup, encoded)
    return LexborHTMLParser(encoded, scripting=True, options=LexborDocumentOptions.WO_EVENTS)


def _base_address(tree: LexborHTMLParser, url: str) -> str:
    base = tree.css_first("base[href]")
    resolved = resolve(url, base.attrs.get("href") or "") if base else url
    # Every link repeats the base, so an absurd one would multiply the page.
    return resolved if len(resolved) <= MAX_BASE_LENGTH else url


def _region(picks: _Picks) -> MatchedRegion[LexborNode]:
    return MatchedRegion(picks, attrgetter("parent"), attrgetter("mem_id"))


class HtmlPage:
    """A parsed page to select from. Parsing raises CheckError for a bot challenge, or beyond a limit."""

    def __init__(self, markup: str, request: ReadRequest) -> None:
        self.tree = parse_html(markup)
        text = short_text(self.tree)
        self.is_short = text is not None
        """Whether the page has so little text that it was searched for the signs of a challenge."""
        if text is not None and is_challenge(self.tree, text):
            raise CheckError("challenge", "the site answered with a bot challenge", Retry.TRANSIENT)
        assert self.tree.root is not None
        self.root = self.tree.root
        self._request = request
        self._budget = SizeBudget()
        # This refers to the tree and not to `self`, so that no cycle keeps a parsed page in memory.
        self._base = cache(partial(_base_address, self.tree, request.url))

    @property
    def base_address(self) -> str:
        """What the page's links are relative to."""
        return self._base()

    def whole(self) -> _Picks:
        return [SelectorMatch(self.root if self._request.output == "source" else self.tree.body or self.root)]

    def find(self, selector: Selector) -> _Picks:
        if selector.language == "json":
            return self._find_in_data(selector)
        if selector.language == "xpath":
            return self._xpath_tree.find(selector.query)
        with marking(self.root, selector.needles):
            # lexbor returns an element once for each part of a list that matches it.
            nodes = {node.mem_id: node for node in self.tree.css(selector.marked)}.values()
        if selector.attribute is None:
            return [SelectorMatch(node) for node in nodes]
        name = selector.attribute.lower()
        return [SelectorMatch(node, node.attrs.get(name) or "", name) for node in nodes if name in node.attrs]

    def remove(self, rules: Sequence[Selector], found: list[_Picks]) -> list[_Picks]:
        """Erase what the `remove` selectors match, and return the found matches that are left."""
        unwanted = [pick for rule in rules if rule.language != "json" for pick in self.find(rule)]
        if unwanted:
            self._base()  # It is read now, since the base element may be among them.
        gone = _region(unwanted)
        kept = [[pick for pick in _region(picks).distinct(picks) if pick.node not in gone] for picks in found]
        for pick in unwanted:
            if pick.node is not None and pick.attribute and pick.attribute in pick.node.attrs:
                del pick.node.attrs[pick.attribute]
        for node in gone.outermost():
            if node.mem_id != self.root.mem_id:
                node.decompose(recursive=False)
        return kept

    def text(self, pick: SelectorMatch[LexborNode]) -> str:
        if pick.node is None or pick.value is not None or self._request.output == "source":
            return self.source(pick)
        if self._request.words_only:
            return self._budget.take(text_of(pick.node))
        # A logo and a spinner are not yet the page that its scripts will write.
        if pick.node.tag in ("html", "body") and not self.has_words() and self.tree.css_first("script"):
            return ""
        return self._budget.take(self.writer.text(pick.node))

    def texts(self, picks: _Picks) -> str:
        """Join the matches' texts. Among others with words, an empty cell keeps its place as a bar."""
        texts = list(map(self.text, picks))
        if not self._request.words_only and any(map(str.strip, texts)):
            for index, pick in enumerate(picks):
                if pick.node and pick.value is None and pick.node.tag in ("td", "th"):
                    texts[index] = texts[index] if texts[index].strip() else "|"
        return "\n".join(texts)

    def has_words(self) -> bool:
        return any(piece.strip() for piece in pieces(self.root))

    @cached_property
    def writer(self) -> HtmlTextWriter:
        return HtmlTextWriter(self.root, self._base, self._request.output == "links")

    def source(self, pick: SelectorMatch[LexborNode]) -> str:
        if pick.node is None or pick.value is not None:
            return self._budget.take(pick.value_text(self._base()))
        return self._budget.take(pick.node.html or "")

    def _find_in_data(self, selector: Selector) -> _Picks:
        """Run a JSONPath on the page's JSON blocks, such as JSON-LD."""
        blocks = self.tree.css('script[type*="json" i]')
        if not blocks:
            raise selector.misfit("HTML without JSON blocks", "use CSS or an XPath")
        values = [value for block in blocks for value in values_in(block.text())]
        [text] = select_json(values, [selector], self._request.remove)
        return [] if text is None else [SelectorMatch(None, text)]

    @cached_property
    def _xpath_tree(self) -> "XPathTree":
        from pagebell_content.formats.html_xpath import XPathTree

        return XPathTree(self.root)


def values_in(block: str) -> list[object]:
    try:
        return parse_json(block, declared=False) or []
    except CheckError:
        return []  # One broken block says nothing about the others.
