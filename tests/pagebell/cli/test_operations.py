"""dead-letters, status, doctor, filters and the drain flags, with no broker."""

import pytest

from tests.support.mail import MailServer


@pytest.fixture
def dead(cli, site):
    """Two tasks, each with an alert that its receiver refused for good."""
    site.serve("/", "one")
    for name in ("a", "b"):
        site.serve(f"/{name}", "", status=400)
        cli("add", site.url(), "--name", name, "--notify", site.url(f"/{name}"))
    site.serve("/", "two")
    assert "is a dead letter" in cli("check", "--all", expect=2).err


def test_a_dead_alert_is_listed_and_retried_under_its_id(cli, site, dead):
    [letter] = cli.json("dead-letters", "list", "--task", "a")
    assert (letter["kind"], letter["attempts"], letter["payload"]["type"]) == ("alert", 1, "page.changed")
    assert "answered 400" in cli("dead-letters", "list").out
    cli("dead-letters", "retry", expect=1)
    cli("dead-letters", "retry", "nothing", expect=1)
    site.serve("/a", "")
    assert cli.json("dead-letters", "retry", letter["id"][:20]) == {"retried": [letter["id"]]}
    assert [due["id"] for due in cli.json("notifier", "--dry-run")] == [letter["id"]]
    assert len(site.requests("/a")) == 1
    cli("notifier", "--max-items", 1)
    assert [request.headers["webhook-id"] for request in site.requests("/a")] == [letter["id"]] * 2


def test_a_drain_stops_at_its_limit_and_exits_2_when_an_item_failed(cli, site, dead):
    cli("dead-letters", "retry", "--all")
    cli("notifier", "--max-items", 1, expect=2)
    assert len(site.requests("/a") + site.requests("/b")) == 3


def test_status_exits_2_past_a_threshold(cli, dead):
    figures = cli.json("status", expect=2)["figures"]
    assert {name for name, figure in figures.items() if not figure["ok"]} == {
        "dead_letters",
        "failing_targets",
    }
    assert figures["checks_per_minute"]["value"] == round(4 / 15, 3)
    cli("status", "--threshold", "dead_letters=2", "--threshold", "failing_targets=2")
    cli("status", "--threshold", "nothing=2", expect=1)
    assert len(cli.json("dead-letters", "discard", "--search", "400")["discarded"]) == 2
    assert "No service is running" in cli("status", "--threshold", "failing_targets=2").err


def test_a_dry_run_of_the_scheduler_writes_nothing(cli, site):
    task = cli.json("add", site.url(), "--no-check", "--priority", "high", "--engine", "http")
    for _ in range(2):
        assert [(due["taskId"], due["queue"]) for due in cli.json("scheduler", "--dry-run")] == [
            (task["_id"], "checks.any.high")
        ]
    assert cli.json("list") == [task]


def test_doctor_names_the_part_that_fails(cli):
    with MailServer() as mail:
        cli.set(smtp=mail.url)
        assert [part["result"] for part in cli.json("doctor")] == ["ok", "unused", "unused", "ok"]
    cli.set(browser="/no/such/chromium")
    assert [part["result"] for part in cli.json("doctor", expect=2)] == ["ok", "unused", "failed", "failed"]


def test_editing_a_filter_set_edits_its_tasks_without_an_alert(cli, site):
    site.serve("/", "<p>Open at 9, seen 1 times</p><p class=ad>Buy</p>")
    assert "no set 'noise'" in cli("add", site.url(), "--filter-set", "noise", expect=1).err
    cli("filter-sets", "set", "noise", "--ignore", "(", expect=1)
    cli("filter-sets", "set", "noise", "--remove", ".ad")
    assert cli("preview", site.url(), "--filter-set", "noise").out == "Open at 9, seen 1 times\n"
    cli("add", site.url(), "--name", "n", "--filter-set", "noise")
    assert (
        "used by 1 task" in cli("filter-sets", "set", "noise", "--remove", ".ad", "--ignore", r", seen.*").out
    )
    site.serve("/", "<p>Open at 9, seen 2 times</p><p class=ad>Sell</p>")
    [row] = cli.json("check", "n")
    assert (row["verdict"], row["textContent"]) == ("unchanged", "Open at 9")
    assert "in use" in cli("filter-sets", "remove", "noise", expect=1).err
    cli("edit", "n", "--unset", "filter-set")
    cli("filter-sets", "remove", "noise")
    assert cli.json("filter-sets", "list") == []


def test_after_takes_a_name_and_refuses_a_cycle(cli, site):
    leader = cli.json("add", site.url(), "--no-check", "--name", "a")
    assert cli.json("add", site.url(), "--no-check", "--name", "b", "--after", "a")["after"] == leader["_id"]
    assert "is a cycle" in cli("edit", "a", "--after", "b", expect=1).err


def test_status_counts_every_role_of_a_fleet_that_is_down(cli, broker_url, prefix):
    cli.set(broker=broker_url, prefix=prefix)
    assert cli.json("status", expect=2)["figures"]["silent_roles"]["value"] == 4
