"""preview, check, history and diff, with no service running."""

import io
import time

from rich.console import Console

from pagebell.cli.output import print_table
from pagebell_content.hashing import sha256


def watch(cli, site, *flags):
    site.serve("/", "<p>Price 249</p><p>In stock</p>")
    site.serve("/hook", "")
    cli("add", site.url(), "--name", "n", "--notify", site.url("/hook"), *flags)
    site.serve("/", "<p>Price 199</p><p>In stock</p>")


def test_preview_shows_the_text_and_stores_nothing(cli, site, tmp_path):
    site.serve("/", "<p>Open, updated 5 min ago</p><div>Other</div>")
    assert cli("preview", site.url(), "--selector", "p", "--ignore", r", updated \d+ min ago").out == "Open\n"
    assert "404" in cli("preview", site.url("/gone"), expect=2).err
    assert not (tmp_path / "home").exists()


def test_check_sends_the_alert_before_it_returns_and_history_and_diff_show_it(cli, site):
    watch(cli, site)
    changed = cli("check", "n")
    assert ("+ Price 199" in changed.out, changed.err) == (True, f"Sent the alert to {site.url('/hook')}\n")
    assert len(site.requests("/hook")) == 1
    assert cli("check", "n").err == ""
    rows = cli.json("history", "n")
    assert [row["verdict"] for row in rows] == ["baseline", "changed", "unchanged"]
    assert all(row["textHash"] == sha256(row["textContent"].encode()) for row in rows)
    assert cli.json("history", "n", "--limit", 1) == rows[-1:]
    assert cli("diff", "n").out.splitlines()[1:] == ["- Price 249", "+ Price 199", "  In stock"]
    assert cli.json("diff", "n", "--check", 2)["diff"] == {"added": ["Price 199"], "removed": ["Price 249"]}
    cli("diff", "n", "--check", 3, expect=1)


def test_check_touches_only_its_tasks_tries_once_and_exits_2_when_some_fail(cli, site):
    watch(cli, site)
    site.serve("/down", "", status=503)
    cli("add", site.url("/down"), "--no-check", "--name", "down")
    cli("check", "n")
    assert site.requests("/down") == []
    assert [row["verdict"] for row in cli.json("check", "--all", expect=2)] == ["unchanged", "failed"]
    assert len(site.requests("/down")) == 1
    cli("check", expect=1)


def test_an_alert_that_could_not_be_sent_goes_out_with_a_later_check(cli, site):
    cli.set(retry_delay="1ms")
    watch(cli, site)
    site.serve("/hook", "", status=503)
    assert "waits in the outbox: the receiver answered 503" in cli("check", "n").err
    site.serve("/hook", "")
    assert cli("check", "n").err == ""
    assert len({request.headers["webhook-id"] for request in site.requests("/hook")}) == 1
    assert "was sent" in cli("show", "n").out


def test_default_targets_serve_tasks_that_name_none(cli, site):
    cli.set(notify=site.url("/hook"))
    site.serve("/hook", "")
    site.serve("/", "We are HIRING")
    assert cli("add", site.url(), "--word", "hiring").err == ""
    assert [request.json()["type"] for request in site.requests("/hook")] == ["word.found"]


def test_commands_work_on_mongodb_without_a_broker(cli, site, mongo_url):
    cli.set(store=mongo_url)
    watch(cli, site)
    assert [row["verdict"] for row in cli.json("check", "n")] == ["changed"]
    assert len(site.requests("/hook")) == 1


def test_check_does_not_wait_for_a_digest_that_is_due_later(cli, site, monkeypatch):
    monkeypatch.setattr("pagebell.operations.checks.requests.IDLE_TIMEOUT_SECONDS", 30)
    site.serve("/hook", "")
    cli("add", site.url("/gone"), "--notify", site.url("/hook"), "--digest", "08:00", expect=2)
    cli("check", "--all", expect=2)
    started = time.monotonic()
    cli("check", "--all", expect=2)
    assert time.monotonic() - started < 20
    assert site.requests("/hook") == []


def test_a_narrow_terminal_shows_the_whole_reason(capsys, monkeypatch):
    monkeypatch.setattr("pagebell.cli.output.console", lambda: Console(width=30))
    print_table(("Task", "Reason"), [("shop", "the server answered 404 Not Found")], wrap=True)
    assert capsys.readouterr().out.splitlines()[1:] == ["shop  the server answered 404", "      Not Found"]


def test_text_that_the_locale_cannot_write_is_no_crash(cli, site, monkeypatch):
    site.serve("/", "<p>Café</p>")
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
        cli("add", site.url())
    assert b"Caf?" in out.buffer.getvalue()


def test_a_site_that_asked_for_a_pause_is_left_alone_and_others_are_not(cli, site):
    site.serve("/", "", status=429, headers={"Retry-After": "600"})
    cli("add", site.url(), "--name", "busy", expect=2)
    assert "127.0.0.1 has asked for a pause, which ends in" in cli("check", "busy", expect=2).err
    second = cli("add", site.url("/second"), "--json")
    assert ("the next check waits" in second.err, "nextExecuteTime" in second.json()) == (True, False)
    assert len(site.requests()) == 1
    site.serve("/other", "text")
    cli("add", f"http://localhost:{site.port}/other")
    assert [row["verdict"] for row in cli.json("check", "--all", expect=2)] == ["unchanged"]
