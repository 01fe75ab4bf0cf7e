"""What a page takes for granted before its examples, and what its prose says has happened after them.

A scene is a generator: the page is followed at its `yield`.
"""

import json
from pathlib import Path

import pytest
from standardwebhooks import WebhookVerificationError

from pagebell_core.settings import load_settings
from tests.docs.reader import MONGO
from tests.pagebell.model.stand_in import ModelServer
from tests.support.peers import backup
from tests.support.waiting import wait_for


def _watch_the_news(reader, checks):
    reader.cli("add", reader.site.url("/news"), "--name", "news", "--selector", "main", "--remove", ".advert")
    for _ in range(checks - 1):
        reader.cli("check", "news")


def readme(reader):
    yield
    [alert] = reader.webhooks()
    assert "Harbour Street is closed until 28 March." in alert["diff"]["added"]


def recipes(reader):
    yield
    _, price, stock = (mail["Subject"] for mail in reader.mail.messages)
    assert ("199.00 USD" in price, "bolts: 4 → 5" in stock) == (True, True)
    [[job]] = [alert["details"]["added"] for alert in reader.webhooks()]
    assert (job["title"], job["link"]) == ("Cook", reader.site.url("/jobs/2"))
    assert reader.cli.json("history", "club")[-1]["textContent"] == "The regatta is on Sunday."


def rules(reader):
    _watch_the_news(reader, checks=4)
    yield


def noise(reader):
    _watch_the_news(reader, checks=4)
    yield
    assert [reader.cli.json("check", "news")[0]["verdict"] for _ in range(2)] == ["unchanged"] * 2


def alerts(reader):
    yield
    [signed] = [
        each for each in reader.site.requests("/hook") if b"Coffee" in each.body and b"499" in each.body
    ]
    read_alert, secret = reader.names["read_alert"], load_settings().webhook_secret
    assert read_alert(secret, signed.body, dict(signed.headers))["type"] == "page.changed"
    with pytest.raises(WebhookVerificationError):
        read_alert(secret, signed.body + b" ", dict(signed.headers))


def files(reader):
    yield
    assert "Nothing to change: 4 tasks" in reader.cli("apply", "all.yaml").out
    assert [task["_id"] for task in json.loads(Path("jobs.json").read_text())] == ["jobs"]


def moving(reader):
    Path("changedetection-backup.zip").write_bytes(backup({"url": reader.site.url()}))
    yield
    assert [task["pageURL"] for task in reader.cli.json("list")] == [reader.site.url()]


def mongodb(reader):
    reader.cli.set(store=reader.localised(MONGO))
    assert reader.service
    yield
    [mail] = wait_for(lambda: reader.mail.messages)
    assert (mail["X-RcptTo"], "baker" in mail["Subject"]) == ("ann@example.com", True)


def python(reader):
    yield
    assert (reader.names["first"].verdict, reader.names["change"].added[0]) == ("baseline", "Cook")
    assert reader.cli.json("list") == []


def fleet(reader):
    yield
    [row] = wait_for(lambda: reader.cli.json("history", "first"), 90)
    assert row["verdict"] == "baseline"


def runbook(reader):
    reader.cli("add", reader.site.url("/shop"), "--name", "coffee", "--notify", reader.site.url("/picky"))
    reader.cli("check", "coffee", expect=2)
    yield
    wait_for(lambda: len(reader.site.requests("/picky")) == 2, what="the retried alert")
    reader.cli.set(store=reader.localised(MONGO))
    assert [row["verdict"] for row in reader.cli.json("history", "coffee")] == ["baseline", "changed"]


def architecture(reader):
    yield
    assert [request.json()["to"] for request in reader.site.requests("/pager")] == ["42"]


def model(reader):
    reader.cli.set(**ModelServer(reader.site).settings)
    yield
    assert reader.cli.json("show", "jobs")["modelSummary"] is True


def empty(_):
    yield


SCENES = {
    f"{scene.__name__}.md": scene
    for scene in (recipes, rules, noise, alerts, files, moving, mongodb, python, fleet, runbook, architecture)
} | {"README.md": readme, "model.md": model}
