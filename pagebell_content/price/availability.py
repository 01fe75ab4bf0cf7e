"""Read whether a product can be bought, as one of a few fixed phrases. Only one holds `in stock`."""

import re

from pagebell_content.lazy_regex import lazy_regex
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
_AVAILABLE = (
    r"(?:\bavailable|lieferbar|verfügbar|erhältlich|\bdispon[ií][bv]|leverbaar|beschikbaar|dostępn|tillgänglig"
    r"|tilgængelig|tilgjengelig|saatavilla|доступ[ен])(?!keit|h[ei]+[dt]|oś|ost|ость|ili[td])"
)
_STOCKED = (
    r"\bin[- ]stock|(?:auf|an|ab) lager|vorrätig|lagernd|en stock"
    r"|en existencia|em e?sto(?:que|ck)|in magazzino"
    r"|op voorraad|\b(?:i|på) lager|varastossa|w magazynie|na stanie|skladem|na sklade|raktáron|[îi]n stoc\b"
    r"|stokta|в наличии|в наявності|в наличност|σε απόθεμα|במלאי|متوفر"
    r"|còn hàng|在庫あり|有货|有貨|现货|現貨|재고 ?있음"
)
_EITHER = f"(?:{_AVAILABLE}|{_STOCKED})"
_NOT = (
    r"(?:\b(?:not|no longer|none|0|nicht|no|non|pas|plus|não|niet|inte|ej"
    r"|ikke|ei|nie|není|nincs|nu este|нет|немає|не|לא|אינו|אין|غير)|n['’]t)"
)
_SOON = (
    r"\b(?:(?<!order )soon|shortly|later|will be|expected|due(?= back| in stock)|awaiting"
    r"|bald|demnächst|in kürze|voraussichtlich|erst"
    r"|bientôt|prochainement|sera|pronto|próximamente|estará|volverá|presto|a breve|tornerà|sarà|em breve"
    r"|brevemente|binnenkort|verwacht|snart|pian|wkrótce|brzy|hamarosan"
    r"|în curând|yakında|скоро|будет|незабаром)\b"
)
_DATE = (
    r"(?:from|on|in|by|ab|am|dès|le|à partir d\w+|a partir d\w+|desde|el"
    r"|dal|vanaf|från|fra|od|с) (?:\w{2,3} )?"
    r"(?:(?<=kw )\d|\d{1,4}[./-]\d\d?[./-]|\d\d?/\d\d?|(?:\d\d?\w{0,2}\.? (?:de )?)?"
    r"(?:jan|ene|gen|f[eé][bv]|m[aä]rc?[hzsç]|mar\b|a[pvb]r|ma[yi]|mei"
    r"|ju[nli]|giu|lug|a[uog][gûo]|se[pt]t?[e.\s]"
    r"|o[ckt]t|nov|d[eéi][cz]))"
)
_WEEKS = r"(?:\w+ )?\d[\d –-]*(?:weeks?|wochen?|semaines?|semanas?|settiman[ae]?|weken)"
_BUY = (
    r"add(?: \w+)? to (?:\w+ )?(?:cart|basket|bag|trolley|order)"
    r"|buy(?: it)?(?: now| online| tickets?|\W*$)|order now"
    r"|in den (?:warenkorb|einkaufswagen)|(?:jetzt |sofort.?)?kaufen|ajouter au panier|j'achète|acheter"
    r"|(?:añadir|agregar) (?:al|a la|a mi) (?:carr|cesta|bolsa)|comprar|aggiungi al carrello|acquista"
    r"|adicionar (?:ao|à) (?:carrinho|cesto|sacola)|(?:toevoegen aan|in(?: mijn)?) winkel(?:wagen|mand)"
    r"|lägg i (?:varu|kund)|læg i (?:indkøbs)?kurv|legg i handle|köp\b|køb\b|kjøp\b|lisää (?:ostos)?koriin"
    r"|(?:dodaj )?do koszyka|kup teraz|(?:\w+ )?do košíku|koupit|kosárba|adaug[aă] [îi]n co[sș]|sepete ekle"
    r"|(?:добавить )?в корзину|купит[ьи]|(?:додати )?(?:до|в) кошик|προσθήκη στο καλάθι|הוס\w+ ל(?:סל|עגלה)"
    r"|[أا]ضف [إا]لى|thêm vào giỏ|mua ngay|beli sekarang|カートに(?:入れる"
    r"|追加)|加入(?:购物车|購物車)|立即(?:购买|購買)"
    r"|장바구니 ?담기|구매하기"
)
BUY = lazy_regex(rf"\W*(?:{_BUY})", re.I)
"""Matches the label of a button that buys."""
RESTOCK_ALERT = lazy_regex(
    rf"\b(?:when|once|wenn|sobald|quand|cuando|quando|zodra|wann) (?:\w+ ){{0,4}}{_EITHER}", re.I
)
# Negations and promises come first: most of them hold a phrase that would mean the opposite alone.
_PHRASES = {
    DISCONTINUED: r"discontinued|no longer (?:made|sold)|descatalogado|снят с производства|販売終了",
    PRE_ORDER: r"pre-?order|vorbestell|pré-?commande|preventa|pré-venda"
    r"|preordin|przedsprzeda|предзаказ|予約|预售",
    BACK_ORDER: rf"back[- ]?order|nachbestellt|sur commande|под заказ"
    rf"|(?:{_EITHER}|availability)\w*:? {_WEEKS}",
    OUT_OF_STOCK: r"out[- ]of[- ]stock|sold[- ]?out|unavailable|coming (?:back )?soon|back soon"
    r"|restocking(?! fee)"
    rf"|(?:notify|e-?mail|alert) me|{_NOT}(?: (?!que)[^\W\d]+){{0,2}} (?:{_EITHER}|left)"
    r"|\bno stock|awaiting stock"
    rf"|{_SOON}(?: \w+){{0,4}} {_EITHER}|{_EITHER}\w*(?: again| wieder| de nuevo| nuevamente| di nuovo)?:? "
    rf"(?:{_SOON}|{_DATE}|next (?:week|month))|\b{_DATE}[\w. ]{{0,16}} {_EITHER}"
    r"|(?:stock|available): ?(?:0|no)\b"
    rf"|{RESTOCK_ALERT.pattern}|ausverkauft|vergriffen"
    r"|rupture|épuisé|indispon[ií]|réapprovisionnement|agotad[oa]"
    r"|sin (?:stock|existencias)|esaurit[oa]|in arrivo"
    r"|esgotad[oa]|(?:sem|fora de) e?sto(?:que|ck)|uitverkocht"
    r"|slut i lager|slutsåld|udsolgt|utsolgt|loppuunmyyty"
    r"|niedostępn|wyprzedan|brak (?:w magazynie|na stanie|towaru)"
    r"|vyprodáno|nedostupn|elfogyott|epuizat|tükendi"
    r"|stokta yok|недоступ|распродан|ожидается|εξαντλ|אזל|نفد|hết hàng"
    r"|stok habis|在庫なし|在庫切れ|入荷待ち|入荷予定"
    r"|売り切れ|品切れ|缺货|缺貨|无货|没有货|售罄|售完|품절|입고 ?예정",
    IN_STOCK: rf"{_EITHER}|\d (?:\w+ )?left|low stock|disponibili\w+:? (?:imm[eé]diat|inmediat|solo)",
}
_PATTERNS = {state: lazy_regex(phrases, re.I) for state, phrases in _PHRASES.items()}
_VAGUE = lazy_regex(
    rf"(?:un|in|nie|ne|не)?(?:{_AVAILABLE}|available|dispon[ií])\w*|coming soon|\w+ me\b|\d \w* ?left", re.I
)
_QUALIFIERS = lazy_regex(
    rf"{_NOT}\b|{_SOON}|{_DATE}\w*|\b(?:this|item|product|is|currently"
    rf"|temporarily|now|online|only|again|status|{_WEEKS}"
    r"|availability|sorry|derzeit|zurzeit|aktuell|leider|sofort|wieder"
    r"|mehr|artikel|actuellement|produit|producto"
    r"|actualmente|attualmente|prodotto|produto|momenteel|tijdelijk|direct|weer|produkt|chwilowo|товар)\b",
    re.I,
)
_SERVICES = lazy_regex(r"delivery|shipping|lieferung|livraison|envío|op[tc][ij]", re.I)
_ABOUT_ELSE = lazy_regex(
    r"\?|:$|\b(?:if|whether|ob|wann|si|se|check|stores?|pick ?up|collect\w*"
    r"|sizes?|colou?rs?|variants?|similar|other|filiale?n?|markt"
    r"|magasins?|tiendas?|negozio|lojas?|winkels?|notifi\w+|notify|alerts?|e-?mail|guarantee)\b",
    re.I,
)


