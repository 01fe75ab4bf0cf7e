"""The lowest price that a task has seen, and the rules `newLowest` and `backInStock`."""

import json

import pytest
from msgspec.structs import replace

from pagebell.operations.history.replay import replay, trial_definition
from pagebell.operations.tasks.views import view_task
from pagebell_core.clock import DAY
from pagebell_core.errors import InvalidInputError
from pagebell_core.store.commit import change_states
from pagebell_core.store.versions import stream_versions
from tests.support.bench import KEY

LOWEST, BACK = {"newLowest": True}, {"backInStock": True}
STOCKS = {"in": "InStock", "out": "OutOfStock", "soon": "PreOrder"}


def shop(page):
    """Build a page from words such as `20 out USD`."""
    price, *words = page.removeprefix("!").split()
    offer = {"price": price, "priceCurrency": "EUR"}
    for word in words:
        offer |= {"availability": STOCKS[word]} if word in STOCKS else {"priceCurrency": word}
    data = json.dumps({"@type": "Product", "name": "Lamp", "offers": offer})
    return f'<script type="application/ld+json">{data}</script><h1>Lamp</h1>'


async def prices(bench):
    known = (await view_task(bench.context, await bench.document())).prices
    return known.quote.price, known.lowest and known.lowest.price


async def as_the_first_release_left_it(bench):
    await change_states(
        bench.store, [KEY], lambda state: state.remember(replace(state.decision_state, prices=None))
    )
    rows = await bench.rows()
    await bench.store.history.delete_all(KEY)
    await bench.store.history.add([replace(row, follows_failure=False) for row in rows])


@pytest.mark.parametrize(
    ("rule", "pages"),
    [
        (LOWEST, ["20", "!19", "25", "21", "19", "!18.99", "18.99 out"]),
        (LOWEST, ["20", "15 USD", "21", "!14 USD", "!19"]),
        (LOWEST | {"below": 18}, ["20", "19", "!17", "!16", "17"]),
        (LOWEST | {"appears": "in stock"}, ["20 in", "!19 in", "18 out", "!17 in"]),
        (BACK, ["20 in", "19 in", "19 out", "18 out", "!18 in", "17 in", "17 soon", "!17 in"]),
        (BACK, ["20 out", "20 soon", "!20 in"]),
        (BACK, ["20 in", "20", "20 in", "20 out", "20", "!20 in"]),
        (BACK, ["20 out", "!20", "19", "19 out", "!19"]),
        (BACK | {"below": 18}, ["17 in", "17 out", "!17 in", "20 out", "20 in"]),
        ({"any": [LOWEST, BACK]}, ["20 in", "!19 in", "25 out", "!25 in", "26 in"]),
        ({"appears": "in stock"}, ["20 in", "19 in", "19 out", "!19 in"]),
        ({"appears": "Lamp"}, ["!20 in", "19 in"]),
    ],
)
async def test_the_marked_pages_alert_live_and_in_replay(bench, rule, pages):
    await bench.add(price=True, when=rule)
    rows = [await bench.check(shop(page)) for page in pages]
    expected = [page.startswith("!") for page in pages]
    alerted = {alert.check_id for alert in await bench.alerts()}
    assert [row.id in alerted for row in rows] == expected
    document = await bench.document()
    trial = await trial_definition(bench.context, document, document.fields)
    for definition in (None, trial):
        assert [
            each.after.alert is not None async for each in replay(bench.context, document, definition)
        ] == expected


@pytest.mark.parametrize("rule", [LOWEST, BACK, {"appears": "in stock"}])
async def test_adding_the_rule_or_changing_the_address_alerts_nobody(bench, rule):
    await bench.add(price=True)
    await bench.check(shop("20 in"))
    await bench.edit(when=rule)
    await bench.check(shop("20 in"))
    await bench.check(shop("20 out"))
    await bench.edit(pageURL="http://127.0.0.1:1/other")
    assert await prices(bench) == ("none", None)
    await bench.check(shop("5 in"))
    assert await bench.alerts() == []
    await bench.edit(pageURL="http://127.0.0.1:1/third")
    await bench.check(shop("30 in"))
    assert await prices(bench) == ("30.00 EUR", "30.00 EUR")


async def test_back_in_stock_fails_on_a_page_that_never_states_its_stock(bench):
    await bench.add(price=True, when=BACK)
    assert (await bench.check(shop("20"))).error_kind == "no_stock"


@pytest.mark.parametrize(
    "fields", [{"when": {"any": [LOWEST]}}, {"notify": [{"url": "http://a.test/", "when": BACK}]}]
)
async def test_the_rules_need_a_price_task(bench, fields):
    with pytest.raises(InvalidInputError, match="needs a task that watches a price"):
        await bench.add(**fields)


