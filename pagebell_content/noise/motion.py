"""Filters for values without a known label, which give themselves away by how they move."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from pagebell_content.filters import Replacement
from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.noise import vocabulary
from pagebell_content.noise.figures import ADDRESS, NUMBER, UNSPACED_NUMBER, Form, Series, find_series
from pagebell_content.noise.pools import longest_stays
from pagebell_content.noise.proposal import HIDES, Proposal, examples_of
from pagebell_content.noise.samples import MIN_OTHER_TEXT, count_changes
from pagebell_content.noise.series import any_of
from pagebell_content.noise.times import DURATION, WEEKDAY, seconds_in, stamp_pattern
from pagebell_content.patterns import PatternMatcher

MIN_CHANGES = 6
MAX_TRIALS = 40

_Size = Callable[[str], float]
_Relation = Callable[[float, float], bool]

_WHOLE = re.compile(r"\d+|\d{1,3}(?:[.,'’ ]\d{2,3})*[.,'’ ]\d{3}|[\d.,]+[kKM]")
_HOUR = re.compile(r"(?<![\d:.])(\d\d?)(?:[:h时時]|\.(?=\d\d(?: Uhr|$)))(\d\d)(?::(\d\d))?")
_MILLISECONDS = re.compile(r" ?(?:ms|µs|мс|毫秒|ミリ秒|milli)")
_SECONDS = re.compile(r" ?(?:s\b|s[ea][ckgn]|сек|с\b|秒|초)")


def propose_motion(texts: Sequence[str]) -> Iterator[Proposal]:
    """They are `replace` filters, which keep the words around a value for the reader and the next one."""
    covered: set[tuple[int, int]] = set()
    trials = 0
    for series in find_series(texts) if len(texts) > MIN_CHANGES else ():
        if len(series.positions - covered) < MIN_CHANGES or not _is_incidental(series, texts):
            continue
        kind = None if series.only_shuffled else _JUDGES[series.context.form](series)
        if not kind:
            continue
        if (trials := trials + 1) > MAX_TRIALS:
            return
        if _fits_nothing_else(rule := _rule(series), series, texts):
            covered |= series.positions
            examples = examples_of(values[0] for values in series.values if values)
            changes = sum(old != new for old, new in _steps(series))
            yield Proposal(kind=kind, hides=HIDES[kind], examples=examples, changes=changes, replace=(rule,))


def _rule(series: Series) -> Replacement:
    lead, value = series.context.lead, _value_pattern(series)
    if value == NUMBER and not _has_spaced_thousands(series):
        lead, value = lead + r"(?:\d+ )*" * any(" " in each for each in _seen(series)), UNSPACED_NUMBER
    return Replacement(pattern=f"({lead}){value}({series.context.trail})", replacement=r"\1…\2")


def _fits_nothing_else(rule: Replacement, series: Series, texts: Sequence[str]) -> bool:
    """`:` and a number would also fit the end of an opening time. A random id may lack its form at times."""
    if len(rule.pattern) > MAX_EXPRESSION_LENGTH:
        return False
    matcher = PatternMatcher(rule.pattern)
    pairs = zip(texts, series.values, strict=True)
    surplus = sum(len(list(matcher.matches(text))) > len(values) for text, values in pairs)
    return surplus <= (len(texts) / 3 if series.context.form == "code" else len(texts) / 10)


def _has_spaced_thousands(series: Series) -> bool:
    """`12 340` may be two cells of a row. It is one number if the first part keeps moving too."""
    heads = [[value.rpartition(" ")[0] for value in values] for values in series.values]
    return all(len(each) <= 1 for each in heads) and count_changes(heads) >= MIN_CHANGES


def _value_pattern(series: Series) -> str:
    seen = _seen(series)
    match series.context.form:
        case "stamp":
            return any_of(map(stamp_pattern, seen))
        case "code":
            marks = "".join(mark for mark in ".+/=" if mark in "".join(seen))
            return f"[0-9A-Za-z_{marks}-]{{{max(min(100, *map(len, seen)) - 2, 2)},}}"
        case "origin":
            return r"\pL(?:[\pL\d_-]|[. ][\pL\d]){1,30}"
        case form:
            return {"duration": DURATION, "address": ADDRESS, "number": NUMBER, "names": ".+"}[form]


def _seen(series: Series) -> set[str]:
    return {value for values in series.values for value in values}


def _steps(series: Series) -> list[tuple[list[str], list[str]]]:
    return [(sorted(old), sorted(new)) for old, new in pairwise(series.values) if old and new]


def _is_restless(series: Series, rate: float) -> bool:
    """Every value in it must move. One that stays, or moves along a list, belongs to something else."""
    steps = _steps(series)
    changed = [(old, new) for old, new in steps if old != new]
    if len(changed) < max(MIN_CHANGES, rate * len(steps)):
        return False
    kept = sum((Counter(old) & Counter(new)).total() for old, new in changed)
    return kept <= 0.4 * sum(len(new) for _, new in changed)


def _is_incidental(series: Series, texts: Sequence[str]) -> bool:
    """It stays for much of the history, and is not all that the task watches."""
    present = sum(map(bool, series.values))
    if present < len(texts) / 4 or len(_steps(series)) < 0.75 * present:
        return False
    return all("\n" in text and len(text) > 2 * MIN_OTHER_TEXT for text in texts)


def _says(series: Series, *labels: re.Pattern[str]) -> bool:
    return any(label.search(each) for label in labels for each in series.labels)


def _share(series: Series, size: _Size, holds: _Relation) -> float:
    """Of the steps from one size to another, the share for which the relation holds."""
    pairs = [
        pair
        for old, new in pairwise(sorted(map(size, values)) for values in series.values)
        if len(old) == len(new)
        for pair in zip(old, new, strict=True)
        if pair[0] != pair[1]
    ]
    return sum(holds(*pair) for pair in pairs) / max(len(pairs), 1)


def _magnitude(value: str) -> float:
    digits = float(re.sub(r"\D", "", value)[:30])
    if scaled := re.fullmatch(r"\d+(?:[.,](\d+))?([kKM])", value):
        return digits * (1e6 if scaled[2] == "M" else 1e3) / 10.0 ** len((scaled[1] or "")[:9])
    return digits


def _number(series: Series) -> str | None:
    trail = series.context.trail
    if _MILLISECONDS.match(trail) or (_SECONDS.match(trail) and not _says(series, vocabulary.SCHEDULED)):
        return "timing" if _is_restless(series, 0.7) else None
    if _says(series, vocabulary.AMOUNT, vocabulary.MEASURE):
        return None
    if not all(map(_WHOLE.fullmatch, _seen(series))):  # A fraction may be a price or a reading.
        return "timing" if _says(series, vocabulary.LOAD) and _is_restless(series, 0.7) else None
    return "counter" if _runs(series, _magnitude, float.__lt__, 0.95) or _jitters(series) else None


def _runs(series: Series, size: _Size, way: _Relation, share: float) -> bool:
    """All its values move one way, if slowly. The numbers of a feed's items only seem to."""
    changed = [
        (old, new) for old, new in pairwise(series.values) if old and new and sorted(old) != sorted(new)
    ]
    slides = sum(len(old) > 1 and (old[1:] == new[:-1] or old[:-1] == new[1:]) for old, new in changed)
    present = sum(map(bool, series.values))
    return (
        len(changed) >= max(MIN_CHANGES, 0.25 * present)
        and slides <= len(changed) / 3
        and max(longest_stays(series.values).values()) <= present / 2
        and _share(series, size, way) >= share
    )


