"""Measure a page: how much prose and how many links each element holds, and where the content starts."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from operator import mul, not_

from pagebell_content.dom.naming import words
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.focus import vocabulary
from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.protected import protected_kind
from pagebell_content.word_sets import names

PARAGRAPH = 120
"""A text of so many characters is a paragraph, and no longer a label."""
MENU_ENTRY = 30
"""The links of a menu have at most so many characters on average. Headlines have more."""

_CONTROLS = names("a button select label")
_ABOUT_OTHERS = lazy_regex(
    r"^(?:has|with|no|is|tag|category|product_tag|product_cat)[-_]|[:\[]"
    r"|(?i:(?:card|panel|table|post|entry|article|product|item|comment|job|event)[-_]*(?:head|foot))"
    r"|(?:btn|button|label|badge)-+(?:outline-)?(?:warning|alert)$"
)
"""Classes such as `has-sidebar`, `card-footer` and `btn-warning` say nothing about a role in the page."""
_HASH = lazy_regex(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-|(?<![^\W_])(?:[^\W_]*\d[a-zA-Z][^\W_]*|[a-f]+\d{3,})")
"""The parts of a name that a program made up. They spell `ad` or `nav` by chance."""
_SYLLABLES = lazy_regex("[\u3400-\u9fff\uac00-\ud7a3]")
"""A Chinese or Korean character says as much as three letters do."""


class RunningTotal:
    """Sum a figure over the texts inside any element, in constant time."""

    def __init__(self, figures: Iterable[int]) -> None:
        self._before = [0, *accumulate(figures)]

    def __call__(self, element: Element) -> int:
        return self._before[element.end] - self._before[element.start]

    def before(self, element: Element) -> int:
        return self._before[element.start]


class TextSearch:
    """Tell whether any text inside an element passes a test. A text is tested once, and only if needed."""

    def __init__(self, test: Callable[[int], object]) -> None:
        self._test = cache(test)

    def __call__(self, element: Element) -> bool:
        return any(map(self._test, range(element.start, element.end)))


class PageLayout:
    """The measures of a page. The costly ones are taken when they are first needed."""

    def __init__(self, tree: DomTree) -> None:
        self.tree = tree
        self.root = tree.elements[0]
        self.shown = [element for element in tree.elements if element.start < element.end]
        self._count_texts()
        mains = (
            e for e in self.shown if e.tag == "main" or ("role" in e.attributes and role_of(e) == "main")
        )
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

    def _count_texts(self) -> None:
        texts, labels = self.tree.texts, self.tree.labels
        controls: list[Element | None] = [None] * len(texts)
        for each in [each for each in self.shown if each.tag in _CONTROLS]:
            if controls[each.start] is None and (each.tag != "a" or "name" not in each.attributes):
                controls[each.start : each.end] = [each] * (each.end - each.start)
        self._link_of_text = [each if each and each.tag == "a" else None for each in controls]
        # A picture weighs next to nothing, or its label would make a card with a headline "mostly links".
        self._weights = weights = [1 if n in labels else _weight(text) for n, text in enumerate(texts)]
        self.length = RunningTotal(weights)
        self.prose = RunningTotal(map(mul, weights, map(not_, controls)))
        """The characters outside links and controls."""
        self.facts = TextSearch(lambda n: _is_fact(texts[n]))
        """Finds prices, stock levels and versions."""
        self.consent_buttons = TextSearch(lambda n: controls[n] and vocabulary.CONSENT_BUTTON.match(texts[n]))
        self.cookie_mentions = TextSearch(lambda n: "cookie" in texts[n].lower())
        self.copyrights = TextSearch(lambda n: vocabulary.COPYRIGHT.match(texts[n]))

    @cached_property
    def is_portal(self) -> bool:
        """Whether the page is there for its headlines, so that a box of them is no teaser."""
        whole = self.main or self.root
        return RunningTotal(self._headline_lengths)(whole) > self.prose(whole)

    @cached_property
    def link_length(self) -> RunningTotal:
        return RunningTotal(map(mul, self._weights, map(bool, self._link_of_text)))

    @cached_property
    def _links(self) -> RunningTotal:
        return RunningTotal(link is not None and link.start == n for n, link in enumerate(self._link_of_text))

    @cached_property
    def _worded(self) -> list[Element | None]:
        """For each text, the link whose first words it is."""
        firsts: dict[Element, int] = {}
        return [
            link if link and n not in self.tree.labels and firsts.setdefault(link, n) == n else None
            for n, link in enumerate(self._link_of_text)
        ]

    @cached_property
    def _worded_links(self) -> RunningTotal:
        return RunningTotal(map(bool, self._worded))

    @cached_property
    def _documents(self) -> RunningTotal:
        return RunningTotal(bool(link and vocabulary.DOCUMENT.search(_href(link))) for link in self._worded)

    @cached_property
    def _headline_lengths(self) -> list[int]:
        """For each text, the length of the long link to another page that starts with it."""
        lengths = (self.length(link) if link and "#" not in _href(link) else 0 for link in self._worded)
        return [length * (length > MENU_ENTRY) for length in lengths]

    @cached_property
    def _headlines(self) -> RunningTotal:
        return RunningTotal(map(bool, self._headline_lengths))

    @cached_property
    def _alike(self) -> Counter[tuple[str, str]]:
        return Counter(map(_signature, self.shown))

    def lists_documents(self, element: Element) -> bool:
        return 2 * self._documents(element) > self.links(element)

    def lists_headlines(self, element: Element) -> bool:
        return self._headlines(element) >= 3 and 2 * self._headlines(element) > self.links(element)

    def links(self, element: Element) -> int:
        """Count the links with words, or else those that are only pictures, such as a logo or some icons."""
        return self._worded_links(element) or self._links(element)

    def is_repeated(self, element: Element) -> bool:
        """Return whether the element is one of a series. Furniture may come twice, for two screen sizes."""
        alike = self._alike[_signature(element)]
        return alike > 2 or (alike == 2 and self.facts(element))

    def is_outside_main(self, element: Element) -> bool:
        """Return whether the page has a main landmark with real text, and the element is not in it."""
        return self.main is not None and self.length(self.main) >= PARAGRAPH and not holds(self.main, element)

    def is_mostly_links(self, element: Element) -> bool:
        return 2 * self.link_length(element) > self.length(element)


def name_words(element: Element) -> frozenset[str]:
    """Return the words in the element's id, its classes and its tag, if that is a custom one."""
    written = f"{element.attributes.get('id', '')} {element.attributes.get('class', '')}"
    custom_tag = element.tag if "-" in element.tag else ""
    # The cache must not keep a page's long strings.
    return (_name_words if len(written) < 500 else _name_words.__wrapped__)(custom_tag[:500], written)


@lru_cache(maxsize=4096)
def _name_words(custom_tag: str, written: str) -> frozenset[str]:
    own = (name for name in written.split() if not _ABOUT_OTHERS.search(name))
    return words(_HASH.sub(" ", " ".join([custom_tag, *own])[:500]))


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


def _href(link: Element) -> str:
    return link.attributes.get("href", "")


def _weight(text: str) -> int:
    return len(text) if text.isascii() else len(text) + 2 * len(_SYLLABLES.findall(text))


def _is_fact(text: str) -> bool:
    """A currency sign counts by itself, since shops put it into an element of its own."""
    return len(text) < PARAGRAPH and bool(protected_kind(f"1 {text} 1" if len(text) <= 3 else text))


def _signature(element: Element) -> tuple[str, str]:
    return element.tag, element.attributes.get("class") or element.attributes.get("id", "")
