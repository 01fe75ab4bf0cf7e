"""Selector repair for a list: its box, its items, their key and their fields."""

import json

import pytest

from tests.pagebell.lists.boards import TRADES, document, job
from tests.support.site import Response


def cards(names):
    return "".join(
        f"<div class=offer data-ref={x}><h3><a href=/job/{x}>{x}</a></h3><b class=wage>€30,000</b></div>"
        for x in names
    )


@pytest.mark.parametrize("box", [(), ("--selector", "ul.jobs")])
def test_a_redesigned_list_is_repaired_with_its_key_and_fields(cli, site, board, watcher, box):
    flags = ("--items", "li.job", "--item-key", "@data-id", "--item-field", "pay=.pay", "--next-page")
    watcher.add(board.url, *flags, *box)
    board.replaced[1] = Response(
        document(f"<section class=offers>{cards(['Welder', *TRADES[:3]])}</section>")
    )
    assert watcher.check()["errorKind"] == "no_match"
    assert "section.offers > div, @data-ref, b.wage reads:" in cli("show", "jobs").out
    cli("repair", "jobs")
    row = watcher.check()
    assert row["verdict"] == "baseline"
    assert (
        row["textContent"].split("\n")[0]
        == f"Baker · €30,000 ⟪pay: €30,000⟫ <{site.url('/job/Baker')}> ⟦Baker⟧"
    )


@pytest.mark.parametrize("left", [["Roofer", "Tailor", "Welder"], TRADES[:2]])
def test_another_list_or_a_few_quoted_items_are_not_proposed(cli, site, watcher, left):
    site.serve("/", document(f"<ul>{''.join(map(job, TRADES[:8]))}</ul>"))
    watcher.add(site.url(), "--items", "li.job")
    site.serve("/", document(f"<section class=seen>{cards(left)}</section>"))
    assert watcher.check()["errorKind"] == "no_match"
    assert "no repair is proposed" in cli("repair", "jobs", expect=1).err


def test_a_renamed_array_and_its_members_are_repaired(cli, site, watcher):
    def serve(array, member):
        body = {array: [{"name": name, member: 100 + n} for n, name in enumerate(TRADES)]}
        site.serve("/", json.dumps(body), content_type="application/json")

    serve("jobs", "pay")
    watcher.add(site.url(), "--items", "$.jobs[*]", "--item-field", "pay=pay")
    serve("results", "wage")
    watcher.check()
    cli("repair", "jobs")
    assert "⟪pay: 100⟫" in watcher.check()["textContent"]


@pytest.mark.parametrize("items", ["li.job", "true"])
def test_items_that_break_inside_their_container_are_not_removed(cli, site, watcher, items):
    site.serve("/", document(f"<ul>{''.join(map(job, TRADES[:4]))}</ul>"))
    watcher.add(site.url(), "--selector", "main", "--items", items)
    site.serve("/", document(f"<section class=offers>{cards(['Roofer', 'Tailor', *TRADES[:2]])}</section>"))
    assert watcher.check()["errorKind"] == "no_match"
    assert "page.changed" not in [each["type"] for each in watcher.alerts]
    cli("repair", "jobs")
    assert watcher.check()["textContent"].count("\n") == 3


def test_a_list_that_has_emptied_is_no_failure(site, watcher):
    site.serve("/", document(f"<ul>{''.join(map(job, TRADES[:2]))}</ul>"))
    watcher.add(site.url(), "--selector", "main", "--items", "li.job")
    site.serve("/", document("<ul></ul><p>We have no openings at present.</p>"))
    watcher.check()
    assert watcher.titles == {"removed": TRADES[:2]}


@pytest.mark.parametrize(("command", "has_pay"), [("repair", True), ("accept", False)])
def test_a_field_that_breaks_alone_is_repaired_or_accepted(cli, site, watcher, command, has_pay):
    page = document(f"<ul>{''.join(job(name, 100 + n) for n, name in enumerate(TRADES))}</ul>")
    site.serve("/", page)
    watcher.add(site.url(), "--items", "li.job", "--item-field", "pay=.pay")
    site.serve("/", page.replace("class=pay", "class=wage"))
    assert "no item has the field pay" in watcher.check()["err"]
    cli(command, "jobs")
    assert ("⟪pay: €100⟫" in watcher.check()["textContent"]) == has_pay
