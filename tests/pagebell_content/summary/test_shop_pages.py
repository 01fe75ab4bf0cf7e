"""Prices and stock on whole shop pages. The pages are synthetic, and written by a model."""

import json
import time

import pytest

from pagebell_content.price.availability import availability_in
from pagebell_core.errors import CheckError
from tests.pagebell_content.summary.test_prices import URL, offer, product, read

BUY = "<button>Add to cart</button>"
DISABLED = "<button disabled>Add to cart</button>"


def shop(body, data=None, head="", before="", after=""):
    block = f'<script type="application/ld+json">{json.dumps(product(data))}</script>' if data else ""
    return (
        f"<html lang=en><title>Espresso machine | Shop</title>{head}{block}<body>{before}"
        f"<main><div><h1>Espresso machine</h1>{body}</div>{after}</main>"
    )


def price(page, **fields):
    return read(page, **fields).split("\n")[0].removeprefix("Price: ")


def stock(page, **fields):
    return read(page, **fields).partition("Availability: ")[2].split("\n")[0]


@pytest.mark.parametrize(
    "body",
    [
        "<p>$199.00</p>",
        "<p class=price><del>$249</del> $199</p>",
        "<p class=price>Was $249</p><p class=price>$199</p>",
        "<dl><dt>RRP<dd>$249<dt>Price<dd>$199</dl>",
        "<style>.x1{text-decoration:line-through}</style><p class=x1>$249<p>$199",
        "<p>$249<p>$199<p>-20%",
        "<p>$199.00 incl. VAT each",
        "<div><a href=/brand><img src=logo.png></a><p class=price>$199</p></div>",
        "<h3>Recommended for espresso</h3><div class=product_cat-accessories><p class=price>$199</div>",
        "<p class=price><b>$199.00</b><b>Save $50</b>",
        "<p class=price><b>$199</b><b>5%</b>",
        "<div class=price><div>$</div><div>199</div><div class=cents>00</div></div>",
        "<p>Free shipping on orders over $50<p class=price>$199<p class=shipping-price>$4.99",
        "<p class=price>$199<p class=price>$17/month",
        "<p class='price hidden'>$149<p class=price>$199",
        "<p class=price>$199</p><select><option>Gift box $5</select><label>Add a filter (+$9)</label>",
    ],
)
def test_the_visible_price(body):
    assert read(shop(body + BUY)) == "Price: 199.00 USD\nAvailability: in stock\nProduct: Espresso machine"


def test_two_prices_with_nothing_between_them_are_not_guessed():
    with pytest.raises(CheckError, match=r"249\.00 USD, 199\.00 USD"):
        read(shop("<p class=price>$249<p class=price>$199"))


def test_the_title_is_the_heading_that_names_the_page():
    page = shop("<p>$199", before="<div><h1>Added to cart</h1><p>Subtotal $12</p></div>")
    assert read(page) == "Price: 199.00 USD\nProduct: Espresso machine"


OTHERS = [
    "<div class=related><p class=price>${0}</p>{1}</div>",
    "<section><h2>You may also like</h2><p class=price>${0}</p>{1}</section>",
    "<h2>Customers also bought</h2><div><p class=price>${0}</p>{1}</div>",
    "<ul><li><a href=/jug>Jug</a><p class=price>${0}</p>{1}</ul>",
    "<div><a href=/jug><img src=j.png></a>Jug<p class=price>${0}</p>{1}</div>",
    "<div><h3><a href=/jug>Jug</a></h3><p class=price>${0}</p>{1}</div>",
    "<ul><li><h3>Jug</h3><p class=price>${0}</p>{1}</ul>",
    "<div><h3>Jug</h3><p>${0}</p>{1}</div><div><h3>Cup</h3><p>$4</p></div>",
    "<a href=/jug>Jug <b class=price>${0}</b></a>",
    "<div role=dialog><p class=price>${0}</p>{1}</div>",
]


@pytest.mark.parametrize("others", OTHERS)
@pytest.mark.parametrize("data", [None, offer(199)])
def test_other_products_and_banners_leave_the_text_alone(others, data):
    own = "<p class=price>$199</p>"
    for amount, words in ((9, BUY), (189, "<p>Sold out</p>")):
        banner = f"<header><p class=price>${amount}</p></header><p>Save ${amount} today</p>"
        page = shop(own, data, before=banner, after=others.format(amount, words))
        assert read(page) == read(shop(own, data))


@pytest.mark.parametrize("around", ["{}<main>{}</main>", "{}<div>{}</div>", "<div>{}<div>{}</div></div>"])
def test_a_banner_just_above_the_title_is_not_the_product(around):
    own = f"<h1>Jug</h1>{'<p>Steel</p>' * 9}<p class=price>$199</p>{BUY}"
    banner = "<div><p>Sold out</p><p class=price>$7</p></div>"
    assert read(around.format(banner, own)) == "Price: 199.00 USD\nAvailability: in stock\nProduct: Jug"


