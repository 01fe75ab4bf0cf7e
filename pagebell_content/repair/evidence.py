"""How strongly two places, one in each page, are the same; and what rules that out."""

from msgspec import Struct

from pagebell_content.dom.locations import AdjacentText, ElementLocation
from pagebell_content.dom.similarity import Similarity, shape, similarity

WHOLE = 3
"""The points of a side on which everything agrees, up to the landmark."""


class MatchEvidence(Struct, frozen=True):
    text: Similarity
    sides: tuple[int, int]
    label: bool
    """A text that clearly belongs to it in both pages: its label, or the caption of a link."""
    names: int
    heading: bool
    column: bool

    @property
    def standing(self) -> int:
        """The points for where it is and what it is called, whatever its text."""
        return sum(self.sides) + 2 * self.label + self.names + self.heading + 2 * self.column

    @property
    def points(self) -> int:
        return self.standing + 2 * (self.text is Similarity.SAME)

    @property
    def suffices(self) -> bool:
        """The less the texts have in common, the more the place must."""
        if self.text is Similarity.SAME:
            return self.standing >= 3 or (self.heading and self.names > 0)
        if self.text is Similarity.SHAPE:
            return self.standing >= 5 and (WHOLE in self.sides or self.label)
        return self.standing >= 7 and WHOLE in self.sides and (self.label or self.names > 0)


def weigh(old: ElementLocation, new: ElementLocation) -> MatchEvidence | None:
    """None where the two cannot be the same."""
    text = similarity(old.value, new.value)
    if text is Similarity.NONE or old.element.struck != new.element.struck:
        return None
    pairs = list(zip(old.sides, new.sides, strict=True))
    before, after = (_agreement(*pair) for pair in pairs)
    labelled = any(a.is_label and b.is_label and _agreement(a, b) == WHOLE for a, b in pairs)
    return MatchEvidence(
        text=text,
        sides=(before, after),
        label=labelled or bool(old.caption and shape(old.caption) == shape(new.caption)),
        names=3 if old.identity & new.identity else int(bool(old.words & new.words)),
        heading=bool(old.element.heading) and old.element.heading == new.element.heading,
        column=bool(old.column) and old.column == new.column,
    )


def is_contradicted(old: ElementLocation, new: ElementLocation, evidence: MatchEvidence) -> bool:
    """Whether something says that the new one means another thing, however well the rest fits."""
    if old.column and new.column and not evidence.column:
        return True
    if shape(old.caption) != shape(new.caption) and evidence.text is not Similarity.SAME:
        return True
    if evidence.text is Similarity.KIND and _parts(old) != _parts(new):
        return True
    # With its label it may move anywhere. Without, a new neighbour may be what gives it another meaning.
    settled = evidence.label or evidence.column
    for was, now in zip(old.sides, new.sides, strict=True):
        if was.trail[:1] == now.trail[:1]:
            continue
        if now.is_close and now.is_new and not settled:
            return True
        if was.is_close and was.is_new and not settled and evidence.text is not Similarity.SAME:
            return True
        if _is_labelled(was) and _is_labelled(now):
            return True
    return _has_twin(old, new, evidence)


def _parts(place: ElementLocation) -> int:
    return place.element.end - place.element.start


def _is_labelled(side: AdjacentText) -> bool:
    return side.is_label and bool(side.trail) and any(map(str.isalpha, side.trail[0]))


def _has_twin(old: ElementLocation, new: ElementLocation, evidence: MatchEvidence) -> bool:
    """Two prices side by side: only a style sheet may know which one is struck out."""
    was, now = ([side.is_twin for side in place.sides] for place in (old, new))
    if evidence.column or evidence.names > 1 or not any(was + now):
        return False
    return was != now or evidence.text is not Similarity.SAME


def _agreement(old: AdjacentText, new: AdjacentText) -> int:
    if old.landmark is not None and old.landmark == new.landmark:
        return WHOLE if old.trail == new.trail else 1
    return int(bool(old.trail) and old.trail[:1] == new.trail[:1])
