"""Find the furniture of an HTML page from its landmarks, its names and the density of its links.

A missed change costs far more than a needless alert. So a name counts only where the element's place or its
links agree with it, and whatever is in doubt stays content.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial
from itertools import takewhile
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
from pagebell_content.limits import give_up_if_late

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
    return FurnitureFinder(tree).regions()


class FurnitureFinder:
    """Judges a page's elements from the outside in, each when it is first asked about."""

    def __init__(self, tree: DomTree) -> None:
        self._page = page = PageLayout(tree)
        self._end_of_footer = cache(partial(_end_of_footer, page))
        self._judged: dict[Element, tuple[Region | None, bool]] = {}

    def regions(self) -> dict[Element, Region]:
        found: dict[Element, Region] = {}
        stack = [(self._page.root, False)] if self._has_content else []
        while stack:
            element, in_content = stack.pop()
            region, in_content = self._judge(element, in_content)
            if region:
                found[element] = region
            else:
                stack += [(child, in_content) for child in element.children if child.start < child.end]
        inside = [element for element, region in found.items() if region not in _NEVER_ANNOUNCING]
        while inside:
            if _is_about_input(element := inside.pop()):
                continue
            if _is_announcement(self._page, element):
                found[element] = "content"
            else:
                inside += [child for child in element.children if child.start < child.end]
        return found

    def region_of(self, element: Element) -> Region:
        """Return the nearest of the `regions` around an element with text, and judge only its ancestors."""
        region, path = self._outermost(element)
        if region is None or not self._has_content:
            return "content"
        open_path = takewhile(lambda each: not _is_about_input(each), path)
        announces = region not in _NEVER_ANNOUNCING and any(
            _is_announcement(self._page, e) for e in open_path
        )
        return "content" if announces else region

    @cached_property
    def _has_content(self) -> bool:
        """A page that seems to be nothing but furniture is watched for just that."""
        owners, start = self._page.tree.owners, self._page.title_start or self._page.start
        return any(self._outermost(each)[0] is None for each in (*owners[start:], *owners[:start]))

    def _outermost(self, element: Element) -> tuple[Region | None, list[Element]]:
        """Return the kind of the outermost furniture around the element, and the path down from there."""
        path, in_content = element.lineage()[::-1], False
        for depth, each in enumerate(path):
            region, in_content = self._judge(each, in_content)
            if region:
                return region, path[depth:]
        return None, []

    def _judge(self, element: Element, in_content: bool) -> tuple[Region | None, bool]:
        """Return the kind of furniture that the element is, and whether its children lie in content."""
        if element not in self._judged:
            if len(self._judged) % 100 == 99:
                give_up_if_late()
            candidate = _Candidate(self._page, element, in_content)
            region = candidate.region(self._end_of_footer)
            self._judged[element] = region, in_content or (not region and candidate.holds_content())
        return self._judged[element]


def _is_about_input(element: Element) -> bool:
    """Return whether the element's alerts are about what the visitor has typed."""
    return element.tag == "form" or (is_dialog(element) and element.node.css_first("input") is not None)


