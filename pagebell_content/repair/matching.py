"""Find in the new page the element, or the list of elements, that a selector matched in the old one."""

from msgspec import Struct

from pagebell_content.dom.locations import (
    AdjacentText,
    ElementLocation,
    ElementLocator,
    Similarity,
    shape,
    similarity,
)
from pagebell_content.dom.tree import Element, common_ancestor

FULL_AGREEMENT = 3
"""The points of a side on which everything agrees, up to the landmark."""


class MatchEvidence(Struct, frozen=True):
    text: Similarity
    sides: tuple[int, int]
    label: bool
    """The element has the same label, or as a link the same caption, in both pages."""
    names: int
    heading: bool
    column: bool

    @property
    def position_points(self) -> int:
        """Score where the element is and what it is called, whatever its text."""
        return sum(self.sides) + 2 * self.label + self.names + self.heading + 2 * self.column

    @property
    def points(self) -> int:
        return self.position_points + 2 * (self.text is Similarity.SAME)

    @property
    def is_sufficient(self) -> bool:
        """Require more of the position the less the texts have in common."""
        if self.text is Similarity.SAME:
            return self.position_points >= 3 or (self.heading and self.names > 0)
        if self.text is Similarity.SHAPE:
            return self.position_points >= 5 and (FULL_AGREEMENT in self.sides or self.label)
        return self.position_points >= 7 and FULL_AGREEMENT in self.sides and (self.label or self.names > 0)


def gather_evidence(old: ElementLocation, new: ElementLocation) -> MatchEvidence | None:
    """Compare two locations, and return None if they cannot be the same element."""
    text = similarity(old.value, new.value)
    if text is Similarity.NONE or old.element.struck != new.element.struck:
        return None
    pairs = list(zip(old.sides, new.sides, strict=True))
    before, after = (_agreement(*pair) for pair in pairs)
    labelled = any(a.is_label and b.is_label and _agreement(a, b) == FULL_AGREEMENT for a, b in pairs)
    return MatchEvidence(
        text=text,
        sides=(before, after),
        label=labelled or bool(old.caption and shape(old.caption) == shape(new.caption)),
        names=3 if old.identity & new.identity else int(bool(old.words & new.words)),
        heading=bool(old.element.heading) and old.element.heading == new.element.heading,
        column=bool(old.column) and old.column == new.column,
    )


def is_contradicted(old: ElementLocation, new: ElementLocation, evidence: MatchEvidence) -> bool:
    """Return whether something shows that the new element means another thing, however well it fits."""
    if old.column and new.column and not evidence.column:
        return True
    if shape(old.caption) != shape(new.caption) and evidence.text is not Similarity.SAME:
        return True
    if evidence.text is Similarity.KIND and _parts(old) != _parts(new):
        return True
    # With its label it may move anywhere. Without, a new neighbour may be what gives it another meaning.
    is_labelled = evidence.label or evidence.column
    for was, now in zip(old.sides, new.sides, strict=True):
        if was.shapes[:1] == now.shapes[:1]:
            continue
        if now.is_close and now.is_new and not is_labelled:
            return True
        if was.is_close and was.is_new and not is_labelled and evidence.text is not Similarity.SAME:
            return True
        if _is_labelled(was) and _is_labelled(now):
            return True
    return _has_lookalike(old, new, evidence)


def _parts(location: ElementLocation) -> int:
    return location.element.end - location.element.start


def _is_labelled(side: AdjacentText) -> bool:
    return side.is_label and bool(side.shapes) and any(map(str.isalpha, side.shapes[0]))


def _has_lookalike(old: ElementLocation, new: ElementLocation, evidence: MatchEvidence) -> bool:
    """Detect two prices side by side, where only a style sheet may know which one is struck out."""
    was, now = ([side.is_lookalike for side in location.sides] for location in (old, new))
    if evidence.column or evidence.names > 1 or not any(was + now):
        return False
    return was != now or evidence.text is not Similarity.SAME


def _agreement(old: AdjacentText, new: AdjacentText) -> int:
    if old.landmark is not None and old.landmark == new.landmark:
        return FULL_AGREEMENT if old.shapes == new.shapes else 1
    return int(bool(old.shapes) and old.shapes[:1] == new.shapes[:1])


MARGIN = 2
MAX_CANDIDATES = 300
"""With more look-alikes than this, none of them stands out."""
BLOCK_LANDMARKS = 2
BLOCK_LENGTH = 40


def find_one(target: Element, old: ElementLocator, new: ElementLocator) -> Element | None:
    location = old.location(target)
    own = old.landmarks_in(target)
    if old.is_text(target) and len(own) >= BLOCK_LANDMARKS and len(location.value) >= BLOCK_LENGTH:
        return _find_block(target, own, old, new)
    ranked = _ranked(target, old, new)
    if not ranked:
        return None
    (best, evidence), *others = ranked
    if not evidence.is_sufficient or is_contradicted(location, new.location(best), evidence):
        return None
    return None if any(_ties(evidence, other) for _, other in others) else best


def _ties(best: MatchEvidence, other: MatchEvidence) -> bool:
    """Compare by position alone, since the old text may have become the former price or release."""
    is_elsewhere = (
        best.heading and not other.heading and FULL_AGREEMENT not in other.sides and not other.is_sufficient
    )
    return best.position_points - other.position_points < MARGIN and not is_elsewhere