@pytest.mark.parametrize("others", OTHERS)
def test_another_products_price_does_not_stand_in_for_a_missing_one(others):
    page = shop("<p>Sold out</p>", after=others.format(9, BUY))
    assert read(page) == "Price: none\nAvailability: out of stock"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p><del>$249</del> <ins>$199</ins>", "199.00"),
        ("<p class=price>$199", "199.00"),
        ("<p>$299</p>", "299.00"),
        ("<p><b class=regular-price>$249</b> <b class=sale-price>$199</b>", "199.00"),
        ("<p>Was $249<p>$199", "199.00"),
        ("<p class=price>Was $249, now $199", "199.00"),
        ("<p class=price><span>$249</span> <span>$199</span> 20% off", "199.00"),
        ("<p class=price>$207.50 ex VAT<p class=price>$249.00 inc VAT", "249.00"),
        ("<p class=price>$21/month", "249.00"),
        ("<p>Descaler costs only $9", "249.00"),
        ("<p class=price>$0.00", "249.00"),
    ],
)
def test_the_page_wins_over_its_data_where_it_is_clear(body, expected):
    assert price(shop(body + BUY, offer(249))) == f"{expected} USD"


@pytest.mark.parametrize(
    "fields",
    [
        {"price": 199.5, "currency": "USD", "inStock": False},
        {"price": {"value": "249.00"}, "sale_price": {"value": "199.50", "currencyCode": "USD"}, "stock": 0},
        {"currency": "USD", "variants": [{"price": 19950, "compare_at_price": None, "available": False}]},
        {"price": {"centAmount": 19950, "currencyCode": "USD"}, "availability": "OUT_OF_STOCK"},
    ],
)
@pytest.mark.parametrize(
    "script", ['<script type="application/json">{}</script>', "<script>state = {};</script>"]
)
def test_embedded_data(fields, script):
    state = {"related": [{"name": "Jug", "price": 9.5}], "item": {"name": "Espresso machine", **fields}}
    text = read(shop("", head=script.format(json.dumps(state))))
    assert text == "Price: 199.50 USD\nAvailability: out of stock\nProduct: Espresso machine"


def test_an_embedded_number_that_may_be_cents_is_not_read():
    with pytest.raises(CheckError, match="no price"):
        read(shop("", head='<script>p = {"name": "Espresso machine", "price": 1999}</script>'))


def test_json_ld_with_the_slips_of_a_template():
    block = '{"@type": "Product", "name": "A,}\nB", "offers": [{"price": "49", "priceCurrency": "USD",},],};'
    assert read(f'<script type="application/ld+json">{block}</script>') == "Price: 49.00 USD\nProduct: A,} B"


@pytest.mark.parametrize("ending", ["?id=7002", "#/2-red", "?colour=Red&utm_source=x", "/7002", "#sku=7002"])
def test_the_address_names_a_variant(ending):
    variants = [
        product(offer(199, "InStock", url="#/1-blue"), sku=7001, color="blue"),
        product(offer(249, "OutOfStock", url="#/2-red"), sku=7002, color="red"),
    ]
    group = json.dumps({"@type": "ProductGroup", "name": "Espresso machine", "hasVariant": variants})
    page = shop(
        f"<p class=price>$199<p>In stock</p>{BUY}",
        head=f'<script type="application/ld+json">{group}</script>',
    )
    assert read(page, url=URL + ending).startswith("Price: 249.00 USD\nAvailability: out of stock")


