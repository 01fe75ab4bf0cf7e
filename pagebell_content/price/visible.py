"""Read the price and the stock that a page shows beside its title and its buy button."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import dropwhile, islice, pairwise
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.errors import CheckError
from pagebell_content.price.amounts import CURRENCY, SEAM, PriceNotation, ambiguous, listed, quotes_in
from pagebell_content.price.availability import BUY, RESTOCK_ALERT, UNAVAILABLE, stock_statement
from pagebell_content.price.html import is_disabled
from pagebell_content.price.outline import OutlineLine, ProductOutline, has_price
from pagebell_content.price.quote import IN_STOCK, OUT_OF_STOCK, PriceQuote
from pagebell_content.word_sets import names

_REACH = 120
"""Lines further than this from the title are not read."""
_ABOVE = -4
"""Lines further above the title than this are in another column, such as that of other sellers."""
_LIKELY, _SURE = 2.0, 3.5
"""The evidence that a price needs by itself, and to overrule product data or where nothing is on sale."""

_PRICE_WORDS = names("price prices pricing preis prix precio prezzo preco prijs pris cena hinta fiyat amount")
_OTHER_AMOUNTS = names(
    """shipping delivery postage save saving savings installment installments instalment monthly finance
    financing unit coupon voucher points member warranty addon subtotal fee deposit banner subscription
    checkbox filter"""
)
_PRICE_LABEL = re.compile(
    rf"\b(?:{'|'.join(sorted(_PRICE_WORDS))}|цена|ціна|מחיר)\b|[售特]價|[售特现]价|[價价価]格|판매가", re.I
)
_STOCK_WORDS = names("stock availability available unavailable inventory soldout sold")
_CONDITIONAL = re.compile(
    r"\b(?:over|above|under|orders?|spend|gift ?cards?|coupon|voucher|code"
    r"|members?|month|mo|monat\w*|mois|mes"
    r"|warranty|protection|used|save|bestellwert|gutschein|dès|subscri\w+)\b"
    r"|\d ?[x×]\s|\(\+|=|每期|/月",
    re.I,
)
_DELIVERY = re.compile(
    r"shipping|delivery|postage|versand|livraison|env[ií]o|spedizione|verzend|dostaw|livrare|доставк"
    r"|משלוח|送料|运费|배송",
    re.I,
)
_UNIT_PRICE = re.compile(r"\([^()]*\d[^()]*(?:/|\b(?:per|pro) )")
_NO_CENTS = re.compile(rf"{SEAM}(?=\d(?!\d)|\d{{4}})")
_TAX_NOTE = re.compile(r"\b(?:in[ck]l?|zzgl|mwst|vat|tax|ttc|iva|btw|moms|versand\w*|each)\b|税込", re.I)
_PERCENT = re.compile(r"(?<![\d.,])\d\d?(?= ?%)|^\d\d$")


class _PriceCandidate(Struct, frozen=True):
    quote: PriceQuote
    line: OutlineLine
    evidence: float
    is_bare: bool
    """Whether its line holds next to no words."""


class VisibleOffer:
    def __init__(self, outline: ProductOutline, notation: PriceNotation) -> None:
        self._lines = [line for line in outline.lines if abs(line.distance) <= _REACH]
        self._notation = notation
        self._may_show_hidden = outline.may_show_hidden
        buttons = (line for line in self._lines if _is_buy_button(line))
        self._button = min(buttons, key=_remoteness, default=None)
        end = self._start_of_next_product()
        near = (line for line in self._lines if _ABOVE <= line.distance < end)
        found = [each for line in near for each in self._prices_in(line) if not self._is_total(each)]
        # A price above the title is a banner's if one below shares a smaller element with the title.
        below = (each.line.scope for each in found if each.line.distance >= 0 and each.evidence >= _SURE)
        scope = min(below, default=inf)
        self._candidates = [each for each in found if each.line.distance >= 0 or each.line.scope <= scope]

    @property
    def has_price(self) -> bool:
        return any(each.evidence >= _SURE for each in self._candidates)

    def price(self, declared: PriceQuote, is_variant: bool, stock: str) -> PriceQuote:
        """Return the declared price if the page bears it out or shows none, and else the page's own.

        The markup may show another variant than the chosen one, whose price so yields only to a reduction.
        """
        own = self._own_prices(stock, bool(declared.amounts))
        best = max(own, key=lambda each: each.evidence, default=None)
        if best is None:
            return declared
        rivals = [each for each in self._candidates if _are_rivals(best, each)]
        reduced = self._reduced(best, rivals)
        if not any(declared.amounts):
            if rivals and not reduced:
                seen = listed([best.quote, *(each.quote for each in rivals)])
                raise ambiguous(f"the page shows several prices ({seen})", "select the price to watch")
            return reduced or best.quote
        amount = best.quote.amounts[0]
        if reduced and declared.amounts in [each.quote.amounts for each in (best, *rivals)]:
            return reduced
        # In a line with a price, any other figure is a former price, a saving or the like.
        priced = {each.line for each in self._candidates}
        shown = [line for line in self._lines if line not in priced and _shows(line.text, declared.amounts)]
        shown += [each.line for each in self._candidates if set(each.quote.amounts) & set(declared.amounts)]
        if any(_remoteness(line) <= _remoteness(best.line) + 30 for line in shown):
            return declared
        if any(_shows(line.old, declared.amounts) for line in self._around(best.line, 2)):
            return reduced or best.quote
        # The cents may stand in a line of their own.
        in_range = int(declared.amounts[0]) <= amount <= declared.amounts[-1]
        is_sure = best.evidence >= _SURE and best.is_bare and not rivals
        return best.quote if is_sure and not (is_variant or in_range) else declared

    def stock(self, declared: str, selected: str = "") -> str:
        """Weigh the page's words, or the selected ones, against its buy button and its product data.

        Shops leave every badge in the markup and hide all but one, often by a style sheet that is not read.
        """
        stated = [(line, state) for line in self._near(15 if declared else 40) if (state := _statement(line))]
        stated.sort(key=lambda each: _remoteness(each[0]))
        words = selected or (stated[0][1] if stated else "")
        is_enabled = self._button is not None and not _is_disabled(self._button)
        if words and not selected:
            line = stated[0][0]
            others = {state for each, state in stated if abs(each.distance - line.distance) <= 3}
            if IN_STOCK in others and others & set(UNAVAILABLE):
                words = ""
        is_badge = bool(stated and stated[0][0].words(2) & {"badge", "label"})
        if words in UNAVAILABLE and is_badge and self._may_show_hidden and not self._button and declared:
            return declared
        if words in UNAVAILABLE and is_enabled:
            is_doubtful = selected or is_badge or stated[0][0].distance > 15
            return declared or (IN_STOCK if is_doubtful or any(s == IN_STOCK for _, s in stated) else words)
        if words:
            return declared if words in UNAVAILABLE and declared in UNAVAILABLE else words
        if is_enabled:
            return declared or IN_STOCK
        if self._button is None:
            offers_alert = any(line.button and RESTOCK_ALERT.search(line.text) for line in self._near(15))
            return declared or OUT_OF_STOCK * offers_alert
        # A button is also disabled until a size is chosen, or until a script has fetched the price.
        is_waiting = not self._candidates or _offers_choice(self._button)
        return declared if is_waiting or declared in UNAVAILABLE else OUT_OF_STOCK

    def _own_prices(self, stock: str, has_data: bool) -> list[_PriceCandidate]:
        """Return the prices that can be the product's. Where nothing is on sale, it may well have none."""
        below = (line for line in self._lines if line.distance > 0)
        if stock in UNAVAILABLE:
            after = dropwhile(lambda line: _statement(line) not in UNAVAILABLE, below)
            others = (line for line in after if not _statement(line) and _names_something(line))
        elif not (stock or has_data or self._button):
            others = (line for line in below if line.is_heading and _names_something(line))
        else:
            return [each for each in self._candidates if each.evidence >= _LIKELY]
        end = next((line.distance for line in others), inf)
        return [each for each in self._candidates if each.evidence >= _SURE and each.line.distance < end]

    def _start_of_next_product(self) -> float:
        """Return the distance of a name below the buy button, if a price and another button follow it."""
        if self._button is None or self._button.distance < 0:
            return inf
        below = [line for line in self._lines if line.distance > self._button.distance]
        title = next((line.text for line in self._lines if line.distance == 0), "")
        for place, line in enumerate(below):
            offer = below[max(place - 6, 0) : place]
            if _is_buy_button(line) and any(has_price(each.text) for each in offer):
                named = [each for each in offer if _names_something(each) and not has_price(each.text)]
                if named and all(each.text != title for each in named):
                    return named[0].distance
        # A heading below the button, with a price right under it, is a name too.
        headed = (a for a, b in pairwise(below) if a.is_heading and has_price(b.text) and a.text != title)
        return next((line.distance for line in headed if _names_something(line)), inf)

    def _is_total(self, candidate: _PriceCandidate) -> bool:
        """Return whether this is the sum of the product's price and a delivery fee that stands beside it."""
        line = candidate.line
        fees = (each.text for each in self._around(line, 3) if each is not line and has_price(each.text))
        return bool(_DELIVERY.search(re.split(r"\d", line.text)[0])) and any(map(_DELIVERY.search, fees))

    def _near(self, reach: int) -> Iterator[OutlineLine]:
        """Yield the lines that may state the stock. Above the title, they must be marked as doing so."""
        button = self._button.distance if self._button else inf
        for line in self._lines:
            by_button = -12 <= line.distance - button <= 4
            if line.distance >= 0:
                is_near = by_button or line.distance <= reach
            else:
                is_marked = bool(line.words(2) & (_STOCK_WORDS | {"badge"}))
                is_near = (by_button and button < 0) or (is_marked and line.distance >= _ABOVE)
                # A sold-out product's column may have neither a buy button nor a price.
                if not (self._button or self._candidates) and line.distance >= -reach:
                    is_near |= bool(line.button or line.words(3) & _STOCK_WORDS)
            if is_near:
                yield line

    def _around(self, line: OutlineLine, reach: int) -> list[OutlineLine]:
        place = line.distance - self._lines[0].distance
        return self._lines[max(0, place - reach) : place + reach + 1]

    def _prices_in(self, line: OutlineLine) -> list[_PriceCandidate]:
        is_marked = bool(line.words(3) & _PRICE_WORDS)
        if not (has_price(line.text) or (is_marked and re.fullmatch(r"[\d., ]+[.,]\d\d", line.text))):
            return []
        place = line.distance - self._lines[0].distance
        before = self._lines[place - 1].text if place and line.distance != 1 else ""
        label = before if len(before) < 25 and not any(map(str.isdecimal, before)) else ""
        lead = re.split(CURRENCY, line.text)[0]
        is_marked |= bool(_PRICE_LABEL.search(f"{label} {lead[:20]}"))
        # What follows a marked price, such as terms of delivery, does not make it prose.
        words = lead if is_marked else re.sub(CURRENCY, "", line.text)
        letters = sum(map(str.isalpha, _TAX_NOTE.sub("", words)))
        if (
            letters > (60 if is_marked else 25)
            or line.words(3) & _OTHER_AMOUNTS
            or _CONDITIONAL.search(words)
        ):
            return []
        try:
            text = f"{label}\n{_NO_CENTS.sub(' (', line.text)}"
            plain = quotes_in(text, self._notation, plain_only=True)
            quotes = plain or quotes_in(text, self._notation)
        except CheckError:
            return []
        if quotes and not plain and _UNIT_PRICE.search(line.text):
            return []
        if not quotes:
            line.old, line.text = f"{line.old} {line.text}", ""  # Its label calls it a former price.
        evidence = 2 * is_marked + (letters <= 12) + bool(plain) + self._nearness(line, is_marked)
        evidence += 0.75 * (not letters and not is_marked and 0 < line.distance <= 2)
        is_bare = letters <= 12 and bool(plain)
        return [_PriceCandidate(quote, line, evidence, is_bare) for quote in quotes if any(quote.amounts)]

    def _nearness(self, line: OutlineLine, is_marked: bool) -> float:
        """Return the evidence that a price's place gives, which is at most 2."""
        by_button = self._button and -3 <= self._button.distance - line.distance <= 20
        return (2 if by_button else is_marked or abs(line.distance) <= 2) - _remoteness(line) / 12

    def _reduced(self, best: _PriceCandidate, rivals: list[_PriceCandidate]) -> PriceQuote | None:
        """Return the lower of two prices if it is marked as a sale, or a percentage is their difference."""
        percents = [int(each) for line in self._around(best.line, 3) for each in _PERCENT.findall(line.text)]
        for rival in rivals:
            low, high = sorted((best.quote, rival.quote), key=lambda quote: quote.amounts)
            reduced = f"{best.line.reduced} {rival.line.reduced}"
            if _shows(reduced, low.amounts) and not _shows(reduced, high.amounts):
                return low
            if any(abs(100 - 100 * low.amounts[0] / high.amounts[-1] - each) <= 1 for each in percents):
                return low
        return None


