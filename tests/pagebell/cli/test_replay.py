"""replay: the past as it was, with other flags, adopted, and sent again."""

import json

import pytest

from pagebell_content.hashing import sha256
from pagebell_core.clock import to_iso
from tests.support.deployment import Deployment

CLOCK = r"Updated \d+ min ago"


def page(price=249, minutes=1, footer="Imprint"):
    return f"<main><p id=price>Price {price}</p><p class=age>Updated {minutes} min ago</p></main>{footer}"


def watch(cli, site, pages, *flags):
    site.serve("/hook", "")
    site.serve("/again", "")
    site.serve("/", pages[0])
    cli("add", site.url(), "--name", "n", "--engine", "http", "--notify", site.url("/hook"), *flags)
    for each in pages[1:]:
        site.serve("/", each)
        cli("check", "n", expect=None)


@pytest.fixture
def noisy(cli, site):
    """Three alerts, of which the second matters; then a check without a change."""
    watch(cli, site, [page(), page(minutes=2), page(199, 3), page(199, 4), page(199, 4)])


def column(rows, name):
    return [row[name] for row in rows]


def test_without_flags_it_gives_the_history_and_touches_nothing(cli, site, noisy):
    history, task, requests = cli.json("history", "n"), cli.json("show", "n"), site.requests()
    rows = cli.json("replay", "n")
    assert [{name: row[name] for name in was} for row, was in zip(rows, history, strict=True)] == history
    assert column(rows, "alerted") == [False, True, True, True, False]
    assert cli("replay", "n").out.endswith("Replayed 5 checks: 3 alerts, verdicts as recorded.\n")
    cli("replay", "n", "--ignore", CLOCK)
    assert (cli.json("history", "n"), cli.json("show", "n"), site.requests()) == (history, task, requests)


def test_other_flags_show_the_alerts_that_would_have_been_with_their_diffs(cli, noisy):
    shown = cli("replay", "n", "--ignore", CLOCK)
    assert shown.out.startswith("Check 3, ")
    summary = "3 alerts in 5 checks would have been 1."
    assert shown.out.splitlines()[1:] == ["- Price 249", "+ Price 199", "  Imprint", "", summary]
    assert shown.err == ""
    assert "unchanged (no alert any more, was changed)" in cli("replay", "n", "--ignore", CLOCK, "--all").out
    rows = cli.json("replay", "n", "--selector", "#price")
    assert column(rows, "verdict") == ["baseline", "unchanged", "changed", "unchanged", "unchanged"]
    assert (rows[2]["textContent"], rows[2]["textHash"]) == ("Price 199", sha256(b"Price 199"))
    assert rows[2]["diff"] == {"added": ["Price 199"], "removed": ["Price 249"]}
    assert (rows[1]["original"]["verdict"], rows[1]["original"]["alerted"]) == ("changed", True)
    for flags in (
        ["--remove", ".age"],
        ["--word", "199"],
        ["--when", "below=200"],
        ["--drop-lines", "Updated"],
        ["--set", "keepLines=Price"],
    ):
        rows = cli.json("replay", "n", *flags)
        assert column(rows, "alerted") == [False, False, True, False, False], flags
        assert not any(column(rows, "incomplete"))


def test_a_selector_that_matches_nothing_is_not_passed_off_as_quiet(cli, noisy):
    assert (
        "would have been 0, and 5 more checks would have failed" in cli("replay", "n", "--selector", "h1").out
    )
    row = cli.json("replay", "n", "--selector", "h1")[0]
    assert (row["status"], row["errorKind"], row["textHash"]) == ("error", "no_match", None)


def test_a_range_starts_from_the_state_of_its_time(cli, noisy):
    rows = cli.json("replay", "n", "--word", "199")
    since, until = to_iso(rows[2]["beginTime"]), rows[4]["beginTime"]
    assert cli.json("replay", "n", "--word", "199", "--since", since, "--until", until) == rows[2:4]
    assert cli.json("replay", "n", "--word", "199", "--since", rows[3]["beginTime"]) == rows[3:]
    assert len(cli.json("replay", "n", "--since", "7d")) == 5
    assert cli.json("replay", "n", "--until", "2001-01-01") == []
    assert cli("replay", "n", "--until", "1h").err == "No checks to replay.\n"


def test_save_adopts_the_flags(cli, site, noisy):
    assert "Saved" in cli("replay", "n", "--ignore", CLOCK, "--save").err
    assert cli.json("show", "n")["ignore"] == [CLOCK]
    site.serve("/", page(199, 9))
    assert cli.json("check", "n")[0]["verdict"] == "unchanged"
    assert column(cli.json("replay", "n"), "verdict") == column(cli.json("history", "n"), "verdict")
    assert cli.json("replay", "n", "--unset", "ignore")[-1]["verdict"] == "changed"


