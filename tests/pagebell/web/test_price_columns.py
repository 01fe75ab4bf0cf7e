"""Prices in the task list, the API, the editor and the chart."""

import pytest
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.history import series
from pagebell.operations.tasks import listing
from pagebell.web.editing.form import TaskForm
from tests.support.bench import KEY

SHOPS = {
    "a": "<h1>Lamp</h1><b>€100</b> <p>In stock",
    "b": "<h1>Lamp</h1><b>$50</b> <p>In stock",
    "c": "<h1>Lamp</h1><b>€99</b> <p>Sold out",
}


async def texts(web, path, selector):
    answer = await web.client.get(path)
    assert answer.status_code == 200, answer.text
    return [" ".join(node.text().split()) for node in LexborHTMLParser(answer.text).css(selector)]


@pytest.fixture
async def shops(web):
    for name, page in SHOPS.items():
        await web.bench.add(
            _id=name, price={"stock": "p"}, cssSelector="b", tags=["lamp"], extra={"alias": name}
        )
        [check] = await web.bench.poll()
        await web.bench.answer(check, page)
    await web.bench.add(_id="news", tags=["news"], extra={"alias": "news"})


async def test_the_list_has_sortable_columns_only_where_there_is_a_price(web, shops):
    assert await texts(web, "/tasks?tag=lamp&sort=price", "td.amount:not([data-label])") == [
        "99.00 EUR",
        "100.00 EUR",
        "50.00 USD",
    ]
    assert await texts(web, "/tasks?sort=-stock", ".name") == ["c", "a", "b", "news"]
    assert await texts(web, "/tasks?tag=news", "th") == ["", "Task", "Status", "Last change", "Next check"]
    table = (await web.client.get("/export/tasks.csv?tag=lamp&sort=-lowest")).text.splitlines()
    assert len(table) == 4
    assert table[1].startswith('"a","http://127.0.0.1:1/",100.00,"EUR",100.00,"in stock","lamp",')


async def test_the_overview_names_the_rules_without_json(web):
    await web.bench.add(price=True, when={"any": [{"newLowest": True}, {"backInStock": True}]})
    facts = " ".join(await texts(web, "/tasks/1", ".facts dd"))
    assert "when the price is the lowest yet or it is back in stock" in facts


async def test_the_api_pages_through_sorted_prices(web, shops, monkeypatch):
    first = (await web.client.get("/api/v1/summaries?sort=price&limit=2")).json()
    rest = (await web.client.get(f"/api/v1/summaries?sort=price&cursor={first['nextCursor']}")).json()
    found = first["items"] + rest["items"]
    assert ([each["taskId"] for each in found], rest["nextCursor"]) == (["c", "a", "b", "news"], None)
    assert found[0]["price"] | {"lowestTime": ""} == {
        "current": 99,
        "currency": "EUR",
        "lowest": 99,
        "lowestTime": "",
        "stock": "out of stock",
    }
    assert found[3]["price"] is None
    assert (await web.client.get("/api/v1/summaries?sort=colour")).status_code == 422
    monkeypatch.setattr(listing, "MAX_AT_ONCE", 3)
    assert "narrow them with a tag" in (await web.client.get("/api/v1/tasks?sort=price")).text
    assert (await web.client.get("/api/v1/tasks?sort=price&tag=lamp")).status_code == 200


@pytest.mark.parametrize("price", [True, None])
async def test_a_chart_goes_on_after_a_repair_whose_failure_has_expired(web, price):
    await web.bench.add(price=price, cssSelector="b", maxAttempts=1)
    for page in ("<b>€10</b>", "<b>€20</b>", "<i>€30</i>"):
        failed = await web.bench.check(page)
    await web.bench.edit(cssSelector="i")
    await web.bench.check("<i>€30</i>")
    await web.store.history.delete(KEY, [failed.begin_time])
    assert len(await texts(web, "/tasks/1", "circle")) == 3


async def test_a_chart_has_every_version_and_keeps_the_extremes_when_thinned(web, monkeypatch):
    await web.bench.add(price=True, cssSelector="b")
    await web.bench.check("<b>€500</b>")
    row = await web.bench.check("<b>€7</b>")
    later = [(row.begin_time + n, f"Price: {100 + n}.00 EUR") for n in range(1, 301)]
    await web.store.history.add(
        [replace(row, id=str(at), begin_time=at, finish_time=at, text_content=text) for at, text in later]
    )
    assert len(await texts(web, "/tasks/1", "circle")) == 302
    monkeypatch.setattr(series, "MAX_POINTS", 20)
    assert len(await texts(web, "/tasks/1", "circle")) <= 22
    assert await texts(web, "/tasks/1", "figcaption") == ["400.00 EUR lowest 7.00 EUR · highest 500.00 EUR"]


@pytest.mark.parametrize(
    ("before", "values", "after"),
    [
        ({}, {"kind": "price", "rule1": "backInStock"}, {"price": True, "when": {"backInStock": True}}),
        ({"price": True, "when": {"newLowest": True}}, {"rule1": ""}, {"price": True}),
        ({"price": True, "when": {"newLowest": True}}, {"kind": "text"}, {}),
        ({"price": True, "when": {"below": 5}}, {"kind": "text"}, {"when": {"below": 5}}),
        ({"when": {"below": 5}}, {"kind": "price"}, {"price": True, "when": {"below": 5}}),
    ],
)
def test_the_editor_offers_the_rules(before, values, after):
    assert TaskForm.of(before).with_values(**values).applied_to(before) == after
