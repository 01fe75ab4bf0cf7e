"""A site of 200 pages through one round of edits, with every part real."""

import re
import threading

import pymongo
import pytest

from tests.support.deployment import Deployment
from tests.support.documentation_site import DocumentationSite
from tests.support.mail import MailServer
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

PAGES = 200
MAIL = "mailto:reader@example.com"
PATIENCE = 240


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture(params=["embedded", "fleet"])
def pagebell(request, tmp_path, mail):
    settings = {"smtp": mail.url, "lease": "3s"}
    if request.param == "fleet":
        names = {"store": "mongo_url", "broker": "broker_url", "prefix": "prefix"}
        settings |= {setting: request.getfixturevalue(name) for setting, name in names.items()}
    with Deployment(tmp_path, **settings) as deployment:
        yield deployment


def start(pagebell):
    fleet = ("scheduler", "worker", "worker", "saver", "saver", "notifier")
    return pagebell.start_roles(*(fleet if "broker" in pagebell.settings else ["run"]))


def add_site(pagebell, docs):
    """In a fleet, another program inserts the document."""
    docs.site.serve("/hook", "")
    task = {"_id": "docs", "pageURL": docs.url(), "site": True, "focus": "content", "every": "1d"}
    task["notify"] = [MAIL, docs.site.url("/hook")]
    if "store" not in pagebell.settings:
        pagebell.import_tasks([task])
        return
    with pymongo.MongoClient(pagebell.settings["store"]) as client:
        client.get_default_database().task.insert_one(task)


def wait_for_the_first_round(pagebell):
    verdict = f"the first round found {PAGES} pages"
    wait_for(lambda: any(verdict in service.log for service in pagebell.services), PATIENCE, verdict)


def edit(docs):
    docs.menu, docs.footer = "Handbooks", "Published by the platform team in autumn"
    docs.texts[17], docs.texts[120] = "This one has a faster cache.", "That one is deprecated."
    docs.add("new", linked_from=199)
    docs.remove(77)


def expect_exactly_the_four(pagebell, docs, mail):
    wait_for(lambda: mail.messages and len(docs.site.requests("/hook")) >= 4, PATIENCE, "the alerts")
    [row] = pagebell.run("check", "docs", "--json").json()
    assert row["verdict"] == "unchanged"

    [message] = mail.messages
    for part in ("plain", "html"):
        text = message.get_body([part]).get_content()
        assert set(re.findall(r"topic-(\w+)\.html", text)) == {"17", "120", "77", "new"}
        assert [word in text for word in ("faster", "deprecated", "Handbooks", "autumn")] == [1, 1, 0, 0]
    bodies = {body["id"]: body for request in docs.site.requests("/hook") if (body := request.json())}
    assert sorted((body["type"], body["task"]["pageURL"]) for body in bodies.values()) == [
        ("page.added", docs.url("new")),
        ("page.changed", docs.url(120)),
        ("page.changed", docs.url(17)),
        ("page.removed", docs.url(77)),
    ]
    assert len(pagebell.run("pages", "docs", "--status", "ok", "--json").json()) == PAGES
    assert len(pagebell.run("list", "--json").json()) == 1


@pytest.mark.parametrize("sitemap", [True, False], ids=["sitemap", "links"])
def test_one_mail_and_four_events(pagebell, site, mail, sitemap):
    docs = DocumentationSite(site, PAGES, sitemap, marked=sitemap)
    start(pagebell)
    add_site(pagebell, docs)
    wait_for_the_first_round(pagebell)
    edit(docs)
    pagebell.run("check", "docs")
    expect_exactly_the_four(pagebell, docs, mail)
    assert len(site.requests("/hook")) == 4


def kill_everything_at(pagebell, docs, name, begin):
    """Call `begin`, and kill every process while a worker waits for this page. Then start new ones."""
    asked, killed = threading.Event(), threading.Event()

    def stall(_):
        asked.set()
        killed.wait(PATIENCE)
        return docs.page(name)

    docs.site.handle(docs.path(name), stall)
    begin()
    assert asked.wait(PATIENCE)
    for service in pagebell.services:
        service.kill()
    killed.set()
    start(pagebell)


def test_processes_that_are_killed_during_discovery_lose_nothing(pagebell, site, mail):
    docs = DocumentationSite(site, PAGES, sitemap=False)
    start(pagebell)
    kill_everything_at(pagebell, docs, 30, lambda: add_site(pagebell, docs))
    wait_for_the_first_round(pagebell)
    edit(docs)
    kill_everything_at(pagebell, docs, 199, lambda: pagebell.start("check", "docs"))
    expect_exactly_the_four(pagebell, docs, mail)


def test_a_command_that_is_killed_leaves_its_round_to_the_next(tmp_path, site, mail):
    docs = DocumentationSite(site, 30, sitemap=False)
    with Deployment(tmp_path, smtp=mail.url, lease="3s") as pagebell:
        add_site(pagebell, docs)
        stalled = threading.Event()
        site.handle(docs.path(5), lambda _: stalled.wait(PATIENCE) and docs.page(5))
        command = pagebell.start("check", "--all")
        wait_for(lambda: site.requests(docs.path(5)), PATIENCE)
        command.kill()
        stalled.set()
        pagebell.run("check", "--all")
        reasons = [row["reason"] for row in pagebell.history("docs")]
    assert reasons == ["the first round found 30 pages", "30 pages, and none has changed"]
    assert (mail.messages, site.requests("/hook")) == ([], [])
