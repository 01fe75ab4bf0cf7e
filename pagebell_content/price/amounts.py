"""Read the price and currency in a shop's words. Where two readings remain, fail rather than guess."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from enum import IntEnum

from msgspec import Struct

from pagebell_content.errors import CheckError
from pagebell_content.numbers import POWERS, SCALE, number_in
from pagebell_content.price.quote import WHOLE_CURRENCIES, PriceQuote
from pagebell_content.word_sets import names

_CODES = names(
    """AED ARS AUD BDT BGN BHD BRL BYN CAD CHF CLP CNY COP CZK DKK EGP EUR GBP GEL GHS HKD HUF IDR ILS INR ISK
    JOD JPY KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NZD OMR PEN PHP PKR PLN PYG QAR RON RSD RUB SAR SEK SGD
    THB TND TRY TWD UAH UGX USD UYU VND XAF XOF ZAR"""
)
_SIGNS_BY_CODE = {
    "USD": "$ US$ ¢",
    "EUR": "€ Euro euro euros EURO",
    "GBP": "£",
    "JPY": "¥ 円 JP¥",
    "CNY": "元 CN¥ RMB",
    "CAD": "C$ CA$ CDN$",
    "AUD": "A$ AU$",
    "NZD": "NZ$",
    "HKD": "HK$",
    "SGD": "S$",
    "TWD": "NT$",
    "MXN": "MX$",
    "BRL": "R$",
    "INR": "₹ Rs. Rs",
    "KRW": "₩ 원",
    "RUB": "₽ руб. руб",
    "UAH": "₴ грн",
    "TRY": "₺ TL",
    "PLN": "zł",
    "CZK": "Kč",
    "HUF": "Ft",
    "RON": "lei Lei",
    "BGN": "лв",
    "CHF": "Fr. SFr.",
    "ILS": "₪",
    "THB": "฿ บาท",
    "VND": "₫ đ",
    "IDR": "Rp. Rp",
    "MYR": "RM",
    "PHP": "₱",
    "NGN": "₦",
    "SAR": "ر.س",
    "AED": "د.إ",
    "kr": "kr. kr Kr.",
}
_SIGNS = {sign: code for code, signs in _SIGNS_BY_CODE.items() for sign in signs.split()}
_SHARED = {
    "USD": names("CAD AUD NZD HKD SGD TWD MXN ARS CLP COP UYU"),
    "JPY": names("CNY"),
    "CNY": names("TWD"),
    "INR": names("PKR LKR NPR"),
    "kr": names("SEK NOK DKK ISK"),
}
"""The other currencies that are written with the same bare sign."""
_COUNTRIES = {"zh": "cn", "sv": "se", "da": "dk", "nb": "no", "nn": "no", "no": "no", "is": "is"}

_NEVER_FRACTIONS = WHOLE_CURRENCIES | names("IDR HUF COP")
GROUPED_BY = {
    ",": _NEVER_FRACTIONS | names("USD GBP CAD AUD NZD HKD SGD TWD MXN INR PKR CNY ILS THB MYR PHP AED SAR"),
    ".": _NEVER_FRACTIONS | names("BRL ARS TRY DKK NOK SEK kr RON CZK PLN"),
}
"""The currencies in which that mark before three digits means thousands."""
THREE_DECIMALS = names("KWD BHD OMR JOD TND")


def _bounded(sign: str) -> str:
    letter = "[A-Za-zÀ-žА-я]"
    before = f"(?<!{letter})" if re.match(letter, sign[0]) else ""
    return before + re.escape(sign) + (f"(?!{letter})" if re.match(letter, sign[-1]) else "")


CURRENCY = "|".join(map(_bounded, sorted({*_SIGNS, *_CODES}, key=lambda sign: (-len(sign), sign))))


def local_currency(domain: str, language: str) -> str:
    """Return the currency of a top-level domain or a language tag, if others use its sign too."""
    language, *regions = language.split("-")
    # Shops anywhere use `.co`.
    countries = ("" if domain == "co" else domain, *regions, _COUNTRIES.get(language, ""))
    codes = {code[:2].lower(): code for shared in _SHARED.values() for code in shared}
    return next((codes[each] for each in countries if each in codes), "")


def currency_of(sign: str, expected: str = "") -> str:
    """Return the code for a sign. `expected`, from the task or the page, settles shared signs."""
    code = _SIGNS.get(sign, sign)
    shared = sign in ("$", "¢", "¥", "元", "Rs", "Rs.") or code == "kr"
    return expected if not sign or (shared and expected in _SHARED[code]) else code


SEAM = "¦"
"""Stands where digits of two elements touch."""
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
MAX_PRICE_TEXT = 20_000
MAX_AMOUNT = 10**14

_COMMA_LANGUAGES = names(
    """af az be bg bs ca cs da de el es et eu fi fo fr gl hr hu hy id is it ka kk lb lt lv mk nb nl nn no pl
    pt ro ru sk sl sq sr sv tr uk uz vi"""
)
_POINT_REGIONS = names(
    "de-ch de-li it-ch es-419 es-cu es-do es-gt es-hn es-mx es-ni es-pa es-pe es-pr es-sv es-us"
)
_RAISED_CENTS = re.compile(rf"(?<=\d)[.,]?\s?([€$£]?)\s?([{SUPERSCRIPTS}]{{2}})(?![{SUPERSCRIPTS}])")
_SIGN_AS_POINT = re.compile(rf"(?<![\d.,€])(\d+)€{SEAM}?(\d\d)(?![\d.,%€])")
_SEAM_CENTS = re.compile(rf"(?<![.,]\d\d){SEAM}(\d\d)(?![\d.,%]| %)")
_OPEN_SEAM = re.compile(rf"(?<![.,]\d\d){SEAM}")
_SPACED_MARK = re.compile(rf"(?<=\d)(?<![.,]\d\d)\s?[.,]\s?(\d\d)(?= ?(?:$|{CURRENCY}))", re.M)
_LOOSE_CENTS = re.compile(rf"(?:{CURRENCY}) ?[\d,]+\s\d\d$", re.M)
_COUNT_AS_THOUSANDS = re.compile(r"(?<=\d) (?=\d{3} (?:sold|left|in stock|available|reviews))")
_DASH_CENTS = re.compile(r"(?<=\d)([.,]|:)[-–—]{1,2}(?!\d)")
_FIGURE = re.compile(
    rf"(?:(?P<before>{CURRENCY}) ?)?"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d\d(?!\d))"
    # Without a currency before them, `m` and `B` are metres and bytes.
    rf"(?P<scale>{SCALE}|(?(before)[mBp]|p)\b)?"
    # A sign that touches the next number belongs to that one, unless that has its own behind it.
    rf"(?: ?(?P<after>{CURRENCY})(?(before)(?! ?\d)|(?!\d[\d.,]*+(?! ?(?:{CURRENCY})))))?"
)
_SCALES = POWERS | {"p": -2}
_RANGE = re.compile(r" ?(?:[-–—~〜]|to|bis|à|a|tot|до|至) ?", re.I)
_SHIPPING = "shipping|delivery|postage|versand(?:kosten)?|livraison|envío|spedizione|frete|verzendkosten"
_NOT_A_PRICE_BEFORE = re.compile(
    r"(?:(?<![^\W\d])(?:was|were|rrp|m\.?s\.?r\.?p|m\.?r\.?p|uvp|pvp|list|old|previous(?:ly)?|original(?:ly)?"
    r"|compare at|statt|vorher|avant|au lieu de|antes|prima|saves?|savings?|sparen|orders over"
    r"|ersparnis|économisez|ahorras?|risparmi|economize|conseillé|consigliato|recomendado|adviesprijs"
    rf"|(?<!free )(?:{_SHIPPING})|(?:{_SHIPPING}) over)(?: price| up to| of)?(?: was)?"
    r"|原价|原價|定価|정가|建議售價|建议零售价|(?<!\S)\+|(?m:^)de(?=:))"
    r"[\s:.*]*\Z|(?<![\w])[-−]\Z",
    re.I,
)
_NOT_A_PRICE_AFTER = re.compile(
    r" ?(?:%|(?:off|cashback)\b"
    rf"|(?:rrp|msrp|uvp|discount|rabatt|{_SHIPPING})\b(?![: ]*(?:\d|{CURRENCY}|free)))",
    re.I,
)
_COUNT_AFTER = re.compile(r" ?(?:[x×]|(?:left|in stock|available|reviews?|stars?|k?g|m?l|pcs|for)\b)", re.I)
_ASIDE_BEFORE = re.compile(
    r"\b(?:reg(?:ular)?\.?(?: price)?|normally|payments of|\d+ ?[x×](?: de)?)[\s:]*\Z", re.I
)
_ASIDE_AFTER = re.compile(r" ?(?:/|per\b|pro\b|a month)", re.I)
_CURRENT_BEFORE = re.compile(
    r"(?:\b(?:now|jetzt|maintenant|ahora|(?:sale|current|our|special) price)(?: is| only| nur)?|现价)"
    r"[\s:]*\Z",
    re.I,
)
_ONLY_A_LABEL = re.compile(
    r"[\W\d]*(?:price|preis|prix|precio|from|now|ab|[^\W\d]{1,2})?[\W\d]*(?:to[\W\d]*)?", re.I
)
_FREE = re.compile(r"\W*(?:free|gratis|gratuit|kostenlos|無料|免费)\W*", re.I)


class PriceNotation(Struct, frozen=True):
    """What is known of how the shop writes its prices."""

    decimal: str = ""
    currency: str = ""
    language: str = ""


class _FigureRank(IntEnum):
    """Only the figures of the highest rank in a text can be its price."""

    OTHER = 0
    BARE = 1
    ASIDE = 2
    PLAIN = 3
    CURRENT = 4


class _PriceFigure(Struct, frozen=True):
    """One number, or the two ends of a range."""

    ends: tuple[re.Match[str], ...]

    @property
    def sign(self) -> str:
        """Return the sign that names the currency. In `$20 CAD` the code says more than the dollar sign."""
        signs = [sign for end in self.ends for sign in (end["after"], end["before"]) if sign]
        return signs[0] if signs else "£" if self.ends[-1]["scale"] == "p" else ""

    @property
    def rank(self) -> _FigureRank:
        text, start, end = self.ends[0].string, self.ends[0].start(), self.ends[-1].end()
        before = text[max(0, start - 40) : start]
        if _NOT_A_PRICE_BEFORE.search(before) or _NOT_A_PRICE_AFTER.match(text, end):
            return _FigureRank.OTHER
        if not self.sign:
            part_of_a_word = before[-1:].isascii() and before[-1:].isalpha()
            # Among other words, only cents tell a price from `Error 404` or `Model 3000`.
            around = before.rpartition("\n")[2] + text[end : end + 40].partition("\n")[0]
            likely = re.search(r"[.,]\d\d$", self.ends[-1]["digits"]) or _ONLY_A_LABEL.fullmatch(around)
            is_bare = likely and not (part_of_a_word or _COUNT_AFTER.match(text, end))
            return _FigureRank.BARE if is_bare else _FigureRank.OTHER
        if _CURRENT_BEFORE.search(before):
            return _FigureRank.CURRENT
        return (
            _FigureRank.ASIDE
            if _ASIDE_BEFORE.search(before) or _ASIDE_AFTER.match(text, end)
            else _FigureRank.PLAIN
        )


def quote_in(text: str, notation: PriceNotation, several: bool = False) -> PriceQuote | None:
    """Return the price in the text, or None. With `several`, different prices count as several offers."""
    if len(text) > MAX_PRICE_TEXT:
        raise ambiguous(f"the selection has {len(text):,} characters", "select the price alone")
    if _FREE.fullmatch(text):
        return PriceQuote(amounts=(Decimal(0),), currency=notation.currency)
    quotes = quotes_in(text, notation, several)
    if len(quotes) > 1 and not several:
        fix = 'narrow the selector, remove the others, or set price to {"several": true}'
        raise ambiguous(f"the selection shows {len(quotes)} prices ({listed(quotes)})", fix)
    return merged(quotes) if quotes else None


def quotes_in(
    text: str, notation: PriceNotation, several: bool = False, plain_only: bool = False
) -> list[PriceQuote]:
    """Return the figures that can be the price. With `plain_only`, rates and instalments cannot."""
    ranked = [(figure.rank, figure) for figure in _figures(_spelt_out(text))]
    best = max((rank for rank, _ in ranked), default=_FigureRank.OTHER)
    if best < (_FigureRank.PLAIN if plain_only else _FigureRank.BARE):
        return []
    if best == _FigureRank.BARE and any(figure.sign for _, figure in ranked):
        return []
    lowest = min(best, _FigureRank.PLAIN) if several else best
    quotes = [quote for rank, figure in ranked if rank >= lowest and (quote := _quote(figure, notation))]
    return list(dict.fromkeys(in_currency(quotes, notation.currency)))


def in_currency(quotes: list[PriceQuote], currency: str) -> list[PriceQuote]:
    """Return the quotes in the currency if there are any, and else all of them."""
    return [quote for quote in quotes if quote.currency == currency] or quotes


def merged(quotes: list[PriceQuote]) -> PriceQuote:
    currencies = sorted({quote.currency for quote in quotes} - {""})
    if len(currencies) > 1:
        fix = f'choose one by setting price to {{"currency": "{currencies[0]}"}}'
        raise ambiguous(f"the offers are in several currencies ({listed(quotes)})", fix)
    return PriceQuote(
        amounts=tuple(sorted({amount for quote in quotes for amount in quote.amounts})),
        is_range=any(quote.is_range for quote in quotes),
        currency="".join(currencies),
    )


def listed(quotes: list[PriceQuote]) -> str:
    return ", ".join(quote.price for quote in quotes[:5]) + ", …" * (len(quotes) > 5)


def ambiguous(seen: str, fix: str) -> CheckError:
    return CheckError("ambiguous_price", f"{seen}; {fix}")


def _spelt_out(text: str) -> str:
    """Rewrite the text with ASCII digits, and with a decimal mark before cents that are set apart."""
    text = _RAISED_CENTS.sub(lambda m: f"{SEAM}{unicodedata.normalize('NFKC', m[2])}{m[1]}", text)
    text = unicodedata.normalize("NFKC", re.sub(f"[{SUPERSCRIPTS}]", "", text))
    text = re.sub(r"[^\D0-9]", lambda m: str(int(m[0])), text).replace("٫", ".").replace("٬", "'")
    text = _COUNT_AS_THOUSANDS.sub("\n", _SPACED_MARK.sub(rf"{SEAM}\1", text))
    text = _SIGN_AS_POINT.sub(rf"\1{SEAM}\2 €", _DASH_CENTS.sub(f"{SEAM}00", text))
    text = _SEAM_CENTS.sub(lambda m: ("," if _has_points(text, m.start()) else ".") + m[1], text)
    if seam := _OPEN_SEAM.search(text):
        seen = text[max(0, seam.start() - 12) : seam.end() + 12].replace(SEAM, "|")
        raise ambiguous(f"the digits of {seen!r} are in separate elements", "select the price alone")
    if loose := _LOOSE_CENTS.search(text):
        raise ambiguous(f"{loose[0]!r} may end in cents", "join them with replace, or narrow the selector")
    return text


def _has_points(text: str, end: int) -> bool:
    return end >= 4 and text[end - 4] == "."


def _figures(text: str) -> Iterator[_PriceFigure]:
    ends: list[re.Match[str]] = []
    for found in _FIGURE.finditer(text):
        if ends and not (len(ends) == 1 and _is_range(ends[0], found)):
            yield _PriceFigure(tuple(ends))
            ends = []
        ends.append(found)
    if ends:
        yield _PriceFigure(tuple(ends))


def _is_range(low: re.Match[str], high: re.Match[str]) -> bool:
    between = low.string[low.end() : high.start()]
    # `$20 -$5` and `$20 - 25%` are discounts, and `$20 - 30 left` is a count.
    if between == " -" or not _RANGE.fullmatch(between):
        return False
    if any(after.match(low.string, high.end()) for after in (_NOT_A_PRICE_AFTER, _COUNT_AFTER)):
        return False
    lower, higher = (number_in(end["digits"]) or 0 for end in (low, high))
    return lower <= higher or len(low["digits"]) < len(high["digits"])


def _quote(figure: _PriceFigure, notation: PriceNotation) -> PriceQuote | None:
    currency = currency_of(figure.sign, notation.currency)
    amounts = {amount for end in figure.ends if (amount := _amount(end, currency, notation)) is not None}
    if not amounts:
        return None
    return PriceQuote(amounts=tuple(sorted(amounts)), is_range=len(amounts) > 1, currency=currency)


def _amount(found: re.Match[str], currency: str, notation: PriceNotation) -> Decimal | None:
    digits = "0" * found["digits"].startswith(".") + found["digits"]
    value = number_in(digits)
    if value != number_in(digits, decimal=","):
        value = number_in(digits, decimal=notation.decimal or _decimal_mark(found, currency, notation))
    if value is None:
        return None
    power = -2 if found["after"] == "¢" else _SCALES.get((found["scale"] or "").strip(), 0)
    amount = Decimal(repr(value)).scaleb(power)
    return amount if amount < MAX_AMOUNT else None


def has_decimal_comma(language: str) -> bool:
    """Tell whether a language, given as a tag in lower case such as `de` or `es-mx`, writes `1.234,5`."""
    return language.partition("-")[0] in _COMMA_LANGUAGES and language not in _POINT_REGIONS


def _decimal_mark(found: re.Match[str], currency: str, notation: PriceNotation) -> str:
    """Decide whether one mark before three digits is a decimal mark, as `1.299 €` can be either."""
    mark = found["digits"][-4]
    if re.search("[ '’]", found["digits"]) or (mark == "." and currency in THREE_DECIMALS):
        return mark
    english = notation.language[:2] == "en" and bool(found["before"])
    usual = english if mark == "," else has_decimal_comma(notation.language)
    if usual or currency in GROUPED_BY[mark]:
        return "," if mark == "." else "."
    fix = 'name the decimal mark by setting price to {"decimal": ","} or {"decimal": "."}'
    raise ambiguous(f"{found[0]!r} may have thousands or three decimals", fix)
