"""Find labelled ages, clocks, counters and tokens, and write an `ignore` pattern for those that change."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from pagebell_content.ages import AGE, age_pattern
from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.noise import vocabulary
from pagebell_content.noise.proposal import HIDES, FilterProposal, any_of, examples_of, literal
from pagebell_content.noise.times import STAMP, TIME_OF_DAY, stamp_pattern
from pagebell_content.noise.vocabulary import CLOCK, LABEL
from pagebell_content.patterns import PatternMatcher
from pagebell_content.protected import protected_spans
from pagebell_content.word_sets import START, UNSPACED, words

NoiseKind = Literal["age", "clock", "token", "counter"]

MAX_LINE = 2000
_REACH = 80
_SEPARATOR = re.compile(r"[|·•;–—(),，。、&?]| [-/] |[.!] ")
_NUMBER = r"\d+(?:[.,'’]\d+)*(?: ?[kKM]\b|万)?\+?"
_SPACED_NUMBER = r"\d+(?:[.,'’]\d+| \d{3}\b)*(?: ?[kKM]\b|万)?\+?"

_TOKEN = re.compile(r"(?<![\w+-])[A-Za-z0-9_-][A-Za-z0-9_+/-]{3,}(?:\.[A-Za-z0-9_-]{6,})*={0,2}(?![\w=])")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?:[0-9a-fA-F-]{8,}|[A-Za-z0-9_+.-]{16,}=*)")
_COUNT = re.compile(rf"(?<![\d.,:]){START}{_NUMBER}(?![\d%]|:\d)")
_SPACED_COUNT = re.compile(rf"(?<![\d.,:]){START}{_SPACED_NUMBER}(?![\d%]|:\d)")
_QUALIFIER = r"(?:(?:total|unique|active|registered|new|other|monthly|weekly|daily|live) )?"
_NOUN_AFTER = re.compile(rf" ?{_QUALIFIER}(?:({vocabulary.VISITS})|{vocabulary.REACTIONS})", re.IGNORECASE)
_NOUN_BEFORE = re.compile(
    rf"{vocabulary.VISITS}(?: (?:count|counter|total|today|now|right now|online|users|number|no\.|so far"
    r"|this \w+|heute|gesamt))*\"? ?[:=：]? ?[\"#]?$"
)
_REACTION_BEFORE = re.compile(rf"{vocabulary.REACTIONS}: ?$")
_ACTIVITY = re.compile(vocabulary.VISITS)
_OPENS_A_PAIR = re.compile(r" ?[:：](?!:)| [\d.,]+(?![\d.,]| ?[^\W\d])")
_ASSIGNED = re.compile(r"(?: (?:id|is|no\.|number))?\"? ?[:=#]? ?[\"#]?")


class LabelledValue(Struct, frozen=True):
    kind: NoiseKind
    start: int
    end: int
    text: str
    certain: bool
    """The label leaves no doubt. Otherwise the value must also change at many checks."""
    noun: str = ""
    """The words after the value that name it, such as ` views`. They lie inside the span."""


class _ScannedLine(Struct, frozen=True):
    text: str
    above: str
    values: list[LabelledValue]

    def is_free(self, start: int, end: int) -> bool:
        taken = [*protected_spans(self.text), *((value.start, value.end) for value in self.values)]
        return all(end <= left or right <= start for left, right in taken)

    def label(self, start: int) -> str:
        """Return the words before a value, or the line above if the value starts its line."""
        edge = max([start - _REACH, 0, *(value.end for value in self.values if value.end <= start)])
        return words(_SEPARATOR.split(self.text[edge:start])[-1] if start else self.above)

    def after(self, end: int) -> str:
        return words(_SEPARATOR.split(self.text[end : end + _REACH])[0])


@lru_cache(maxsize=8192)
def find_values(text: str, above: str = "") -> tuple[LabelledValue, ...]:
    """Return the values from left to right. None overlaps another one or a protected value."""
    if len(text) > MAX_LINE:
        return ()
    line = _ScannedLine(text, above, [])
    numeric = (_ages, _clocks, _tokens, _counters)
    for finder in numeric if any(map(str.isdigit, text)) else (_ages, _tokens):
        for value in finder(line):
            if line.is_free(value.start, value.end):
                line.values.append(value)
    return tuple(sorted(line.values, key=lambda value: value.start))


def _labelled(kind: NoiseKind, match: re.Match[str], certain: bool) -> LabelledValue:
    return LabelledValue(kind, match.start(), match.end(), match[0], certain)


def _assigns(names: re.Pattern[str], label: str) -> bool:
    """Return whether the label ends in one of the names, as in `token=` or `Request ID: `."""
    return any(_ASSIGNED.fullmatch(label, name.end()) for name in names.finditer(label))


def _ages(line: _ScannedLine) -> Iterator[LabelledValue]:
    for match in AGE.finditer(line.text):
        # "Today" is an age in "Posted today", but not in "Visitors today: 12" or "Delivery: today".
        is_word = not any(map(str.isdigit, match[0])) and " " not in match[0]
        label = line.label(match.start())
        if is_word and (line.after(match.end()).strip('"') or re.search(vocabulary.VISITS, label)):
            continue
        if (is_word or ":" in match[0]) and vocabulary.SCHEDULED.search(label):
            continue
        yield _labelled("age", match, certain=not is_word and ":" not in match[0])


def _clocks(line: _ScannedLine) -> Iterator[LabelledValue]:
    for match in STAMP.finditer(line.text):
        stamp, label = match[0], line.label(match.start())
        around = f"{label} {line.after(match.end())}"
        is_clock = bool(vocabulary.CLOCK.search(label))
        if read_at := vocabulary.READ_AT.search(label):
            around = label[read_at.end() :]
        if (is_clock or vocabulary.UPDATED.search(label)) and not vocabulary.SCHEDULED.search(around):
            yield _labelled("clock", match, certain=is_clock or bool(TIME_OF_DAY.search(stamp)))


def _tokens(line: _ScannedLine) -> Iterator[LabelledValue]:
    for match in _TOKEN.finditer(line.text):
        if match[0].isalpha() and (match[0].islower() or match[0].istitle()):
            continue
        label = line.label(match.start())
        named = _assigns(vocabulary.TOKEN, label)
        is_labelled = named or _assigns(vocabulary.REFERENCE, label)
        if is_labelled and len(match[0]) >= 6 and not vocabulary.IDENTITY.search(label):
            yield _labelled("token", match, certain=named and bool(_RANDOM.fullmatch(match[0])))


def _counters(line: _ScannedLine) -> Iterator[LabelledValue]:
    for match in _SPACED_COUNT.finditer(line.text):
        # In a table row, "249 120 views" is two cells.
        if " " in match[0] and re.search(r"[A-Za-z] $", line.text[: match.start()]):
            cells = list(_COUNT.finditer(line.text, *match.span()))
        else:
            cells = [match]
        yield from filter(None, (_counter(line, cell) for cell in cells))


def _counter(line: _ScannedLine, match: re.Match[str]) -> LabelledValue | None:
    label = line.label(match.start())
    noun = _NOUN_AFTER.match(line.text, match.end())
    if noun and not _OPENS_A_PAIR.match(line.text, noun.end()):
        is_activity = noun[1] or AGE.search(line.text) or _ACTIVITY.search(words(line.text))
        amount = match.start() and vocabulary.AMOUNT.search(" ".join(label.split()[-1:]))
        rating = noun[0].endswith("stars") and re.fullmatch(r"\d(?:[.,]\d+)?", match[0])
        if is_activity and not amount and not rating:
            return LabelledValue("counter", match.start(), noun.end(), match[0], bool(noun[1]), noun[0])
    elif _NOUN_BEFORE.search(label) and not vocabulary.AMOUNT.search(" ".join(label.split()[-3:])):
        return _labelled("counter", match, certain=True) if match.start() or match[0] == line.text else None
    elif _REACTION_BEFORE.search(label) and _ACTIVITY.search(words(line.text)):
        return _labelled("counter", match, certain=False)
    return None


MAX_SERIES = 40
_LEAD_WORDS = 5
_MEMBER = re.compile(r' +"[^"]*": "?')
_SPACED_LETTER = re.compile(rf"[^\W{UNSPACED}]")


class ValueAnchor(Struct, frozen=True):
    kind: NoiseKind
    lead: str
    """The literal text before the value. It may hold the line above."""
    starts_line: bool
    """The lead starts where its line does."""
    noun: str


class ValueSeries(Struct):
    anchor: ValueAnchor
    values: list[list[str]]
    """The values in each text of the history."""
    nouns: set[str] = field(default_factory=set)
    certain: bool = False
    ends_line: bool = True
    """The value always ends its line."""

    @property
    def changes(self) -> int:
        """Count how often a value replaced another. An item that only comes or goes does not count."""
        return sum(bool(old and new and sorted(old) != sorted(new)) for old, new in pairwise(self.values))

    @property
    def is_self_labelled(self) -> bool:
        return self.anchor.kind == "age" or bool(self.anchor.noun)

    @property
    def pattern(self) -> str:
        anchor, seen = self.anchor, {value for values in self.values for value in values}
        first = anchor.lead or min(seen)
        start = "^" if anchor.starts_line else r"\b" if _SPACED_LETTER.match(first) else ""
        end = "$" if self.ends_line else r"\b" if self.is_self_labelled and self._ends_in_a_word(seen) else ""
        if self.ends_line and _MEMBER.fullmatch(anchor.lead):
            end = '"?,?$'
        return start + literal(anchor.lead) + _value_pattern(anchor, seen) + _noun_pattern(self.nouns) + end

    def _ends_in_a_word(self, seen: set[str]) -> bool:
        return all(_SPACED_LETTER.match(each[-1]) for each in self.nouns - {""} or seen)


def propose_patterns(texts: Sequence[str]) -> Iterator[FilterProposal]:
    """Propose an `ignore` pattern for each labelled value that changes often enough to be noise."""
    for series in list(filter(_changes_often, find_series(texts)))[:MAX_SERIES]:
        if len(pattern := series.pattern) > MAX_EXPRESSION_LENGTH:
            continue
        kind = series.anchor.kind
        matches = [[match.group() for match in PatternMatcher(pattern).matches(text)] for text in texts]
        if kind not in ("clock", "token") or not _outlast_changes(matches):
            examples = examples_of(match for found in matches for match in found[:1])
            yield FilterProposal(
                kind=kind, hides=HIDES[kind], examples=examples, changes=series.changes, ignore=(pattern,)
            )


def _changes_often(series: ValueSeries) -> bool:
    """Require more changes the less the label says."""
    kind, changes, lead = series.anchor.kind, series.changes, words(series.anchor.lead)
    rate = changes / (len(series.values) - 1)
    if not series.certain:
        return changes >= 3 and rate >= (0.8 if kind in ("clock", "token") else 0.4)
    if kind == "age" or (kind == "clock" and "today" in lead):
        return True
    if kind == "clock" and not CLOCK.search(lead):  # A "Last updated" that seldom moves reports an edit.
        return changes >= 2 and rate >= 0.3
    return changes >= 2 and (kind == "token" or rate >= 0.15)


def _outlast_changes(matches: list[list[str]]) -> bool:
    """Return whether values stay while others change, as those of a log's entries do."""
    changed = [(set(old), set(new)) for old, new in pairwise(matches) if old != new]
    return not changed or sum(bool(old & new) for old, new in changed) > len(changed) / 2


