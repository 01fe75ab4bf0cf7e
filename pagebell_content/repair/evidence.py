"""Score the evidence that two elements, one in each page, are the same, and find what rules that out."""

from msgspec import Struct

from pagebell_content.dom.locations import AdjacentText, ElementLocation
from pagebell_content.dom.similarity import Similarity, shape, similarity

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
