"""What rules read: numbers in the page's language, the items of a list, a repaired selector, and stock."""

import json

import pytest
from msgspec.structs import replace

from pagebell_content.formats.language import page_language
from pagebell_content.hashing import line_hash
from pagebell_content.number_reader import NumberReader
from pagebell_content.page import Page
from pagebell_core.clock import NEVER
from pagebell_core.records.alert import TASK_ROUTE
from pagebell_core.store.commit import change_states
from tests.support.bench import KEY


async def alerting(bench, pages, markup=str):
    """Check each page, and return them with `!` before those that alerted."""
    rows = [await bench.check(markup(page.removeprefix("!"))) for page in pages]
    alerted = {alert.check_id for alert in await bench.alerts() if alert.event.current}
    return ["!" * (row.id in alerted) + page.removeprefix("!") for row, page in zip(rows, pages, strict=True)]


async def remember(bench, **fields):
    await change_states(
        bench.store, [KEY], lambda state: state.remember(replace(state.decision_state, **fields))
    )


@pytest.mark.parametrize(
    ("text", "language", "value"),
    [
        ("1.099 €", "de", 1099),
        ("1.099 Besucher", "de-at", 1099),
        ("1,799 €", "de", 1.799),
        ("$1,299", "de", 1299),
        ("1.099 km", "de-ch", 1.099),
        ("$1.299", "es-ar", 1299),
        ("1,299 visitas", "es-mx", 1299),
        ("2,125 кг", "ru", 2.125),
        ("R$ 1.099", "en", 1099),
        ("1.099,- kr", "", 1099),
        ("1.099 €", "", 1099),
        ("1.172 €", "en", 1.172),
        ("1.099", "", 1.099),
        ("1.250 KWD", "fr", 1.25),
        ("0.125", "de", 0.125),
        ("12.99", "de", 12.99),
        ("１２，８００円", "ja", 12800),
        ("١٢٫٥", "ar", 12.5),
    ],
)
def test_language_and_currency_settle_a_doubtful_mark(text, language, value):
    assert NumberReader().read(text, language) == value
    assert NumberReader(r"now \D*([\d.,，٫]+)").read(f"Was 5, now {text}", language) == value


@pytest.mark.parametrize(
    ("body", "language"),
    [
        ("<!--[if IE]><html lang=en><![endif]--><HTML class=a LANG='pt_BR'>", "pt-br"),
        ('<html xml:lang="it"><a hreflang="fr">', "it"),
        ('<html><meta content="nl" http-equiv="Content-Language">', "nl"),
        ('<html><meta property="og:locale" content="tr_TR">', "tr-tr"),
        ("<rss><channel><language>de-DE</language>", "de-de"),
        ('{"html": "<html lang=de>"}', ""),
        ('<html><a lang="de">Deutsch</a>', ""),
    ],
)
def test_a_page_declares_its_language(body, language):
    assert page_language(Page(body=body.encode())) == language


@pytest.mark.parametrize(
    ("rule", "pages"),
    [
        ({"falls": "10%"}, ["de 1.099", "!de 899"]),
        ({"rises": "10%"}, ["de 1.099", "de 899"]),
        ({"below": 1000}, ["fr 1.200", "fr 1.100", "!fr 999"]),
        ({"rises": "10%", "decimal": "."}, ["de 1.099", "!de 899"]),
        ({"moves": 1}, ["en 1,099", "de 1.099", "en 1,099"]),
        ({"below": 1000}, ["de 1.099", "!en 999"]),
    ],
)
async def test_a_rule_reads_each_text_in_its_language(bench, rule, pages):
    await bench.add(when=rule)
    assert await alerting(bench, pages, lambda page: f"<html lang={page[:2]}><p>{page[3:]}") == pages


@pytest.mark.parametrize(
    ("remembered", "pages"),
    [(1.099, ["1.100", "!1.300"]), (1_099_000, ["1.100"]), (1000, ["1.090", "!1.100"])],
)
async def test_a_number_remembered_without_a_language_counts_unless_it_was_misread(bench, remembered, pages):
    await bench.add(when={"moves": "10%"})
    await bench.check("<html lang=de>1.099")
    await remember(bench, numbers={f"{TASK_ROUTE}/{line_hash('./None')}": remembered})
    assert await alerting(bench, pages, "<html lang=de>{}".format) == pages


async def test_moves_count_afresh_once_the_same_page_gives_another_number(bench):
    await bench.add(when={"moves": "10%"}, ignore=["Row 5"])
    await bench.check("Row 5: 40 left")
    await bench.edit(ignore=[])
    pages = ["Row 5: 40 left", "Row 5: 39 left", "!Row 6: 39 left"]
    assert await alerting(bench, pages) == pages


def linked_items(page):
    items = (item.split("=") for item in page.split())
    return "".join(f"<li><a href='http://shop.test/9/{name}'>{name}</a> {price}" for name, price in items)