def find_series(texts: Sequence[str]) -> list[ValueSeries]:
    """Return the series that changed. Ages come last, as their patterns could erase other labels."""
    all_series: dict[ValueAnchor, ValueSeries] = {}
    for index, text in enumerate(texts):
        for previous, line in pairwise(["", *text.split("\n")]):
            above = previous if len(previous) <= _REACH else ""  # A longer line is no label.
            values = find_values(line, above)
            for value in values:
                anchor = _anchor(line, above, value, values)
                if anchor not in all_series:
                    all_series[anchor] = ValueSeries(anchor, [[] for _ in texts])
                series = all_series[anchor]
                series.values[index].append(value.text)
                series.nouns.add(value.noun)
                series.certain |= value.certain
                rest = line[value.end :]
                series.ends_line &= not (rest.strip('",') if _MEMBER.fullmatch(anchor.lead) else rest)
    changing = [series for series in all_series.values() if series.changes]
    unchanging = {(each.anchor.kind, each.anchor.noun) for each in all_series.values() if not each.changes}
    found = [_with_shortest_lead(series, texts, unchanging) for series in _with_lists_merged(changing)]
    # Without a label, the pattern would erase every value of the same form.
    anchored = [each for each in found if each.is_self_labelled or each.anchor.lead]
    return sorted(anchored, key=lambda series: ("\n" not in series.anchor.lead, series.anchor.kind == "age"))


