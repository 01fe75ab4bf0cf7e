"""Summarise the change of a price and its stock."""

from decimal import Decimal
from typing import Any

from pagebell_content.price.quote import IN_STOCK, PriceQuote, parse_quote
from pagebell_content.summary.model import ChangeSummary, SummaryPoint


def summarise_price(previous: str, current: str) -> ChangeSummary | None:
    old, new = parse_quote(previous), parse_quote(current)
    if old is None or new is None:
        return None
    price = _price_news(old, new) if old.price != new.price else ""
    stock = _stock_news(old, new) if old.stock != new.stock else ""
    name = new.name or old.name
    lead = f"{name}: " if name else ""
    points = [SummaryPoint(kind="changed", text=lead + price)] if price else []
    if stock:
        points.append(SummaryPoint(kind="changed", text=lead + stock))
    elif price and new.stock and new.stock != IN_STOCK:
        stock = f"still {new.stock}"  # A bargain that cannot be bought should say so in the subject.
    if old.name and new.name and old.name != new.name:
        points.append(SummaryPoint(kind="changed", text=f"renamed: {old.name} → {new.name}"))
    if stock and not new.amounts:
        price = ""
    elif stock and not old.amounts:
        price, stock = "", f"{stock} at {new.price}"
    headline = ", ".join(filter(None, (price, stock))) or "same price and stock under a new name"
    return ChangeSummary(headline=headline, points=tuple(points), details=_details(old, new, name))


def _price_news(old: PriceQuote, new: PriceQuote) -> str:
    if not new.amounts:
        return f"no price any more (was {old.price})"
    if not old.amounts:
        return f"now {new.price}"
    if old.currency != new.currency:
        return f"{old.price} → {new.price}"
    news = f"{old.figures} → {new.price}"
    if not (percent := _percent(old, new)):
        return news
    lowest = "lowest " if len(old.amounts) + len(new.amounts) > 2 else ""
    size = abs(percent)
    # Rounding must not claim that nothing moved, or that it is free.
    shown = f"{size:.0f}" if 10 <= size <= 99 else f"{size:.1f}" if 1 <= size < 10 else f"{size:.2f}"
    if shown == "0.00":
        return news
    shown = shown.rstrip("0").rstrip(".") if "." in shown else shown
    return f"{news} ({lowest}{'+' if percent > 0 else '−'}{shown}%)"


def _percent(old: PriceQuote, new: PriceQuote) -> Decimal | None:
    if not (old.amounts and new.amounts and old.amounts[0] and old.currency == new.currency):
        return None
    return 100 * (new.amounts[0] - old.amounts[0]) / old.amounts[0]


def _stock_news(old: PriceQuote, new: PriceQuote) -> str:
    if not new.stock:
        return f"stock no longer stated (was {old.stock})"
    return "back in stock" if new.stock == IN_STOCK and old.stock not in ("", "pre-order") else new.stock


def _details(old: PriceQuote, new: PriceQuote, name: str) -> dict[str, Any]:
    percent = _percent(old, new)
    return {
        "kind": "price",
        "name": name or None,
        "previous": _side(old),
        "current": _side(new),
        "percent": None if percent is None else round(float(percent), 2),
    }


def _side(quote: PriceQuote) -> dict[str, Any]:
    return {
        "price": float(quote.amounts[0]) if quote.amounts else None,
        "highPrice": float(quote.amounts[-1]) if quote.amounts else None,
        "currency": quote.currency or None,
        "availability": quote.stock or None,
    }
