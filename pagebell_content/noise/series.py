"""Spots gathered over several texts by the words around them, and the pattern for each such place."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec import Struct, field
from msgspec.structs import replace

from pagebell_content.noise.detection import (
    COUNT,
    QUOTATION,
    SEPARATOR,
    SPACED_COUNT,
    TIMING,
    Kind,
    Spot,
    spots_of,
)
from pagebell_content.noise.protected import fact_spans
from pagebell_content.noise.times import SHORT_AGE, age_pattern, stamp_pattern
from pagebell_content.noise.vocabulary import LABEL, UNSPACED

_LEAD_WORDS = 5
_HOST = r"[a-z][a-z.]*[\d-][a-z0-9-]*(?:\.[a-z0-9-]+)*"
_MEMBER = re.compile(r' +"[^"]*": "?')
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_SPACED_LETTER = re.compile(rf"[^\W{UNSPACED}]")


class Anchor(Struct, frozen=True):
    kind: Kind
    lead: str
    """The literal text before the value. It may hold the line above."""
    opens: bool
    """The lead starts where its line does."""
    noun: str


class Place(Struct):
    anchor: Anchor
    values: list[list[str]]
    """For each text."""
    nouns: set[str] = field(default_factory=set)
    sure: bool = False
    closes: bool = True
    """Nothing ever follows in the line."""

    @property
    def changes(self) -> int:
        """How often a value took another's place. An item that only comes or goes does not count."""
        return sum(bool(old and new and sorted(old) != sorted(new)) for old, new in pairwise(self.values))

    @property
    def names_itself(self) -> bool:
        return self.anchor.kind == "age" or bool(self.anchor.noun)

    @property
    def pattern(self) -> str:
        anchor, seen = self.anchor, {value for values in self.values for value in values}
        first = anchor.lead or min(seen)
        start = "^" if anchor.opens else r"\b" if _SPACED_LETTER.match(first) else ""
        end = "$" if self.closes else r"\b" if self.names_itself and self._ends_in_a_word(seen) else ""
        if self.closes and _MEMBER.fullmatch(anchor.lead):
            end = '"?,?$'
        return start + literal(anchor.lead) + _value_pattern(anchor, seen) + _noun_pattern(self.nouns) + end

    def _ends_in_a_word(self, seen: set[str]) -> bool:
        return all(_SPACED_LETTER.match(each[-1]) for each in self.nouns - {""} or seen)


def literal(text: str) -> str:
    """Page text as a pattern, in the syntax that RE2 and Python share."""
    return _SPECIAL.sub(r"\\\g<0>", text).replace("\n", r"\n")


def any_of(patterns: Iterable[str]) -> str:
    distinct = sorted(set(patterns), key=lambda each: (-len(each), each))
    return distinct[0] if len(distinct) == 1 else f"(?:{'|'.join(distinct)})"


def find_places(texts: Sequence[str]) -> list[Place]:
    """The places whose value changed. Ages come last: their patterns could erase the others' labels."""
    places: dict[Anchor, Place] = {}
    for index, text in enumerate(texts):
        for line, above, spots in spots_of(text):
            for spot in spots:
                anchor = _anchor(line, above, spot, spots)
                if anchor not in places:
                    places[anchor] = Place(anchor, [[] for _ in texts])
                place = places[anchor]
                place.values[index].append(spot.value)
                place.nouns.add(spot.noun)
                place.sure |= spot.sure
                rest = line[spot.end :]
                place.closes &= not (rest.strip('",') if _MEMBER.fullmatch(anchor.lead) else rest)
    changing = [place for place in places.values() if place.changes]
    still = {(each.anchor.kind, each.anchor.noun) for each in places.values() if not each.changes}
    found = [_loosened(place, texts, still) for place in _with_lists_merged(changing)]
    anchored = [each for each in found if each.names_itself or each.anchor.lead or each.anchor.opens]
    return sorted(anchored, key=lambda place: ("\n" not in place.anchor.lead, place.anchor.kind == "age"))


def _anchor(line: str, above: str, spot: Spot, spots: Sequence[Spot]) -> Anchor:
    noun = re.sub(r"s\b", "", spot.noun.lower())
    if not spot.start:
        labelled = spot.kind != "age" and not noun and (spot.sure or spot.kind == "rotation")
        plain = above and not re.search(r"\d", above) and not fact_spans(above)
        return Anchor(spot.kind, f"{above}\n" if labelled and plain else "", True, noun)
    # What may change by itself makes a poor anchor, and a fact must stay in the text.
    ends = [*(end for _, end in fact_spans(line)), *(other.end for other in spots)]
    ends += [match.end() for match in re.finditer(r"\S*\d[^\s\"&?,)]*", line[: spot.start].rstrip('="# '))]
    edge = max([0, *(end for end in ends if end <= spot.start)])
    cuts = [match.start() for match in SEPARATOR.finditer(line, edge, spot.start)]
    cuts += [match.start() for match in re.finditer(r"\S+", line[: spot.start])][:-_LEAD_WORDS]
    edge = 0 if spot.kind == "rotation" or _MEMBER.fullmatch(line, 0, spot.start) else max([edge, *cuts])
    return Anchor(spot.kind, line[edge : spot.start].lstrip() if edge else line[: spot.start], not edge, noun)


