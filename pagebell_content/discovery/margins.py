"""Find the lines in a page's margins, where an edit that many pages of a site share is furniture.

One page cannot show that a box without a name is a menu or a footer, but the same edit on many pages can. In
the body of a page such an edit is still news, like a new fee on every product's page.
"""

from collections.abc import Iterator

from pagebell_content.dom.tree import Element
from pagebell_content.focus import vocabulary
from pagebell_content.focus.layout import MENU_ENTRY, PARAGRAPH, PageLayout, holds, name_words, role_of
from pagebell_content.focus.lines import labelled_page
from pagebell_content.focus.regions import SMALL_BOX, Region
from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.options import Corrections, ExtractOptions
from pagebell_content.page import PageVersion
from pagebell_content.protected import protected_kind
from pagebell_content.word_sets import names

_TAGS_AND_ROLES = names("nav footer navigation banner contentinfo complementary")
_NAMES = (
    vocabulary.NAVIGATION
    | vocabulary.LINK_BARS
    | vocabulary.FOOTER
    | vocabulary.SIDEBAR
    | vocabulary.CONSENT
    | vocabulary.PROMOTION
    | vocabulary.RELATED
)
_RUNNING_TEXT = names("p ul ol dl pre blockquote figure table section article h1 h2 h3 h4 h5 h6")
_BUILD_STAMP = lazy_regex(
    r"(?i)\W*(?:(?:this )?(?:page|site) (?:was )?)?"
    r"(?:last[- ](?:updated?|modified|edited|built|changed)|(?:updated|generated|rendered)(?::| on| at| in)"
    r"|generated (?:by|with)|zuletzt (?:aktualisiert|geändert)|letzte änderung"
    r"|dernière (?:mise à jour|modification)|última (?:actualización|atualização)|ultimo aggiornamento"
    r"|最終更新|最后更新)"
)


def margin_lines(version: PageVersion, options: ExtractOptions, corrections: Corrections) -> set[str]:
    """Return the lines that the page has only in its margins or its furniture. Raises CheckError."""
    page = labelled_page(version.page, options, corrections)
    if page is None:
        return set()
    judged = page.regions
    for element in _MarginFinder(PageLayout(page.tree), judged).margins():
        # Notices, opening hours and what the user says matters stay content, wherever they are.
        if judged.keys().isdisjoint(element.lineage()):
            judged[element] = "sidebar"
    labels = page.labels_by_line()
    return {line for line, found in labels.items() if not any(label.is_content for label in found)}


class _MarginFinder:
    def __init__(self, page: PageLayout, judged: dict[Element, Region]) -> None:
        self._page = page
        self._furniture = {
            index for each, region in judged.items() if region != "content" for index in range(*each.span)
        }
        titles = [e for e in page.tree.headings if e.tag in ("h1", "h2") and e.start not in self._furniture]
        in_main = [each for each in titles if page.main and holds(page.main, each)]
        self._title = min(in_main or titles, key=lambda each: (not page.prose(each), each.tag), default=None)

    def margins(self) -> list[Element]:
        page, title = self._page, self._title
        found = [each for each in page.shown if self._looks_like_furniture(each)]
        if page.main and (page.length(page.main) >= PARAGRAPH or (title and holds(page.main, title))):
            start = min(title.start, page.main.start) if title else page.main.start
            found += (each for each in _beside(page.main) if not start <= each.start < page.main.start)
        elif title:
            found += (each for each in self._around_text(title) if page.prose(each) < SMALL_BOX)
        return [
            each
            for each in found
            if not (title and holds(each, title))
            and (each.end <= (title.start if title else page.start) or not self._offers(each))
        ]

    def _around_text(self, title: Element) -> Iterator[Element]:
        """Yield the boxes around the one that holds both the title and the longest text below it."""
        page, lineage = self._page, title.lineage()
        texts, owners = page.tree.texts, page.tree.owners
        below = (
            n for n in range(title.end, len(texts)) if n not in self._furniture and page.prose(owners[n])
        )
        text = owners[max(below, key=lambda n: len(texts[n]), default=title.start)]
        body = next(each for each in lineage[1:] if holds(each, text))
        yield from (around := _beside(body))
        # With nothing above or below it, that box has the menu or the footer too.
        if not any(each.end <= body.start for each in around):
            yield from (each for each in body.children if each.end <= title.start)
        if not any(each.start >= body.end for each in around):
            yield from self._closing_boxes([each for each in body.children if each.start > title.end])

    def _closing_boxes(self, boxes: list[Element]) -> list[Element]:
        """Return what stands behind the last rule, or else the last box unless it is running text."""
        rules = [index for index, each in enumerate(boxes) if each.tag == "hr"]
        if rules and sum(map(self._page.prose, behind := boxes[rules[-1] :])) < 2 * PARAGRAPH:
            return behind
        last = [each for each in boxes if each.start < each.end][-1:]
        return [each for each in last if each.tag not in _RUNNING_TEXT or name_words(each)]

    def _looks_like_furniture(self, element: Element) -> bool:
        """Tell whether its name, its links or its first words give an element away, even inside the body."""
        page = self._page
        if {element.tag, role_of(element)} & _TAGS_AND_ROLES or name_words(element) & _NAMES:
            return page.prose(element) < 2 * PARAGRAPH
        if (links := page.links(element)) >= 3 and 4 * page.prose(element) < page.length(element):
            is_data = page.lists_documents(element) or element.node.css_first("tr") is not None
            return page.link_length(element) <= MENU_ENTRY * links and not is_data
        first = page.tree.texts[element.start]
        is_one_line = page.length(element) < PARAGRAPH and all(
            each.tag not in _RUNNING_TEXT and each.tag != "div" for each in element.children
        )
        return is_one_line and bool(_BUILD_STAMP.match(first) or vocabulary.COPYRIGHT.match(first))

    def _offers(self, element: Element) -> bool:
        """Tell whether the element shows a price or a stock level, which a shop may put anywhere."""
        if not self._page.facts(element):
            return False
        texts = self._page.tree.texts[element.start : element.end]
        # A currency sign may stand in an element of its own.
        pairs = (" ".join(texts[index : index + 2])[:PARAGRAPH] for index in range(len(texts)))
        return any(protected_kind(each) in ("a price", "a stock level") for each in pairs)


def _beside(element: Element) -> list[Element]:
    """Return the siblings of the element and of its ancestors."""
    return [
        sibling
        for each in element.lineage()
        if each.parent
        for sibling in each.parent.children
        if sibling is not each and sibling.start < sibling.end
    ]
