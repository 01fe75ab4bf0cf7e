"""Combine the offers of a page's product into one quote."""

import re
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from pagebell_content.errors import CheckError
from pagebell_content.normalise import normalise
from pagebell_content.options import PriceOptions
from pagebell_content.price.amounts import MAX_AMOUNT, PriceNotation, ambiguous, listed, merged, quote_in
from pagebell_content.price.availability import STATES, UNAVAILABLE, availability_in
from pagebell_content.price.currencies import CURRENCY, currency_of
from pagebell_content.price.product_data import Thing
from pagebell_content.price.products import Offer, PageIdentity, ProductCatalogue, text_at, types_of
from pagebell_content.price.quote import PriceQuote

_OTHER_PRICE = re.compile("list|strikethrough|msrp|srp|rrp|invoice|minimum|installment|downpayment", re.I)
_CONDITIONS = ("validForMemberTier", "billingDuration")
_PRICES = ("price", "lowPrice", "highPrice", "minPrice", "maxPrice")


def declared_quote(values: list[Any], identity: PageIdentity, options: PriceOptions) -> PriceQuote | None:
    """Return the quote that the values declare, which may have stock and no price, or None."""
    catalogue = ProductCatalogue(values, identity)
    products = catalogue.main_product()
    offers = _wanted(
        [offer for product in products for offer in catalogue.offers(product)], identity, options
    )
    quotes = [_quote(offer.fields, catalogue, options) for offer in offers]
    if options.currency and quotes:
        quotes = _in_currency(quotes, options.currency)
    if not (quotes := [quote for quote in quotes if quote.amounts or quote.stock]):
        return None
    # The price of a size that is sold out is no price that anyone can pay.
    counted = [quote for quote in quotes if quote.stock not in UNAVAILABLE] or quotes
    priced = [quote for quote in counted if any(quote.amounts)]
    # Shops write 0 for "no price" far more often than they give things away.
    free = [quote for quote in counted if quote.stock not in UNAVAILABLE]
    stock = min((quote.stock for quote in counted), key=STATES.index)
    return replace(merged(priced or free), stock=stock, name=text_at(products[0], "name"))


def _wanted(offers: list[Offer], identity: PageIdentity, options: PriceOptions) -> list[Offer]:
    if not options.offer:
        return [offer for offer in offers if identity.chooses(offer.address)] or offers
    part = re.compile(rf"(?<![^\W_]){re.escape(options.offer)}(?![^\W_])", re.I)
    wanted = [offer for offer in offers if part.search(f"{offer.label} {offer.address}")]
    if offers and not wanted:
        seen = ", ".join(repr(offer.label[:60]) for offer in offers[:5])
        raise CheckError(
            "no_price", f"no offer is called {options.offer!r}; set price.offer to one of {seen}"
        )
    return wanted


def _in_currency(quotes: list[PriceQuote], currency: str) -> list[PriceQuote]:
    if wanted := [quote for quote in quotes if quote.currency == currency or not quote.amounts]:
        return wanted
    raise CheckError("no_price", f"no offer is in {currency} ({listed(quotes)}); change price.currency")


def _quote(offer: Thing, catalogue: ProductCatalogue, options: PriceOptions) -> PriceQuote:
    stock = availability_in(text_at(offer, "availability"))
    sign = text_at(offer, "priceCurrency")
    if own := _price(offer, sign, options):
        return replace(own, stock=stock)
    parts = [part for part in catalogue.things(offer.get("priceSpecification")) if _is_asked(part)]
    # A price by weight counts only where there is no other.
    parts = [part for part in parts if "referenceQuantity" not in part] or parts
    found = (_price(part, text_at(part, "priceCurrency") or sign, options) for part in parts)
    quotes = list(dict.fromkeys(filter(None, found)))
    if len(quotes) > 1 and not options.several:
        raise ambiguous(f"an offer has {len(quotes)} prices ({listed(quotes)})", "select the price to watch")
    return replace(merged(quotes), stock=stock)


def _is_asked(part: Thing) -> bool:
    """Whether a price specification is what any buyer pays now."""
    return not (
        _OTHER_PRICE.search(text_at(part, "priceType") + text_at(part, "priceComponentType"))
        or any(name in part for name in _CONDITIONS)
        or any(name.endswith("ChargeSpecification") for name in types_of(part))
    )


def _price(thing: Thing, sign: str, options: PriceOptions) -> PriceQuote | None:
    sign = sign.upper() if re.fullmatch("[A-Za-z]{3}", sign) else sign if re.fullmatch(CURRENCY, sign) else ""
    notation = PriceNotation(options.decimal or "", currency_of(sign, options.currency or ""))
    found = {name: quote for name in _PRICES if (quote := _read(thing.get(name), notation))}
    if ends := [found[name] for name in _PRICES[1:] if name in found and any(found[name].amounts)]:
        return (
            replace(merged(ends), is_range=True) if "price" not in found or len(ends) > 1 else found["price"]
        )
    return found.get("price")


def _read(value: object, notation: PriceNotation) -> PriceQuote | None:
    if isinstance(value, dict):
        value = value.get("@value")
    if isinstance(value, list):
        value = "\n".join(str(each) for each in value if isinstance(each, str | int | float))
    if isinstance(value, str):
        return quote_in(normalise(value), notation)
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < MAX_AMOUNT:
        # Rounded, because shops add up floats: 19.990000000000002.
        return PriceQuote(amounts=(Decimal(f"{value:.8f}"),), currency=notation.currency)
    return None