def _with_lists_merged(places: list[Place]) -> list[Place]:
    """Where every item of a list has such a value, one filter must also fit the items still to come."""
    groups: defaultdict[tuple[object, ...], list[Place]] = defaultdict(list)
    for place in places:
        anchor = place.anchor
        label = "" if place.names_itself else _label_of(anchor.lead)
        by_itself = not (place.names_itself or label) or _MEMBER.fullmatch(anchor.lead)
        groups[(anchor,) if by_itself else (anchor.kind, anchor.noun, label)].append(place)
    return [each for group in groups.values() for each in ([_merged(group)] if _is_list(group) else group)]


def _label_of(lead: str) -> str:
    """The lead from its label on, or nothing."""
    match = None if "\n" in lead or _MEMBER.fullmatch(lead) else LABEL.search(lead)
    return lead[match.start() :] if match else ""


def _loosened(place: Place, texts: Sequence[str], still: set[tuple[Kind, str]]) -> Place:
    """Leaves out the "Open" of "Open as of 10:05", which may change, unless it tells two places apart."""
    anchor = place.anchor
    label = _label_of(anchor.lead)
    if anchor.kind == "rotation" or not re.search(r"\w", anchor.lead.removesuffix(label)):
        return place
    if label:
        is_unique = all(text.count(label) <= len(own) for text, own in zip(texts, place.values, strict=True))
    else:
        is_wordy = len(anchor.lead.split()) > 1 and not _MEMBER.fullmatch(anchor.lead)
        is_unique = place.names_itself and is_wordy and (anchor.kind, anchor.noun) not in still
    return replace(place, anchor=replace(anchor, lead=label, opens=False)) if is_unique else place


def _is_list(group: list[Place]) -> bool:
    return len(group) > 2 or (len(group) == 2 and not all(all(place.values) for place in group))


def _merged(group: list[Place]) -> Place:
    shared: list[str] = []
    for pieces in zip(*(re.findall(r"\S+ ?", each.anchor.lead)[::-1] for each in group), strict=False):
        if len(set(pieces)) > 1:
            break
        shared.insert(0, pieces[0])
    return Place(
        replace(group[0].anchor, lead="".join(shared), opens=False),
        [
            [value for each in lists for value in each]
            for lists in zip(*(p.values for p in group), strict=True)
        ],
        {noun for place in group for noun in place.nouns},
        any(place.sure for place in group),
        all(place.closes for place in group),
    )


def _value_pattern(anchor: Anchor, seen: set[str]) -> str:
    match anchor.kind:
        case "age":
            return any_of(SHORT_AGE if re.fullmatch(SHORT_AGE, age) else age_pattern(age) for age in seen)
        case "clock":
            return any_of(map(stamp_pattern, seen))
        case "counter":
            # Next to other cells of a row, a space cannot be taken for a thousands separator.
            fenced = (anchor.opens or anchor.lead) and anchor.noun
            return SPACED_COUNT if fenced or any(re.search(r" \d", value) for value in seen) else COUNT
        case "timing":
            return _timing_pattern(seen)
        case "token":
            return _token_pattern(seen)
        case "server":
            return "(?i:hit|miss)" if min(seen).lower() in ("hit", "miss") else _HOST
        case "rotation":
            return QUOTATION if anchor.lead in ('"', "“", "«") else ".+"


def _timing_pattern(seen: set[str]) -> str:
    number = r"\d+(?:[.,]\d+)*"
    if all(re.fullmatch(number, value) for value in seen):
        return number + r"(?:e-\d+)?" * any("." in value for value in seen)
    if all(re.fullmatch(rf"{number} ?(?:m?s|sec(?:ond)?s?)", value) for value in seen):
        return rf"{number} ?(?:sec(?:ond)?s?|m?s)\b"
    return TIMING


def _token_pattern(seen: set[str]) -> str:
    joined, shortest, longest = "".join(seen), min(map(len, seen)), max(map(len, seen))
    letters = "0-9a-fA-F" if re.fullmatch(r"[0-9a-fA-F-]+", joined) else "0-9A-Za-z_"
    marks = "".join(mark for mark in ".+/=" if mark in joined) + "-" * ("-" in joined or "_" in letters)
    if "=" in marks or "+" in marks:
        marks = "." * ("." in marks) + "+/=-"
    # A number that is not padded is sometimes shorter.
    return f"[{letters}{marks}]{{{max(min(shortest, 100) - 2 - (longest - shortest), 4)},}}"


def _noun_pattern(nouns: set[str]) -> str:
    """Singular and plural alike."""

    def word(match: re.Match[str]) -> str:
        for forms in ("people|persons?", "is|are", "has|have", "query|queries"):
            if re.fullmatch(forms, match[0]):
                return f"(?:{forms})"
        return match[0] if match[0].endswith(("ing", "line", "ed")) else match[0].removesuffix("s") + "s?"

    return any_of(re.sub(r"\b[A-Za-z]+\b", word, literal(noun)) for noun in nouns)
