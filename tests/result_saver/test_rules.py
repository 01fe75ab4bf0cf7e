"""Which changes alert under which rule. Each case lists the pages, with `!` before those that alert."""

import json

import pytest

from pagebell_content.numbers import number_in
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.model import parse_task
from tests.support.bench import HOOK
from tests.support.site import Response

CASES = [
    ({"appears": "Sale"}, ["!SALE", "sale 2", "none", "!sale"]),
    ({"appears": ["/v[0-9]+/", "beta"]}, ["v", "!v1", "v2", "!v2 beta"]),
    ({"disappears": "sold out"}, ["here", "Sold  out", "sold out!", "!here", "there"]),
    ({"while": {"appears": "sale"}}, ["sale 1", "!sale 2", "none", "none 2", "!sale 2"]),
    ({"while": {"below": 100}, "lines": "added"}, ["90|a", "90", "!90|b", "120|c", "!80|c"]),
    ({"lines": "added"}, ["a|b", "b|a", "a", "!a|c"]),
    ({"lines": "removed"}, ["a|b", "b|a", "a|b|c", "!a|c"]),
    ({"lines": "new"}, ["a|b", "a", "a|b", "!c", "b|c"]),
    ({"minChange": 5}, ["one two", "one six", "!one sixteen"]),
    ({"minChange": "50%"}, ["aaaa bbbb c", "aaaa bbbb d", "!xxxx yyyy d"]),
    ({"notSeenFor": "3h"}, ["a", "!b", "a", "b", "!c"]),
    ({"below": 100}, ["$90", "$120", "$100", "!$99.99", "$80", "$130", "!$5"]),
    ({"above": 1000, "decimal": ","}, ["999,5", "!1.001"]),
    ({"moves": "10%"}, ["100", "104", "108", "!110", "105", "!99"]),
    ({"falls": 5, "number": "Now (.*)"}, ["Was 9|Now 50", "Was 1|Now 60", "Was 1|Now 46", "!Was 1|Now 45"]),
    ({"rises": "10%"}, ["1.1", "!1.21", "0.2"]),
    ({"below": 100}, ["120", "!ask us", "call us", "!90"]),
    ({"appears": "in stock", "below": 100}, ["120 in stock", "90 gone", "!90 in stock", "80 in stock"]),
    ({"appears": "in stock", "below": 100}, ["120 in stock", "!90 in stock"]),
    ({"any": [{"appears": "new"}, {"below": 5}]}, ["9", "!9 new", "!4 new", "3 new"]),
    ([{"lines": "added"}, {"any": [{"minChange": 9}, {"lines": "removed"}]}], ["a", "a|b", "!a|c"]),
]


@pytest.mark.parametrize(("rule", "pages"), CASES)
def test_a_rule_through_the_command_line(cli, site, rule, pages):
    site.serve("/hook", "")
    cli(
        "add",
        site.url(),
        "--name",
        "n",
        "--no-check",
        "--notify",
        site.url("/hook"),
        "--when",
        json.dumps(rule),
    )
    alerted = []
    for page in pages:
        site.serve("/", page.removeprefix("!").replace("|", "<br>"))
        before = len(site.requests("/hook"))
        [row] = cli.json("check", "n")
        alerted.append("!" * (len(site.requests("/hook")) - before) + page.removeprefix("!"))
        assert ("no alert, because" in row["reason"]) == (row["verdict"] == "changed" and page[0] != "!")
    assert alerted == pages


async def test_a_text_counts_as_flapping_only_for_the_period(bench):
    await bench.add(when={"notSeenFor": "3h"})
    rows = [await bench.check(page) for page in "abaaaab"]
    assert [alert.check_id for alert in await bench.alerts()] == [rows[1].id, rows[6].id]


def test_rules_can_differ_by_target(cli, site):
    for path in ("/jobs", "/all"):
        site.serve(path, "")
    site.serve("/", "nothing")
    notify = [site.url("/jobs"), {"url": site.url("/all"), "when": {"changed": True}}]
    assert (
        cli(
            "add",
            site.url(),
            "--name",
            "n",
            "--when",
            "appears=baker",
            "--set",
            f"notify={json.dumps(notify)}",
        ).err
        == ""
    )
    for page in ("a cook", "a baker"):
        site.serve("/", page)
        cli("check", "n")
    types = [[request.json()["type"] for request in site.requests(path)] for path in ("/jobs", "/all")]
    assert types == [["word.found"], ["page.changed"] * 2]


