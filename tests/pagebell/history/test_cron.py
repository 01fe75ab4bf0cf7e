"""`check --due --changes-only`, with no service, on both stores."""

import time

from pagebell.run_lock import cron_lock
from pagebell_core.settings import load_settings

CRON = ("check", "--due", "--changes-only")


def watch(cli, site, name, *flags, every="1s"):
    site.serve(f"/{name}", f"<p>{name} one</p>")
    cli("add", site.url(f"/{name}"), "--name", name, "--every", every, "--engine", "http", *flags)


def until(condition):
    deadline = time.monotonic() + 30
    while not (outcome := condition()):
        assert time.monotonic() < deadline
    return outcome


def verdicts(cli, name):
    return [row["verdict"] for row in cli.json("history", name)]


def test_only_what_is_due_is_checked_and_only_news_is_printed(cli, site):
    watch(cli, site, "often")
    watch(cli, site, "yearly", every="3660d")
    watch(cli, site, "paused")
    cli("pause", "paused")

    def is_confirmed():
        outcome = cli(*CRON)
        assert (outcome.out, outcome.err) == ("", "")
        return "unchanged" in verdicts(cli, "often")

    until(is_confirmed)
    for name in ("often", "yearly", "paused"):
        site.serve(f"/{name}", "<p>two</p>")
    assert until(lambda: cli(*CRON).out).splitlines()[1:] == ["1 line changed", "- often one", "+ two", ""]
    assert verdicts(cli, "yearly") == verdicts(cli, "paused") == ["baseline"]
    site.serve("/often", "gone", status=404)
    assert "often: the check failed" in until(lambda: cli(*CRON, expect=None).err)


def test_retention_runs_and_leaves_the_confirmations(cli, site):
    watch(cli, site, "page", every="3660d")
    for _ in range(3):
        cli("check", "page")
    cli.set(keep_unchanged="1s")
    until(lambda: cli(*CRON) and verdicts(cli, "page") == ["baseline"])
    assert cli.json("text", "page")["confirmed"]["count"] == 3
    assert "3 unchanged checks" in cli("history", "page").err


def test_a_held_alert_goes_out_though_its_task_is_not_due(cli, site):
    site.serve("/hook", "")
    watch(cli, site, "page", "--notify", site.url("/hook"), "--debounce", "3s", every="3660d")
    for text in ("two", "three"):
        site.serve("/page", f"<p>{text}</p>")
        cli("check", "page")
    until(lambda: cli(*CRON).out == "" and len(site.requests("/hook")) == 2)
    assert len(verdicts(cli, "page")) == 3


def test_a_run_leaves_its_tasks_to_an_earlier_one_that_has_not_ended(cli, site, tmp_path):
    site.serve("/page", "<p>one</p>")
    (tmp_path / "tasks.yaml").write_text(f"- {{_id: page, pageURL: '{site.url('/page')}', engine: http}}")
    cli("apply", "tasks.yaml")
    with cron_lock(load_settings(), [None, None]):
        assert "still running" in cli("check", "--due").err
    assert verdicts(cli, "page") == []
    cli(*CRON)
    assert verdicts(cli, "page") == ["baseline"]


def test_a_site_prints_the_diffs_of_its_pages_which_its_filters_find_too(cli, site):
    site.serve("/docs/", '<main><p>Welcome</p><a href="/docs/a">A</a></main>')
    site.serve("/docs/a", "<main><p>The old terms</p></main>")
    cli("add", site.url("/docs/"), "--site", "--name", "manual", "--tag", "t", "--engine", "http")
    site.serve("/docs/a", "<main><p>The new terms</p></main>")
    assert "+ The new terms" in cli("check", "--tag", "t", "--changes-only").out
    for flag in (("--site", "manual"), ("--task", "manual"), ("--tag", "t"), ("--site", "127.0.0.1")):
        [change] = cli.json("changes", *flag, "--search", "new terms")
        assert change["task"]["pageURL"] == site.url("/docs/a")
    assert cli("text", site.url("/docs/a")).out == "The new terms\n"
    assert "name one" in cli("text", "manual", expect=1).err


def test_the_words_of_a_page_are_found_when_it_joins_a_site_and_when_it_leaves(cli, site):
    site.serve("/docs/", '<main><p>Welcome</p><a href="/docs/a">A</a></main>')
    cli("add", site.url("/docs/"), "--site", "--name", "manual", "--engine", "http")
    site.serve("/docs/a", "<main><p>Binding arbitration</p></main>")
    assert f"+ {site.url('/docs/a')}" in cli("check", "manual", "--changes-only").out
    site.serve("/docs/a", "gone", status=404)
    cli("check", "manual")
    assert [each["match"] for each in cli.json("changes", "--search", "arbitration")] == ["removed", "added"]
    assert "+ Binding arbitration" in cli("changes", "--search", "arbitration").out


def test_a_change_that_the_rule_refuses_is_not_printed(cli, site):
    watch(cli, site, "page", "--when", "appears=sale", every="3660d")
    site.serve("/page", "<p>two</p>")
    assert cli("check", "page", "--changes-only").out == ""
    site.serve("/page", "<p>sale</p>")
    assert "+ sale" in cli("check", "page", "--changes-only").out
    assert len(cli.json("changes")) == 2


def test_an_alert_that_waits_for_its_digest_is_no_failure(cli, site):
    watch(cli, site, "page", "--notify", site.url("/hook"), "--digest", "0 8 29 2 *", every="3660d")
    site.serve("/page", "<p>two</p>")
    assert cli("check", "page", "--changes-only").err == ""
    outcome = cli("check", "page", "--changes-only")
    assert (outcome.out, outcome.err) == ("", "")
