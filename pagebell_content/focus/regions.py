"""Find the furniture of an HTML page from its landmarks, its names and the density of its links.

A missed change costs far more than a needless alert. So a name counts only where the element's place or its
links agree with it, and whatever is in doubt stays content.
"""

from collections.abc import Callable, Iterator
from typing import Literal

from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.focus import vocabulary
from pagebell_content.focus.layout import (
    MENU_ENTRY,
    PARAGRAPH,
    PageLayout,
    holds,
    is_dialog,
    name_words,
    role_of,
)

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

SMALL_BOX = 600
_LANDMARKS = ("nav", "header", "footer", "navigation", "banner", "contentinfo")
_NOTICE_ROLES = ("alert", "alertdialog", "status")
_NEVER_ANNOUNCING = ("consent banner", "promotion", "related links")


def find_furniture(tree: DomTree) -> dict[Element, Region]:
    """Return the outermost elements that are furniture, each with its kind, and the content inside them."""
    page = PageLayout(tree)
    end = _end_of_footer(page)
    found: dict[Element, Region] = {}
    stack = [(page.root, False)]
    while stack:
        element, in_content = stack.pop()
        candidate = _Candidate(page, element, in_content)
        if region := candidate.region(end):
            found[element] = region
        else:
            in_content = in_content or candidate.holds_content()
            stack += [(child, in_content) for child in element.children if child.start < child.end]
    # A page that seems to be nothing but furniture is watched for just that.
    if sum(map(page.length, found)) >= page.length(page.root):
        return {}
    return found | dict.fromkeys(_announcements(page, found), "content")


def _announcements(page: PageLayout, furniture: dict[Element, Region]) -> Iterator[Element]:
    """Yield the notices and the opening hours, which matter wherever a site puts them."""
    stack = [element for element, region in furniture.items() if region not in _NEVER_ANNOUNCING]
    while stack:
        element = stack.pop()
        if element.tag == "form" or (is_dialog(element) and element.node.css_first("input")):
            continue  # Its alerts are about what the visitor has typed.
        is_small = 0 < page.length(element) < SMALL_BOX and not page.cookie_mentions(element)
        is_notice = role_of(element) in _NOTICE_ROLES or not name_words(element).isdisjoint(vocabulary.NOTICE)
        if is_small and not page.copyrights(element) and (is_notice or _states_hours(page, element)):
            yield element
        else:
            stack += [child for child in element.children if child.start < child.end]


def _states_hours(page: PageLayout, element: Element) -> bool:
    texts = page.tree.texts[element.start : element.end]
    return page.links(element) < 3 and any(map(vocabulary.OPENING_HOURS.search, texts))


def _end_of_footer(page: PageLayout) -> int:
    """Return the index of the first text behind a footer that follows all of the content."""
    for element in reversed(page.shown):
        if 2 * page.prose.before(element) <= page.prose(page.root) or (
            page.main and element.start < page.main.end
        ):
            break
        is_full = page.links(element) or page.copyrights(element) or page.main
        if is_full and _Candidate(page, element, in_content=False).is_footer():
            around = element.lineage()
            footers = (each for each in around if _Candidate(page, each, in_content=False).is_footer())
            is_in_dialog = any(each.depth > 1 and is_dialog(each) for each in around)
            if not (is_in_dialog or any(each.tag in ("article", "li") for each in around)):
                return max(each.end for each in footers)
    return page.root.end