@pytest.mark.parametrize(
    ("body", "declared", "expected"),
    [
        ("", None, ""),
        (BUY, None, "in stock"),
        ("<input type=submit value='Ajouter au panier'>", None, "in stock"),
        (BUY, "OutOfStock", "out of stock"),
        (f"<p>In stock</p>{BUY}", "OutOfStock", "in stock"),
        ("<p>Sold out", "InStock", "out of stock"),
        ("<p>Bald wieder verfügbar", "InStock", "out of stock"),
        ("<p>Currently unavailable.", "Discontinued", "discontinued"),
        ("<button>Notify me when available</button>", None, "out of stock"),
        ("<link rel=stylesheet href=a.css><b class=badge>Sold out</b>", "InStock", "in stock"),
        (f"<link rel=stylesheet href=a.css><b class=badge>Sold out</b>{DISABLED}", "InStock", "out of stock"),
        ("<style>.a:not(.on){display:none}</style><p class=a>Sold out", "InStock", "in stock"),
        ("<style>.a:not(.on){display:none}</style><p class='a on'>Sold out", "InStock", "out of stock"),
        (DISABLED, None, "out of stock"),
        (DISABLED, "InStock", "out of stock"),
        ("<a class='btn disabled'>Do koszyka</a>", None, "out of stock"),
        (f"<select name=size><option>S</select>{DISABLED}", "InStock", "in stock"),
        (f"<b class=badge>Sold out</b>{BUY}", "InStock", "in stock"),
        (f"<b class=badge>Sold out</b>{BUY}", None, "in stock"),
        ("<p style='display: none'>Sold out<p>In stock", None, "in stock"),
        ("<style>.a{display:none} .gone .a{display:block}</style><p class=a>Sold out", "InStock", "in stock"),
        ("<style>.a{display:none} main .a{display:block}</style><p class=a>Sold out", None, "out of stock"),
        ("<style>@media print{.a{display:none}}</style><p class=a>Sold out", None, "out of stock"),
        (
            "<p>Chat is unavailable<p>Out of stock in your store<p><label>XL sold out</label>",
            "InStock",
            "in stock",
        ),
        ("<p>Credit plans available<p>Available colours", None, ""),
        ("<meta property=og:availability content=oos>", None, "out of stock"),
    ],
)
@pytest.mark.parametrize("fields", [{}, {"cssSelector": ".price"}])
def test_stock_from_all_sources(body, declared, expected, fields):
    assert stock(shop(f"<p class=price>$199</p>{body}", offer(199, declared)), **fields) == expected


def test_a_selected_price_of_another_product_does_not_take_the_pages_button():
    page = shop(f"<p>$199</p>{BUY}", after="<div class=related><b>$9</b></div>")
    assert stock(page, cssSelector="b") == ""


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"<div id=s>{DISABLED}</div>", "out of stock"),
        ("<button aria-disabled=true><b id=s>In den Warenkorb</b></button>", "out of stock"),
        (f"<div id=s><button disabled>-</button>{BUY}</div>", "in stock"),
        ("<div id=s><b class=d-none>Sold out</b><b>In stock</b></div>", "in stock"),
        ("<b id=s style=display:none>Sold out</b>", "in stock"),
        ("<b id=s>Sold out</b>", "out of stock"),
    ],
)
def test_selected_stock(markup, expected):
    assert stock(shop(f"<p>$199</p>{markup}"), price={"stock": "#s"}) == expected


@pytest.mark.parametrize(
    ("state", "phrases"),
    [
        (
            "out of stock",
            "Back in stock soon|Available from 3 March|Back in stock on May 3|Will be available next week"
            "|Lieferbar ab 12.03.2027|Ab 12. März wieder verfügbar|In Kürze lieferbar|Bientôt disponible"
            "|De retour en stock le 12/03|Disponible próximamente|Pronto estará en stock|Presto disponibile"
            "|Disponível em breve|Binnenkort weer op voorraad|Snart i lager|Wkrótce dostępny|Niedostępny"
            "|Скоро в наличии|Ikke på lager|Není skladem|Stokta yok|入荷待ち|Ab KW 12 lieferbar|Indisponível",
        ),
        (
            "in stock",
            "Back in stock|Only 3 left in stock - order soon|In stock, more expected soon|Wieder verfügbar"
            "|Lieferbar in 2-3 Tagen|Available from $20|Available in 3 colours|Skladem|På lager|Disponível"
            "|Available in maroon|Order soon while in stock|Available on Marketplace",
        ),
        ("in stock", "Plus que 2 en stock|Plus de 10 en stock|Nu op voorraad|Solo due disponibili"),
        ("", "Verfügbarkeit|Disponibilité|Dostępność|No restocking fee"),
        ("on back order", "Available in 3-4 weeks|Lieferbar in 6 Wochen|Expected availability: 2-4 weeks"),
    ],
)
def test_stock_now_and_later(state, phrases):
    assert [each for each in phrases.split("|") if availability_in(each) != state] == []


@pytest.mark.parametrize(
    ("line", "state"),
    [
        ("Available in 3-4 weeks", "on back order"),
        ("Lieferbar in 6 Wochen", "on back order"),
        ("Engraving available in 2 weeks", "in stock"),
    ],
)
def test_a_wait_of_weeks_counts_in_a_plain_line_beside_a_buy_button(line, state):
    assert stock(shop(f"<p class=price>$199<p>{line}</p><button>Add to cart</button>")) == state