def _anchor(line: str, above: str, value: LabelledValue, values: Sequence[LabelledValue]) -> ValueAnchor:
    noun = re.sub(r"s\b", "", value.noun.lower())
    if not value.start:
        labelled = value.kind != "age" and not noun and value.certain
        plain = above and not re.search(r"\d", above) and not protected_spans(above)
        return ValueAnchor(value.kind, f"{above}\n" if labelled and plain else "", True, noun)
    # What may change by itself makes a poor anchor, and a protected value must stay in the text.
    ends = [*(end for _, end in protected_spans(line)), *(other.end for other in values)]
    ends += [match.end() for match in re.finditer(r"\S*\d[^\s\"&?,)]*", line[: value.start].rstrip('="# '))]
    edge = max([0, *(end for end in ends if end <= value.start)])
    cuts = [match.start() for match in _SEPARATOR.finditer(line, edge, value.start)]
    cuts += [match.start() for match in re.finditer(r"\S+", line[: value.start])][:-_LEAD_WORDS]
    edge = 0 if _MEMBER.fullmatch(line, 0, value.start) else max([edge, *cuts])
    return ValueAnchor(
        value.kind, line[edge : value.start].lstrip() if edge else line[: value.start], not edge, noun
    )


def _with_lists_merged(all_series: list[ValueSeries]) -> list[ValueSeries]:
    """Merge the series of a list's items, so that one pattern also matches the items still to come."""
    groups: defaultdict[tuple[object, ...], list[ValueSeries]] = defaultdict(list)
    for series in all_series:
        anchor = series.anchor
        label = "" if series.is_self_labelled else _label_of(anchor.lead)
        by_itself = not (series.is_self_labelled or label) or _MEMBER.fullmatch(anchor.lead)
        groups[(anchor,) if by_itself else (anchor.kind, anchor.noun, label)].append(series)
    return [each for group in groups.values() for each in ([_merged(group)] if _is_list(group) else group)]


