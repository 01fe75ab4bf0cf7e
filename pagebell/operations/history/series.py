"""Chart the price or the number that a task watches over time."""

import asyncio
import re
from collections.abc import Callable
from itertools import pairwise

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell_content.number_reader import NumberReader
from pagebell_content.price.quote import parse_quote
from pagebell_core.clock import NEVER
from pagebell_core.errors import CheckError
from pagebell_core.records.history import HistoryRow
from pagebell_core.store.blob_loading import load_page
from pagebell_core.task.model import WatchTask
from result_saver.rule_evidence import number_language

MAX_POINTS = 200
MAX_CHARACTERS = 2_000_000
SHORT_TEXT = 80
"""A text up to this length that holds one number is taken to be about that number."""
_BATCH = 20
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


async def load_series(context: Context, task: WatchTask, text: str) -> ValueSeries | None:
    """Load the values since the last baseline; None if the task watches no number. `text` is the latest."""
    if (reader := _value_reader(task, text)) is None:
        return None
    rows = await _versions(context, task.key)
    texts = [row.text_content or "" for row in rows]
    if reader.is_guess and _are_labels([each[:SHORT_TEXT] for each in texts]):
        return None
    page_hash = next((row.page_hash for row in reversed(rows) if row.page_hash), None)
    language = number_language(task.definition, await load_page(context.store.blobs, task.key, page_hash))
    try:
        readings = await asyncio.to_thread(lambda: [reader.read(each, language) for each in texts])
    except CheckError:  # The rule's pattern ran out of time.
        return None
    unit = next((unit for value, unit in reversed(readings) if value is not None), None)
    # Prices in two currencies cannot share an axis.
    points = [
        SeriesPoint(row.begin_time, row.finish_time, value if its_unit == unit else None)
        for row, (value, its_unit) in zip(rows, readings, strict=True)
    ]
    return None if unit is None else ValueSeries(reader.title, unit, points)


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


async def _versions(context: Context, key: str) -> list[HistoryRow]:
    history = context.store.history
    baselines = await history.latest(key, 1, "baseline")
    since = baselines[0].begin_time if baselines else -1
    rows: list[HistoryRow] = []
    while len(rows) < MAX_POINTS and sum(len(row.text_content or "") for row in rows) < MAX_CHARACTERS:
        batch = await history.before(key, rows[0].begin_time if rows else NEVER, _BATCH, "changed")
        newer = [row for row in batch if row.begin_time > since]
        rows = newer + rows
        if len(newer) < _BATCH:
            return baselines + rows
    return rows
