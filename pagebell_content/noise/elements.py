"""Propose `remove` selectors for elements whose own id or class says that they are noise."""

import re
from collections.abc import Iterator, Sequence

from pagebell_content.dom.selector_writing import name_selectors
from pagebell_content.dom.tree import DomTree, html_tree
from pagebell_content.noise.detection import COUNT
from pagebell_content.noise.proposal import HIDES, Proposal, count_changes, examples_of
from pagebell_content.noise.times import STAMP
from pagebell_content.noise.vocabulary import ADVERT, AMOUNT, CLOCK_FIELD, COUNTER_FIELD, SCHEDULED, words
from pagebell_content.page import Page
from pagebell_content.selectors.parsing import parse_selector

MAX_SELECTORS = 40
MIN_CHANGES = 3
MIN_OTHER_TEXT = 40
"""With fewer characters beside it, a block is what the page is about."""


def propose_removals(pages: Sequence[Page], watched: str) -> Iterator[Proposal]:
    """Propose to remove adverts, and bare counts and clocks. `watched` is the task's newest text."""
    trees = {page: tree for page in dict.fromkeys(pages) if (tree := html_tree(page))}
    elements = [element for tree in trees.values() for element in tree.elements]
    content = {outer for each in elements if each.tag in ("h1", "main") for outer in each.lineage()}
    unsafe = {selector for each in content for selector in name_selectors(each)}
    selectors = dict.fromkeys(s for each in elements for s in name_selectors(each) if s not in unsafe)
    for selector in list(filter(_kind, selectors))[:MAX_SELECTORS]:
        found = {page: _texts(tree, selector) for page, tree in trees.items()}
        history = [found[page] for page in pages if page in found]
        # Another order of the same texts is no change: removing them would hide a new one.
        changes, kind = count_changes(list(map(sorted, history))), _kind(selector)
        if kind and changes >= max(MIN_CHANGES, 0.15 * len(history)) and _is_noise(kind, history, watched):
            examples = examples_of(map("\n".join, history))
            yield Proposal(
                kind=kind, hides=HIDES[kind], examples=examples, changes=changes, remove=(selector,)
            )


def _kind(selector: str) -> str | None:
    name = words(selector)
    if ADVERT.search(name):
        return "rotation"
    if AMOUNT.search(name) or SCHEDULED.search(name):
        return None
    return "counter" if COUNTER_FIELD.search(name) else "clock" if CLOCK_FIELD.search(name) else None


def _texts(tree: DomTree, selector: str) -> list[str]:
    elements = tree.elements_of(tree.select(parse_selector(selector)))
    return [text for element in elements for text in tree.texts[element.start : element.end]]


def _is_noise(kind: str, history: list[list[str]], watched: str) -> bool:
    """Check that what the elements hold is what their name promises, and nothing else."""
    seen = {text for texts in history for text in texts}
    if kind == "counter":
        return all(re.fullmatch(rf"\W*{COUNT}", text) for text in seen)
    if kind == "clock":
        return all(map(STAMP.fullmatch, seen))
    size = max(sum(map(len, texts)) for texts in history)
    lasting = [text for text in seen if sum(text in texts for texts in history) >= 0.9 * len(history)]
    return (
        len(watched) - sum(map(len, history[-1])) >= max(MIN_OTHER_TEXT, size / 3)
        # Only a caption or a button may stay. Anything longer is the page's own content.
        and len(lasting) <= 2
        and all(len(text.split()) <= 3 for text in lasting)
        # A figure may be a price without its currency, or a deadline.
        and not any(re.search(r"\d", text) for text in seen)
    )