def _jitters(series: Series) -> bool:
    """A price or a stock level takes small steps, or falls for a while. An audience swings."""
    wordings = {re.sub(r"[\d.,]+|s\b", "", label) for label in series.labels}
    if len(wordings) > max(map(len, series.values)) + 3:
        return False  # The figures belong to items that come and go.
    sizes = list(map(_magnitude, _seen(series)))
    is_named = _says(series, vocabulary.AUDIENCE, vocabulary.LOAD)
    is_ticker = re.search(r"\b[A-Z]{3,5}\b", series.context.lead + series.context.trail)
    is_wide = max(sizes) >= 1.4 * min(sizes) and not is_ticker
    swings = 0.3 <= _share(series, _magnitude, float.__lt__) <= 0.9
    return swings and _is_restless(series, 0.5 if is_named else 0.75) and (is_named or is_wide)


def _time_of_day(stamp: str) -> float:
    """In seconds, or -1."""
    match = _HOUR.search(stamp)
    return int(match[1]) * 3600.0 + int(match[2]) * 60 + int(match[3] or 0) if match else -1.0


def _stamp(series: Series) -> str | None:
    seen = _seen(series)
    times = set(map(_time_of_day, seen))
    if times == {-1}:
        return _date(series)
    if not _is_restless(series, 0.6) or len(times) < len(seen) / 3 or _says(series, vocabulary.MEASURE):
        return None
    if (
        all(re.fullmatch(r"[\d:]+", each) for each in seen)
        and _share(series, _time_of_day, float.__gt__) > 0.8
    ):
        return "countdown"
    return None if max(times) >= 86_400 or _says(series, vocabulary.SCHEDULED) else "clock"


