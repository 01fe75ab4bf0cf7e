"""Find the page's own product among those that it declares, and the offers that belong to it."""

import re
from collections.abc import Callable, Iterator
from html import unescape
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl

from msgspec import Struct

from pagebell_content.errors import CheckError
from pagebell_content.normalise import normalise
from pagebell_content.price.amounts import ambiguous
from pagebell_content.price.product_data import Thing
from pagebell_content.selectors.matches import resolve

MAX_THINGS = 5_000
_MAX_DEPTH = 6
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

    def chooses(self, address: str) -> bool:
        """Whether the page's address asks for this very variant."""
        query = _split(resolve(self.url, address))[1]
        return bool(address and query) and query <= _split(self.url)[1]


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
            return [top for top in self._tops if types_of(top) & {"Offer", "AggregateOffer"}][:MAX_THINGS]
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
