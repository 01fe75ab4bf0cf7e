"""Combine what an HTML page declares, embeds and shows about its product."""

from functools import cached_property
from itertools import islice
from urllib.parse import urlsplit

from msgspec.structs import replace
from selectolax.lexbor import LexborNode

from pagebell_content.errors import CheckError
from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.html_styles import PageStyles
from pagebell_content.formats.html_text import text_of
from pagebell_content.formats.trees import require_text
from pagebell_content.options import PriceOptions
from pagebell_content.price.amounts import PriceNotation, local_currency
from pagebell_content.price.availability import UNAVAILABLE, availability_in, stock_words_in
from pagebell_content.price.embedded import embedded_currency, embedded_products
from pagebell_content.price.html import declarations, is_disabled, meta_tags, price_words
from pagebell_content.price.outline import MAX_NODES, ProductOutline
from pagebell_content.price.products import PageIdentity, declared_quote
from pagebell_content.price.quote import IN_STOCK, OUT_OF_STOCK, PriceQuote
from pagebell_content.price.visible import VisibleOffer
from pagebell_content.selectors.matches import SelectorMatch, resolve

_Matches = list[SelectorMatch[LexborNode]]


class ProductPage:
    def __init__(self, html: HtmlPage, url: str, options: PriceOptions) -> None:
        self._html, self._options = html, options
        self._styles = PageStyles(html.root)
        shared = meta_tags(html).get("og:title", "")
        link = html.tree.css_first('link[rel="canonical" i][href]')
        canonical = resolve(url, (link.attrs.get("href") or "")[:2_000]) if link else ""
        h1, title = (text_of(node) if (node := html.tree.css_first(tag)) else "" for tag in ("h1", "title"))
        names = [" ".join(text[:1_000].split()) for text in (shared, h1, title)]
        identity = PageIdentity(url, canonical, tuple(filter(None, names[::2])))
        self._outline = ProductOutline(html.root, self._styles, identity)
        names[1] = self._outline.title or names[1]
        self._identity = replace(identity, headings=tuple(filter(None, names)))
        self.heading = next(iter(self._identity.headings), "")
        self._error: CheckError | None = None
        self.declared = self._read_declared()

    def quote(self) -> PriceQuote:
        """Return the price and stock from all sources. Raise CheckError where they give no one price."""
        declared = self.declared
        if self._error and (self._options.offer or self._options.currency or not self._visible.has_price):
            raise self._error
        if not any(declared.amounts) and not self._error and (embedded := self._embedded()):
            declared = replace(embedded, stock=declared.stock or embedded.stock, name=declared.name)
        is_chosen = declared.is_variant or bool(self._options.offer)
        stock = declared.stock if is_chosen and declared.stock else self._visible.stock(declared.stock)
        price = self._visible.price(declared, is_chosen, stock)
        if self._options.currency and price.currency != self._options.currency and declared.amounts:
            price = declared
        if not (price.amounts or stock):
            require_text(self._html)
        elif not stock and (embedded := self._embedded()):
            stock = embedded.stock
        return replace(price, stock=stock, name=declared.name)

    def stock_beside(self, matches: _Matches, words: str) -> str:
        """Return the stock for a selected price. The page around it counts if the price is its product's."""
        stated, declared = stock_words_in(words, _can_buy(matches)), self.declared
        if not any(match.node and self._outline.has(match.node) for match in matches):
            return stated or declared.stock
        if declared.is_variant and declared.stock and not stated:
            return declared.stock
        return self._visible.stock(declared.stock, stated)

    def price_words(self, matches: _Matches) -> str:
        """Return the selected words. What is hidden counts only where nothing else is there."""
        shown = "\n".join(self._words(each, self._styles) for each in matches)
        if any(map(str.isdecimal, shown)) or stock_words_in(shown) in UNAVAILABLE:
            return shown
        return "\n".join(self._words(each, None) for each in matches)

    def stock_words(self, matches: _Matches) -> str:
        """Return the words at `price.stock`. This removes their hidden parts from the page."""
        whole = "\n".join(map(self._html.text, matches))
        shown = [each for each in matches if each.value or not (each.node and self._styles.hides(each.node))]
        inner = (node for each in shown if each.node and not each.value for node in each.node.css("*"))
        for node in [node for node in islice(inner, MAX_NODES) if self._styles.hides(node)][::-1]:
            node.decompose(recursive=False)
        words = "\n".join(map(self._html.text, shown))
        if not words.strip() and (hidden := stock_words_in(whole)):
            # A badge that is hidden does not apply.
            return self.declared.stock or (IN_STOCK if hidden in UNAVAILABLE else OUT_OF_STOCK)
        if not _can_buy(shown) and availability_in(words) == IN_STOCK:
            return stock_words_in(words, can_buy=False) or words
        return words if words.strip() else whole

    def _words(self, match: SelectorMatch[LexborNode], styles: PageStyles | None) -> str:
        if match.node is None or match.value is not None:
            return self._html.text(match)
        return price_words(match.node, styles=styles) or ""

    def _read_declared(self) -> PriceQuote:
        """Take the price from the first source that has one, and likewise the stock."""
        found = PriceQuote()
        for values in declarations(self._html):
            try:
                quote = declared_quote(values, self._identity, self._options) or PriceQuote()
            except CheckError as error:
                if not found.amounts:
                    self._error = error
                break
            found = replace(found if found.amounts else quote, stock=found.stock or quote.stock)
            if found.amounts and found.stock:
                break
        return found

    def _embedded(self) -> PriceQuote | None:
        title = self._outline.title or self.heading
        products = embedded_products(self._html.root, title, self.notation.currency)
        try:
            return declared_quote(products, self._identity, self._options)
        except CheckError:
            if self._options.offer and not self.declared.amounts:
                raise
            return None

    @cached_property
    def notation(self) -> PriceNotation:
        language = (self._html.root.attrs.get("lang") or "").lower().replace("_", "-")
        domain = (urlsplit(self._identity.url).hostname or "").rpartition(".")[2]
        currency = self._options.currency or self.declared.currency or embedded_currency(self._html.root)
        currency = currency or local_currency(domain, language)
        return PriceNotation(self._options.decimal or "", currency, language)

    @cached_property
    def _visible(self) -> VisibleOffer:
        return VisibleOffer(self._outline, self.notation)


def _can_buy(matches: _Matches) -> bool:
    """Return False if the matches are, or hold, a disabled button."""
    nodes = [each.node for each in matches if each.node]
    buttons = (button for node in nodes for button in node.css('button, a, input[type="submit"]'))
    around = (node.parent for node in nodes if node.parent and node.parent.tag == "button")
    return not any(
        is_disabled(each) and stock_words_in(text_of(each)) for each in (*nodes, *buttons, *around)
    )
