"""Write the selectors that correct the judgement of a change, either way."""

from pagebell_content.diff.compare import diff_lines
from pagebell_content.dom.anchoring import anchored_selector
from pagebell_content.dom.selector_writing import name_selectors, path_selector
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.focus.lines import LabelledPage, labelled_page
from pagebell_content.options import Corrections, ExtractOptions
from pagebell_content.page import PageVersion

MAX_SELECTORS = 10
MAX_BOX_LENGTH = 1_000
MAX_LEVELS = 4
"""How far above a changed text a named box is sought."""


def correcting_selectors(
    old: PageVersion, new: PageVersion, options: ExtractOptions, corrections: Corrections, matters: bool
) -> list[str]:
    """Return selectors for the parts of a change that were judged otherwise than the user says.

    To call a change furniture hides later ones, so those selectors are as narrow as the markup allows, and
    never go by position. What matters is taken as the whole box that was misjudged. Raises CheckError.
    """
    diff = diff_lines(old.text, new.text)
    selectors: list[str] = []
    for version, lines in ((new, diff.added), (old, diff.removed)):
        if not lines or (page := labelled_page(version.page, options, corrections)) is None:
            continue
        misjudged = [each for each, label in page.elements_of(set(lines)) if label.is_content != matters]
        covered = {each for written in selectors for each in page.tree.matching(written)}
        for element in misjudged:
            if len(selectors) > MAX_SELECTORS or not covered.isdisjoint(element.lineage()):
                continue
            if not (
                written := _box_selector(element, page) if matters else _narrow_selector(element, page.tree)
            ):
                continue
            selectors.append(written)
            covered |= set(page.tree.matching(written))
    return list(dict.fromkeys(selectors))


def _box_selector(element: Element, page: LabelledPage) -> str:
    box = next((each for each in element.lineage() if each in page.regions), element)
    return _by_name(box, page.tree) or path_selector([box], page.tree)


def _narrow_selector(element: Element, tree: DomTree) -> str | None:
    """Select the nearest small box that has a name, or else the element by its path or its neighbours."""
    limit = max(min(MAX_BOX_LENGTH, _length(tree.elements[0], tree) // 2), _length(element, tree))
    for box in element.lineage()[:MAX_LEVELS]:
        has_title = any(each.tag == "h1" and box.start <= each.start < box.end for each in tree.headings)
        if (
            box.depth < 2
            or box.tag == "main"
            or _length(box, tree) > limit
            or (has_title and box is not element)
        ):
            break
        if written := _by_name(box, tree):
            return written
    # The next item of a list or paragraph of a text would take this one's position, and be hidden with it.
    written = path_selector([element], tree)
    return anchored_selector(element, tree) if ":nth-" in written else written


def _by_name(box: Element, tree: DomTree) -> str | None:
    landmark = [box.tag] if box.tag in ("header", "footer", "nav", "aside") else []
    return next((each for each in (*name_selectors(box), *landmark) if tree.matching(each) == [box]), None)


def _length(element: Element, tree: DomTree) -> int:
    return sum(map(len, tree.texts[element.start : element.end]))
