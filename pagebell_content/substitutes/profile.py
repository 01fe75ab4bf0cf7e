"""Describe a page by what shows whether it is still the same page: its address, headlines and content."""

import re
from functools import cached_property
from itertools import pairwise
from urllib.parse import unquote, urljoin, urlsplit

from pagebell_content.diff.compare import UNSPACED
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.focus.regions import find_furniture
from pagebell_content.focus.vocabulary import CONSENT_BUTTON
from pagebell_content.formats.html import parse_html
from pagebell_content.formats.language import page_language
from pagebell_content.formats.readers import SniffedPage
from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.page import Page
from pagebell_content.substitutes.vocabulary import (
    ABOUT_THE_SITE,
    COMMON_WORDS,
    KNOWN_LANGUAGES,
    SEARCH,
    SERVER_PAGE,
    WORDS,
    Kind,
)

MAX_TEXT = 200_000
"""So many characters of a page are compared."""

_WORD = lazy_regex(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_TAG = lazy_regex(r"<[^<>]*>")
_ROOT_TAG = lazy_regex(r"<(?:[\w.-]+:)?(\w+)")
_INDEX = lazy_regex(r"(?:index|default|home(?:page|_\w+)?|start(?:seite|page)?|accueil|in[ií]cio)(?:\.\w+)?")
_SEARCH_TERM = lazy_regex(r"(?:^|&)(?:q|s|query|search|keywords?|searchterm)=[^&/]+(?:&|$)")
_LANGUAGE = lazy_regex(r"[a-z]{2}(?:[-_][a-z]{2})?")


class Address:
    """The parts of a URL that tell one page from another."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url.lower())
        self.host = (parts.hostname or "").removeprefix("www.")
        self.path = unquote(parts.path).partition(";")[0]
        self.query = unquote(unquote(parts.query))
        self.steps = [step for step in self.path.split("/") if step and not _INDEX.fullmatch(step)]

    @property
    def is_home(self) -> bool:
        return len(self.steps) <= 2 and all(map(_LANGUAGE.fullmatch, self.steps))

    @property
    def names(self) -> set[str]:
        """The subdomains, and the steps of the path without their extensions."""
        parts = [*self.host.split(".")[:-2], *(step.partition(".")[0] for step in self.steps)]
        return {re.sub("[-_]", "", part) for part in parts}

    @property
    def is_search(self) -> bool:
        return bool(self.names & SEARCH or _SEARCH_TERM.search(self.query))

    def is_same_page(self, other: "Address") -> bool:
        """A query tells pages apart only on the home page, as in `/?p=12`."""
        same_path = (self.host, self.steps) == (other.host, other.steps)
        return same_path and (bool(self.steps) or bool(self.query) == bool(other.query))


class PageProfile:
    """A page in any format. Each fact is worked out when it is first needed, and may raise CheckError."""

    def __init__(self, page: Page) -> None:
        self.sniffed = SniffedPage(page)
        self.format = self.sniffed.format.name
        self.address = Address(page.url)
        self._html = parse_html(self.sniffed.html if self.format == "html" else "")

    def has(self, selector: str) -> bool:
        return self._html.css_first(selector) is not None

    @property
    def is_document(self) -> bool:
        """Whether the page has a title, a heading or a paragraph, unlike the output of a failing program."""
        return self.format != "text" and (self.format != "html" or self.has("title, h1, h2, p"))

    @property
    def is_a_server_page(self) -> bool:
        headlines = (self.title, *self.texts_of("h1")[:1], *self.texts_of("h1 + p")[:1])
        return any(SERVER_PAGE.match(each.lower()) for each in headlines)

    @property
    def is_in_a_known_language(self) -> bool:
        """Whether an error of this site would be recognised by its words."""
        language = page_language(self.sniffed.page).lower().partition("-")[0]
        return (
            language in KNOWN_LANGUAGES or len(COMMON_WORDS.findall(" ".join(self.lines[:500]).lower())) > 5
        )

    def texts_of(self, selector: str) -> list[str]:
        return [_tidy(node.text(separator=" ")) for node in self._html.css(selector)[:100]]

    @cached_property
    def title(self) -> str:
        """The title of HTML, or the name of the root element of XML."""
        if self.format == "xml":
            return root[1] if (root := _ROOT_TAG.search(self.sniffed.text)) else ""
        return "".join(self.texts_of("title:not(svg title)")[:1])[:300]

    @cached_property
    def lines(self) -> list[str]:
        """Every visible text. A document such as a PDF is not read, and has none."""
        if self.format == "html":
            return list(map(_tidy, self._tree.texts))
        text = self.sniffed.text[:MAX_TEXT] if self.format in ("json", "xml", "text") else ""
        return list(filter(None, map(_tidy, _TAG.sub("\n", text).split("\n"))))

    @cached_property
    def content(self) -> list[str]:
        """The texts outside the page's furniture."""
        if self.format != "html":
            return self.lines
        around = {index for element in self._furniture for index in range(*element.span)}
        return [line for index, line in enumerate(self.lines) if index not in around]

    def content_beyond(self, other: "PageProfile | None") -> list[str]:
        known = set(other.lines if other else ())
        return [line for line in self.content if line not in known]

    @cached_property
    def headings(self) -> list[str]:
        """The first headings of the content, highest rank first, or else its first line."""
        found = (each for each in self._tree.headings if each.tag[0] == "h" and self._is_content(each))
        ranked = [_tidy(self._tree.text(each)) for each in sorted(found, key=lambda each: each.tag)[:3]]
        # The heading that the title starts with is the page's own, and one above it is the site's name.
        return sorted(ranked, key=lambda each: not self.title.startswith(each)) or self.content[:1]

    @cached_property
    def canonical(self) -> Address | None:
        link = self._html.css_first("link[rel=canonical i][href]")
        return Address(urljoin(self.sniffed.page.url, link.attrs.get("href"))) if link else None

    @cached_property
    def has_consent_button(self) -> bool:
        values = (node.attrs.get("value") or "" for node in self._html.css("input[type=submit]"))
        return any(map(CONSENT_BUTTON.match, [*self.texts_of("button, a"), *values]))

    def has_in_content(self, selector: str) -> bool:
        return self.count_in_content(selector) > 0

    def count_in_content(self, selector: str) -> int:
        found = {node.mem_id for node in self._html.css(selector)}
        return sum(self._is_content(each) for each in self._tree.elements if each.node.mem_id in found)

    @cached_property
    def _tree(self) -> DomTree:
        return DomTree(self._html)

    @cached_property
    def _furniture(self) -> set[Element]:
        return {each for each, region in find_furniture(self._tree).items() if region != "content"}

    def _is_content(self, element: Element) -> bool:
        return not any(each in self._furniture or "hidden" in each.attributes for each in element.lineage())


def share_kept(old: list[str], new: list[str]) -> float:
    """Return the share of the old texts' pairs of words that the new texts have too."""
    before = word_pairs(old)
    return len(before & word_pairs(new)) / len(before) if before else 0


def says_nothing_else(headline: str, kind: Kind, particle: int = 3) -> bool:
    """Return whether at most a particle is left of the headline without its telling words."""
    return len("".join(words_of(ABOUT_THE_SITE.sub("", WORDS[kind].sub("", headline))))) <= particle


def words_of(text: str) -> list[str]:
    return _WORD.findall(text[:MAX_TEXT].lower())


def word_pairs(lines: list[str]) -> set[tuple[str, ...]]:
    words = words_of(" ".join(lines))
    return set(pairwise(words)) or {(word,) for word in words}


def _tidy(text: str) -> str:
    return " ".join(text.replace("’", "'").split())
