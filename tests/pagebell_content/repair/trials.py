"""Runs `propose` on generated cases, and judges it by what the generator knows."""

from dataclasses import dataclass
from itertools import product
from random import Random

from selectolax.lexbor import LexborHTMLParser

from pagebell_content.extract import extract
from pagebell_content.formats.html_contains import marking
from pagebell_content.page import Page
from pagebell_content.repair.proposal import propose
from pagebell_content.selectors.parsing import parse_selector
from pagebell_core.errors import CheckError
from pagebell_core.task.definition import Definition
from tests.pagebell_content.repair.redesigns import LOSSES, REDESIGNS
from tests.pagebell_content.repair.sites import Dice


@dataclass(frozen=True)
class Trial:
    site: str
    change: str
    new_text: bool
    seed: int
    gone: bool
    proposal: str | None
    verdict: str


def page_of(markup, content_type="text/html"):
    return Page(body=markup.encode(), content_type=content_type)


def watching(*selectors):
    return Definition(url="http://127.0.0.1/", selector=selectors[0], more_selectors=selectors[1:])


def trials(sites, seeds):
    """Leaves out the cases in which the old selector still matches."""
    for site, change, new_text, seed in product(sites, REDESIGNS + LOSSES, (False, True), seeds):
        old, selector = site(Dice(Random(f"f{seed}"), Random(f"l{seed}"), Random(f"o{seed}")))
        later = "+" * new_text
        new, _ = site(
            Dice(Random(f"f{seed}"), Random(f"l{seed}{later}"), Random(f"o{seed}{'+' * (seed % 2)}"))
        )
        change(new, Random(f"{change.__name__}{seed}"))
        before, after, definition = page_of(old.render()), page_of(new.render()), watching(selector)
        extract(before, definition)
        if _is_broken(after, definition):
            [proposal] = propose(before, after, definition) or [None]
            verdict = _judge(proposal, new.render(reveal=True)) if proposal else "nothing"
            yield Trial(site.__name__, change.__name__, new_text, seed, change in LOSSES, proposal, verdict)


def _is_broken(page, definition):
    try:
        extract(page, definition)
    except CheckError:
        return True
    return False


def _judge(proposal, revealed):
    tree, selector = LexborHTMLParser(revealed), parse_selector(proposal)
    with marking(tree.root, selector.needles):
        found = tree.css(selector.marked)
    truth = tree.css("[data-truth]")
    return "right" if len(found) == len(truth) and all(map(_is_same, found, truth)) else "wrong"


def _is_same(found, truth):
    """The very element, or a wrapper that adds no text. An equal text elsewhere is wrong."""
    related = _is_within(found, truth) or _is_within(truth, found)
    return related and found.text().split() == truth.text().split()


def _is_within(inner, outer):
    while inner is not None and inner.mem_id != outer.mem_id:
        inner = inner.parent
    return inner is not None
