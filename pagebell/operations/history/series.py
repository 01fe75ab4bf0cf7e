"""Chart the price or the number that a task watches over time."""

import asyncio
import re
from collections.abc import Callable

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell_content.numbers import number_in
from pagebell_content.price.quote import parse_quote
from pagebell_core.clock import NEVER
from pagebell_core.errors import CheckError
from pagebell_core.records.history import HistoryRow
from pagebell_core.task.model import WatchTask

MAX_POINTS = 200
MAX_CHARACTERS = 2_000_000
SHORT_TEXT = 80
"""A text up to this length that holds one number is taken to be about that number."""
_BATCH = 20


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
    read: Callable[[str], tuple[float | None, str]]
    """Returns the value in a text, and its unit."""


async def load_series(context: Context, task: WatchTask, text: str) -> ValueSeries | None:
    """Load the values since the last baseline; None if the task watches no number. `text` is the latest."""
    if (reader := _value_reader(task, text)) is None:
        return None
    rows = await _versions(context, task.key)
    try:
        readings = await asyncio.to_thread(lambda: [reader.read(row.text_content or "") for row in rows])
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
    rules = filter(None, (task.when, *task.definition.target_rules))
    if rule := next((part for each in rules for part in each.walk() if part.reads_number), None):
        return _ValueReader("Number", lambda each: (number_in(each, rule.number, rule.decimal), ""))
    if len(text) <= SHORT_TEXT and len(re.findall(r"\d+(?:[.,'’ ]\d+)*", text)) == 1:
        return _ValueReader("Number", lambda each: (number_in(each[:SHORT_TEXT]), ""))
    return None


def _price(text: str) -> tuple[float | None, str]:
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
