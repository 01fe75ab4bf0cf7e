"""Write and parse the canonical text of a price watch."""

import re
from decimal import Decimal

from msgspec import Struct

from pagebell_content.word_sets import names

IN_STOCK = "in stock"
OUT_OF_STOCK = "out of stock"
WHOLE_CURRENCIES = names("JPY KRW VND CLP ISK PYG UGX XAF XOF")
MAX_LISTED = 4
"""More offers than this are stated as a range."""

_AMOUNT = r"[0-9]{1,15}(?:\.[0-9]{1,12})?"
_QUOTE = re.compile(
    rf"Price: (?:none|(?P<figures>{_AMOUNT}(?:(?: to | / ){_AMOUNT}){{0,{MAX_LISTED}}})"
    r"(?: (?P<currency>[^\s\d]{1,5}))?)"
    r"(?:\nAvailability: (?P<stock>.{1,40}))?(?:\nProduct: (?P<name>.{1,200}))?"
)


class PriceQuote(Struct, frozen=True, kw_only=True):
    amounts: tuple[Decimal, ...] = ()
    """Lowest first."""
    is_range: bool = False
    currency: str = ""
    stock: str = ""
    name: str = ""
    is_variant: bool = False
    """Whether the address or the task picked it among several offers."""

    @property
    def figures(self) -> str:
        amounts = [_written(amount, self.currency) for amount in self.amounts]
        if len(amounts) > 1 and (self.is_range or len(amounts) > MAX_LISTED):
            return f"{amounts[0]} to {amounts[-1]}"
        return " / ".join(amounts)

    @property
    def price(self) -> str:
        return f"{self.figures} {self.currency}".strip() if self.amounts else "none"

    @property
    def text(self) -> str:
        lines = [f"Price: {self.price}"]
        if self.stock:
            lines.append(f"Availability: {self.stock}")
        # Without a price, rules would take a model number in the name for it.
        if self.name and self.amounts:
            lines.append(f"Product: {self.name}")
        return "\n".join(lines)


def parse_quote(text: str) -> PriceQuote | None:
    """Parse the text of a price watch. Return None for any other text, such as an error status."""
    if (found := _QUOTE.fullmatch(text)) is None:
        return None
    figures = found["figures"] or ""
    return PriceQuote(
        amounts=tuple(map(Decimal, re.findall(_AMOUNT, figures))),
        is_range=" to " in figures,
        currency=found["currency"] or "",
        stock=found["stock"] or "",
        name=found["name"] or "",
    )


def _written(amount: Decimal, currency: str) -> str:
    """Format an amount, never with three decimals, which could be read as thousands."""
    whole, _, fraction = f"{amount:.12f}".partition(".")
    fraction = fraction.rstrip("0")
    if not fraction and currency in WHOLE_CURRENCIES:
        return whole
    return f"{whole}.{fraction.ljust(4 if len(fraction) == 3 else 2, '0')}"
