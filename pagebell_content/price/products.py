"""Find the page's own product among those that it declares, and combine its offers into one quote."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from html import unescape
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.errors import CheckError
from pagebell_content.normalise import normalise
from pagebell_content.options import PriceOptions
from pagebell_content.price.amounts import (
    CURRENCY,
    MAX_AMOUNT,
    PriceNotation,
    ambiguous,
    currency_of,
    listed,
    merged,
    quote_in,
)
from pagebell_content.price.availability import STATES, UNAVAILABLE, availability_in
from pagebell_content.price.html import Thing
from pagebell_content.price.quote import PriceQuote
from pagebell_content.selectors.matches import resolve

MAX_THINGS = 5_000
_MAX_DEPTH = 6
_CODES = ("sku", "mpn", "gtin", "gtin13", "productID")
_PRODUCTS = frozenset(("Product", "ProductGroup", "ProductModel", "IndividualProduct"))


class PageIdentity(Struct, frozen=True):
    """How a page names itself."""

    url: str
    canonical: str = ""
    headings: tuple[str, ...] = ()

    def is_at(self, address: str) -> bool:
        """A product's address may lack the query by which the page was reached, but not have another."""
        path, query = _split(resolve(self.url, address))
        own = (_split(url) for url in (self.url, self.canonical) if url)
        return bool(address) and any(path == other and query <= more for other, more in own)

    def has_path_of(self, address: str) -> bool:
        path = _split(address)[0]
        return any(path == _split(url)[0] for url in (self.url, self.canonical) if url)

    def chooses(self, offer: "Offer") -> bool:
        """Return whether the page's address has the query or the fragment of the variant's."""
        query, fragment = _split(offer.address)[1], offer.address.partition("#")[2]
        if fragment and fragment == self.url.partition("#")[2]:
            return query <= _split(self.url)[1]
        return bool(query) and not fragment and query <= _split(self.url)[1]

    def names(self, offer: "Offer") -> bool:
        """Return whether the page's address holds the variant's code, or its size, colour and the like."""
        path, query = _split(self.url)
        fragment = self.url.partition("#")[2]
        values = {*(value for _, value in query), *re.split("[/=&]", fragment), path.rpartition("/")[2]}
        codes = {text_at(thing, name) for thing in (offer.fields, offer.product) for name in _CODES}
        if any(len(code) > 2 for code in codes & values):
            return True
        traits = [
            (text_at(offer.product, name.lower().replace("colour", "color")), value) for name, value in query
        ]
        same = [own.casefold() == value.casefold() for own, value in traits if own]
        return bool(same) and all(same)

    def is_path_of(self, offer: "Offer") -> bool:
        return bool(offer.address) and _split(offer.address) == (_split(self.url)[0], set())


class Offer(Struct, frozen=True):
    fields: Thing
    product: Thing
    """The variant, where the product has some."""

    @property
    def address(self) -> str:
        return text_at(self.fields, "url") or text_at(self.product, "url")

    @property
    def label(self) -> str:
        fields = ("name", "sku", "itemCondition")
        words = (text_at(thing, field) for thing in (self.product, self.fields) for field in fields)
        return " ".join(dict.fromkeys(filter(None, words)))


