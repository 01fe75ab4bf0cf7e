"""Read whether a product can be bought, as one of a few fixed phrases. Only one holds `in stock`."""

import re

from pagebell_content.price.quote import IN_STOCK, OUT_OF_STOCK

PRE_ORDER = "pre-order"
BACK_ORDER = "on back order"
DISCONTINUED = "discontinued"
STATES = (IN_STOCK, PRE_ORDER, BACK_ORDER, "", OUT_OF_STOCK, DISCONTINUED)
"""From the best for a buyer to the worst; the empty one is not stated."""
UNAVAILABLE = (OUT_OF_STOCK, DISCONTINUED)

_TERMS = {
    IN_STOCK: "instock limitedavailability onlineonly instoreonly madetoorder availablefororder true yes",
    PRE_ORDER: "preorder presale",
    BACK_ORDER: "backorder onbackorder",
    OUT_OF_STOCK: "outofstock soldout oos reserved false no",
    DISCONTINUED: "discontinued",
}
_BY_TERM = {term: state for state, terms in _TERMS.items() for term in terms.split()}
# Negations come first: most of them hold a phrase that would mean the opposite alone.
_PHRASES = {
    DISCONTINUED: r"discontinued|no longer (?:made|sold)",
    PRE_ORDER: r"pre-?order|vorbestell|précommande|予約",
    BACK_ORDER: r"back[- ]?order",
    OUT_OF_STOCK: r"out[- ]of[- ]stock|sold[- ]?out|unavailable|coming soon|(?:notify|e-?mail|alert) me"
    r"|(?:\bnot|n['’]t|no longer|\bnone|\b0)(?: \w+)? (?:in stock|available|left)|\bno stock"
    r"|(?:in stock|available)(?: again)? (?:soon|: ?0\b)|(?:stock|available): ?(?:0|no)\b"
    r"|when (?:\w+ ){0,3}(?:in stock|available)|ausverkauft|vergriffen"
    r"|nicht (?:\w+ )?(?:auf lager|verfügbar|lieferbar|vorrätig)|rupture|épuisé|indisponible|agotado"
    r"|\b(?:no|non|pas|plus|não) (?:\w+ )?(?:dispon|en stock)|sin stock|esaurito|esgotado|uitverkocht"
    r"|niet (?:op voorraad|leverbaar)|нет в наличии|在庫なし|在庫切れ"
    r"|売り切れ|品切れ|缺货|无货|没有货|售罄|품절",
    IN_STOCK: r"\bin[- ]stock|\bavailable|\d (?:\w+ )?left|low stock|add to (?:cart|basket|bag)|buy now"
    r"|auf lager|lieferbar|verfügbar|vorrätig|in den warenkorb|en stock|\bdisponib|em estoque|op voorraad"
    r"|в наличии|在庫あり|有货|现货",
}
_PATTERNS = {state: re.compile(phrases, re.I) for state, phrases in _PHRASES.items()}


def availability_in(text: str) -> str:
    """Read a schema.org or Open Graph term, a count, or a shop's words. Return "" if none fits."""
    text = " ".join(text[:2_000].split())
    if text.isdecimal():
        return IN_STOCK if int(text) else OUT_OF_STOCK
    if state := _BY_TERM.get(re.sub(r"[ _-]", "", re.split("[/:]", text)[-1].lower())):
        return state if ":" not in text or "schema" in text else stock_words_in(text) or state
    return stock_words_in(text)


def stock_words_in(text: str) -> str:
    return next((state for state, pattern in _PATTERNS.items() if pattern.search(text)), "")
