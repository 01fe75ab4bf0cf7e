"""Order tasks by their price, their lowest price or their stock."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal, get_args

from pagebell.operations.tasks.views import TaskView
from pagebell_content.price.availability import STATES
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.prices import PriceRecord

TaskOrder = Literal["price", "-price", "lowest", "-lowest", "stock", "-stock"]
ORDERS: tuple[TaskOrder, ...] = get_args(TaskOrder)


def require_order(order: str | None) -> None:
    if order is not None and order not in ORDERS:
        raise InvalidInputError("sort: use price, lowest or stock, with a minus before it to reverse", "sort")


def sorted_tasks(views: Sequence[TaskView], order: str | None) -> list[TaskView]:
    """Sort within each currency, since amounts are never converted. Tasks without the value come last."""
    if order is None:
        return list(views)
    column, sign = order.removeprefix("-"), -1 if order.startswith("-") else 1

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
