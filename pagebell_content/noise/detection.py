"""Find the values in a line that a label marks as noise: ages, clocks, counters, tokens and the like."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from pagebell_content.noise import vocabulary
from pagebell_content.noise.protected import protected_spans
from pagebell_content.noise.times import AGE, STAMP, TIME_OF_DAY
from pagebell_content.noise.vocabulary import END, START, words

NoiseKind = Literal["age", "timing", "clock", "token", "server", "counter"]

MAX_LINE = 2000
_REACH = 80
SEPARATOR = re.compile(r"[|·•;–—(),，。、&?]| [-/] |[.!] ")
COUNT = r"\d+(?:[.,'’]\d+)*(?: ?[kKM]\b|万)?\+?"
SPACED_COUNT = r"\d+(?:[.,'’]\d+| \d{3}\b)*(?: ?[kKM]\b|万)?\+?"
_UNIT = r"(?:[mµμn]?s|(?:milli)?[sS]e[ck]\w*|segundos?|min\w*|h|hours?|hrs?|d|days?|m|[KMG]i?B|秒|毫秒)"
TIMING = rf"\d+(?:[.,:]\d+)*(?:e-\d+)?(?: ?{_UNIT}\b)?(?:,? \d+(?:[.,:]\d+)* ?{_UNIT}\b|,? \d+[.:][\d:]+)*"

_LETTER = re.compile(r"[^\W\d]")
_TIMING = re.compile(rf"(?<![\d.,:]){START}{TIMING}{END}(?![\d.,]* ?%)")
_TOKEN = re.compile(r"(?<![\w+-])[A-Za-z0-9_-][A-Za-z0-9_+/-]{3,}(?:\.[A-Za-z0-9_-]{6,})*={0,2}(?![\w=])")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?:[0-9a-fA-F-]{8,}|[A-Za-z0-9_+.-]{16,}=*)")
_HOST = re.compile(
    r"(?<![\w.-])[a-z][a-z.-]{0,40}\d[a-z0-9-]*(?:\.[a-z0-9-]+)*|\b(?i:hit|miss)\b|\b[a-z]+(?:-[a-z]+)+\b"
)
_COUNT = re.compile(rf"(?<![\d.,:]){START}{COUNT}(?![\d%]|:\d)")
_SPACED_COUNT = re.compile(rf"(?<![\d.,:]){START}{SPACED_COUNT}(?![\d%]|:\d)")
_QUALIFIER = r"(?:(?:total|unique|active|registered|new|other|monthly|weekly|daily|live) )?"
_NOUN_AFTER = re.compile(rf" ?{_QUALIFIER}(?:({vocabulary.VISITS})|{vocabulary.REACTIONS})", re.IGNORECASE)
_NOUN_BEFORE = re.compile(
    rf"{vocabulary.VISITS}(?: (?:count|counter|total|today|now|right now|online|users|number|no\.|so far"
    r"|this \w+|heute|gesamt))*\"? ?[:=：]? ?[\"#]?$"
)
_REACTION_BEFORE = re.compile(rf"{vocabulary.REACTIONS}: ?$")
_ACTIVITY = re.compile(rf"{vocabulary.VISITS}|load average")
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
        return words(SEPARATOR.split(self.text[edge:start])[-1] if start else self.above)

    def after(self, end: int) -> str:
        return words(SEPARATOR.split(self.text[end : end + _REACH])[0])


@lru_cache(maxsize=8192)
def find_values(text: str, above: str = "") -> tuple[LabelledValue, ...]:
    """Return the values from left to right. None overlaps another one or a protected value."""
    if len(text) > MAX_LINE:
        return ()
    line = _ScannedLine(text, above, [])
    numeric = (_ages, _clocks, _timings, _tokens, _servers, _counters)
    for finder in numeric if any(map(str.isdigit, text)) else (_ages, _tokens, _servers):
        for value in finder(line):
            if line.is_free(value.start, value.end):
                line.values.append(value)
    return tuple(sorted(line.values, key=lambda value: value.start))


def values_by_line(text: str) -> Iterator[tuple[str, str, tuple[LabelledValue, ...]]]:
    """Yield each line, the line above it if that is short enough for a label, and the line's values."""
    above = ""
    for line in text.split("\n"):
        yield line, above, find_values(line, above)
        above = line if len(line) <= _REACH else ""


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


def _timings(line: _ScannedLine) -> Iterator[LabelledValue]:
    for match in _TIMING.finditer(line.text):
        label, after = line.label(match.start()), line.after(match.end())
        has_unit = bool(_LETTER.search(match[0]))
        named = vocabulary.TIMING.search(label) or re.search(r"\bup(?= $)", label * ("load" in line.text))
        if noun := re.match(
            r" (?:(?:database|db|sql) )?(?:quer(?:y|ies)|abfragen|requêtes|consultas)", after
        ):
            end = match.end() + noun.end()
            yield LabelledValue("timing", match.start(), end, match[0], True, line.text[match.end() : end])
        elif named and not vocabulary.SCHEDULED.search(label):
            rest = label[named.end() :]
            if has_unit or re.fullmatch(r'(?: (?:time|in|ms|s|seconds|millis))*"? ?[:=] ?"?', rest):
                yield _labelled("timing", match, certain=True)


def _tokens(line: _ScannedLine) -> Iterator[LabelledValue]:
    for match in _TOKEN.finditer(line.text):
        if match[0].isalpha() and (match[0].islower() or match[0].istitle()):
            continue
        label = line.label(match.start())
        named = _assigns(vocabulary.TOKEN, label)
        is_labelled = named or _assigns(vocabulary.REFERENCE, label)
        if is_labelled and len(match[0]) >= 6 and not vocabulary.IDENTITY.search(label):
            yield _labelled("token", match, certain=named and bool(_RANDOM.fullmatch(match[0])))


def _servers(line: _ScannedLine) -> Iterator[LabelledValue]:
    for match in _HOST.finditer(line.text):
        label = line.label(match.start())
        if match[0].lower() in ("hit", "miss"):
            if "cache" in label:
                yield _labelled("server", match, certain=True)
        elif _assigns(vocabulary.SERVER, label):
            yield _labelled("server", match, certain="served" in label)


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