def _ranked(target: Element, old: ElementLocator, new: ElementLocator) -> list[tuple[Element, MatchEvidence]]:
    location, own = old.location(target), old.landmarks_in(target)
    near = new.near(location)
    if len(near) > MAX_CANDIDATES:
        return []
    scored = [(each, found) for each in near if (found := gather_evidence(location, new.location(each)))]
    scored.sort(key=lambda pair: -pair[1].points)
    return [
        (each, found)
        for each, found in scored
        if found.position_points >= scored[0][1].position_points - MARGIN
        and new.landmarks_in(each) <= own
        and not _is_another(new.location(each), found, target, old)
    ]


def _is_another(
    candidate: ElementLocation, evidence: MatchEvidence, target: Element, old: ElementLocator
) -> bool:
    """Return whether the candidate is at least as much like some other element of the old page."""
    family = set(target.lineage())
    others = [each for each in old.near(candidate) if each not in family and target not in each.lineage()]
    scored = (gather_evidence(old.location(other), candidate) for other in others[:MAX_CANDIDATES])
    return any(found and found.points >= evidence.points for found in scored)


def _find_block(target: Element, own: set[str], old: ElementLocator, new: ElementLocator) -> Element | None:
    """Find a block by its landmarks, if they spanned all of it and no others have joined them."""
    was, now = (
        common_ancestor([page.tree.owners[page.landmark_keys[mark]] for mark in own]) for page in (old, new)
    )
    if (
        was.span != target.span
        or new.landmarks_in(now) != own
        or now.end - now.start > 3 * (was.end - was.start)
    ):
        return None
    # A few of its lines, quoted in some other box, are not the block.
    is_most = 2 * len(own) > target.end - target.start
    return now if is_most or (target.heading and now.heading == target.heading) else None


SAMPLES = 8
MIN_FOUND = 2


def find_list(targets: list[Element], old: ElementLocator, new: ElementLocator) -> list[Element] | None:
    """Find some of the list's items again, then all the elements that are built like them."""
    found = _by_value(targets, old, new)
    if len(found) < max(MIN_FOUND, len(targets) // 3):
        samples = [*targets[:: len(targets) // SAMPLES + 1], targets[-1]]
        found = {each: match for each in samples if (match := find_one(each, old, new))}
    if len(set(found.values())) < MIN_FOUND:
        return None
    if common_ancestor(list(found)) is not common_ancestor(targets):
        return None  # These are from one part of the list, and say nothing of the rest.
    # One kind of wrapper may hold every field of a row, and only what is inside tell them apart.
    for layer in (0, -1):
        items = _built_alike([new.wrappers(each)[layer] for each in found.values()], new)
        if len(items) >= MIN_FOUND and not _matches_too_much(items, targets, old, new):
            return items if _has_same_lead_in(targets[0], items[0], old, new) else None
    return None


def _by_value(targets: list[Element], old: ElementLocator, new: ElementLocator) -> dict[Element, Element]:
    """Pair items by their unique words. A figure will not do, as another item may have that price today."""
    return {
        target: same[0]
        for target in targets
        if sum(map(str.isalpha, value := old.value(target))) > 4
        and len(old.with_value(value)) == 1 == len(same := new.with_value(value))
    }


def _built_alike(found: list[Element], new: ElementLocator) -> list[Element]:
    container = common_ancestor(found)
    paths = [_path(each, container) for each in found]
    if len({tuple(step.tag for step in path) for path in paths}) > 1 or not paths[0]:
        return []
    level = [container]
    for steps in zip(*paths, strict=True):
        shared = set.intersection(*(set(step.attributes.get("class", "").split()) for step in steps))
        level = [child for each in level for child in each.children if child.tag == steps[0].tag]
        if steps[0].parent is container and len(paths[0]) > 1:
            continue  # Rows differ in classes such as `odd` and `new`; their fields do not.
        level = [each for each in level if shared <= set(each.attributes.get("class", "").split())]
    return [each for each in level if new.value(each) and each.struck == found[0].struck]


def _path(element: Element, container: Element) -> list[Element]:
    return element.lineage()[: element.depth - container.depth][::-1]


def _matches_too_much(
    items: list[Element], targets: list[Element], old: ElementLocator, new: ElementLocator
) -> bool:
    """Return whether the items take in what the old selector left out: other texts, or more fields."""
    own = set().union(*map(old.landmarks_in, targets))
    if any(not new.landmarks_in(item) <= own for item in items):
        return True
    return _most_in_a_row(items) > _most_in_a_row(targets)


def _most_in_a_row(items: list[Element]) -> float:
    container = common_ancestor(items)
    return len(items) / len({tuple(_path(item, container)[:1]) for item in items})


def _has_same_lead_in(target: Element, item: Element, old: ElementLocator, new: ElementLocator) -> bool:
    """Compare what precedes the lists, since a box of related items may repeat a list that is gone."""
    if target.heading == item.heading:
        return True
    was, now = old.location(target).sides[0], new.location(item).sides[0]
    return was.landmark is not None and (was.landmark, was.shapes) == (now.landmark, now.shapes)