class _Candidate:
    """The tests for one element. `in_content` says that it lies in content, such as an article."""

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
        if self._is_the_subject() or self._is_listing():
            return None
        around_content: list[tuple[Region, Callable[[], bool]]] = [
            ("footer", self.is_footer),
            ("header", self._is_header),
            ("dialog", self._is_dialog),
            ("footer", lambda: self._trails_content(end_of_footer)),
            ("promotion", self._is_for_phones),
        ]
        anywhere: list[tuple[Region, Callable[[], bool]]] = [
            ("menu", self._is_menu),
            ("related links", self._is_related),
            ("promotion", self._is_promotion),
            ("sidebar", self._is_sidebar),
            ("menu", self._is_unnamed_menu),
            ("menu", self._is_sorting_control),
            ("menu", self._is_page_tool),
            ("header", self._is_header_in_main),
        ]
        tests = anywhere if self._in_content else around_content + anywhere
        return next((region for region, test in tests if test()), None)

    def holds_content(self) -> bool:
        """Return whether an element that is no furniture vouches for what is in it."""
        element = self._element
        if element is self._page.main or element.tag in ("article", "blockquote", "figure"):
            return True
        if element.tag == "table":
            return self._has("th") and not self._has("table table")
        return element.tag in ("ul", "ol") and self._page.lists_headlines(element)

    def _is_listing(self) -> bool:
        """Return whether this lists documents, or headlines where they are more than teasers."""
        page, element = self._page, self._element
        if self.is_footer() or self._is_header():
            return False
        is_in_portal = page.is_portal and element.start >= page.start and not page.is_outside_main(element)
        is_in_place = is_in_portal or (self._in_content and element.tag == "nav")
        return page.lists_documents(element) or (
            is_in_place and page.lists_headlines(element) and not self._is_related()
        )

    def _is_the_subject(self) -> bool:
        """Return whether the element holds so much that the page is about it, whatever its name."""
        page, element = self._page, self._element
        is_landmark = element.tag in _LANDMARKS or self._role in _LANDMARKS
        if not self._in_content and (is_landmark or page.is_outside_main(element)):
            return not page.main and self._is_left_open()
        is_most_text = 2 * self._length > page.length(page.main or page.root)
        is_most_prose = 2 * page.prose(element) > page.prose(page.root)
        return is_most_prose or (is_most_text and (self._in_content or not page.anchors))

    def _is_left_open(self) -> bool:
        """Return whether a landmark lacks its end tag, and so has swallowed the content."""
        page, element = self._page, self._element
        prose = page.prose(element)
        if page.prose(page.root) - prose < PARAGRAPH <= prose:
            return True
        return not page.anchors and 2 * self._length > page.length(page.root) and self._has("h1, h2")

    def _is_consent_banner(self) -> bool:
        """A page about cookies uses the same words as a banner, but has nothing to accept or to close."""
        page, element = self._page, self._element
        is_named, is_small = self._is_named(vocabulary.CONSENT), self._length < SMALL_BOX
        if not page.consent_buttons(element):
            return is_named and is_small and self._is_single and not self._has_facts and self._has("button")
        since_title = page.prose.before(element) - max(map(page.prose.before, page.anchors), default=0)
        is_under_title = bool(page.anchors) and 0 < since_title < PARAGRAPH
        if is_under_title and not (is_small or page.main or is_dialog(element)) and self._is_the_subject():
            return False
        is_own_box = is_dialog(element) or (is_small and not self._is_the_subject())
        return is_named or (is_own_box and page.cookie_mentions(element) > 0)

    def is_footer(self) -> bool:
        page, element = self._page, self._element
        is_named = self._is_named(vocabulary.FOOTER) and (self._links >= 3 or page.copyrights(element) > 0)
        is_of_section = element.parent is not None and element.parent.tag == "section" and not self._links
        is_footer = is_named or (element.tag == "footer" and not is_of_section)
        is_like_one = is_footer and self._is_single and element.end > page.start
        return is_like_one or self._role == "contentinfo"

    def _is_header(self) -> bool:
        page, element = self._page, self._element
        is_named = self._is_named(vocabulary.HEADER) and (
            page.main or page.prose(element) < PARAGRAPH or self._links >= 3
        )
        is_like_one = is_named or self._role == "banner" or element.tag == "header"
        return bool(is_like_one) and self._is_single and self._links > 0 and element.end <= page.start

    def _is_dialog(self) -> bool:
        """A dialog that asks for nothing and has a text to read, such as a size guide, is content."""
        page, element = self._page, self._element
        if not is_dialog(element) or not self._is_single or self._has_facts:
            return False
        return page.prose(element) < 2 * PARAGRAPH or page.cookie_mentions(element) > 0 or self._has("input")

    def _trails_content(self, end_of_footer: int) -> bool:
        """Return whether this is a line of copyright, or a small box of its own behind the page's footer."""
        element = self._element
        if self._has_facts or self._length >= SMALL_BOX:
            return False
        if self._length < PARAGRAPH and vocabulary.COPYRIGHT.match(self._page.tree.texts[element.start]):
            return not any(each.tag == "p" and each.start > element.start for each in element.children)
        if not self._is_single and "class" in element.attributes:
            return False
        return element.parent is not None and element.parent.start < end_of_footer <= element.start

    def _is_for_phones(self) -> bool:
        """Return whether wide screens hide this small box. What matters in it, they show somewhere else."""
        is_small = self._length < PARAGRAPH and not self._has_facts and self._is_single
        return is_small and bool(vocabulary.NARROW_SCREENS.search(self._element.attributes.get("class", "")))

    def _is_header_in_main(self) -> bool:
        """Some sites put all of the page into its main landmark, with their own header above the title."""
        page, element = self._page, self._element
        if element.tag != "header" or element.end > page.title_start or self._has_facts:
            return False
        is_of_article = any(each.tag in ("article", "li") for each in element.lineage())
        is_controls = 2 * page.prose(element) < self._length and self._is_terse()
        return is_controls and self._links >= 3 and self._is_single and not is_of_article

    def _is_page_tool(self) -> bool:
        """Return whether this is a link that edits the page, or a heading that only screen readers get."""
        element = self._element
        if element.tag == "a":
            return bool(vocabulary.EDITOR_LINK.search(element.attributes.get("href", "")))
        is_label = element.tag in ("h2", "h3", "h4") and self._length < MENU_ENTRY and not self._has_facts
        is_unseen = vocabulary.SCREEN_READERS.search(element.attributes.get("class", ""))
        return is_label and bool(is_unseen) and not any(map(str.isdecimal, self._page.tree.text(element)))

    def _is_menu(self) -> bool:
        page, element = self._page, self._element
        is_links = page.is_mostly_links(element)
        if element.tag == "nav" or self._role in ("navigation", "menubar", "search"):
            most = PARAGRAPH if element.start >= page.start else page.prose(page.root) / 2
            return is_links or not (self._has_facts or page.prose(element) > most)
        if self._has_facts:
            return False
        is_link_list = self._links >= 3 and self._is_terse() and not page.prose(element)
        is_navigation = is_link_list and self._is_named(vocabulary.NAVIGATION)
        is_bar = is_links and self._is_named(vocabulary.LINK_BARS) and not page.lists_headlines(element)
        return is_navigation or is_bar

    def _is_unnamed_menu(self) -> bool:
        """Return whether this is mostly links and buttons, in a place where the content is not."""
        page, element = self._page, self._element
        if self._in_content or self._has_facts or 2 * page.prose(element) >= self._length:
            return False
        is_before = bool(page.anchors) and element.end <= page.start and self._is_terse()
        is_before &= self._links > 0  # Buttons alone may be those that buy the product.
        is_named = self._is_named(vocabulary.MENU) and self._links >= 3
        if element.start < page.start:
            return (
                is_before or is_named or (page.is_outside_main(element) and not page.lists_headlines(element))
            )
        has_text = any(each.tag == "p" and not page.is_mostly_links(each) for each in element.children)
        is_beside = page.is_outside_main(element) and self._links >= 3 and not has_text
        return (is_named or is_beside) and not page.lists_headlines(element)

    def _is_sorting_control(self) -> bool:
        """The order that it sets shows in the list, which is content."""
        is_small = self._page.prose(self._element) < MENU_ENTRY and not self._page.link_length(self._element)
        return is_small and self._is_named(vocabulary.SORTING) and self._has("select")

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
        is_label = " " not in self._page.tree.text(self._element) and self._length < MENU_ENTRY
        is_plain = (is_label or self._has("a, button")) and not self._has("h2, h3, h4, h5, h6")
        is_form = self._has("input") and self._element.tag != "article"
        return (is_plain and not self._in_content) or self._element.tag == "aside" or is_form

    def _is_sidebar(self) -> bool:
        page, element = self._page, self._element
        is_named = (
            element.tag == "aside" or self._role == "complementary" or self._is_named(vocabulary.SIDEBAR)
        )
        if not is_named or self._has_facts:
            return False
        is_beside = page.is_outside_main(element) and self._links >= 3 and not self._has("dl, table")
        return is_beside or page.is_mostly_links(element) or self._has("[type=password]")

    def _is_terse(self) -> bool:
        return self._page.link_length(self._element) <= MENU_ENTRY * self._links

    def _is_named(self, names: frozenset[str]) -> bool:
        return not self._names.isdisjoint(names)

    def _has(self, selector: str) -> bool:
        return self._element.node.css_first(selector) is not None
