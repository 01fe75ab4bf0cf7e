"""`ignore` patterns for the values that a history shows to be noise."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.noise import vocabulary
from pagebell_content.noise.proposal import HIDES, Proposal, examples_of
from pagebell_content.noise.protected import may_matter
from pagebell_content.noise.series import Place, find_places
from pagebell_content.patterns import PatternMatcher

MAX_PLACES = 40
_ATTRIBUTION = r"\n(?:--|[—–~]) ?[^\d\n]+$"


def propose_patterns(texts: Sequence[str]) -> Iterator[Proposal]:
    restless = [place for place in find_places(texts) if _is_restless(place)]
    for place in restless[:MAX_PLACES]:
        if len(pattern := place.pattern) > MAX_EXPRESSION_LENGTH:
            continue
        kind = place.anchor.kind
        if kind == "rotation" and all(_matches(pattern + _ATTRIBUTION, text) for text in texts):
            pattern += _ATTRIBUTION
        matches = [_matches(pattern, text) for text in texts]
        if kind in ("clock", "token") and _lingers(matches):
            continue
        if kind != "rotation" or _is_filler(place, pattern, texts):
            examples = examples_of(match for found in matches for match in found[:1])
            yield Proposal(
                kind=kind, hides=HIDES[kind], examples=examples, changes=place.changes, ignore=(pattern,)
            )


def _matches(pattern: str, text: str) -> list[str]:
    return [match.group() for match in PatternMatcher(pattern).matches(text)]


def _is_restless(place: Place) -> bool:
    """The less the label says, the more the history has to."""
    kind, changes = place.anchor.kind, place.changes
    rate = changes / (len(place.values) - 1)
    if kind == "rotation":
        return changes >= 3 and rate >= 0.2
    if kind == "clock":
        return _ticks(place, rate)
    if place.sure:
        return changes >= 1 if kind == "age" else changes >= 2 and (kind == "token" or rate >= 0.15)
    if kind in ("age", "counter", "server"):
        return changes >= 3 and rate >= 0.4
    return changes >= 4 and rate >= 0.8


def _ticks(place: Place, rate: float) -> bool:
    lead = vocabulary.words(place.anchor.lead)
    if place.sure and "today" in lead:
        return True
    if place.sure:  # A rare "Last updated" tells of an edit.
        return place.changes >= 2 and rate >= (0.15 if vocabulary.CLOCK.search(lead) else 0.3)
    # An event's time in ISO form has seconds too, but they are always zero.
    on_the_minute = all(re.search(r":\d\d:00(?!\.\d*[1-9])", v) for values in place.values for v in values)
    is_named = re.search(r"[^\W\d]", re.sub(r"\btime\b", "", lead)) and not vocabulary.UPDATED.search(lead)
    return place.changes >= 4 and rate >= 0.8 and not (on_the_minute and is_named)


def _lingers(matches: list[list[str]]) -> bool:
    """Values that outlast a change belong to the items of a log, or to something else that looks alike."""
    changed = [(set(old), set(new)) for old, new in pairwise(matches) if old != new]
    return not changed or sum(bool(old & new) for old, new in changed) > len(changed) / 2


def _is_filler(place: Place, pattern: str, texts: Sequence[str]) -> bool:
    values = ["\n".join(each) for each in place.values]
    if len({re.sub(r"\d+", "", value) for value in values if value}) < 2:
        return False  # One sentence with other numbers reports something.
    if any(map(may_matter, set(values))) or sum(map(len, values)) > sum(map(len, texts)) / 2:
        return False
    steps = zip(pairwise(values), texts[1:], strict=True)
    moved_on = sum(bool(old) and old != new and old in text for (old, new), text in steps)
    if moved_on > place.changes / 2 or _lingers(place.values):
        return False
    # Under a heading, it must be the only line that rotates: else it is the first of a list.
    below = {match.rpartition("\n")[2] for text in texts for match in _matches(pattern + r"\n.*", text)}
    return "\n" not in place.anchor.lead or len({re.sub(r"\d+", "", line) for line in below}) <= 2
