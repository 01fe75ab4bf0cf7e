"""Find the furniture of an HTML page from its landmarks, its names and the density of its links.

A missed change costs far more than a needless alert. So a name counts only where the element's place or its
links agree with it, and whatever is in doubt stays content.
"""

from collections.abc import Callable
from typing import Literal

from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.focus import vocabulary
from pagebell_content.focus.layout import PARAGRAPH, PageLayout, holds, is_dialog, name_words, role_of

Region = Literal[
    "content",
    "menu",
    "header",
    "footer",
    "sidebar",
    "consent banner",
    "dialog",
    "promotion",
    "related links",
    "part marked as furniture",
]

MENU_ENTRY = 30
"""The links of a menu have at most so many characters on average. Headlines have more."""
SMALL_BOX = 600
_LANDMARKS = ("nav", "header", "footer", "navigation", "banner", "contentinfo")


def find_furniture(tree: DomTree) -> dict[Element, Region]:
    """Return the outermost elements that are furniture, each with its kind."""
    page = PageLayout(tree)
    end = _end_of_footer(page)
    found: dict[Element, Region] = {}
    stack = [(page.root, False)]
    while stack:
        element, in_content = stack.pop()
        if region := _Candidate(page, element, in_content).region(end):
            found[element] = region
        else:
            in_content = in_content or element is page.main or element.tag == "article"
            stack += [(child, in_content) for child in element.children if child.start < child.end]
    # A page that seems to be nothing but furniture is watched for just that.
    return found if sum(map(page.length, found)) < page.length(page.root) else {}


def _end_of_footer(page: PageLayout) -> int:
    """Return the index of the first text behind a footer that follows all of the content."""
    for element in reversed(page.shown):
        if 2 * page.prose.before(element) <= page.prose(page.root) or (
            page.main and element.start < page.main.end
        ):
            break
        if _Candidate(page, element, in_content=False).is_footer():
            around = element.lineage()
            footers = (each for each in around if _Candidate(page, each, in_content=False).is_footer())
            if not any(each.tag in ("article", "li") for each in around):
                return max(each.end for each in footers)
    return page.root.end


