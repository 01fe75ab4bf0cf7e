"""Measure a page: how much prose and how many links each element holds, and where the content starts."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

from pagebell_content.dom.naming import words
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.focus import vocabulary
from pagebell_content.protected import protected_kind

PARAGRAPH = 120
"""A text of so many characters is a paragraph, and no longer a label."""
MENU_ENTRY = 30
"""The links of a menu have at most so many characters on average. Headlines have more."""

_CONTROLS = ("button", "select", "label")
_ABOUT_OTHERS = re.compile(
    r"^(?:has|with|no|is|tag|category|product_tag|product_cat)[-_]|[:\[]"
    r"|(?i:(?:card|panel|table|post|entry|article|product|item|comment|job|event)[-_]*(?:head|foot))"
    r"|(?:btn|button|label|badge)-+(?:outline-)?(?:warning|alert)$"
)
"""Classes such as `has-sidebar`, `card-footer` and `btn-warning` say nothing about a role in the page."""
_HASH = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-|(?<![^\W_])(?:[^\W_]*\d[a-zA-Z][^\W_]*|[a-f]+\d{3,})")
"""The parts of a name that a program made up. They spell `ad` or `nav` by chance."""
_SYLLABLES = re.compile("[\u3400-\u9fff\uac00-\ud7a3]")
"""A Chinese or Korean character says as much as three letters do."""


class RunningTotal:
    """Sum a figure over the texts inside any element, in constant time."""

    def __init__(self, figures: Iterable[int]) -> None:
        self._before = [0, *accumulate(figures)]

    def __call__(self, element: Element) -> int:
        return self._before[element.end] - self._before[element.start]

    def before(self, element: Element) -> int:
        return self._before[element.start]


class PageLayout:
    def __init__(self, tree: DomTree) -> None:
        self.tree = tree
        self.root = tree.elements[0]
        self.shown = [element for element in tree.elements if element.start < element.end]
        self._alike = Counter(map(_signature, self.shown))
        self._count_texts()
        mains = (each for each in self.shown if each.tag == "main" or role_of(each) == "main")
        self.main = max(mains, key=self.length, default=None)
        titles = [each for each in tree.headings if each.tag == "h1" and self.prose(each)]
        in_main = (each for each in titles if self.main and holds(self.main, each))
        title = next(in_main, None) or next((each for each in titles if not _is_set_apart(each)), None)
        self.title_start = title.start if title else 0
        self.anchors = [each for each in (self.main, title) if each]
        """The main landmark and the page's title, which are content for certain."""
        first_prose = (each for each in self.shown if each.tag in ("p", "h2") and self.prose(each))
        self.start = min((each.start for each in self.anchors or first_prose), default=0)
        """The index of the first text of the content."""
        whole = self.main or self.root
        self.is_portal = self.headline_length(whole) > self.prose(whole)
        """Whether the page is there for its headlines, so that a box of them is no teaser."""

    def _count_texts(self) -> None:
        clickable: dict[Element | None, Element] = {}
        for element in self.shown:
            is_link = element.tag == "a" and "name" not in element.attributes
            if element.parent in clickable or is_link or element.tag in _CONTROLS:
                clickable[element] = clickable.get(element.parent, element)
        texts, labels = self.tree.texts, self.tree.labels
        in_control = [
            (text, clickable.get(owner)) for text, owner in zip(texts, self.tree.owners, strict=True)
        ]
        links = [each if each and each.tag == "a" else None for _, each in in_control]
        # A picture weighs next to nothing, or its label would make a card with a headline "mostly links".
        weights = [1 if n in labels else _weight(text) for n, text in enumerate(texts)]
        self.length = RunningTotal(weights)
        self.prose = RunningTotal(0 if control else weights[n] for n, (_, control) in enumerate(in_control))
        """The characters outside links and controls."""
        self.link_length = RunningTotal(weights[n] if link else 0 for n, link in enumerate(links))
        self._links = RunningTotal(link is not None and link.start == n for n, link in enumerate(links))
        worded = set(
            {link: n for n, link in reversed([*enumerate(links)]) if link and n not in labels}.values()
        )
        self._worded_links = RunningTotal(n in worded for n in range(len(texts)))
        self._count_targets([link if n in worded else None for n, link in enumerate(links)])
        self.facts = RunningTotal(map(_is_fact, texts))
        """The prices, stock levels and versions."""
        self.consent_buttons = RunningTotal(
            bool(control and vocabulary.CONSENT_BUTTON.match(text)) for text, control in in_control
        )
        self.cookie_mentions = RunningTotal("cookie" in text.lower() for text in texts)
        self.copyrights = RunningTotal(bool(vocabulary.COPYRIGHT.match(text)) for text in texts)

    def _count_targets(self, links: list[Element | None]) -> None:
        """Count the links to documents, and the long links to other pages. Each stands at its first text."""
        addresses = [link.attributes.get("href", "") if link else "" for link in links]
        lengths = [
            self.length(link) if link and "#" not in to else 0
            for link, to in zip(links, addresses, strict=True)
        ]
        self._documents = RunningTotal(bool(vocabulary.DOCUMENT.search(each)) for each in addresses)
        self._headlines = RunningTotal(length > MENU_ENTRY for length in lengths)
        self.headline_length = RunningTotal(length * (length > MENU_ENTRY) for length in lengths)

    def lists_documents(self, element: Element) -> bool:
        return 2 * self._documents(element) > self.links(element)

    def lists_headlines(self, element: Element) -> bool:
        return self._headlines(element) >= 3 and 2 * self._headlines(element) > self.links(element)

    def links(self, element: Element) -> int:
        """Count the links with words, or else those that are only pictures, such as a logo or some icons."""
        return self._worded_links(element) or self._links(element)

    def is_repeated(self, element: Element) -> bool:
        """Return whether the element is one of a series. Furniture may come twice, for two screen sizes."""
        return self._alike[_signature(element)] > (1 if self.facts(element) else 2)

    def is_outside_main(self, element: Element) -> bool:
        """Return whether the page has a main landmark with real text, and the element is not in it."""
        return self.main is not None and self.length(self.main) >= PARAGRAPH and not holds(self.main, element)

    def is_mostly_links(self, element: Element) -> bool:
        return 2 * self.link_length(element) > self.length(element)


