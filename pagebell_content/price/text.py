"""Write the text of a price watch, from the task's selector or else from the page as a whole."""

import re
from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.errors import CheckError
from pagebell_content.filters import FILTERS, apply_filters
from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.readers import read_content
from pagebell_content.formats.request import ReadRequest
from pagebell_content.formats.trees import JsonPage, open_tree, require_text
from pagebell_content.normalise import normalise
from pagebell_content.options import ExtractOptions, PriceOptions
from pagebell_content.page import Page
from pagebell_content.price.amounts import PriceNotation, quote_in
from pagebell_content.price.availability import UNAVAILABLE, availability_in, stock_words_in
from pagebell_content.price.page import ProductPage
from pagebell_content.price.products import PageIdentity, declared_quote
from pagebell_content.price.quote import PriceQuote
from pagebell_content.selectors.parsing import Selector, parse_selector

MAX_MATCHES = 1_000
MAX_NAME_LENGTH = 120

_STOCK_CLAIM = re.compile(r"\W*\bin stock\b!?", re.I)


class _PriceSources(Struct, frozen=True):
    """What a page says, before any of it is read as a price or as stock."""

    words: str | None = None
    stock_words: str | None = None
    """Each is None without a selector or without a match."""
    declared: PriceQuote | None = None
    notation: PriceNotation | None = None
    heading: str = ""
    stock_beside: Callable[[str], str] = stock_words_in
    """Gives the stock, from the filtered words of the price."""


def price_text(page: Page, request: ReadRequest, options: ExtractOptions, price: PriceOptions) -> str:
    selectors = tuple(selector for selector in request.selectors if not selector.is_whole_page)
    request = replace(request, selectors=selectors, output="text", keep_markup=False)
    tree = open_tree(page, request)
    if isinstance(tree, HtmlPage):
        sources = _read_html(tree, request, price)
    elif isinstance(tree, JsonPage) and not selectors:
        declared = declared_quote(tree.values, PageIdentity(page.url), price)
        sources = _PriceSources(None, _stock_words(page, request, price), declared)
    else:
        sources = _PriceSources(_words(page, request), _stock_words(page, request, price))
    quote = _quote(sources, options, price, bool(selectors))
    if not (quote.amounts or quote.stock in UNAVAILABLE or (options.allow_missing and sources.words is None)):
        raise _no_price(sources, selectors)
    name = sources.declared.name if sources.declared else ""
    return replace(quote, name=_name(name or sources.heading, options)).text


def _quote(
    sources: _PriceSources, options: ExtractOptions, price: PriceOptions, selected: bool
) -> PriceQuote:
    declared = sources.declared or PriceQuote()
    quote, stock = PriceQuote() if selected else declared, declared.stock
    if sources.words is not None:
        words = apply_filters(normalise(sources.words), replace(options, ignore_case=False), normalise)
        notation = sources.notation or PriceNotation(price.decimal or "", price.currency or "")
        quote = quote_in(words, notation, price.several) or PriceQuote()
        stock = "" if price.stock else sources.stock_beside(words)
    return replace(quote, stock=_selected_stock(sources, options, price.stock) if price.stock else stock)


def _selected_stock(sources: _PriceSources, options: ExtractOptions, selector: str) -> str:
    if sources.stock_words is None:
        if options.allow_missing:
            return ""
        raise parse_selector(selector).no_match()
    words = _rewritten(sources.stock_words, options)
    if not (stock := availability_in(words)):
        fix = 'use replace to turn it into "in stock" or "out of stock"'
        raise CheckError("no_stock", f"price.stock selects {words[:80]!r}, which is not understood; {fix}")
    return stock


def _no_price(sources: _PriceSources, selectors: tuple[Selector, ...]) -> CheckError:
    if sources.words is not None:
        seen = " ".join(sources.words.split())[:80]
        what = f"{seen!r} holds no current price" if seen else "the selection is empty or struck out"
        return CheckError("no_price", f"{what}; select the element that shows the price")
    if selectors:
        return selectors[0].no_match()
    message = "the page declares no price, and shows none beside its title; give the price's selector"
    return CheckError("no_price", message)


def _rewritten(text: str, options: ExtractOptions) -> str:
    rewrites = (each for each in FILTERS if each.scope == "strings")
    return apply_filters(normalise(text), replace(options, ignore_case=False), normalise, rewrites)


def _name(name: str, options: ExtractOptions) -> str:
    """Clean the product's name. A claim of stock in it would satisfy `appears` for ever."""
    line = _rewritten(name[:1_000], options).replace("\n", " ")
    return normalise(_STOCK_CLAIM.sub("", line)[:MAX_NAME_LENGTH])


def _words(page: Page, request: ReadRequest) -> str | None:
    found = [text for text in read_content(page, request).texts if text is not None]
    return "\n".join(found) if found else None


def _stock_words(page: Page, request: ReadRequest, price: PriceOptions) -> str | None:
    return _words(page, replace(request, selectors=(parse_selector(price.stock),))) if price.stock else None


def _read_html(html: HtmlPage, request: ReadRequest, price: PriceOptions) -> _PriceSources:
    prices = [pick for selector in request.selectors for pick in html.find(selector)]
    stocks = html.find(parse_selector(price.stock)) if price.stock else []
    if len(prices) > MAX_MATCHES:
        raise CheckError("ambiguous_price", f"the selector matches {len(prices):,} times; narrow it")
    if request.selectors and not prices:
        require_text(html)
    kept_prices, kept_stocks = html.remove(request.remove, [prices, stocks[:MAX_MATCHES]])
    page = ProductPage(html, request.url, price)
    return _PriceSources(
        declared=page.declared if request.selectors else page.quote(),
        words=page.price_words(kept_prices) if prices else None,
        stock_words=page.stock_words(kept_stocks) if stocks else None,
        notation=page.notation,
        heading=page.heading,
        stock_beside=partial(page.stock_beside, kept_prices),
    )