@pytest.mark.parametrize(
    ("rule", "pages", "count"),
    [(LOWEST, ["20", "15", "20", "15"], 1), (BACK, ["20 out", "20 in", "20 out"], 0)],
)
async def test_a_held_lowest_price_is_told_even_if_it_has_passed_but_stock_is_not(bench, rule, pages, count):
    await bench.add(price=True, when=rule, snoozeUntil=bench.clock() + DAY)
    for page in pages:
        await bench.check(shop(page))
    assert (await bench.alerts(), len((await bench.state()).held)) == ([], count)


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize(
    ("between", "edit", "after", "lowest"),
    [
        (["<i>€30</i>"], {"cssSelector": "i"}, "<i>€30</i>", "10.00 EUR"),
        ([], {"cssSelector": "i"}, "<i>€20</i>", "10.00 EUR"),
        ([], {"cssSelector": "i"}, "<b>€20</b> <i>€30</i>", "30.00 EUR"),
        (["<i>€30</i>"], {"pageURL": "http://127.0.0.1:1/other"}, "<b>€30</b>", "30.00 EUR"),
    ],
)
async def test_the_lowest_outlasts_a_repair_but_not_a_correction(
    bench, between, edit, after, lowest, upgraded
):
    await bench.add(price=True, cssSelector="b", maxAttempts=1)
    for page in ("<b>€10</b>", "<b>€20</b>", *between):
        await bench.check(page)
    await bench.edit(**edit)
    assert (await bench.check(after)).verdict == "baseline"
    if upgraded:
        await as_the_first_release_left_it(bench)
    assert (await prices(bench))[1] == lowest


async def test_a_lowest_price_that_came_while_the_selector_was_broken_alerts(bench):
    await bench.add(price=True, cssSelector="b", maxAttempts=1, when=LOWEST)
    for page in ("<b>€20</b>", "<i>€15</i>"):
        await bench.check(page)
    await bench.edit(cssSelector="i")
    await bench.check("<i>€15</i>")
    assert (await bench.events()).count("page.changed") == 1


async def test_a_replay_knows_the_prices_from_before_a_repair(bench):
    await bench.add(price=True, cssSelector="b", maxAttempts=1)
    for page in ("<b>€10</b>", "<i>€30</i>"):
        await bench.check(page)
    await bench.edit(cssSelector="i")
    rows = [await bench.check(f"<i>€{amount}</i>") for amount in (30, 20, 9)]
    document = await bench.document()
    trial = await trial_definition(bench.context, document, document.fields | {"when": LOWEST})
    alerted = [each.row.id async for each in replay(bench.context, document, trial) if each.after.alert]
    assert alerted == [rows[-1].id]


async def test_stock_that_the_earlier_page_shows_only_after_an_edit_counts(bench):
    await bench.add(price=True, cssSelector="b", remove=["u"], allowMissing=True, when=BACK)
    await bench.check("<b>€20 <u>Sold out</u></b>")
    assert (await bench.state()).decision_state.prices.quote.stock == ""
    await bench.edit(remove=[])
    await bench.check("<b>€19 <u>In stock</u></b>")
    assert await bench.events() == ["page.changed"]


async def test_a_price_that_a_filter_shows_to_be_misread_is_not_the_lowest(bench):
    await bench.add(price=True, cssSelector="b")
    await bench.check("<b>€5</b>")
    await bench.edit(replace=[{"pattern": "€", "with": "€1"}])
    await bench.check("<b>€5</b>")
    price, lowest = await prices(bench)
    assert price == lowest == "15.00 EUR"


async def test_an_upgraded_task_takes_its_lowest_from_the_history_and_keeps_it_when_that_expires(bench):
    await bench.add(price=True, when={"below": 1})
    for page in ("20", "10", "25"):
        await bench.check(shop(page))
    await as_the_first_release_left_it(bench)
    assert await prices(bench) == ("25.00 EUR", "10.00 EUR")
    await bench.check(shop("25"))
    await bench.store.history.delete_all(KEY)
    await bench.edit(when=LOWEST)
    rows = [await bench.check(shop(page)) for page in ("15", "9")]
    assert [alert.check_id for alert in await bench.alerts()] == [rows[1].id]
    assert "a new lowest price (the lowest was 10.00 EUR)" in rows[1].reason


@pytest.mark.parametrize("after", ["<i>€30</i>", "<b><i>€30</i></b>"])
async def test_the_lowest_outlasts_a_selector_that_is_replaced_before_it_fails(bench, after):
    await bench.add(price=True, cssSelector="b")
    for page in ("<b>€10</b>", "<b>€20</b>"):
        await bench.check(page)
    await bench.edit(cssSelector="i")
    await bench.check(after)
    assert (await bench.state()).decision_state.prices.lowest.amount == 10
    key = (await bench.document()).key
    assert len([row async for rows in stream_versions(bench.context.store, key) for row in rows]) == 3
