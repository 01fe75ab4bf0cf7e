"""Distill's export."""

import json

import pytest

from pagebell.importers.monitors import distill
from tests.support.peers import URL, assert_carried, assert_reported, only_entry, read


def export(*monitors):
    def written(monitor):
        nested = {key: json.dumps(value) for key, value in monitor.items() if isinstance(value, dict)}
        return {"name": "Menu", "uri": URL, "content_type": 2, "state": 40, **monitor, **nested}

    return json.dumps({"client": {"local": 1}, "data": [written(monitor) for monitor in monitors]})


def config(*includes, excludes=(), index=0, selection=None, **options):
    frame = {"index": index, "includes": includes, "excludes": excludes}
    return {"config": {"selections": [{"frames": [frame], **(selection or {})}], **options}}


def css(expression, **more):
    return {"type": "css", "expr": expression, **more}


def schedule(kind, **params):
    return {"schedule": {"type": kind, "params": params}}


def rule(*alternatives):
    rules = ["or", *(["and", *tests] for tests in alternatives)]
    return {"rule": {"version": "2.0.0", "config": json.dumps({"rules": rules})}}


def old_rule(kind, operand, content=1):
    test = {"type": 1, "contentType": content, "rule": {"type": kind, "params": {"input": operand}}}
    return {"rule": {"type": 2, "op": 1, "rules": [test]}}


@pytest.mark.parametrize(
    ("monitor", "fields"),
    [
        ({"tags": ["a", {"name": "b"}], "ts": "2030"}, {"tags": ["a", "b"], "paused": None, "when": None}),
        ({"state": 45}, {"paused": True}),
        (schedule("INTERVAL", interval=4447), {"every": "4447s"}),
        (schedule("INTERVAL", interval=2592000), {"every": None, "paused": True}),
        (schedule("RANDOM", min=60, max=180), {"every": "2m"}),
        (
            schedule("CRON", expr="0 9 * * 1", tz="Asia/Tokyo"),
            {"cronSyntax": "0 9 * * 1", "timezone": "Asia/Tokyo"},
        ),
        (config(selection={"dynamic": False, "delay": 2}), {"engine": "http", "steps": None}),
        (config(selection={"dynamic": True, "delay": 2}), {"engine": "browser", "steps": [{"wait": "2s"}]}),
        (
            config(css("a"), ignoreEmptyText=False, dataAttr="data"),
            {"allowMissing": True, "output": "source"},
        ),
        (config(css("a", fields=[{"type": "attribute", "name": "href"}])), {"cssSelector": "a::attr(href)"}),
        (config(regexp={"expr": "", "flags": "gim"}), {"extract": None}),
        (rule(), {"when": None}),
        (old_rule(9, 10), {"when": {"falls": "10%"}}),
    ],
)
def test_a_setting_carries_over(monitor, fields):
    assert_carried(only_entry(distill, export(monitor)), fields)


@pytest.mark.parametrize(
    ("monitor", "words", "pauses"),
    [
        (config({"type": "js", "expr": "document.body"}), "is not run", True),
        (config(css("a"), index=1), "inside a frame", True),
        (config(includeScript=True), "scripts and styles", True),
        ({"content_type": 9, "config": {"filters": {"included": [".a"]}}}, "'filters' of its config", True),
        ({"content_type": 10}, "kind of source", True),
        ({"macro": {"steps": []}}, "write it as steps", True),
        (schedule("LIVE"), "'LIVE' has no counterpart", True),
        (rule([["contains", "$old", "a"]]), "contains on $old", True),
        ({"actions": [{"type": 1}]}, "--notify", False),
        ({"novel": 1}, "'novel' is unknown", False),
    ],
)
def test_a_setting_is_reported(monitor, words, pauses):
    assert_reported(only_entry(distill, export(monitor)), words, pauses)


def test_the_text(moved):
    picks = config(css("h1"), css("ul"), excludes=[css(".ad")], regexp={"expr": r"(\d+) eur", "flags": "gi"})
    moved.take(export({"uri": moved.url, **picks}))
    page = "<p>1 EUR<h1>Now 2 EUR</h1><ul><li class=ad>3 EUR<li>Tea 4 EUR</ul>"
    assert moved.check(page)["textContent"] == "2 EUR\n4 EUR"


@pytest.mark.parametrize(
    ("conditions", "pages"),
    [
        (old_rule(2, "sale"), ["Sale 1", "!sale 2", "none"]),
        (old_rule(2, "cook", content=2), ["x", "!x|Cook", "x|Cook|y"]),
        (
            rule(
                [["has_num_lt", "$new", 5], ["not_contains", "$new", "gone"]],
                [["starts_with", "$new", "New"]],
            ),
            ["9", "4 gone", "!4", "!New 9", "9 New"],
        ),
    ],
)
def test_which_changes_alert(moved, conditions, pages):
    moved.take(export({"uri": moved.url, **conditions}))
    moved.assert_alerts(pages)


def test_a_malformed_monitor_is_one_refused_entry():
    (bad, good), _ = read(distill, export({"config": '{"selections": '}, {}))
    assert (bad.place, str(bad.content)) == ("monitor 1", "config is not JSON (line 1: expecting value)")
    assert good.content["pageURL"] == URL
