"""Order tasks by a column of the list."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from operator import itemgetter
from typing import Any, Literal, get_args
from unicodedata import combining, normalize

from pagebell.operations.tasks.views import TaskView
from pagebell_content.price.availability import STATES
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.prices import PriceRecord

TaskOrder = Literal[
    "name", "-name", "status", "-status", "changed", "-changed", "next", "-next",
    "price", "-price", "lowest", "-lowest", "stock", "-stock",
]  # fmt: skip
ORDERS: tuple[TaskOrder, ...] = get_args(TaskOrder)
_WORST_FIRST = ("failing", "invalid", "new", "ok", "paused", "ended")


def require_order(order: str | None) -> None:
    if order is not None and order not in ORDERS:
        columns = "price, lowest or stock, or name, status, changed or next"
        raise InvalidInputError(f"sort: use {columns}, with a minus before it to reverse", "sort")


def _natural_name(view: TaskView) -> list[object]:
    """Put `Shop 9` before `shop 10`, and `Éclair` beside `Eclair`. An address sorts by its host."""
    name = normalize("NFKD", re.sub(r"^https?://(?:www\.)?", "", view.name).casefold())
    parts = re.split("([0-9]{1,30})", "".join(letter for letter in name if not combining(letter)))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


_VALUES: dict[str, Callable[[TaskView], Any]] = {
    "name": _natural_name,
    "status": lambda view: _WORST_FIRST.index(view.status),
    "changed": lambda view: (view.state and view.state.changed_at) or None,
    "next": lambda view: next(iter(view.upcoming(1)), None),
}


def sorted_tasks(views: Sequence[TaskView], order: str | None) -> list[TaskView]:
    """Sort with the tasks that lack the value last. Amounts are never converted, so currencies stay apart."""
    if order is None:
        return list(views)
    column, sign = order.removeprefix("-"), -1 if order.startswith("-") else 1
    if column in _VALUES:
        valued = [(_VALUES[column](view), view) for view in views]
        known = sorted((each for each in valued if each[0] is not None), key=itemgetter(0), reverse=sign < 0)
        return [view for _, view in known] + [view for value, view in valued if value is None]

    def key(view: TaskView) -> tuple[object, ...]:
        prices = view.prices or PriceRecord()
        if column == "stock":
            stock = prices.quote.stock
            rank = STATES.index(stock) if stock in STATES else 0
            return not stock, sign * rank, *_by_amount(prices.amount, prices.currency), not view.prices
        amount = prices.amount if column == "price" else prices.lowest.amount if prices.lowest else None
        return *_by_amount(amount and sign * amount, prices.currency), not view.prices

    return sorted(views, key=key)


def _by_amount(amount: Decimal | None, currency: str) -> tuple[object, ...]:
    return amount is None, not currency, currency, amount or 0
