"""The places in a line that look like noise, judged by their form and label alone."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from pagebell_content.noise import vocabulary
from pagebell_content.noise.protected import fact_spans
from pagebell_content.noise.times import AGE, SHORT_AGE, STAMP, TIME_OF_DAY, TO_THE_SECOND, WEEKDAY, ZONE
from pagebell_content.noise.vocabulary import END, START, words

Kind = Literal["rotation", "age", "timing", "clock", "token", "server", "counter"]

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
_CHATTER = re.compile(rf"{vocabulary.VISITS}|load average")
_OPENS_A_PAIR = re.compile(r" ?[:：](?!:)| [\d.,]+(?![\d.,]| ?[^\W\d])")
_ASSIGNED = re.compile(r"(?: (?:id|is|no\.|number))?\"? ?[:=#]? ?[\"#]?")
QUOTATION = r'.{15,}["”»] ?[—–-]+ ?\D+'
_QUOTATION = re.compile(f'["“«]({QUOTATION})')
_LABELLED = re.compile(r"\W{0,8}([^\W\d][\w ']{1,30})(?:\": \"|[:?\]：] ?)(?=.*\w.* .*\w)")


class Spot(Struct, frozen=True):
    kind: Kind
    start: int
    end: int
    value: str
    sure: bool
    """The label says what it is. Otherwise only a restless history can."""
    noun: str = ""
    """What follows the value and names it, such as ` views`. It lies inside the span."""


class _Line(Struct, frozen=True):
    text: str
    above: str
    spots: list[Spot]

    def is_free(self, start: int, end: int) -> bool:
        taken = [*fact_spans(self.text), *((spot.start, spot.end) for spot in self.spots)]
        return all(end <= left or right <= start for left, right in taken)

    def label(self, start: int) -> str:
        """The words before a value; for one that opens its line, the line above."""
        edge = max([start - _REACH, 0, *(spot.end for spot in self.spots if spot.end <= start)])
        return words(SEPARATOR.split(self.text[edge:start])[-1] if start else self.above)

    def phrase(self, start: int) -> str:
        """As `label`, but past punctuation."""
        return words(self.text[max(start - _REACH, 0) : start] if start else self.above)

    def after(self, end: int) -> str:
        return words(SEPARATOR.split(self.text[end : end + _REACH])[0])


@lru_cache(maxsize=8192)
def find_spots(text: str, above: str = "") -> tuple[Spot, ...]:
    """From left to right. None overlaps another, or a price, a version or a stock level."""
    if len(text) > MAX_LINE:
        return ()
    line = _Line(text, above, [])
    for finder in _FINDERS if any(map(str.isdigit, text)) else (_rotations, _ages, _tokens, _servers):
        for spot in finder(line):
            if line.is_free(spot.start, spot.end):
                line.spots.append(spot)
    return tuple(sorted(line.spots, key=lambda spot: spot.start))


def spots_of(text: str) -> Iterator[tuple[str, str, tuple[Spot, ...]]]:
    """Each line, the line above if that is short enough for a label, and the line's spots."""
    above = ""
    for line in text.split("\n"):
        yield line, above, find_spots(line, above)
        above = line if len(line) <= _REACH else ""


def _spot(kind: Kind, match: re.Match[str], sure: bool) -> Spot:
    return Spot(kind, match.start(), match.end(), match[0], sure)


def _assigns(names: re.Pattern[str], label: str) -> bool:
    """Whether the label ends in one of the names, as in `token=` or `Request ID: `."""
    return any(_ASSIGNED.fullmatch(label, name.end()) for name in names.finditer(label))


def _names_rotation(label: str) -> bool:
    label = words(label).strip(" :?*=#[]")
    return len(label.split()) <= 4 and bool(vocabulary.ROTATING.search(label))


def _rotations(line: _Line) -> Iterator[Spot]:
    labelled = _LABELLED.match(line.text)
    if labelled and _names_rotation(labelled[1]):
        yield Spot("rotation", labelled.end(), len(line.text), line.text[labelled.end() :], sure=False)
    elif " " in line.text and not re.search(r'[:"] ?\S', line.above) and _names_rotation(line.above):
        yield Spot("rotation", 0, len(line.text), line.text, sure=False)
    elif quoted := _QUOTATION.fullmatch(line.text):
        yield Spot("rotation", 1, len(line.text), quoted[1], sure=False)


def _ages(line: _Line) -> Iterator[Spot]:
    for match in AGE.finditer(line.text):
        # "Today" is an age in "Posted today", but not in "Visitors today: 12" or "Delivery: today".
        is_word = not any(map(str.isdigit, match[0])) and " " not in match[0]
        label = line.label(match.start())
        if is_word and (line.after(match.end()).strip('"') or re.search(vocabulary.VISITS, label)):
            continue
        if (is_word or ":" in match[0]) and vocabulary.SCHEDULED.search(label):
            continue
        yield _spot("age", match, sure=not is_word and ":" not in match[0])
    # Short for an age in a byline; after anything else it could be a length.
    if "@" in line.text and (short := re.search(rf"(?<=· ){SHORT_AGE}(?=$| ·)", line.text)):
        yield _spot("age", short, sure=False)


