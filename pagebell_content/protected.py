"""Find prices, versions and stock levels, which no proposed filter may hide, however often they change."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.word_sets import either, words

_NUMBER = r"\d(?:[\d.,]{0,20}\d)?"
_CURRENCY = "(?:[$€£¥￥₹₽₩₺₪฿₫₴₿₱₦¢円元원]|{})".format(
    either(
        """usd eur gbp chf jpy cny cad aud inr sek nok dkk pln brl btc kr zł kč руб euros? dollars? cents
        nzd sgd hkd mxn zar krw czk huf ron idr aed грн (?-i:Ft|lei|TL|Rp|Rs|RM)"""
    )
)
_IS = r"\w{0,12}\"?[:=]? ?\"?"
_PRICE = (
    rf"{_CURRENCY} ?{_NUMBER}|(?<![\d.,]){_NUMBER} ?(?:{_CURRENCY}|(?:kr|zł|eur|usd)\b|,-)"
    rf"|(?:price|preis|prix|precio|prezzo|cost|amount|\bfare|\bfee\b|价格|価格){_IS}{_NUMBER}"
)
# Neither 25.12.2026 nor 1.234.567 is a version, nor is a reference with long runs of digits.
_VERSION = (
    r"(?<![\w.=/+-])v\d+(?:\.\d+)*(?![\w-])|\bv\d+(?:\.\d+)+"
    r"|(?<![\d.])(?!\d\d?\.\d\d?\.(?:\d{4}\b|\d\d,? \d\d?:)|\d{1,3}(?:\.\d{3})+\b)"
    r"(?!\d+\.\d{6,}\.\d{6}|\d{4}\.\d\d\.\d\d \d\d?:)\d+\.\d{1,8}\.\d+[\w.+-]*"
    r"|(?:version|versión|\brelease|\bbuild|firmware|版本)\"?[:=]? ?[\"#]?v?\d[\w.+-]*"
)
_STOCK = (
    rf"(?:stock|inventory|quantity|\bqty|\bavailable|remaining|bestand|库存|在庫){_IS}(?:\d+|true|false)|"
    + either(
        r"""(?:\d+~)?in~stock out~of~stock low~stock sold~out back~?order(?:ed)? only~\d+ nur~noch~\d+
        \d+~(?:\w+~)?(?:left|remaining|available|verfügbar|disponibles?) (?:\d+~)?auf~lager ausverkauft
        (?:\d+~)?en~stock rupture~de~stock épuisé agotado quedan~\d+ esaurito 有货 缺货 売り切れ 在庫あり"""
    )
)
_PROTECTED = lazy_regex(rf"(?P<price>{_PRICE})|(?P<version>{_VERSION})|(?P<stock>{_STOCK})", re.IGNORECASE)
_NAMES = {"price": "a price", "version": "a version", "stock": "a stock level"}
_ADDRESS = lazy_regex(r"(\d{1,3})(?:\.(?:1?\d?\d|2[0-5]\d)){3}\.?")
_NETWORK = lazy_regex(either(r"ip(?:v4)? address addr client visitor connect\w+ origin remote"))


def _protected_matches(text: str) -> Iterator[re.Match[str]]:
    return (match for match in _PROTECTED.finditer(text) if not _is_an_address(match))


def _is_an_address(match: re.Match[str]) -> bool:
    """Tell an IP address from a four-part version, by its label or by a high first number."""
    address = _ADDRESS.fullmatch(match[0])
    label = match.string[max(match.start() - 40, 0) : match.start()].rpartition("\n")[2]
    return bool(address and (int(address[1]) >= 170 or _NETWORK.search(words(label))))


@lru_cache(maxsize=4096)
def protected_spans(line: str) -> tuple[tuple[int, int], ...]:
    return tuple(match.span() for match in _protected_matches(line))


def protected_kind(text: str) -> str | None:
    """Name the kind of the first protected value in the text, such as "a price"."""
    match = next(_protected_matches(text), None)
    return _NAMES[match.lastgroup or ""] if match else None


def erases_protected(before: str, after: str) -> bool:
    """Return whether a protected value of the text `before` a filter is missing `after` it."""
    old, new = Counter(before.split("\n")), Counter(after.split("\n"))
    return bool(_count_protected(old - new) - _count_protected(new - old))


def _count_protected(lines: Counter[str]) -> Counter[str]:
    return Counter(line[start:end] for line in lines.elements() for start, end in protected_spans(line))