def _remoteness(line: OutlineLine) -> int:
    return line.distance if line.distance >= 0 else -2 * line.distance + 2


def _are_rivals(best: _PriceCandidate, other: _PriceCandidate) -> bool:
    """Return whether two prices stand side by side with nothing to tell which is asked."""
    return (
        replace(other.quote, currency="") != replace(best.quote, currency="")
        and other.quote.currency == best.quote.currency
        and other.is_bare >= best.is_bare
        and abs(other.line.distance - best.line.distance) <= 1
        and other.evidence > best.evidence - 1
    )


def _shows(text: str, amounts: tuple[Decimal, ...]) -> bool:
    """Return whether the text has one of the amounts, in any notation."""
    if not any(map(str.isdecimal, text)):
        return False
    for amount in amounts[:50]:
        whole, _, cents = f"{amount:,.2f}".partition(".")
        ending = r"(?![.,]?\d)|\W{1,3}00(?!\d)" if cents == "00" else rf"\W{{1,3}}{cents}?(?!\d)"
        if re.search(rf"(?<!\d)(?<!\d[.,]){whole.replace(',', '[^0-9]?')}(?:{ending})", text):
            return True
    return False


def _names_something(line: OutlineLine) -> bool:
    """Return whether a line has words that are no button and no part of a price."""
    words = _TAX_NOTE.sub("", re.sub(CURRENCY, "", line.text))
    return sum(map(str.isalpha, words)) > 4 and not (line.button or _PRICE_LABEL.search(words))


