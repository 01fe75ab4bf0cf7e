"""Held alerts, through the command line and across a restart."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.deployment import Deployment
from tests.support.mail import MailServer
from tests.support.waiting import wait_for

YEARLY = ("--cron", "0 0 1 6 *")


def time_of_day(**offset):
    return (datetime.now(UTC) + timedelta(**offset)).strftime("%H:%M:%S")


def see(cli, site, *pages):
    for page in pages:
        site.serve("/", page)
        rows = cli.json("check", "--all")
    return rows[0]["reason"]


def diffs(site):
    return [
        (*body["diff"]["removed"], *body["diff"]["added"])
        for r in site.requests("/hook")
        if (body := r.json())
    ]


@pytest.fixture
def add(cli, site):
    site.serve("/", "a")
    site.serve("/hook", "")
    cli.set(timezone="UTC", notify=site.url("/hook"))
    return lambda name, *flags: cli("add", site.url(), "--name", name, *YEARLY, *flags)


def test_a_debounce_holds_later_changes_and_removing_the_task_sends_their_net_diff(cli, site, add):
    add("n", "--debounce", "1h")
    assert "held until" in see(cli, site, *"bcd")
    assert (diffs(site), "Held alerts" in cli("show", "n").out) == ([("a", "b")], True)
    cli("remove", "n")
    cli("notifier", "--max-items", 1)
    assert diffs(site) == [("a", "b"), ("b", "d")]
    assert "net result of 2 changes" in site.requests("/hook")[1].json()["reason"]


@pytest.mark.parametrize("how", ["snooze", "quiet hours"])
def test_alerts_wait_out_a_snooze_and_quiet_hours(cli, site, add, how):
    add("n")
    hours = f"{time_of_day(hours=-1)}-{time_of_day(hours=1)}"
    cli(*(("snooze", "n", "2h") if how == "snooze" else ("edit", "n", "--quiet-hours", hours)))
    see(cli, site, *"bc")
    assert diffs(site) == []
    cli(*(("snooze", "n", "off") if how == "snooze" else ("edit", "n", "--unset", "quiet-hours")))
    cli("check", "n")
    assert diffs(site) == [("a", "c")]


def test_without_a_service_the_next_check_sends_a_digest_that_is_due(cli, site, add, monkeypatch):
    monkeypatch.setattr("pagebell_core.alerting.holds.GATHER", 200)
    add("n", "--digest", time_of_day(hours=-1))
    see(cli, site, "b")
    due = datetime.now(UTC) + timedelta(seconds=1)
    cli("edit", "n", "--digest", due.strftime("%H:%M:%S"))
    wait_for(lambda: datetime.now(UTC) > due)
    cli("check", "n")
    assert [request.json()["type"] for request in site.requests("/hook")] == ["digest"]


@pytest.mark.slow
def test_a_service_that_starts_later_mails_one_digest_of_all_tasks(cli, site, add, tmp_path):
    for name in ("first", "second"):
        add(name, "--digest", time_of_day(hours=-1), "--notify", "mailto:me@example.com")
    see(cli, site, "b", "c <i>&lt;b&gt;</i>")
    soon = time_of_day(seconds=1)
    for name in ("first", "second"):
        cli("edit", name, "--digest", soon)
    with MailServer() as mail, Deployment(tmp_path, smtp=mail.url) as pagebell:
        pagebell.start_roles("run")
        [message] = wait_for(lambda: mail.messages, 60)
    assert message["Subject"] == "Pagebell: 2 changes"
    assert message.get_body(["plain"]).get_content().count("+ c <b>") == 2
    assert message.get_body(["html"]).get_content().count("&lt;b&gt;") == 2