def availability_in(text: str) -> str:
    """Read a schema.org or Open Graph term, a count, or a shop's words. Return "" if none fits."""
    text = " ".join(text[:2_000].split())
    if text.isdecimal():
        return IN_STOCK if int(text) else OUT_OF_STOCK
    if state := _BY_TERM.get(re.sub(r"[ _-]", "", re.split("[/:]", text)[-1].lower())):
        return state if ":" not in text or "schema" in text else stock_words_in(text) or state
    return stock_words_in(text)


def stock_words_in(text: str, can_buy: bool = True) -> str:
    """Read a shop's words. Where they are only a button's label, `can_buy` says whether it is enabled."""
    return _stated(text) or ((IN_STOCK if can_buy else OUT_OF_STOCK) if BUY.search(text[:2_000]) else "")


def _stated(text: str) -> str:
    return next((state for state, pattern in _PATTERNS.items() if pattern.search(text, 0, 2_000)), "")


def stock_statement(line: str, is_marked: bool) -> str:
    """Read a line of a page as a statement of stock, unless it is about something else.

    Chats, pictures and credit are "available" too, so such a word counts only alone, or in an element that
    is marked as the stock.
    """
    sentence = re.split(r"(?<=\w{4})[.!] ", line)[0]
    if len(sentence) > (100 if is_marked else 50) or _ABOUT_ELSE.search(sentence) or BUY.match(sentence):
        return ""
    state = _stated(sentence)
    if state and _VAGUE.search(sentence) and not re.search(_STOCKED, sentence, re.I):
        rest = _VAGUE.sub("", _QUALIFIERS.sub("", sentence))
        if sum(map(str.isalpha, rest)) > 2 and (not is_marked or _SERVICES.search(rest)):
            return ""
    return state