class _Candidate:
    """The tests for one element. `in_content` says that it lies in the main landmark or in an article."""

    def __init__(self, page: PageLayout, element: Element, in_content: bool) -> None:
        self._page, self._element, self._in_content = page, element, in_content
        self._names = name_words(element)
        self._role = role_of(element)
        self._length = page.length(element)
        self._links = page.links(element)
        self._has_facts = page.facts(element) > 0
        self._is_single = not page.is_repeated(element)

    def region(self, end_of_footer: int) -> Region | None:
        page, element = self._page, self._element
        if element.depth < 2 or any(holds(element, anchor) for anchor in page.anchors):
            return None
        if not self._in_content and self._is_consent_banner():
            return "consent banner"
        if self._is_the_subject():
            return None
        around_content: list[tuple[Region, Callable[[], bool]]] = [
            ("footer", self.is_footer),
            ("header", self._is_header),
            ("dialog", self._is_dialog),
            ("footer", lambda: self._trails_content(end_of_footer)),
        ]
        anywhere: list[tuple[Region, Callable[[], bool]]] = [
            ("menu", self._is_menu),
            ("related links", self._is_related),
            ("promotion", self._is_promotion),
            ("sidebar", self._is_sidebar),
            ("menu", self._is_unnamed_menu),
        ]
        tests = anywhere if self._in_content else around_content + anywhere
        return next((region for region, test in tests if test()), None)

    def _is_the_subject(self) -> bool:
        """Return whether the element holds so much that the page is about it, whatever its name."""
        page, element = self._page, self._element
        is_landmark = element.tag in _LANDMARKS or self._role in _LANDMARKS
        if not self._in_content and (is_landmark or page.is_outside_main(element)):
            return False
        is_most_text = 2 * self._length > page.length(page.main or page.root)
        is_most_prose = 2 * page.prose(element) > page.prose(page.root)
        return is_most_prose or (is_most_text and (self._in_content or not page.anchors))

    def _is_consent_banner(self) -> bool:
        """A page about cookies uses the same words as a banner, but has nothing to accept or to close."""
        page, element = self._page, self._element
        is_named, is_small = self._is_named(vocabulary.CONSENT), self._length < SMALL_BOX
        if not page.consent_buttons(element):
            return is_named and is_small and self._is_single and not self._has_facts and self._has("button")
        is_own_box = is_dialog(element) or (is_small and not self._is_the_subject())
        return is_named or (is_own_box and page.cookie_mentions(element) > 0)

    def is_footer(self) -> bool:
        page, element = self._page, self._element
        is_named = self._is_named(vocabulary.FOOTER) and (self._links >= 3 or page.copyrights(element) > 0)
        is_like_one = (element.tag == "footer" or is_named) and self._is_single and element.end > page.start
        return is_like_one or self._role == "contentinfo"

    def _is_header(self) -> bool:
        is_named = (
            self._role == "banner" or self._element.tag == "header" or self._is_named(vocabulary.HEADER)
        )
        return is_named and self._is_single and self._links > 0 and self._element.end <= self._page.start

    def _is_dialog(self) -> bool:
        return is_dialog(self._element) and self._is_single and not self._has_facts

    def _trails_content(self, end_of_footer: int) -> bool:
        """Return whether this is a line of copyright, or a small box of its own behind the page's footer."""
        element = self._element
        if self._has_facts or self._length >= SMALL_BOX:
            return False
        if self._length < PARAGRAPH and vocabulary.COPYRIGHT.match(self._page.tree.texts[element.start]):
            return True
        return element.parent is not None and element.parent.start < end_of_footer <= element.start

    def _is_menu(self) -> bool:
        page, element = self._page, self._element
        is_links = page.is_mostly_links(element)
        if element.tag == "nav" or self._role in ("navigation", "menubar", "search"):
            return is_links or not (self._has_facts or 2 * page.prose(element) > page.prose(page.root))
        if self._has_facts:
            return False
        is_link_list = self._links >= 3 and self._is_terse() and not page.prose(element)
        is_navigation = is_link_list and self._is_named(vocabulary.NAVIGATION)
        return is_navigation or (is_links and self._is_named(vocabulary.LINK_BARS))

    def _is_unnamed_menu(self) -> bool:
        """Return whether this is mostly links and buttons, in a place where the content is not."""
        page, element = self._page, self._element
        if self._in_content or self._has_facts or 2 * page.prose(element) >= self._length:
            return False
        is_before = bool(page.anchors) and element.end <= page.start and self._is_terse()
        is_named = self._is_named(vocabulary.MENU) and self._links >= 3
        return is_before or is_named or page.is_outside_main(element)

    def _is_related(self) -> bool:
        if self._links < 2 or not self._is_single:
            return False
        return self._is_named(vocabulary.RELATED) or self._is_headed_as_related()

    def _is_headed_as_related(self) -> bool:
        """Return whether the element is one section, under a heading such as "Related posts"."""
        page, element = self._page, self._element
        if element.start < page.start or not vocabulary.RELATED_HEADING.match(page.tree.texts[element.start]):
            return False
        heading = next(
            (each for each in page.tree.owners[element.start].lineage()[:3] if each.is_heading), None
        )
        later = (each for each in page.tree.headings if element.start < each.start < element.end)
        return heading is not None and all(each.tag > heading.tag or not page.prose(each) for each in later)

    def _is_promotion(self) -> bool:
        """A job or a flat is advertised too, but in the content or under a heading of its own."""
        is_small = self._length < SMALL_BOX and not self._has_facts
        if not (is_small and self._is_single and self._is_named(vocabulary.PROMOTION)):
            return False
        is_plain = not (self._in_content or self._has("h2, h3, h4, h5, h6"))
        return is_plain or self._element.tag == "aside" or self._has("input")

    def _is_sidebar(self) -> bool:
        page, element = self._page, self._element
        is_named = (
            element.tag == "aside" or self._role == "complementary" or self._is_named(vocabulary.SIDEBAR)
        )
        if not is_named or self._has_facts:
            return False
        is_beside = page.is_outside_main(element) and self._links >= 3
        return is_beside or page.is_mostly_links(element) or self._has("[type=password]")

    def _is_terse(self) -> bool:
        return self._page.link_length(self._element) <= MENU_ENTRY * self._links

    def _is_named(self, names: frozenset[str]) -> bool:
        return not self._names.isdisjoint(names)

    def _has(self, selector: str) -> bool:
        return self._element.node.css_first(selector) is not None
