"""Prices in `list`, `show` and CSV."""

import csv
import io
import json
import re

import pytest

import pagebell


@pytest.fixture
def shops(cli, site):
    flags = ("--price", "--selector", "b", "--engine", "http", "--tag", "lamp", "--when", "newLowest")
    flags += ("--when", "backInStock=true")
    for name, amounts in {"a": (90, 120), "b": (100,)}.items():
        cli("add", site.url(f"/{name}"), "--name", name, "--no-check", *flags)
        for amount in amounts:
            site.serve(f"/{name}", f"<h1>Lamp</h1><b>€{amount}</b><button>Add to cart</button>")
            cli("check", name)
    more = ("--tag", "x, y", "--set", "acceptStatus=[404]", "--word", "none", "--no-check")
    cli("add", site.url("/news"), "--name", "=news", *more)


def table(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_list_sorts_by_its_price_columns(cli, shops):
    lines = [re.split("  +", line)[1:5] for line in cli("list", "--sort", "price").out.splitlines()]
    assert lines[:3] == [
        ["Name", "Price", "Lowest", "Stock"],
        ["b", "100.00 EUR", "100.00 EUR", "in stock"],
        ["a", "120.00 EUR", "90.00 EUR", "in stock"],
    ]
    for order in ("lowest", "-price"):
        assert [task["extra"]["alias"] for task in cli.json("list", "--sort", order)] == ["a", "b", "=news"]
    assert "Price" not in cli("list", "--tag", "x, y").out
    assert "90.00 EUR, first seen" in cli("show", "a").out
    assert "use price, lowest or stock" in cli("list", "--sort", "colour", expect=1).err


def test_the_table_imports_as_the_same_tasks(cli, shops, tmp_path):
    text, before = cli("list", "--csv").out, cli.json("export", "-")
    assert [(row["currentPrice"], row["lowestPrice"]) for row in table(text) if row["name"] == "a"] == [
        ("120.00", "90.00")
    ]
    for task in cli.json("list"):
        cli("remove", task["_id"])
    (tmp_path / "tasks.csv").write_text(text)
    assert "has no effect" not in cli("import", str(tmp_path / "tasks.csv")).err
    assert cli.json("export", "-") == before


def test_the_json_has_the_prices_and_can_be_written_back(cli, shops, tmp_path):
    listed, before = cli.json("list", "--sort", "price"), cli.json("export", "-")
    prices = listed[1]["priceSummary"]
    assert prices.pop("lowestTime") == cli.json("history", "a")[0]["finishTime"]
    assert prices == {"current": 120, "currency": "EUR", "lowest": 90, "stock": "in stock"}
    assert (listed[1]["price"], "priceSummary" in listed[2]) == (True, False)
    with pagebell.Client(home=tmp_path / "copy") as copy:
        task = copy.add(listed[0]["pageURL"], fields=listed[0])
        assert "priceSummary" not in task.fields | copy.edit(task, fields=listed[0]).fields
    for task in listed:
        cli("remove", task["_id"])
    (tmp_path / "tasks.json").write_text(json.dumps(listed))
    cli("import", str(tmp_path / "tasks.json"))
    assert {*map(frozenset, cli.json("export", "-"))} == {*map(frozenset, before)}


def test_the_history_has_the_prices_as_of_each_check(cli, shops):
    cli("check", "a")
    rows = table(cli("export", "-", "--format", "csv", "--task", "a").out)
    assert [(row["currentPrice"], row["lowestPrice"]) for row in rows] == [
        ("90.00", "90.00"),
        *[("120.00", "90.00")] * 2,
    ]
    assert "currentPrice" not in cli("export", "-", "--format", "csv", "--task", "=news").out