def _is_buy_button(line: OutlineLine) -> bool:
    is_control = line.button or any(box.node.tag == "a" for box in islice(line.box.ancestry(), 3))
    return bool(is_control and len(line.text) < 50 and line.distance > -40 and BUY.match(line.text))


def _is_disabled(line: OutlineLine) -> bool:
    return any(is_disabled(box.node) for box in islice(line.box.ancestry(), 4))


def _offers_choice(button: OutlineLine) -> bool:
    *_, box = button.box, *button.box.ancestry()
    choices = (box.parent or box).node.css('select, input[type="radio"], [role="radio"], [role="listbox"]')
    return any(not re.search("qty|quantity", each.attrs.get("name") or "", re.I) for each in choices)


def _statement(line: OutlineLine) -> str:
    """Return the stock that a line states. One in a list of sizes or sellers is not about the product."""
    boxes = list(islice(line.box.ancestry(), 4))
    is_marked = bool(line.words(3) & _STOCK_WORDS)
    is_option = any(box.node.tag == "label" or box.words & {"swatch", "sizes", "option"} for box in boxes)
    is_link = not line.button and any(box.node.tag == "a" for box in boxes)
    if not boxes or is_option or is_link or (has_price(line.text) and not line.words(3) & _PRICE_WORDS):
        return ""
    return stock_statement(line.text, is_marked)
