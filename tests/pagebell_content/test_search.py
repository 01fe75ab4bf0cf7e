"""Which words find a change, and that the index's terms never hide one."""

import random

import pytest

from pagebell_content.diff.compare import diff_lines
from pagebell_content.errors import InvalidInputError
from pagebell_content.search import Search, terms_of

FOUND = [
    ("Free SHIPPING today", "shipping free"),
    ("No refunds.", "refund"),
    ("Le Café de l’Été", "cafe ETE"),
    ("cafe", "café"),
    ("cafe\u0301 noir", "café"),
    ("Die STRASSE", "straße"),
    ("Ver\u00adsand", "versand"),
    ("Łódź, Ørsted", "lodz orsted"),
    ("İSTANBUL ılık", "istanbul ILIK"),
    ("ΟΔΌΣ", "οδος"),
    ("Новые Цены", "цены"),
    ("Tiếng Việt", "tieng viet"),
    ("本公司不再提供免费送货服务", "免费送货"),
    ("本公司不再提供免费送货服务", "货"),
    ("新款iPhone上市", "iphone"),
    ("ﾃﾞｰﾀを更新", "データ"),
    ("ＡＢＣ１２３", "abc123"),
    ("วันนี้จัดส่งฟรีทั่วประเทศ", "ส่งฟรี"),
    ("서울에서 만나요", "서울"),
    ("وصل الكِتَاب الجديد", "كتاب"),
    ("नई कीमतें लागू", "कीमत"),
    ("Acme™ ﬁles", "acme files"),
    ("now €4.99", "4.99 €"),
    ("sold out 🔥", "🔥"),
    ("we ship\nfor free", '"ship for free"'),
    ("No hidden fees or taxes", "fee tax"),
    ("Die Versandkosten steigen", "kosten"),
    ("It is nonrefundable", "refundable"),
    ("Send an e-mail", "email"),
    ("Send an email", "e-mail"),
    ("Free WiFi for a third party", "wi-fi third-party"),
    ("Third-party e-mail", 'email "third party"'),
    ("We don’t ship to the U.S.", "dont US"),
    ("Binding arbi-\ntration", "arbitration"),
    ("Now 16GB and 500 mg", '"16 GB" 500mg'),
    ("iPhone15 for 499EUR", "15 499"),
    ("Was $1,299.00", "1299"),
    ("Was 1299", "1,299"),
    ("Nur 1 299,00 €", "€1.299,00"),
    ("Only €4.99", "4,99€"),
    ("₹1,29,999", "129999"),
    ("Les conditions générales", "«conditions generales»"),
]
MISSED = [
    ("a category", "cat"),
    ("costs 1000", "100"),
    ("free returns, paid shipping", '"free shipping"'),
    ("free returns", "free shipping"),
    ("送货免费", "免费送货"),
    ("ข้าว", "ข่าว"),
    ("ガス", "カス"),
    ("now 99.4", "4.99"),
    ("now 4.99", "499"),
    ("10 users for $5", "$10"),
    ("a different parent", "rent"),
    ("unlawful", '"lawful"'),
    ("the mail", "email"),
]


def is_indexed(search, diff):
    return search.term_groups and all(terms_of(diff).intersection(group) for group in search.term_groups)


@pytest.mark.parametrize(("text", "words"), FOUND)
def test_words_are_found_as_they_come_and_go(text, words):
    search, came = Search.parse(words), diff_lines("top", f"top\n{text}")
    assert search.match(came) == "added"
    assert search.match(diff_lines(f"top\n{text}", "top")) == "removed"
    assert is_indexed(search, came)


@pytest.mark.parametrize(("text", "words"), MISSED)
def test_other_words_are_not(text, words):
    assert Search.parse(words).match(diff_lines("", text)) is None


def test_a_line_that_stays_is_not_searched_and_an_edited_one_is_on_both_sides():
    diff = diff_lines("terms\nprice 10", "terms\nprice 12")
    sides = [Search.parse(words).match(diff) for words in ("terms", "price", "12", '"price 10"')]
    assert sides == [None, "both", "added", "removed"]


@pytest.mark.parametrize("words", ['""', "?!", "x" * 201])
def test_a_search_without_words_or_beyond_the_limit_is_refused(words):
    with pytest.raises(InvalidInputError, match="search"):
        Search.parse(words)


def test_every_match_has_the_terms_of_its_search():
    rng, matches = random.Random(1), 0
    pieces = ["ab", "abcd", "É", "7", " ", " ", "\n", ".", "中", "文", "ส่", "€", "한", "ß"]
    pieces += ["-", "'", ",", "000", "की"]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=12)) + "z"
        start = rng.randrange(len(text))
        search, diff = (
            Search.parse(text[start : start + rng.randint(1, 9)].strip(" .,'-\n") or "z"),
            diff_lines("", text),
        )
        if search.match(diff):
            matches += 1
            assert is_indexed(search, diff), (text, search)
    assert matches > 500
