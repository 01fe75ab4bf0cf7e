"""Chart the price or the number that a task watches over time."""

import asyncio
import math
import re
from collections.abc import Callable
from contextlib import aclosing
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell_content.number_reader import NumberReader
from pagebell_content.price.quote import parse_quote
from pagebell_core.errors import CheckError
from pagebell_core.records.history import HistoryRow
from pagebell_core.store.blob_loading import load_page
from pagebell_core.store.versions import stream_versions
from pagebell_core.task.model import WatchTask
from result_saver.rule_evidence import number_language

MAX_POINTS = 2000
MAX_CHARACTERS = 50_000_000
"""Older versions are left out once so much text has been read."""
SHORT_TEXT = 80
"""A text up to this length that holds one number is taken to be about that number."""
_VERSION = re.compile(
    r"\b(?:v|ver|vers[iã]\w+|wersja|версия|release|build|rev(?:ision)?|firmware|patch)[ .:#]*\d"
    r"|(?:版本|バージョン)\W?\d|[a-z]-\d+\.\d|\d\.\d+[-. ]?(?:alpha|beta|rc|lts)\b"
    r"|\d\.(?:\d\d?|\d{4,})\.\d|\d\.\d+\.(?!\d{3}\b)\d",
    re.I,
)
_SHORT_DATE = re.compile(r"\b\d\d\.[01]\d\.(?!\d)|\b20\d\d(?:0[1-9]|1[0-2])[0-3]\d\b|\d[年月日년월일]")
_NAMED_NUMBER = re.compile(r"[a-z] (\d+)\.(0|[1-9]\d?)(?:$| (?:is|released|available|now)\b)")
_MEASURE = re.compile(
    r"(?i)\b(?:rat(?:ing|e)|score|pri[cx]|pre[icç]|level|index|average|bewertung|note|kurs)"
)
_YEAR = re.compile(r"(?:[a-zà-ÿа-я]\.?|©) (?:19|20)\d\d\W?$")


class SeriesPoint(Struct, frozen=True):
    begin_time: int
    at: int
    value: float | None
    """None if the text held no value."""


class ValueSeries(Struct, frozen=True):
    title: str
    unit: str
    points: list[SeriesPoint]
    """The points, oldest first. Each value holds until the next."""

    @property
    def values(self) -> list[float]:
        return [point.value for point in self.points if point.value is not None]


class _ValueReader(Struct, frozen=True):
    title: str
    read: Callable[[str, str], tuple[float | None, str]]
    """Returns the value in a text of some language, and its unit."""
    is_guess: bool = False
    """Nothing but the text itself says that it is about a number."""


class _SeriesReading(Struct, frozen=True):
    point: SeriesPoint
    unit: str
    start: str
    """The start of the text that was read."""


async def load_series(context: Context, task: WatchTask, text: str) -> ValueSeries | None:
    """Load the values that the history has; None if the task watches no number. `text` is the latest."""
    if (reader := _value_reader(task, text)) is None:
        return None
    readings: list[_SeriesReading] = []
    language, characters = None, 0
    async with aclosing(stream_versions(context.store, task.key)) as batches:
        async for rows in batches:
            if language is None:
                page_hash = next((row.page_hash for row in rows if row.page_hash), None)
                page = await load_page(context.store.blobs, task.key, page_hash)
                language = number_language(task.definition, page)
            try:
                readings += await asyncio.to_thread(_read_rows, reader, rows, language)
            except CheckError:  # The rule's pattern ran out of time.
                return None
            if (characters := characters + sum(len(row.text_content or "") for row in rows)) > MAX_CHARACTERS:
                break
    unit = next((each.unit for each in readings if each.point.value is not None), None)
    readings.reverse()
    if unit is None or (reader.is_guess and _are_labels([each.start for each in readings])):
        return None
    # Prices in two currencies cannot share an axis.
    points = [each.point if each.unit == unit else replace(each.point, value=None) for each in readings]
    return ValueSeries(reader.title, unit, _thinned(points))


def _read_rows(reader: _ValueReader, rows: list[HistoryRow], language: str) -> list[_SeriesReading]:
    texts = [row.text_content or "" for row in rows]
    return [
        _SeriesReading(SeriesPoint(row.begin_time, row.finish_time, value), unit, text[:SHORT_TEXT])
        for row, text in zip(rows, texts, strict=True)
        for value, unit in [reader.read(text, language)]
    ]


def _thinned(points: list[SeriesPoint]) -> list[SeriesPoint]:
    """Reduce too many points to the first and the last, and the lowest and highest of each stretch."""
    if len(points) <= MAX_POINTS:
        return points
    size, kept = math.ceil(2 * len(points) / MAX_POINTS), {points[0], points[-1]}
    for start in range(0, len(points), size):
        stretch = points[start : start + size]
        known = sorted((each for each in stretch if each.value is not None), key=lambda p: p.value or 0)
        kept |= {known[0], known[-1]} if known else {stretch[0]}
    return sorted(kept, key=lambda point: point.begin_time)


def _value_reader(task: WatchTask, text: str) -> _ValueReader | None:
    if task.definition.kind == "price":
        return _ValueReader("Price", _price)
    if task.definition.kind == "items":  # Each item has a number of its own.
        return None
    if rule := next(
        (part for each in task.definition.rules for part in each.walk() if part.reads_number), None
    ):
        ruled = NumberReader(rule.number, rule.decimal)
        return _ValueReader("Number", lambda each, language: (ruled.read(each, language), ""))
    if len(text) <= SHORT_TEXT and len(re.findall(r"\d+(?:[.,'’ ]\d+)*", text)) == 1:
        first = NumberReader()
        return _ValueReader(
            "Number", lambda each, language: (first.read(each[:SHORT_TEXT], language), ""), True
        )
    return None


def _are_labels(texts: list[str]) -> bool:
    """Tell whether the numbers in the texts are versions or dates, which are no amounts."""
    from pagebell_content.noise.times import STAMP  # Its patterns are slow to compile.

    fractions = {found[1] for text in texts if (found := re.search(r"\d\.(\d\d?)(?!\d)", text))}
    # Amounts have a fixed number of decimals, or no last zero. Only a version goes from 3.9 to 3.10.
    counts_on = any(len(each) == 1 for each in fractions) and any(each[1:] == "0" for each in fractions)
    is_label = any(pattern.search(text) for pattern in (_VERSION, STAMP, _SHORT_DATE) for text in texts)
    return is_label or counts_on or all(map(_YEAR.search, texts)) or _count_releases(texts)


def _count_releases(texts: list[str]) -> bool:
    """Tell whether a number between a name and no unit only ever counts on, as in `Python 3.11`."""
    found = [_NAMED_NUMBER.search(text) for text in texts if not _MEASURE.search(text)]
    numbers = [(int(each[1]), int(each[2])) for each in found if each]
    return len(numbers) == len(texts) > 1 and all(
        new == (major + 1, 0) or (new[0] == major and 0 <= new[1] - minor <= 2)
        for (major, minor), new in pairwise(numbers)
    )


def _price(text: str, _language: str) -> tuple[float | None, str]:
    quote = parse_quote(text)
    return (float(quote.amounts[0]), quote.currency) if quote and quote.amounts else (None, "")
