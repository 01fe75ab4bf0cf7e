"""Find the page's product in the JSON that its scripts carry, and give it the shape of JSON-LD."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborNode

from pagebell_content.price.amounts import CURRENCY, MAX_AMOUNT
from pagebell_content.price.html import Thing
from pagebell_content.price.quote import WHOLE_CURRENCIES

_MAX_VALUES = 200_000
_MAX_ATTEMPTS = 200
_START = re.compile(r'(?:\A|[=(:])\s*+(?=\[?\s*+\{\s*+")')
_CODE = re.compile(r'urrency(?:_?[cC]ode)?" ?: ?"([A-Z]{3})"')
_DECODER = json.JSONDecoder(strict=False)

_NAMES = ("name", "title", "productname", "producttitle", "displayname", "itemname")
_PRICES = (
    "saleprice",
    "specialprice",
    "finalprice",
    "currentprice",
    "sellingprice",
    "price",
    "prices",
    "pricing",
)
_PARTS = (
    *_PRICES,
    "sale",
    "current",
    "final",
    "formatted",
    "formattedvalue",
    "centamount",
    "value",
    "amount",
)
_CURRENCIES = ("currency", "currencycode", "pricecurrency")
_STOCKS = (
    "availability",
    "instock",
    "isinstock",
    "available",
    "isavailable",
    "availableforsale",
    "stockstatus",
    "stock",
)
_IN_CENTS = ("compareatprice", "publictitle", "centamount", "pricecents")
"""The members of the common formats that count in hundredths."""


def embedded_products(root: LexborNode, title: str, currency: str) -> list[Thing]:
    """Return the first product with a price that is named as the page's title is."""
    wanted = {_plain(title), _plain(re.split(r" [-–—|] ", title)[0])} - {""}
    for fields in islice(_objects(root), _MAX_VALUES) if wanted else ():
        name = _first(fields, _NAMES)
        if isinstance(name, str) and _plain(name[:1_000]) in wanted:
            variants = fields.get("variants")
            parts = (
                [_fields(each) for each in variants if isinstance(each, dict)]
                if isinstance(variants, list)
                else []
            )
            offers = [offer for part in parts[:500] if (offer := _offer(part, fields, currency))]
            if found := offers or _offer(fields, fields, currency):
                return [{"@type": "Product", "name": name, "offers": found}]
    return []


def embedded_currency(root: LexborNode) -> str:
    """Return the first currency code that the page's scripts name."""
    found = (_CODE.search(script.text()) for script in root.css("script:not([src])"))
    return next((each[1] for each in found if each), "")


def _objects(root: LexborNode) -> Iterator[Thing]:
    for script in root.css("script:not([src])"):
        if "ld+json" not in (script.attrs.get("type") or "") and "rice" in (source := script.text()):
            stack = list(_values(source))[::-1]
            while stack:
                value = stack.pop()
                if isinstance(value, dict):
                    yield _fields(value)
                inner = value.values() if isinstance(value, dict) else value
                stack += [each for each in reversed(inner) if isinstance(each, dict | list)]


def _values(source: str) -> Iterator[Any]:
    """Yield the script itself if it is JSON, or else the JSON that it assigns or passes."""
    position = 0
    for _ in range(_MAX_ATTEMPTS):
        if (start := _START.search(source, position)) is None:
            return
        try:
            value, position = _DECODER.raw_decode(source, start.end())
            yield value
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end() + 1)
        except (ValueError, RecursionError):
            return


def _offer(fields: Thing, product: Thing, currency: str) -> Thing | None:
    stock, sku = _first(fields, _STOCKS), _first(fields, ("id", "sku"))
    name, price = _first(fields, _NAMES), _first(fields, (*_PRICES, "pricecents"))
    code = _first(fields, _CURRENCIES) or _first(product, _CURRENCIES) or currency
    for _ in range(3):
        if isinstance(price, dict):
            fields = _fields(price)
            price, code = _first(fields, _PARTS), _first(fields, _CURRENCIES) or code
    if isinstance(price, str) and re.fullmatch(r"[0-9]{1,12}", price):
        price = int(price)
    if type(price) is int and 0 < price < MAX_AMOUNT:
        if any(key in fields for key in _IN_CENTS):
            price = price if "centamount" in fields and str(code) in WHOLE_CURRENCIES else price / 100
        elif price >= 100 and str(code) not in WHOLE_CURRENCIES:
            return None  # Nothing tells 1999 from 19.99.
    is_written = isinstance(price, str) and re.fullmatch(rf"(?:{CURRENCY}|[\d.,\s]){{1,20}}", price)
    if not (price and (is_written or type(price) in (int, float))):
        return None
    return {"price": price, "priceCurrency": code, "availability": str(stock), "sku": str(sku), "name": name}


def _fields(value: Thing) -> Thing:
    return {key.lower().replace("_", ""): each for key, each in value.items()}


def _first(fields: Thing, keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) not in (None, "")), "")


def _plain(name: str) -> str:
    return re.sub(r"\W+", "", name.casefold())