def _label_of(lead: str) -> str:
    """Return the lead from its label on, or an empty string if it has none."""
    match = None if "\n" in lead or _MEMBER.fullmatch(lead) else LABEL.search(lead)
    return lead[match.start() :] if match else ""


def _with_shortest_lead(
    series: ValueSeries, texts: Sequence[str], unchanging: set[tuple[NoiseKind, str]]
) -> ValueSeries:
    """Drop the "Open" of "Open as of 10:05", which may change, unless it tells two series apart."""
    anchor = series.anchor
    label = _label_of(anchor.lead)
    if not re.search(r"\w", anchor.lead.removesuffix(label)):
        return series
    if label:
        is_unique = all(text.count(label) <= len(own) for text, own in zip(texts, series.values, strict=True))
    else:
        is_wordy = len(anchor.lead.split()) > 1 and not _MEMBER.fullmatch(anchor.lead)
        is_unique = series.is_self_labelled and is_wordy and (anchor.kind, anchor.noun) not in unchanging
    return replace(series, anchor=replace(anchor, lead=label, starts_line=False)) if is_unique else series


def _is_list(group: list[ValueSeries]) -> bool:
    return len(group) > 2 or (len(group) == 2 and not all(all(series.values) for series in group))


def _merged(group: list[ValueSeries]) -> ValueSeries:
    shared: list[str] = []
    for pieces in zip(*(re.findall(r"\S+ ?", each.anchor.lead)[::-1] for each in group), strict=False):
        if len(set(pieces)) > 1:
            break
        shared.insert(0, pieces[0])
    return ValueSeries(
        replace(group[0].anchor, lead="".join(shared), starts_line=False),
        [
            [value for each in lists for value in each]
            for lists in zip(*(p.values for p in group), strict=True)
        ],
        {noun for series in group for noun in series.nouns},
        any(series.certain for series in group),
        all(series.ends_line for series in group),
    )


def _value_pattern(anchor: ValueAnchor, seen: set[str]) -> str:
    match anchor.kind:
        case "age":
            return any_of(map(age_pattern, seen))
        case "clock":
            return any_of(map(stamp_pattern, seen))
        case "counter":
            # Next to other cells of a row, a space cannot be taken for a thousands separator.
            is_delimited = (anchor.starts_line or anchor.lead) and anchor.noun
            return (
                _SPACED_NUMBER if is_delimited or any(re.search(r" \d", value) for value in seen) else _NUMBER
            )
        case "token":
            return _token_pattern(seen)


def _token_pattern(seen: set[str]) -> str:
    joined, shortest, longest = "".join(seen), min(map(len, seen)), max(map(len, seen))
    letters = "0-9a-fA-F" if re.fullmatch(r"[0-9a-fA-F-]+", joined) else "0-9A-Za-z_"
    marks = "".join(mark for mark in ".+/=" if mark in joined) + "-" * ("-" in joined or "_" in letters)
    if "=" in marks or "+" in marks:
        marks = "." * ("." in marks) + "+/=-"
    # A number that is not padded is sometimes shorter.
    return f"[{letters}{marks}]{{{max(min(shortest, 100) - 2 - (longest - shortest), 4)},}}"


def _noun_pattern(nouns: set[str]) -> str:
    """Return a pattern for the nouns in both singular and plural."""

    def word(match: re.Match[str]) -> str:
        for forms in ("people|persons?", "is|are", "has|have", "query|queries"):
            if re.fullmatch(forms, match[0]):
                return f"(?:{forms})"
        return match[0] if match[0].endswith(("ing", "line", "ed")) else match[0].removesuffix("s") + "s?"

    return any_of(re.sub(r"\b[A-Za-z]+\b", word, literal(noun)) for noun in nouns)
