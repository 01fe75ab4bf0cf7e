"""Finds one element again."""

from pagebell_content.dom.places import Place, Places
from pagebell_content.dom.tree import Element, common_ancestor
from pagebell_content.repair.evidence import WHOLE, MatchEvidence, is_contradicted, weigh

MARGIN = 2
MAX_CANDIDATES = 300
"""With more look-alikes than this, none of them stands out."""
BLOCK_LANDMARKS = 2
BLOCK_LENGTH = 40


def find_one(target: Element, old: Places, new: Places) -> Element | None:
    place = old.place(target)
    own = old.marks_in(target)
    if old.is_text(target) and len(own) >= BLOCK_LANDMARKS and len(place.value) >= BLOCK_LENGTH:
        return _find_block(target, own, old, new)
    ranked = _ranked(target, old, new)
    if not ranked:
        return None
    (best, evidence), *rivals = ranked
    if not evidence.suffices or is_contradicted(place, new.place(best), evidence):
        return None
    return None if any(_ties(evidence, other) for _, other in rivals) else best


def _ties(best: MatchEvidence, rival: MatchEvidence) -> bool:
    """The old text breaks no tie: it may have become the former price, or the previous release."""
    is_elsewhere = best.heading and not rival.heading and WHOLE not in rival.sides and not rival.suffices
    return best.standing - rival.standing < MARGIN and not is_elsewhere


def _ranked(target: Element, old: Places, new: Places) -> list[tuple[Element, MatchEvidence]]:
    place, own = old.place(target), old.marks_in(target)
    near = new.near(place)
    if len(near) > MAX_CANDIDATES:
        return []
    weighed = [(each, found) for each in near if (found := weigh(place, new.place(each)))]
    weighed.sort(key=lambda pair: -pair[1].points)
    return [
        (each, found)
        for each, found in weighed
        if found.standing >= weighed[0][1].standing - MARGIN
        and new.marks_in(each) <= own
        and not _is_another(new.place(each), found, target, old)
    ]


def _is_another(candidate: Place, evidence: MatchEvidence, target: Element, old: Places) -> bool:
    """Whether it is at least as much like some other element of the old page."""
    family = set(target.lineage())
    others = [each for each in old.near(candidate) if each not in family and target not in each.lineage()]
    weighed = (weigh(old.place(other), candidate) for other in others[:MAX_CANDIDATES])
    return any(found and found.points >= evidence.points for found in weighed)


def _find_block(target: Element, own: set[str], old: Places, new: Places) -> Element | None:
    """A block is what holds its landmarks, if they marked out all of it and no others have joined them."""
    was, now = (
        common_ancestor([page.outline.owners[page.marks[mark]] for mark in own]) for page in (old, new)
    )
    if was.span != target.span or new.marks_in(now) != own or now.end - now.start > 3 * (was.end - was.start):
        return None
    # A few of its lines, quoted in some other box, are not the block.
    is_most = 2 * len(own) > target.end - target.start
    return now if is_most or (target.heading and now.heading == target.heading) else None
