"""Currencies as shops write them."""

import re

from pagebell_content.price.quote import WHOLE_CURRENCIES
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
    "RON": "lei",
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


def currency_of(sign: str, expected: str = "") -> str:
    """Return the code for a sign. `expected`, from the task or the page, settles shared signs."""
    code = _SIGNS.get(sign, sign)
    shared = sign in ("$", "¢", "¥", "元", "Rs", "Rs.") or code == "kr"
    return expected if not sign or (shared and expected in _SHARED[code]) else code
