"""Ways that shops write prices. The pages are synthetic, and written by a model."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagebell_content.extract import extract
from pagebell_content.numbers import number_in
from pagebell_content.page import Page
from pagebell_content.price.availability import availability_in
from pagebell_content.price.quote import parse_quote
from pagebell_core.errors import CheckError, InvalidInputError
from pagebell_core.task.model import parse_task

URL = "https://shop.example/espresso"


def read(body, url=URL, content_type="text/html", **fields):
    definition = parse_task({"_id": 1, "pageURL": url, "price": True, **fields}, "UTC").definition
    return extract(Page(body=body.encode(), content_type=content_type, url=url), definition).text


def shown(markup, lang="", **fields):
    return read(f"<html lang='{lang}'><p>Shop</p><div id=p>{markup}</div>", cssSelector="#p", **fields)


def ld(*things, heading="Espresso machine"):
    blocks = "".join(f'<script type="application/ld+json">{json.dumps(thing)}</script>' for thing in things)
    return f"{blocks}<h1>{heading}</h1>"


def offer(price, stock=None, **more):
    stated = {"availability": f"https://schema.org/{stock}"} if stock else {}
    return {"@type": "Offer", "price": price, "priceCurrency": "USD", **stated, **more}


def product(offers, name="Espresso machine", **more):
    return {"@type": "Product", "name": name, "offers": offers, **more}


WRITTEN = [
    ("$249.00", "249.00 USD"),
    ("$249", "249.00 USD"),
    ("$1,299", "1299.00 USD"),
    ("US$ 1,299.99", "1299.99 USD"),
    ("USD1299.5", "1299.50 USD"),
    ("$20 CAD", "20.00 CAD"),
    ("A$35.50", "35.50 AUD"),
    ("$.99", "0.99 USD"),
    ("99¢", "0.99 USD"),
    ("75p", "0.75 GBP"),
    ("£1,049.00 inc. 20% VAT", "1049.00 GBP"),
    ("1.299,00&nbsp;€", "1299.00 EUR"),
    ("1&#8239;299,95 €", "1299.95 EUR"),
    ("€ 12,5", "12.50 EUR"),
    ("1.299,- €", "1299.00 EUR"),
    ("49,– €*", "49.00 EUR"),
    ("19€99", "19.99 EUR"),
    ("CHF 1’299.–", "1299.00 CHF"),
    ("1 299:- kr", "1299.00 kr"),
    ("R$ 1.299,90", "1299.90 BRL"),
    ("R$ 1.200 ou 12x de R$ 100,00", "1200.00 BRL"),
    ("₹1,29,999", "129999.00 INR"),
    ("Rs. 2,499", "2499.00 INR"),
    ("¥12,800", "12800 JPY"),
    ("１２，８００円（税込）", "12800 JPY"),
    ("1.5万円", "15000 JPY"),
    ("39,000원", "39000 KRW"),
    ("Rp 1.250.000", "1250000.00 IDR"),
    ("250.000₫", "250000 VND"),
    ("1 299,00 zł", "1299.00 PLN"),
    ("12 990 руб.", "12990.00 RUB"),
    ("KWD 1.255", "1.2550 KWD"),
    ("١٢٣٫٥٠ ر.س", "123.50 SAR"),
    ("$1.2M", "1200000.00 USD"),
    ("£1.25m", "1250000.00 GBP"),
    ("$3bn", "3000000000.00 USD"),
    ("$2.5B", "2500000000.00 USD"),
    ("1,5 Mrd. €", "1500000000.00 EUR"),
    ("Cable 5m €12", "12.00 EUR"),
    ("249.00", "249.00"),
    ("Free", "0.00"),
    ("$19<sup>99</sup>", "19.99 USD"),
    ("<sup>$</sup>1,019 <sup>99</sup>", "1019.99 USD"),
    ("$19.<sup>99</sup>", "19.99 USD"),
    ("$19<sup>.99</sup>", "19.99 USD"),
    ("1.019<sup>99</sup> €", "1019.99 EUR"),
    ("19<sup>€99</sup>", "19.99 EUR"),
    ("19€<sup>99</sup>", "19.99 EUR"),
    ("$19⁹⁹", "19.99 USD"),
    ("$19<sup>1</sup>", "19.00 USD"),
    ("<span>$19</span><span>99</span>", "19.99 USD"),
    ("<b>€19,</b>\n<b class=price-cents>99</b>", "19.99 EUR"),
    ("<i>$19.99</i><i aria-hidden=true><b>$</b><b>19<b>.</b></b><b class=a-fraction>99</b></i>", "19.99 USD"),
    ("<del>$249.00</del> <ins>$199.00</ins>", "199.00 USD"),
    ("199,00 €<s>249,00 €</s>", "199.00 EUR"),
    ("<b style='text-decoration: line-through'>$249</b>$199", "199.00 USD"),
    ("<p class=has-old-price><b class=oldPrice>$249</b><b>$199</b></p>", "199.00 USD"),
    ("Was $20 now $15", "15.00 USD"),
    ("$15 (was $20)", "15.00 USD"),
    ("£15 RRP £20", "15.00 GBP"),
    ("UVP 249,00 € 199,00 €", "199.00 EUR"),
    ("199 € statt 249 €", "199.00 EUR"),
    ("Regular price $249.00 Sale price $199.00", "199.00 USD"),
    ("Regular price $249.00", "249.00 USD"),
    ("Original price was: $20.00. Current price is: $15.00.", "15.00 USD"),
    ("$199 You save: $50 (20%)", "199.00 USD"),
    ("-20% $199", "199.00 USD"),
    ("$199 -$50", "199.00 USD"),
    ("$50 off: $199", "199.00 USD"),
    ("$199 + $4.99 shipping", "199.00 USD"),
    ("$199 Shipping: $4.99", "199.00 USD"),
    ("2,49 € (9,96 €/kg)", "2.49 EUR"),
    ("$9.99/month", "9.99 USD"),
    ("$100 or 4 payments of $25", "100.00 USD"),
    ("From $10, 3 left", "10.00 USD"),
    ("$199 Free shipping over $50", "199.00 USD"),
    ("$5 100 sold", "5.00 USD"),
    ("<b>$</b> <b>19</b> <b>.</b> <b>99</b>", "19.99 USD"),
    ("12 ,99 €", "12.99 EUR"),
    ("Price: 249", "249.00"),
    ("$10.00 – $20.00", "10.00 to 20.00 USD"),
    ("$10-$20", "10.00 to 20.00 USD"),
    ("10–20 €", "10.00 to 20.00 EUR"),
    ("£900 to £1,200", "900.00 to 1200.00 GBP"),
]


@pytest.mark.parametrize(("markup", "price"), WRITTEN)
def test_a_written_price(markup, price):
    text = shown(markup)
    assert text.split("\n")[0] == f"Price: {price}"
    assert number_in(text) == number_in(text, decimal=",") == float(price.split()[0])


def specified(price, **more):
    return {"@type": "UnitPriceSpecification", "price": price, "priceCurrency": "USD", **more}


GRINDER = product(offer(59), "Grinder")
SIZES = [
    product(offer(price, stock, url=f"/espresso?size={size}"), f"Espresso machine {size}")
    for size, price, stock in (("S", 149, "OutOfStock"), ("M", 199, "InStock"), ("L", 249, "InStock"))
]
GROUP = ld({"@type": "ProductGroup", "name": "Espresso machine", "hasVariant": SIZES})
SCOPE = "itemscope itemtype=https://schema.org"
DECLARED = [
    (ld(product(offer("199.00"))), "199.00 USD"),
    (ld(product(offer(199.99000000000001))), "199.99 USD"),
    (ld(product(offer("1.299,00", priceCurrency="eur"))), "1299.00 EUR"),
    (ld(product(offer(1.799))), "1.7990 USD"),
    (ld([{"@type": "WebSite"}, product([offer(199)])]), "199.00 USD"),
    (ld({"@graph": [product({"@id": "#o"}), offer(199, **{"@id": "#o"})]}), "199.00 USD"),
    (ld({"@type": "WebPage", "mainEntity": product(offer(199), "X")}, GRINDER), "199.00 USD"),
    (ld(product([offer(249), offer(199), offer("199.0")])), "199.00 / 249.00 USD"),
    (ld(product([offer(n) for n in range(9, 0, -1)])), "1.00 to 9.00 USD"),
    (ld(product([offer(0), offer(199)])), "199.00 USD"),
    (ld(product({"lowPrice": 199, "highPrice": "249", "priceCurrency": "USD"})), "199.00 to 249.00 USD"),
    (ld(product({"lowPrice": 1, "priceCurrency": "USD", "offers": [{"price": 199}]})), "199.00 USD"),
    (
        ld(product({"priceSpecification": [specified(249, priceType="ListPrice"), specified(199)]})),
        "199.00 USD",
    ),
    (GROUP, "199.00 / 249.00 USD"),
    (ld(product(offer(199), isRelatedTo=[GRINDER])), "199.00 USD"),
    (ld(GRINDER, product(offer(199))), "199.00 USD"),
    (ld(product(offer(9), "Espresso machine descaler"), product(offer(199))), "199.00 USD"),
    (ld(GRINDER, product(offer(199), "X", url=URL + "/")), "199.00 USD"),
    (ld({"@type": "ItemList", "itemListElement": [GRINDER]}, product(offer(199))), "199.00 USD"),
    (ld({"@type": "Event", "name": "Gig", "offers": offer(199)}), "199.00 USD"),
    (
        ld(product(offer(199))).replace('json">', 'json">//<![CDATA[\n').replace("</s", "//]]></s"),
        "199.00 USD",
    ),
    (
        f"<div {SCOPE}/Product><h1 itemprop=name>Espresso</h1><p itemprop=offers {SCOPE}/Offer>"
        "<del><b itemprop=price>249</b></del><b itemprop=price content=199.00>199,-</b>"
        f"<meta itemprop=priceCurrency content=EUR></p><div itemprop=isRelatedTo {SCOPE}/Product>"
        f"<p itemprop=offers {SCOPE}/Offer><b itemprop=price>59</b></div></div>",
        "199.00 EUR",
    ),
    ("<b itemprop=price>$199</b>", "199.00 USD"),
    (
        "<meta property=product:price:amount content=249><meta property=product:price:currency content=GBP>"
        "<meta property=product:sale_price:amount content=199>",
        "199.00 GBP",
    ),
    (
        "<meta property=og:price:amount content=1,299.00><meta property=og:price:currency content=CAD>",
        "1299.00 CAD",
    ),
]


@pytest.mark.parametrize(("page", "price"), DECLARED, ids=range(len(DECLARED)))
def test_a_declared_price(page, price):
    assert read(page).split("\n")[0] == f"Price: {price}"


@pytest.mark.parametrize(
    ("markup", "kind", "says"),
    [
        ("$249 $199", "ambiguous_price", "249.00 USD, 199.00 USD"),
        ("1,799 €", "ambiguous_price", '"decimal"'),
        ("$1.299", "ambiguous_price", "$1.299"),
        ("<b>249</b><b>199</b>", "ambiguous_price", "249|199"),
        ("<del>$249</del>", "no_price", "struck out"),
        ("Was $249, 3 colours", "no_price", "Was $249"),
        ("<b>249 €</b><b>199 €</b>", "ambiguous_price", "249.00 EUR, 199.00 EUR"),
        ("$19 <b>99</b>", "ambiguous_price", "$19 99"),
        ("Ships in 3-5 days", "no_price", "Ships"),
        ("Error 404", "no_price", "Error 404"),
        ("Call us", "no_price", "Call us"),
    ],
)
def test_words_that_give_no_one_price(markup, kind, says):
    with pytest.raises(CheckError) as caught:
        shown(markup)
    assert caught.value.kind == kind
    assert says in str(caught.value)


@pytest.mark.parametrize(
    ("page", "kind", "says"),
    [
        (ld(GRINDER, product(offer(9), "Jug")), "ambiguous_price", "'Grinder', 'Jug'"),
        (ld(product([offer(1), offer(2, priceCurrency="EUR")])), "ambiguous_price", '"currency"'),
        (ld(product(None), GRINDER), "no_price", "selector"),
        (ld(GRINDER | {"url": "/grinder"}), "no_price", "selector"),
        ("<p>Only $199", "no_price", "selector"),
        ("<div id=app></div>", "blank", "no text"),
    ],
    ids=range(6),
)
def test_data_that_give_no_one_price(page, kind, says):
    with pytest.raises(CheckError) as caught:
        read(page)
    assert caught.value.kind == kind
    assert says in str(caught.value)


def test_options_and_the_page_settle_what_is_open():
    assert shown("1,799 €", price={"decimal": ","}) == "Price: 1.7990 EUR"
    assert shown("1.299 €", lang="de-DE") == shown("€1,299", lang="en") == "Price: 1299.00 EUR"
    assert shown("$20", price={"currency": "cad"}) == "Price: 20.00 CAD"
    assert shown("$20 / €18", price={"currency": "EUR"}) == "Price: 18.00 EUR"
    assert shown("<p>$249<p>$199", price={"several": True}) == "Price: 199.00 / 249.00 USD"
    assert shown("$9 <i>$5</i> $7", remove="i", ignore=r"\$7") == "Price: 9.00 USD"
    assert read(GROUP, price={"offer": "L"}).startswith("Price: 249.00 USD\n")
    assert read(GROUP, url=f"{URL}?size=S").startswith("Price: 149.00 USD\nAvailability: out of stock")


def test_a_selector_may_match_the_old_price_too():
    page = "<del><b class=n>$249</b></del><span class=old-price><b class=n>$229</b></span><b class=n>$199</b>"
    assert read(page, cssSelector=".n") == "Price: 199.00 USD"


def test_json_gives_price_and_stock_by_path():
    fields = {"cssSelector": "$.p", "price": {"stock": "$.left", "currency": "EUR"}}
    text = read('{"p": 19.5, "left": 0}', content_type="application/json", **fields)
    assert text == "Price: 19.50 EUR\nAvailability: out of stock"


def test_without_a_price_the_text_has_no_number():
    text = read(ld(product(offer(0, "SoldOut"), "Espresso 3000")))
    assert text == shown("Sold out") == "Price: none\nAvailability: out of stock"


def test_a_name_cannot_claim_stock():
    assert "in stock" not in read(ld(product(offer(9, "OutOfStock"), "Jug - In Stock!"))).lower()


def test_stock_that_is_not_understood_fails_until_it_is_replaced():
    fields = {"price": {"stock": "i"}}
    with pytest.raises(CheckError, match="Ships Monday"):
        shown("$9<i>Ships Monday</i>", **fields)
    replace = {"pattern": r"Ships \w+", "with": " in stock"}
    assert shown("$9<i>Ships Monday</i>", replace=replace, **fields).endswith("in stock")


@pytest.mark.parametrize(
    ("state", "phrases"),
    [
        (
            "in stock",
            "http://schema.org/InStock|In stock|Only 3 left|10 available|Auf Lager|在庫あり|12|true",
        ),
        ("out of stock", "Not in stock|0 in stock|Currently unavailable|Not currently available|oos|没有货"),
        ("out of stock", "Email me when back in stock|Nicht lieferbar|Non disponibile|In stock: 0"),
        ("pre-order", "schema:PreOrder|Available for pre-order"),
        ("", "Blue|"),
    ],
)
def test_availability(state, phrases):
    assert {each: availability_in(each) for each in phrases.split("|")} == dict.fromkeys(
        phrases.split("|"), state
    )


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"price": "yes"}, "price.*write true"),
        ({"price": {"curency": "EUR"}}, "curency.*currency"),
        ({"price": {"decimal": ";"}}, "decimal"),
        ({"price": {"stock": "p[["}}, "price.*selector"),
        ({"price": True, "items": "li"}, "price and items"),
        ({"itemKey": "a"}, "itemKey needs items"),
    ],
)
def test_bad_fields_are_named(fields, says):
    with pytest.raises(InvalidInputError, match=says):
        parse_task({"_id": 1, "pageURL": URL, **fields}, "UTC")


NAMES = st.sampled_from(
    [
        "@graph",
        "@id",
        "@type",
        "offers",
        "price",
        "lowPrice",
        "priceSpecification",
        "hasVariant",
        "name",
        "url",
    ]
)
WORDS = st.lists(st.sampled_from([*"0199.,- '$€¦⁹k%", "<sup>", "<b>", "was", "to", "KWD"]), max_size=12).map(
    "".join
)
DATA = st.recursive(
    WORDS | st.floats() | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=60, deadline=None)
@given(WORDS, DATA)
def test_any_page_gives_a_quote_or_a_named_failure(words, data):
    for attempt in (lambda: shown(words), lambda: read(ld(product(data), data))):
        try:
            text = attempt()
        except CheckError as error:
            assert error.kind in ("no_price", "ambiguous_price")
        else:
            assert parse_quote(text).text == text