def test_a_wider_selector_is_incomplete_unless_the_task_keeps_its_pages(cli, site):
    pages = [page(), page(footer="Sale"), page(footer="Sale"), page(199, footer="Sale"), page(99)]
    watch(cli, site, pages, "--selector", "#price")
    shown = cli("replay", "n", "--unset", "selector")
    assert shown.out.endswith("would have been 2 (incomplete).\n") and "keepPages" in shown.err
    assert column(cli.json("replay", "n", "--selector", "body"), "incomplete") == [False, *[True] * 3, False]
    cli("remove", "n")
    watch(cli, site, pages, "--selector", "#price", "--set", "keepPages=true")
    shown = cli("replay", "n", "--unset", "selector")
    assert (shown.out.splitlines()[-1], shown.err) == ("2 alerts in 5 checks would have been 3.", "")


def test_a_check_whose_selector_failed_kept_no_page_for_another(cli, site):
    watch(cli, site, [page(), "<p>Sold out</p>"], "--selector", "#price")
    assert column(cli.json("replay", "n", "--selector", "p"), "incomplete") == [False, True]
    assert column(cli.json("replay", "n", "--ignore", "x"), "incomplete") == [False, False]


def test_send_delivers_the_past_in_order_marked_and_under_fresh_ids(cli, site, noisy):
    assert "Sent 3 of 3 alerts" in cli("replay", "n", "--send", site.url("/again")).err
    first, again = ([request.json() for request in site.requests(path)] for path in ("/hook", "/again"))
    for name in ("checkId", "sequence", "diff", "previous", "current", "timestamp"):
        assert column(again, name) == column(first, name)
    assert (column(first, "replay"), column(again, "replay")) == ([False] * 3, [True] * 3)
    cli.json("replay", "n", "--selector", "#price", "--send", site.url("/again"))
    *_, last = again = [request.json() for request in site.requests("/again")]
    assert (last["previous"]["textContent"], last["current"]["textContent"]) == ("Price 249", "Price 199")
    assert len(set(column(first + again, "id"))) == 7


def test_a_target_of_the_task_keeps_its_headers_and_gets_every_listed_alert(cli, site):
    watch(cli, site, [page(), page(199)])
    target = {"url": site.url("/again"), "headers": {"X-Team": "shop"}, "when": {"appears": "sale"}}
    cli("edit", "n", "--set", f"notify={json.dumps([target])}")
    cli("replay", "n", "--send", site.url("/again"))
    assert [request.headers["X-Team"] for request in site.requests("/again")] == ["shop"]


def test_replays_that_cannot_be_sent_wait_in_the_outbox_and_hold_up_no_live_alert(cli, site, noisy):
    site.serve("/hook", "", status=503)
    shown = cli("replay", "n", "--send", site.url("/hook")).err
    assert "Sent 0 of 3" in shown and "the receiver answered 503" in shown and "untried: 2 alerts" in shown
    site.serve("/hook", "")
    site.serve("/", page(99))
    cli("check", "n")
    assert [request.json()["replay"] for request in site.requests("/hook")[3:]] == [True, False]


def test_a_live_service_sends_the_replays(cli, site, tmp_path):
    site.serve("/", "We are hiring")
    site.serve("/again", "")
    cli("add", site.url(), "--name", "n", "--engine", "http")
    with Deployment(tmp_path) as pagebell:
        pagebell.start("run").wait_until_started()
        cli("replay", "n", "--word", "hiring", "--send", site.url("/again"))
        assert [request.json()["type"] for request in site.requests("/again")] == ["word.found"]


@pytest.mark.parametrize(
    ("flags", "sentence"),
    [
        (["--set", "pageURL=http://127.0.0.1:1/", "--save"], "another URL cannot be replayed"),
        (["--set", "method=POST"], "another way of fetching cannot be replayed"),
        (["--ignore", "("], "ignore"),
        (["--since", "soon"], "--since: 'soon' is not a time"),
        (["--since", "1d", "--until", "2d"], "--since is not before --until"),
        (["--save"], "there is nothing to save"),
        (["--send", "nowhere"], "'nowhere' is not a target"),
        (["--send", "pigeon:home"], "no provider named 'pigeon'"),
    ],
)
def test_bad_input_is_refused_in_one_sentence_before_any_output(cli, site, flags, sentence):
    cli("add", site.url(), "--name", "n", "--no-check")
    refused = cli("replay", "n", *flags, "--json", expect=1)
    assert sentence in refused.err and (refused.out, refused.err.count("\n")) == ("", 1)