def name_words(element: Element) -> frozenset[str]:
    """Return the words in the element's id, its classes and its tag, if that is a custom one."""
    written = f"{element.attributes.get('id', '')} {element.attributes.get('class', '')}".split()
    own = (name for name in written if not _ABOUT_OTHERS.search(name))
    return words(_HASH.sub(" ", " ".join([element.tag if "-" in element.tag else "", *own])[:500]))


def role_of(element: Element) -> str:
    return element.attributes.get("role", "").strip().lower()


def is_dialog(element: Element) -> bool:
    """A link or a button with such a name only opens a dialog."""
    is_named = element.tag not in ("a", "button") and not name_words(element).isdisjoint(vocabulary.DIALOG)
    return is_named or element.tag == "dialog" or role_of(element).endswith("dialog")


def holds(outer: Element, inner: Element) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end and outer.depth <= inner.depth


def _is_set_apart(heading: Element) -> bool:
    """Return whether a heading belongs to a menu or a dialog, and so is not the page's title."""
    return any(each.tag == "nav" or is_dialog(each) for each in heading.lineage()[:5] if each.depth > 1)


def _weight(text: str) -> int:
    return len(text) if text.isascii() else len(text) + 2 * len(_SYLLABLES.findall(text))


def _is_fact(text: str) -> bool:
    """A currency sign counts by itself, since shops put it into an element of its own."""
    return len(text) < PARAGRAPH and bool(protected_kind(f"1 {text} 1" if len(text) <= 3 else text))


def _signature(element: Element) -> tuple[str, str]:
    return element.tag, element.attributes.get("class") or element.attributes.get("id", "")