@pytest.mark.parametrize(
    ("rule", "pages"),
    [
        ({"below": 50}, ["a=90 b=70", "!a=90 b=40", "a=90 b=30", "!a=90 b=30 c=20", "a=90 c=20"]),
        ({"below": 50}, ["a=10 b=70", "a=10 b=60", "a=10 b=ask", "!a=10 b=20", "!a=ask b=ask"]),
        ({"above": 10, "below": 20}, ["a=1", "a=1 b=5 c=30", "!a=1 b=5 c=30 d=15"]),
        ({"lines": "new", "while": {"above": 50}}, ["a=90", "a=95 b=10", "!a=95 b=10 c=60"]),
        ({"lines": "removed", "while": {"above": 50}}, ["a=1 b=2 c=90", "a=1 c=91", "!a=1"]),
        ({"falls": "10%"}, ["b=100 c=50", "a=5 b=100 c=50", "b=96 c=50", "b=93 c=49", "!b=90 c=49", "b=85"]),
    ],
)
async def test_a_number_rule_on_a_list_looks_at_the_items_that_changed(bench, rule, pages):
    await bench.add(items="li", when=rule)
    assert await alerting(bench, pages, linked_items) == pages


async def test_an_item_without_a_key_is_followed_by_its_words(bench):
    await bench.add(items="li", when={"falls": "10%", "number": r"€(\d+)"})
    pages = ["<li>Flat 1, €500, 2 rooms", "<li>Flat 2, €400, 2 rooms", "!<li>Flat 2, €300, 2 rooms"]
    assert await alerting(bench, pages) == pages


async def test_a_long_list_is_remembered_outside_the_state(bench):
    await bench.add(items="li", when={"lines": "new"})
    whole = "".join(f"<li>item {n}" for n in range(12_000))
    for page in (whole, "<li>item 0", "<li>item 1"):
        await bench.check(page)
    state = await bench.state()
    await bench.store.blobs.delete_except(KEY, state.needed_blobs, NEVER)
    assert len(state.to_json()) < 3_000
    assert [page[0] for page in await alerting(bench, [whole, whole + "<li>more"])] == ["<", "!"]


async def test_lines_that_a_state_holds_itself_stay_seen(bench):
    await bench.add(when={"lines": "new"})
    await bench.check("a")
    await remember(bench, lines_seen_hash=None, lines_seen=f"{line_hash('b')} {line_hash('c')}")
    assert await alerting(bench, ["b", "c", "d"]) == ["b", "c", "!d"]


@pytest.mark.parametrize(
    ("rule", "texts", "alerts"),
    [
        ({"below": 100}, ["120", "90"], True),
        ({"below": 100}, ["95", "90"], False),
        ({"above": 100}, ["95", "96"], False),
        ({"falls": "10%"}, ["100", "94", "89"], True),
        ({"disappears": "sold out"}, ["sold out", "buy"], True),
        ({"changed": True}, ["a", "b"], False),
    ],
)
async def test_what_came_to_hold_while_the_selector_was_broken_alerts_after_the_repair(
    bench, rule, texts, alerts
):
    await bench.add(cssSelector=".old", when=rule)
    for text in texts[:-1]:
        await bench.check(f"<p class=old>{text}")
    page = f"<p class=new>{texts[-1]}"
    assert (await bench.check(page)).verdict == "failed"
    await bench.edit(cssSelector=".new")
    assert await alerting(bench, [page, page]) == ["!" * alerts + page, page]


@pytest.mark.parametrize(
    ("second", "edit"),
    [("<p class=old>120", {}), ("<p>gone", {"pageURL": "http://127.0.0.1:1/other"})],
)
async def test_another_thing_to_watch_starts_afresh(bench, second, edit):
    await bench.add(cssSelector=".old", when={"below": 100})
    await bench.check("<p class=old>120")
    await bench.check(second)
    await bench.edit(cssSelector=".new", **edit)
    assert await alerting(bench, ["<p class=new>90"]) == ["<p class=new>90"]


def product(page):
    price, _, stock = page.partition(" ")
    offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR"} | (
        {"availability": stock} if stock else {}
    )
    data = json.dumps({"@type": "Product", "name": "Lamp", "offers": offer})
    return f'<script type="application/ld+json">{data}</script><h1>Lamp</h1>'


@pytest.mark.parametrize(
    ("fields", "page", "named"),
    [
        ({"when": {"appears": "In Stock"}}, "5", "states no stock"),
        ({"when": {"while": {"disappears": "/out of|discont/"}}}, "5", "states no stock"),
        ({"extra": {"detectMode": "2", "detectWord": "in stock"}}, "5", "states no stock"),
        ({"when": {"disappears": "sold out"}}, "5 OutOfStock", "'out of stock'"),
    ],
)
async def test_a_rule_on_stock_that_is_never_stated_fails(bench, fields, page, named):
    await bench.add(price=True, **fields)
    row = await bench.check(product(page))
    assert row.error_kind == "no_stock"
    assert named in row.err


@pytest.mark.parametrize(
    ("fields", "pages"),
    [
        ({"when": {"disappears": "out of stock"}}, ["5 OutOfStock", "!5", "6", "6 OutOfStock"]),
        ({"when": {"appears": "in stock"}, "allowMissing": True}, ["5", "!5 InStock"]),
        ({"when": {"below": 5}}, ["5", "!4"]),
    ],
)
async def test_stock_need_not_always_be_stated(bench, fields, pages):
    await bench.add(price=True, **fields)
    assert await alerting(bench, pages, product) == pages
    assert "failed" not in await bench.verdicts()


@pytest.mark.parametrize(
    ("text", "value"),
    [("[Top 5] Tea 30", 30), ("~~€30~~ €20", 20), ("[4.5 stars]", 4.5), ("[12] replies in 3 days", 12)],
)
def test_a_number_in_a_label_or_struck_out_counts_only_if_there_is_no_other(text, value):
    assert NumberReader().read(text) == value