def _date(series: Series) -> str | None:
    """Today's date, as in a masthead: it has its weekday, and only ever turns to the next day."""
    if _says(series, vocabulary.SCHEDULED, vocabulary.UPDATED) or any(
        len(each) != 1 for each in series.values
    ):
        return None
    dates = [date for [date] in series.values]
    turns = [(_small_numbers(old), _small_numbers(new)) for old, new in pairwise(dates) if old != new]
    is_daily = all(1 in new or any(day + 1 in new for day in old) for old, new in turns)
    return "clock" if len(turns) >= 2 and is_daily and all(map(WEEKDAY.search, dates)) else None


def _small_numbers(date: str) -> set[int]:
    return set(map(int, re.findall(r"(?<!\d)\d\d?(?!\d)", date)))


def _duration(series: Series) -> str | None:
    """A journey's length goes up and down. Only one that runs with the clock is noise."""
    if not _says(series, vocabulary.WAIT):
        if _runs(series, seconds_in, float.__lt__, 0.8):
            return "age"
        if _runs(series, seconds_in, float.__gt__, 0.8):
            return "countdown"
    in_seconds = all(_SECONDS.match(each.lstrip("0123456789")) for each in _seen(series))
    return "timing" if in_seconds and _is_restless(series, 0.7) else None


def _names(series: Series) -> str | None:
    return "rotation" if _is_restless(series, 0.5) else None


def _code(series: Series) -> str | None:
    if _says(series, vocabulary.PRODUCT) or not _is_restless(series, 0.4):
        return None
    seen = _seen(series)
    if len(seen) >= 0.9 * len(series.positions):
        return "token" if min(map(len, seen)) >= 5 else None
    # Seats, gates and flights are written in capitals.
    is_host = _says(series, vocabulary.SERVER) or all(re.match(r"[a-z]{2}|\w+-\w", each) for each in seen)
    return "server" if is_host and not _says(series, vocabulary.IDENTITY, vocabulary.MEASURE) else None


def _address(series: Series) -> str | None:
    return "server" if _is_restless(series, 0.3) else None


def _origin(series: Series) -> str | None:
    seen = _seen(series)
    is_pool = len(seen) <= len(series.positions) / 2 and not any(map(vocabulary.STATE.search, seen))
    return "server" if is_pool and _is_restless(series, 0.4) else None


_JUDGES: dict[Form, Callable[[Series], str | None]] = {
    "number": _number,
    "stamp": _stamp,
    "duration": _duration,
    "code": _code,
    "address": _address,
    "origin": _origin,
    "names": _names,
}
