"""What a price task has seen of its product. The state keeps it, because the history expires."""

from decimal import Decimal
from typing import Self

from msgspec.structs import replace

from pagebell_content.hashing import fingerprint
from pagebell_content.price.quote import IN_STOCK, PriceQuote, parse_quote
from pagebell_content.record import Record
from pagebell_core.task.definition import Definition

MAX_CURRENCIES = 10
PRICE_SUMMARY = "priceSummary"
"""The key under which `pagebell list --json` prints a task's prices. It is dropped when written back."""


class LowestPrice(Record, frozen=True, kw_only=True):
    amount: Decimal
    currency: str
    at: int
    """When it was first seen."""

    @property
    def price(self) -> str:
        return PriceQuote(amounts=(self.amount,), currency=self.currency).price


class PriceRecord(Record, frozen=True, kw_only=True):
    resource: str = ""
    """A fingerprint of the page that was asked for."""
    source: str = ""
    text: str = ""
    """The latest text, unless it was no quote."""
    lows: tuple[LowestPrice, ...] = ()
    """One for each currency, since amounts are never converted. The currency seen last comes last."""
    unavailable: bool = False
    """The product was last known not to be in stock."""
    says_in_stock: bool = False
    """The page has said at some time that the product is in stock."""

    @classmethod
    def new(cls, definition: Definition) -> Self:
        return cls(resource=fingerprint(definition.resource), source=definition.source)

    def is_about(self, definition: Definition) -> bool:
        """Return whether the definition still watches a price on the same page."""
        return definition.kind == "price" and self.resource == fingerprint(definition.resource)

    @property
    def quote(self) -> PriceQuote:
        return parse_quote(self.text) or PriceQuote()

    @property
    def amount(self) -> Decimal | None:
        """The current price, which is the lowest of several offers."""
        return next(iter(self.quote.amounts), None)

    @property
    def lowest(self) -> LowestPrice | None:
        """The lowest price in the currency that the page showed last."""
        return self.lows[-1] if self.lows else None

    @property
    def currency(self) -> str:
        return self.lows[-1].currency if self.lows else ""

    def lowest_in(self, currency: str) -> LowestPrice | None:
        return next((each for each in self.lows if each.currency == currency), None)

    def is_restocked_by(self, quote: PriceQuote) -> bool:
        """Some shops only ever say that a product is sold out. With them, a price alone means in stock."""
        is_implied = not (quote.stock or self.says_in_stock) and bool(quote.amounts)
        return self.unavailable and (quote.stock == IN_STOCK or is_implied)

    def after(self, text: str, at: int) -> Self:
        """Return the record once the task has seen this text."""
        if (quote := parse_quote(text)) is None:
            return replace(self, text="")
        lows = self.lows
        if quote.amounts:
            low = self.lowest_in(quote.currency)
            if low is None or quote.amounts[0] < low.amount:
                low = LowestPrice(amount=quote.amounts[0], currency=quote.currency, at=at)
            lows = (*(each for each in lows if each.currency != quote.currency), low)[-MAX_CURRENCIES:]
        stays_unavailable = self.unavailable and not self.is_restocked_by(quote)
        return replace(
            self,
            text=text,
            lows=lows,
            unavailable=quote.stock != IN_STOCK if quote.stock else stays_unavailable,
            says_in_stock=self.says_in_stock or quote.stock == IN_STOCK,
        )


def prices_differ(one: str, other: str) -> bool:
    """Return whether both texts state a price, and not the same amount."""
    amounts = {quote.amounts[0] for quote in map(parse_quote, (one, other)) if quote and quote.amounts}
    return len(amounts) > 1
