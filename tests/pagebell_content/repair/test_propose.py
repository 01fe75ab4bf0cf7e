import json

import pytest

from pagebell_content.dom.tree import MAX_DEPTH, MAX_ELEMENTS
from pagebell_content.extract import extract
from pagebell_content.page import Page
from pagebell_content.repair.proposal import propose
from tests.pagebell_content.repair.sites import HELD_OUT, TUNED
from tests.pagebell_content.repair.trials import page_of, trials, watching


def shop(offer, name="Kettle"):
    return page_of(f"<title>{name} | Shop</title><h1>{name}</h1>{offer}<p>Ships on Monday</p>")


def repair(old, new, *selectors):
    return propose(old, new, watching(*selectors))


OLD = shop("<p>Price: <b id=price>$20</b></p>")


def test_generated_redesigns_are_mostly_repaired_and_never_wrongly():
    results = list(trials(TUNED + HELD_OUT, [1]))
    assert [trial for trial in results if trial.verdict == "wrong"] == []
    kept = [trial.verdict for trial in results if not trial.gone]
    assert kept.count("right") >= 0.8 * len(kept) > 0


@pytest.mark.parametrize(
    ("offer", "expected"),
    [
        ("<p>Price: <b id=cost>$1,025.50</b></p>", "#cost"),
        ("<p>Price: <b class='css-1x9kq2 mt-2 amount'>$25</b></p>", ".amount"),
        ("<p>Price: <b class=xHgnIzm itemprop=price>$25</b></p>", '[itemprop="price"]'),
        ("<p>Price: <b data-field='a\"b\\c'>$25</b></p>", '[data-field="a\\"b\\\\c"]'),
        ("<p>Price: <del>$20</del> <b class=now>$15</b></p>", ".now"),
        ("<p>Price: <b class=now><i>$</i>15<sup>.99</sup></b></p>", ".now"),
        ("<dl><dt>Price</dt><dd class=_a1b2c>$25</dd></dl>", 'dt:contains("Price") + dd'),
    ],
)
def test_the_steadiest_name_is_proposed(offer, expected):
    assert repair(OLD, shop(offer), "#price") == (expected,)


@pytest.mark.parametrize(
    "new",
    [
        shop("<p>Price: <b>Sold out</b></p>"),
        shop("<p>Price: <del class=cost>$20</del></p>"),
        shop("<p>Price: <b class=a1b>$20</b> <b class=c2d>$15</b></p>"),
        shop("<p>Was: <b class=a1b>$20</b></p><p>Now: <b class=c2d>$15</b></p>"),
        shop("<p>Delivery: <b class=price>$20</b></p>"),
        shop("<p>Price: <b class=cost>$20</b></p>", name="Toaster"),
        page_of("<h1>Sign in</h1><p>Price: <b class=price>$20</b></p>"),
        Page(body=shop("<p>Price: <b class=cost>$20</b></p>").body, status=404),
        page_of('{"price": "$20"}', "application/json"),
        page_of(""),
        OLD,
    ],
)
def test_doubt_gives_no_proposal(new):
    assert repair(OLD, new, "#price") is None


def test_only_broken_selectors_are_replaced_and_all_of_them_or_none():
    new = shop("<p>Price: <b id=cost>$25</b></p>")
    assert repair(OLD, new, "h1", "//b[@id='price']/text()") == ("h1", "#cost")
    assert repair(OLD, new, "#never", "#price") is None


def test_the_first_of_a_list_is_not_followed_down_the_list():
    def releases(name, *versions):
        rows = (f"<li><h3>Release {v}</h3><i class={name}>{len(v)} May</i><p>About {v}</p>" for v in versions)
        return shop(f"<ul>{''.join(rows)}</ul>")

    old, selector = releases("date", "Birch", "Ash"), "li:first-child .date"
    assert repair(old, releases("day", "Chestnut", "Birch", "Ash"), selector) is None


def test_a_cell_is_not_taken_for_the_one_that_was_in_its_place():
    def table(name, head, row):
        return shop(f"<table class={name}><tr><th>Fund<th>{head}<tr><td>Oak<td>{row}</table>")

    old, new = table("rates", "Buy<th>Sell", "1.1<td>2.2"), table("funds", "Sell<th>Buy", "2.3<td>1.2")
    assert repair(old, new, ".rates td:nth-child(2)") is None
    new = table("funds", "Buy<th>Sell", "1.2<td>2.3")
    [selector] = repair(old, new, ".rates td:nth-child(2)")
    assert extract(new, watching(selector)).text == "1.2"


@pytest.mark.parametrize("filler", ["<br>" * MAX_ELEMENTS, "<div>" * MAX_DEPTH], ids=["wide", "deep"])
def test_a_page_past_the_limits_gives_no_proposal(filler):
    assert repair(OLD, shop(f"<p>Price: <b id=cost>$20</b></p>{filler}"), "#price") is None


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ({"name": "Kettle", "unit cost": 20.5}, '$["unit cost"]'),
        ({"data": {"name": "Kettle", "price": 25}}, "$.data.price"),
        ({"name": "Kettle", "offer": {"amount": 20.5}}, "$.offer.amount"),
        ({"name": "Kettle", "oldPrice": 20.5}, None),
        ({"name": "Kettle", "weight": 3.5}, None),
        ({"name": "Kettle", "net": 20.5, "gross": 20.5}, None),
        ({"name": "Kettle", "shipping": {"price": 4}}, None),
        ({"name": "Kettle", "related": {"name": "Toaster", "price": 20.5}}, None),
        ({"data": {"name": "Toaster", "price": 25}}, None),
    ],
)
def test_a_json_key_that_was_renamed_or_moved(new, expected):
    pages = (
        page_of(json.dumps(each), "application/json") for each in ({"name": "Kettle", "price": 20.5}, new)
    )
    assert repair(*pages, "$.price") == (expected and (expected,))


def test_a_json_list_is_followed_but_not_one_of_its_items():
    items = [{"name": "Kettle", "price": 20}, {"name": "Toaster", "price": 30}]
    old, new = (page_of(json.dumps({key: items}), "application/json") for key in ("items", "results"))
    assert repair(old, new, "$.items[*].price") == ("$.results[*].price",)
    assert repair(old, new, "$.items[0].price") is None