def _is_announcement(page: PageLayout, element: Element) -> bool:
    """Return whether this is a notice or the opening hours, which matter wherever a site puts them."""
    if not 0 < page.length(element) < SMALL_BOX or page.cookie_mentions(element) or page.copyrights(element):
        return False
    is_notice = role_of(element) in _NOTICE_ROLES or not name_words(element).isdisjoint(vocabulary.NOTICE)
    return is_notice or _states_hours(page, element)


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

    @property
    def _links(self) -> int:
        return self._page.links(self._element)

    @property
    def _has_facts(self) -> bool:
        """This is costly, so each test asks for it last."""
        return self._page.facts(self._element)

    @property
    def _is_single(self) -> bool:
        return not self._page.is_repeated(self._element)

    def region(self, end_of_footer: Callable[[], int]) -> Region | None:
        page, element = self._page, self._element
        if element.depth < 2 or any(holds(element, anchor) for anchor in page.anchors):
            return None
        if not self._in_content and self._is_consent_banner():
            return "consent banner"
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
            ("menu", lambda: self._is_unnamed_menu() and not self._has_facts),
            ("menu", self._is_sorting_control),
            ("menu", self._is_page_tool),
            ("header", self._is_header_in_main),
        ]
        tests = anywhere if self._in_content else around_content + anywhere
        region = next((region for region, test in tests if test()), None)
        return None if region is None or self._is_the_subject() or self._is_listing() else region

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
        if not (is_named or ((is_small or is_dialog(element)) and page.cookie_mentions(element))):
            return False
        if not page.consent_buttons(element):
            return is_named and is_small and self._is_single and self._has("button") and not self._has_facts
        since_title = page.prose.before(element) - max(map(page.prose.before, page.anchors), default=0)
        is_under_title = bool(page.anchors) and 0 < since_title < PARAGRAPH
        if is_under_title and not (is_small or page.main or is_dialog(element)) and self._is_the_subject():
            return False
        is_own_box = is_dialog(element) or (is_small and not self._is_the_subject())
        return is_named or is_own_box

    def is_footer(self) -> bool:
        page, element = self._page, self._element
        is_named = self._is_named(vocabulary.FOOTER) and (self._links >= 3 or page.copyrights(element))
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
        return page.prose(element) < 2 * PARAGRAPH or page.cookie_mentions(element) or self._has("input")

    def _trails_content(self, end_of_footer: Callable[[], int]) -> bool:
        """Return whether this is a line of copyright, or a small box of its own behind the page's footer."""
        element = self._element
        if self._length >= SMALL_BOX:
            return False
        if self._length < PARAGRAPH and vocabulary.COPYRIGHT.match(self._page.tree.texts[element.start]):
            has_more = any(each.tag == "p" and each.start > element.start for each in element.children)
            return not (has_more or self._has_facts)
        if element.parent is None or not element.parent.start < end_of_footer() <= element.start:
            return False
        return (self._is_single or "class" not in element.attributes) and not self._has_facts

    def _is_for_phones(self) -> bool:
        """Return whether wide screens hide this small box. What matters in it, they show somewhere else."""
        classes = self._element.attributes.get("class", "")
        is_hidden = self._length < PARAGRAPH and bool(vocabulary.NARROW_SCREENS.search(classes))
        return is_hidden and self._is_single and not self._has_facts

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
        is_label = element.tag in ("h2", "h3", "h4") and self._length < MENU_ENTRY
        if not (is_label and vocabulary.SCREEN_READERS.search(element.attributes.get("class", ""))):
            return False
        return not (any(map(str.isdecimal, self._page.tree.text(element))) or self._has_facts)

    def _is_menu(self) -> bool:
        page, element = self._page, self._element
        if element.tag == "nav" or self._role in ("navigation", "menubar", "search"):
            most = PARAGRAPH if element.start >= page.start else page.prose(page.root) / 2
            return page.is_mostly_links(element) or not (page.prose(element) > most or self._has_facts)
        is_navigation = self._is_named(vocabulary.NAVIGATION) and not page.prose(element)
        is_link_list = is_navigation and self._links >= 3 and self._is_terse()
        is_bar = self._is_named(vocabulary.LINK_BARS) and page.is_mostly_links(element)
        return (is_link_list or (is_bar and not page.lists_headlines(element))) and not self._has_facts

    def _is_unnamed_menu(self) -> bool:
        """Return whether this is mostly links and buttons, in a place where the content is not."""
        page, element = self._page, self._element
        if self._in_content or 2 * page.prose(element) >= self._length:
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
        is_small = self._is_named(vocabulary.SORTING) and self._page.prose(self._element) < MENU_ENTRY
        return is_small and not self._page.link_length(self._element) and self._has("select")

    def _is_related(self) -> bool:
        is_like_one = self._is_named(vocabulary.RELATED) or self._is_headed_as_related()
        return is_like_one and self._links >= 2 and self._is_single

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
        is_small = self._is_named(vocabulary.PROMOTION) and self._length < SMALL_BOX
        if not (is_small and self._is_single) or self._has_facts:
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