def _clocks(line: _Line) -> Iterator[Spot]:
    for match in STAMP.finditer(line.text):
        stamp, label = match[0], line.label(match.start())
        around = f"{label} {line.after(match.end())}"
        named = vocabulary.CLOCK.search(label) or vocabulary.UPDATED.search(label)
        if read_at := vocabulary.READ_AT.search(label):
            around = label[read_at.end() :]
        if vocabulary.SCHEDULED.search(around if named else f"{line.phrase(match.start())} {around}"):
            continue
        timed = bool(TIME_OF_DAY.search(stamp))
        if named:
            yield _spot("clock", match, sure=bool(vocabulary.CLOCK.search(label)) or timed)
        elif _may_tick(stamp, line.text, label):
            yield _spot("clock", match, sure=False)


def _may_tick(stamp: str, line: str, label: str) -> bool:
    """Whether a stamp without a telling label is written, or placed, as a clock would be."""
    timed = TIME_OF_DAY.search(stamp)
    if not _LETTER.search(line.replace(stamp, "")):
        return bool(timed or WEEKDAY.search(stamp))
    in_a_footer = timed and (ZONE.search(stamp) or "©" in line) and not _LETTER.search(label)
    return bool(TO_THE_SECOND.search(stamp) or in_a_footer)


def _timings(line: _Line) -> Iterator[Spot]:
    for match in _TIMING.finditer(line.text):
        label, after = line.label(match.start()), line.after(match.end())
        has_unit = bool(_LETTER.search(match[0]))
        named = vocabulary.TIMING.search(label) or re.search(r"\bup(?= $)", label * ("load" in line.text))
        if noun := re.match(
            r" (?:(?:database|db|sql) )?(?:quer(?:y|ies)|abfragen|requêtes|consultas)", after
        ):
            end = match.end() + noun.end()
            yield Spot("timing", match.start(), end, match[0], True, line.text[match.end() : end])
        elif named and not vocabulary.SCHEDULED.search(label):
            rest = label[named.end() :]
            if has_unit or re.fullmatch(r'(?: (?:time|in|ms|s|seconds|millis))*"? ?[:=] ?"?', rest):
                yield _spot("timing", match, sure=True)
        elif re.fullmatch(r"\d+[.,]\d{2,} ?(?:s|se[ckg]\w*)|[\d.]+ ?ms", match[0], re.I) and re.search(
            rf"results?|{vocabulary.TIMING.pattern}|{vocabulary.TOKEN.pattern}", words(line.text)
        ):
            yield _spot("timing", match, sure=False)


def _tokens(line: _Line) -> Iterator[Spot]:
    for match in _TOKEN.finditer(line.text):
        if match[0].isalpha() and (match[0].islower() or match[0].istitle()):
            continue
        label = line.label(match.start())
        named = _assigns(vocabulary.TOKEN, label)
        if named or _assigns(vocabulary.REFERENCE, label):
            if len(match[0]) >= 6 and not vocabulary.IDENTITY.search(label):
                yield _spot("token", match, sure=named and bool(_RANDOM.fullmatch(match[0])))
        elif re.search(r"[?&](?:_|t|r|v|rand|rnd)=$", line.text[: match.start()]) or (
            _RANDOM.fullmatch(match[0])
            and not line.text.endswith(("/", "."), 0, match.start())
            and not vocabulary.IDENTITY.search(label)
        ):
            yield _spot("token", match, sure=False)


def _servers(line: _Line) -> Iterator[Spot]:
    for match in _HOST.finditer(line.text):
        label = line.label(match.start())
        if match[0].lower() in ("hit", "miss"):
            if "cache" in label:
                yield _spot("server", match, sure=True)
        elif _assigns(vocabulary.SERVER, label):
            yield _spot("server", match, sure="served" in label)
        elif label.endswith((" by ", " on ")) and vocabulary.TIMING.search(line.phrase(match.start())):
            yield _spot("server", match, sure=False)


def _counters(line: _Line) -> Iterator[Spot]:
    for match in _SPACED_COUNT.finditer(line.text):
        # In a table row, "249 120 views" is two cells.
        if " " in match[0] and re.search(r"[A-Za-z] $", line.text[: match.start()]):
            cells = list(_COUNT.finditer(line.text, *match.span()))
        else:
            cells = [match]
        yield from filter(None, (_counter(line, cell) for cell in cells))


def _counter(line: _Line, match: re.Match[str]) -> Spot | None:
    label = line.label(match.start())
    noun = _NOUN_AFTER.match(line.text, match.end())
    if noun and not _OPENS_A_PAIR.match(line.text, noun.end()):
        chatty = noun[1] or AGE.search(line.text) or _CHATTER.search(words(line.text))
        amount = match.start() and vocabulary.AMOUNT.search(" ".join(label.split()[-1:]))
        rating = noun[0].endswith("stars") and re.fullmatch(r"\d(?:[.,]\d+)?", match[0])
        if chatty and not amount and not rating:
            return Spot("counter", match.start(), noun.end(), match[0], bool(noun[1]), noun[0])
    elif _NOUN_BEFORE.search(label) and not vocabulary.AMOUNT.search(" ".join(label.split()[-3:])):
        return _spot("counter", match, sure=True) if match.start() or match[0] == line.text else None
    elif _REACTION_BEFORE.search(label) and _CHATTER.search(words(line.text)):
        return _spot("counter", match, sure=False)
    return None


_FINDERS: tuple[Callable[[_Line], Iterator[Spot]], ...] = (
    _rotations,
    _ages,
    _clocks,
    _timings,
    _tokens,
    _servers,
    _counters,
)
