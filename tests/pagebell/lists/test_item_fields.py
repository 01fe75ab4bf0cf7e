"""Named fields of items: what they read, what rules make of them, and what alerts show."""

import pytest

from pagebell_content.extract import extract
from pagebell_content.items.line import parse_item
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from tests.pagebell.lists.boards import document

FIELDS = (
    "--items",
    ".flat",
    "--item-field",
    "rent=.rent",
    "--item-field",
    r"rooms=/(\d+) rooms/",
    "--item-field",
    "state=.state",
)


@pytest.fixture
def flats(site):
    listed = {"Elm": (900, 2, "free"), "Oak": (1500, 4, "taken")}

    def show(**changes):
        listed.update(changes)
        items = (
            f"<div class=flat><h2><a href=/{name}>{name} Street 12</a></h2><p>{rooms} rooms</p>"
            f"<p class=rent>€{rent:,}</p><p class=state>{state}</p></div>"
            for name, (rent, rooms, state) in listed.items()
        )
        site.serve("/", document("".join(items)))

    show()
    return show


def test_all_conditions_have_to_hold_for_one_item(site, watcher, flats):
    watcher.add(site.url(), *FIELDS, "--when", "rent.below=1200", "--when", "rooms.above=2")
    flats(Ash=(800, 1, "free"), Fir=(2000, 5, "free"))
    assert (watcher.check()["verdict"], watcher.alerts) == ("changed", [])

    flats(Oak=(1100, 4, "taken"), Yew=(1000, 3, "free"))
    reason = watcher.check()["reason"]
    assert "Oak Street 12 (rent 1100 is below 1200 and rooms 4 is still above 2), Yew Street 12 (" in reason
    [details] = [alert["details"] for alert in watcher.alerts]
    assert details["added"][0]["fields"] == {"rent": "€1,000", "state": "free", "rooms": "3"}
    assert (details["changed"][0]["previousFields"]["rent"], details["changed"][0]["fields"]["rent"]) == (
        "€1,500",
        "€1,100",
    )

    flats(Yew=(990, 3, "free"))
    watcher.check()
    assert len(watcher.alerts) == 1


@pytest.mark.parametrize(
    ("condition", "quiet", "loud"),
    [
        ("state.appears=free", {"Elm": (950, 2, "free")}, {"Oak": (1500, 4, "free")}),
        ("state.disappears=free", {"Oak": (1400, 4, "taken")}, {"Elm": (900, 2, "taken")}),
        ("rent.changed", {"Elm": (900, 3, "taken"), "Ash": (1, 1, "free")}, {"Elm": (901, 3, "taken")}),
        ("rent.falls=10%", {"Oak": (1400, 1, "taken")}, {"Oak": (1340, 1, "taken")}),
    ],
)
def test_a_condition_sees_only_its_field(site, watcher, flats, condition, quiet, loud):
    watcher.add(site.url(), *FIELDS, "--when", condition)
    for change, alerts in ((quiet, 0), (loud, 1)):
        flats(**change)
        assert (watcher.check()["verdict"], len(watcher.alerts)) == ("changed", alerts)


def test_adding_a_field_alerts_nobody_and_a_change_names_it(cli, site, watcher, flats):
    watcher.add(site.url(), "--items", ".flat")
    cli("edit", "jobs", "--item-field", "rent=.rent", "--item-field", "size=.size")
    row = watcher.check()
    assert (row["verdict"], "no item has the field size" in row["reason"]) == ("unchanged", True)
    flats(Elm=(850, 2, "free"))
    assert watcher.check()["reason"].startswith("Elm Street 12: rent €900 → €850")


def test_a_field_that_the_items_lose_alerts_once(site, watcher, flats):
    watcher.add(site.url(), *FIELDS, "--when", "rent.below=100")
    site.serve("/", document("<div class=flat><h2><a href=/Elm>Elm Street 12</a></h2>€900</div>"))
    assert "lost the number in their field rent" in watcher.check()["reason"]
    assert len(watcher.alerts) == 1


@pytest.mark.parametrize(
    ("body", "items", "written"),
    [
        ("<ul><li data-pay='5 ⟫ <b>'>Cook</ul>", "li", "@data-pay"),
        ("<table><tr><td>Cook<td>5 ⟫ &lt;b></table>", "tr", "./td[2]"),
        ('[{"name": "Cook", "pay": {"hour": "5 ⟫ <b>"}}]', "$[*]", "$.pay.hour"),
        ("<?xml version='1.0'?><jobs><job><name>Cook</name><pay>5 ⟫ &lt;b></pay></job></jobs>", "job", "pay"),
    ],
)
def test_a_field_is_read_from_any_format_and_stays_text(body, items, written):
    text = extract(
        Page(body=body.encode()), ExtractOptions(items=items, item_fields=(("pay", written),))
    ).text
    assert parse_item(text).fields == (("pay", "5 » <b>"),)


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (("--item-field", "pay=.pay"), "itemFields needs items"),
        ((*FIELDS, "--when", "price.below=3"), "no field 'price'; use one of rent, rooms, state"),
        ((*FIELDS, "--item-field", "a:b=.x"), "no name for a field"),
        ((*FIELDS, "--when", "rent.lines=new"), "field belongs beside"),
    ],
)
def test_what_cannot_work_is_refused(cli, flags, error):
    assert error in cli("add", "https://example.com/", "--no-check", *flags, expect=1).err


def test_an_alert_tells_only_the_items_that_met_the_rule(board, watcher):
    flags = ("--items", "li.job", "--next-page", "--item-field", "pay=.pay", "--when", "pay.above=50000")
    watcher.add(board.url, *flags)
    board.add_first("Tailor", 20_000)
    board.add_first("Welder", 60_000)
    board.jobs |= {"Cook": 55_000, "Mason": 31_000}
    del board.jobs["Baker"]
    watcher.check()
    assert watcher.titles == {"added": ["Welder"], "changed": ["Cook"]}
