"""Bursts and paused targets in `check`, with no service running."""

import json
from pathlib import Path

import pytest

from tests.support.mail import MailServer


@pytest.fixture(params=["sqlite", "mongo"])
def mail(request, cli):
    if request.param == "mongo":
        cli.set(store=request.getfixturevalue("mongo_url"))
    with MailServer() as server:
        cli.set(smtp=server.url, site_rate="0")
        yield server


def watch(cli, site, *targets):
    tasks = [{"pageURL": site.url(f"/{n}"), "engine": "http", "notify": targets} for n in range(12)]
    Path("tasks.json").write_text(json.dumps(tasks))
    cli("import", "tasks.json")
    check(cli, site, "first")


def check(cli, site, footer):
    for number in range(12):
        site.serve(f"/{number}", f"<p>Page {number}</p><p>{footer}</p>")
    return cli("check", "--all")


def test_each_check_of_many_pages_sends_one_mail_and_leaves_nothing(cli, site, mail):
    site.serve("/hook", "")
    watch(cli, site, "mailto:reader@example.com", site.url("/hook"))
    assert [check(cli, site, footer).err for footer in ("second", "third")] == ["", ""]
    assert [message["Subject"] for message in mail.messages] == ["Pagebell: 12 changes"] * 2
    assert len(site.requests("/hook")) == 24


def test_a_check_reports_a_refusing_target_and_the_next_one_probes_it(cli, site, mail):
    site.serve("/hook", "token_revoked", status=401)
    watch(cli, site, "mailto:reader@example.com", site.url("/hook"))
    assert "token_revoked" in check(cli, site, "second").err
    assert sum("is paused" in message["Subject"] for message in mail.messages) == 1
    refused = len(site.requests("/hook"))
    site.serve("/hook", "")
    assert check(cli, site, "second").err == ""
    assert len(site.requests("/hook")) == refused + 12
    assert "takes alerts again" in mail.messages[-1]["Subject"]