class ProductCatalogue:
    def __init__(self, values: list[Any], identity: PageIdentity) -> None:
        self._identity = identity
        self._steps = 0
        self._by_id: dict[str, Thing] = {}
        self._tops = [top for value in values for top in self._walk(value, 0)]
        self._by_id = {key: top for top in self._tops if (key := text_at(top, "@id")) and len(top) > 1}

    def main_product(self) -> list[Thing]:
        """Return the declarations of the page's own product, of which there may be several or none."""
        products = [top for top in self._tops if _is_product(top)]
        variants = {id(variant) for top in products for variant in self.things(top.get("hasVariant"))}
        products = [top for top in products if id(top) not in variants and not self._is_elsewhere(top)]
        if not any(map(_has_offers, products)):
            loose = [top for top in self._tops if types_of(top) & {"Offer", "AggregateOffer"}][:MAX_THINGS]
            # Among several products, nothing tells which of the loose offers are the page's own.
            return [] if len(loose) > 1 and len(_names(products)) > 1 else loose
        for is_main in self._ownership_tests():
            if len(_names(products)) > 1 and (found := list(filter(is_main, products))):
                products = found
        products = list(filter(_has_offers, products))
        if len(names := _names(products)) > 1 and not all("isVariantOf" in top for top in products):
            seen = ", ".join(repr(name[:60]) for name in names[:4]) + ", …" * (len(names) > 4)
            raise ambiguous(f"the page declares {len(names)} products ({seen})", "select the price to watch")
        return products

    def offers(self, product: Thing, depth: int = 0) -> Iterator[Offer]:
        variants = self.things(product.get("hasVariant")) if depth < 2 else []
        found = [offer for variant in variants for offer in self.offers(variant, depth + 1)]
        yield from found
        for offer in () if found else self.things(product.get("offers") if _is_product(product) else product):
            # The single offers say more than their summary, which only lends them what they lack.
            singles = [each for each in self.things(offer.get("offers")) if "price" in each]
            shared = {name: offer[name] for name in ("priceCurrency", "availability") if name in offer}
            yield from (Offer(fields, product) for fields in [shared | each for each in singles] or [offer])

    def things(self, value: object) -> list[Thing]:
        """Resolve references. Each counts against a budget, since they can multiply a small page."""
        found = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
        self._steps += len(found)
        if self._steps > 10 * MAX_THINGS:
            raise CheckError("too_complex", "the page declares too many offers; select the price to watch")
        return [self._by_id.get(text_at(each, "@id"), each) if len(each) <= 2 else each for each in found]

    def _walk(self, value: object, depth: int) -> Iterator[Thing]:
        """Visit nested values, except `isRelatedTo`, item lists and the like, which hold other products."""
        for thing in islice(self.things(value), MAX_THINGS) if depth < _MAX_DEPTH else ():
            yield thing
            yield from self._walk(thing.get("@graph"), depth + 1)
            yield from self._walk(thing.get("mainEntity"), depth + 1)

    def _ownership_tests(self) -> Iterator[Callable[[Thing], bool]]:
        """Return the tests for a page's own product, the surest first."""
        declared = {id(thing) for top in self._tops for thing in self.things(top.get("mainEntity"))}
        yield lambda top: id(top) in declared
        yield lambda top: self._identity.is_at(text_at(top, "url"))
        headings = [heading.casefold() for heading in self._identity.headings]
        yield lambda top: _name(top) in headings
        yield self._is_in_heading

    def _is_in_heading(self, product: Thing) -> bool:
        name = _name(product)
        return bool(name) and any(name in heading.casefold() for heading in self._identity.headings)

    def _is_elsewhere(self, product: Thing) -> bool:
        address = text_at(product, "url")
        if not (address and self._identity.headings) or self._identity.is_at(address):
            return False
        same_path = _split(resolve(self._identity.url, address))[0] == _split(self._identity.url)[0]
        return not same_path and not self._is_in_heading(product)


def text_at(thing: Thing, name: str) -> str:
    value = thing.get(name)
    value = value[0] if isinstance(value, list) and value else value
    value = value.get("@value") or value.get("@id") if isinstance(value, dict) else value
    value = str(value) if type(value) is int and abs(value) < MAX_AMOUNT * 10**6 else value
    return normalise(unescape(value[:2_000])).replace("\n", " ") if isinstance(value, str) else ""


def types_of(thing: Thing) -> set[str]:
    written = thing.get("@type")
    types = written[:10] if isinstance(written, list) else [written]
    return {re.split("[/:]", each[:200])[-1] for each in types if isinstance(each, str)}


def _is_product(thing: Thing) -> bool:
    types = types_of(thing)
    return bool(types & _PRODUCTS) or (_has_offers(thing) and "AggregateOffer" not in types)


def _has_offers(thing: Thing) -> bool:
    return bool(thing.get("offers") or thing.get("hasVariant"))


def _name(product: Thing) -> str:
    return text_at(product, "name").casefold()


def _names(products: list[Thing]) -> list[str]:
    """Products without a name cannot be shown to be the same one."""
    names = {_name(top) or f"#{n}": text_at(top, "name") or "unnamed" for n, top in enumerate(products)}
    return list(names.values())


def _split(url: str) -> tuple[str, set[tuple[str, str]]]:
    path, _, query = url.partition("#")[0].partition("?")
    return re.sub(r"^\w+://[^/]*", "", path).rstrip("/"), set(parse_qsl(query))


_OTHER_PRICE = re.compile("list|strikethrough|msrp|srp|rrp|invoice|minimum|installment|downpayment", re.I)
_CONDITIONS = ("validForMemberTier", "billingDuration")
_PRICES = ("price", "lowPrice", "highPrice", "minPrice", "maxPrice")


def declared_quote(values: list[Any], identity: PageIdentity, options: PriceOptions) -> PriceQuote | None:
    """Return the quote that the values declare, which may have stock and no price, or None."""
    catalogue = ProductCatalogue(values, identity)
    products = catalogue.main_product()
    every = [offer for product in products for offer in catalogue.offers(product)]
    offers = _wanted(every, identity, options)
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
    name = text_at(products[0], "name")
    return replace(merged(priced or free), stock=stock, name=name, is_variant=len(offers) < len(every))


def _wanted(offers: list[Offer], identity: PageIdentity, options: PriceOptions) -> list[Offer]:
    if not options.offer:
        tests = (identity.chooses, identity.names, identity.is_path_of)
        return next(filter(None, (list(filter(test, offers)) for test in tests)), offers)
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