def test_a_style_sheet_cannot_make_a_page_slow():
    rules = "".join(f".a{n} {'div ' * 30}{{display:none}}" for n in range(2_000))
    page = shop(
        "<p>$199</p>", head=f"<style>{rules}</style>", after="<div class=a1>" * 200 + "<div></div>" * 5_000
    )
    start = time.process_time()
    assert price(page) == "199.00 USD"
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    "page",
    [
        shop("<p>Sold out<h2>Complete the look</h2><p>Table<p class=price>$300"),
        shop("<p>Sold out<p>Gift wrap <b class=price>$3</b>"),
        shop("<p>By Ann<p>It costs $40 a year."),
        shop("<p>By Ann<h2>1. The cheapest</h2><p>Price: $40"),
        shop("<p>Sold out<p>Try our<p>Milk jug $9"),
        shop("<p class=price>(4,36 € / 100 ml)"),
        shop(f"<div><h3>Other sellers</h3><p class=price>$189</p>{BUY}</div>"),
        shop(f"<div><h2>Spesso comprati insieme</h2><p class=price>Totale: 299 €</p>{BUY}</div>"),
        shop(f"{'<p>Steel</p>' * 70}<p>Sample<p class=price>$9</p>{BUY}"),
        f"<main><div>{BUY}<p class=price>$189{'<p>Seller' * 6}</div><div><h1>Jug</h1></div></main>",
        shop("<div class=facets><p>Price<p>$150 to $199</div>"),
        "<h1>Mats</h1>"
        + "".join(
            f"<div itemscope itemtype=https://schema.org/Product><meta itemprop=name content=Mat{n}>"
            f"<p itemscope itemtype=https://schema.org/Offer><meta itemprop=price content={n}></div>"
            for n in (139, 159)
        ),
    ],
)
def test_a_neighbouring_amount_does_not_stand_in_for_the_price(page):
    assert price(page, allowMissing=True) == "none"


@pytest.mark.parametrize(
    ("body", "data", "expected"),
    [
        (f"<p class=price>4,36 € / kg</p>{BUY}", None, "4.36 EUR"),
        (f"<p>129<sup>99</sup> zł</p>{BUY}", None, "129.99 PLN"),
        (f"<p>De: R$ 299,90<p>Por: R$ 199,90</p>{BUY}", None, "199.90 BRL"),
        (f"<p>A partir de: R$ 199,90</p>{BUY}", None, "199.90 BRL"),
        (f"<div class=price><div>$199</div><div>50</div></div>{BUY}", offer(199.5), "199.50 USD"),
        ("<p>Sold out<p>Our price<p>$199", None, "199.00 USD"),
        ("<p>Sold out<p>Table<p class=price>$300", offer(199, "OutOfStock"), "199.00 USD"),
    ],
)
def test_the_products_own_price(body, data, expected):
    assert price(shop(body, data)) == expected


@pytest.mark.parametrize(
    ("host", "language", "written", "expected"),
    [
        ("example.ca", "en", "$199", "199.00 CAD"),
        ("example.com", "es-MX", "$1,299", "1299.00 MXN"),
        ("example.com", "zh", "¥199", "199.00 CNY"),
        ("example.com", "zh-Hant-TW", "199元", "199.00 TWD"),
        ("example.com", "sv", "199 kr", "199.00 SEK"),
        ("example.com", "ar", "$199", "199.00 USD"),
        ("example.co", "ca", "$199", "199.00 USD"),
    ],
)
@pytest.mark.parametrize("fields", [{}, {"cssSelector": "p"}])
def test_the_domain_or_the_language_names_a_shared_sign(host, language, written, expected, fields):
    page = f"<html lang={language}><h1>Jug</h1><p>{written}"
    assert price(page, url=f"https://{host}/jug", **fields) == expected


def test_a_region_overrules_its_languages_decimal_comma():
    page = "<html lang={}><h1>Jug</h1><p>1.299 €"
    assert price(page.format("de"), cssSelector="p") == "1299.00 EUR"
    with pytest.raises(CheckError, match="three decimals"):
        read(page.format("de-CH"), cssSelector="p")


@pytest.mark.parametrize("words", ["<p class=inventory>Out of stock", "<b class=btn>Out of stock</b>"])
def test_a_sold_out_column_before_the_title(words):
    page = f"<main><div>{words}{'<p>Seller' * 8}</div><div><h1>Jug</h1></div></main>"
    assert read(page) == "Price: none\nAvailability: out of stock"


@pytest.mark.parametrize(
    "other",
    [
        f"<div><p>Milk frother</p><p class=price>$39.00</p>{BUY}</div>",
        "<div><h3>Milk frother</h3></div><p class=price>$39.00</p>",
        "<p class=price>Price with delivery: $254.00</p><p>Delivery: $5.00</p>",
    ],
)
def test_another_amount_does_not_take_the_place_of_a_missing_price(other):
    assert price(shop(f"<p class=price>$249.00</p>{BUY}{other}")) == "249.00 USD"
    with pytest.raises(CheckError) as raised:
        read(shop(f"{BUY}{other}"))
    assert raised.value.kind == "no_price"


def test_a_price_in_a_bar_that_repeats_the_title_and_the_button_is_the_products():
    bar = f"<div><p>Espresso machine</p><p class=price>$249.00</p>{BUY}</div>"
    assert price(shop(BUY + bar)) == "249.00 USD"