def test_a_second_fetch_decides_whether_a_change_is_real(cli, site):
    pages = iter(["a", "glitch", "a", "b", "b"])
    site.handle("/", lambda _: Response(next(pages)))
    site.serve("/hook", "")
    cli("add", site.url(), "--name", "n", "--confirm", "1s", "--notify", site.url("/hook"))
    rows = [cli.json("check", "n")[0] for _ in range(2)]
    assert [(row["verdict"], "fetch" in row["reason"]) for row in rows] == [
        ("unchanged", True),
        ("changed", True),
    ]
    assert len(site.requests("/hook")) == 1


async def test_a_scheduled_confirmation_waits_and_is_one_row(bench):
    await bench.add(confirm="20s")
    await bench.check("a")
    await bench.check("b")
    assert (await bench.state()).pending.ready_at == bench.clock() + 20_000
    await bench.check("b")
    assert await bench.verdicts() == ["baseline", "changed"]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"when": {"apears": "x"}}, "did you mean appears"),
        ({"when": {}}, "needs a condition"),
        ({"when": {"appears": "/(/"}}, "not a regular expression"),
        ({"when": {"moves": "lots"}}, "20 or 5%"),
        ({"when": {"number": "x", "lines": "new"}}, "belong beside"),
        ({"notify": [{"url": HOOK, "when": {"below": "cheap"}}]}, "below"),
        ({"quietHours": "night"}, "22:00-07:00"),
        ({"digest": "25:00"}, "08:00"),
        ({"snoozeUntil": "later"}, "snoozeUntil"),
    ],
)
def test_a_bad_rule_is_refused_by_name(fields, named):
    with pytest.raises(InvalidInputError, match=named):
        parse_task({"_id": 1, "pageURL": HOOK, **fields}, "UTC")


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("$1,234.56", ",", 1234.56),
        ("1.234,56 €", ".", 1234.56),
        ("1 234,5 kr", ".", 1234.5),
        ("CHF 1'299.–", ".", 1299),
        ("₹1,23,456", ".", 123456),
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("0,125", ".", 0.125),
        ("12,99", ".", 12.99),
        ("−4.5 °C", ".", -4.5),
        ("-$20", ".", -20),
        ("SKU-12", ".", 12),
        ("1.2M followers", ".", 1_200_000),
        ("4,1k", ".", 4100),
        ("£1.2m", ".", 1_200_000),
        ("-$ 3B", ".", -3e9),
        ("1.1B views", ".", 1.1e9),
        ("2,5 Mio. €", ",", 2_500_000),
        ("3万", ".", 30_000),
        ("512MB", ".", 512),
        ("12km", ".", 12),
        ("5m", ".", 5),
        ("v1.2.3 costs 7.", ".", 7),
        ("none", ".", None),
    ],
)
def test_numbers_as_people_write_them(text, decimal, value):
    assert number_in(text, decimal) == value


async def test_an_edited_item_is_not_a_new_one(bench):
    await bench.add(items="li", when={"lines": "new"})
    item = "<li><a href='http://shop.test/{}'>{}</a></li>".format
    rows = [await bench.check(page) for page in (item(1, "Cook"), item(1, "Chef"), item(2, "Chef"))]
    assert [alert.check_id for alert in await bench.alerts()] == [rows[2].id]


async def test_a_renamed_product_is_a_quiet_change(bench):
    await bench.add(price=True)
    offer = {"@type": "Offer", "price": 5, "priceCurrency": "EUR"}
    for name in ("Lamp", "Desk lamp"):
        product = json.dumps({"@type": "Product", "name": name, "offers": offer})
        row = await bench.check(f'<script type="application/ld+json">{product}</script><h1>Shop</h1>')
    assert (row.verdict, "no alert" in row.reason, await bench.alerts()) == ("changed", True, [])
