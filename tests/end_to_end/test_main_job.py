"""From a task document to an email and a webhook, with every part real."""

import base64
import hashlib
from datetime import UTC, datetime

import pymongo
import pytest
from bson import ObjectId, json_util
from standardwebhooks import Webhook

from tests.support.deployment import Deployment
from tests.support.mail import MailServer
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.browser]

SECRET = "whsec_" + base64.b64encode(b"a key for tests, of thirty bytes").decode()
PAGE = """<h1>Jobs</h1><p id="news">Loading…</p>
<script>fetch("/news").then(answer => answer.text()).then(text => news.textContent = text)</script>"""
OWNER = ObjectId()


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


def example_task(site):
    site.serve("/", PAGE)
    site.serve("/news", "No openings", content_type="text/plain")
    site.serve("/hook", "")
    return {
        "_id": 1,
        "userId": OWNER,
        "createdTime": 1642470077306,
        "nextExecuteTime": 1642470077306,
        "endTime": datetime(2999, 1, 1, tzinfo=UTC),
        "cronSyntax": "*/3 * * * * *",
        "mode": "simp",
        "pageURL": site.url(),
        "cssSelector": "body",
        "extra": {
            "detectMode": "1",
            "detectWord": "招聘",
            "alertProvider": "nodemailer",
            "alertTarget": "",
            "alertDebounce": "",
            "alias": "招聘 board",
            "minLength": 0,
        },
        "workerId": None,
        "pptrId": None,
        "other": None,
        "notify": [site.url("/hook")],
    }


def change_the_page_and_expect_one_of_each(pagebell, site, mail):
    wait_for(lambda: any("baseline" in service.log for service in pagebell.services), 60, "the baseline")
    site.serve("/news", "One opening: baker", content_type="text/plain")

    def checked_twice_since_the_change():
        return "changed" in [row["verdict"] for row in pagebell.history(1)][:-2]

    # Each look at the history starts a process, so the cheap signs come first.
    wait_for(lambda: mail.messages and site.requests("/hook"), 90, "the alerts")
    fetches = len(site.requests("/news"))
    wait_for(lambda: len(site.requests("/news")) >= fetches + 2, 90, "two more fetches")
    wait_for(checked_twice_since_the_change, 90)
    assert [service.stop() for service in pagebell.services] == [0] * len(pagebell.services)

    [message], [request] = mail.messages, site.requests("/hook")
    assert (message["X-RcptTo"], "招聘 board" in message["Subject"]) == ("owner@example.com", True)
    assert "baker" in message.get_body(["html"]).get_content()
    body = Webhook(SECRET).verify(request.body, dict(request.headers))
    assert (body["type"], body["id"]) == ("page.changed", request.headers["webhook-id"])
    assert body["diff"] == {"added": ["One opening: baker"], "removed": ["No openings"]}
    rows = pagebell.history(1)
    assert [row["verdict"] for row in rows if row["verdict"] != "unchanged"] == ["baseline", "changed"]
    assert rows[0]["textHash"] == hashlib.sha256(b"Jobs\nNo openings").hexdigest()
    assert all(row["beginTime"] % 3000 == 0 for row in rows[1:])
    assert {(row["verdict"], row["engine"]) for row in rows[1:]} >= {
        ("changed", "browser"),
        ("unchanged", "http"),
    }


def test_four_roles_on_mongodb_and_rabbitmq(tmp_path, mongo_url, broker_url, prefix, site, mail):
    settings = {"store": mongo_url, "broker": broker_url, "prefix": prefix, "smtp": mail.url}
    with (
        Deployment(tmp_path, browser=None, webhook_secret=SECRET, **settings) as pagebell,
        pymongo.MongoClient(mongo_url) as client,
    ):
        pagebell.start("worker", store=None)
        pagebell.start_roles("scheduler", "saver", "notifier")
        database = client.get_default_database()
        database.user.insert_one({"_id": OWNER, "email": "owner@example.com"})
        database.task.insert_one(example_task(site))
        change_the_page_and_expect_one_of_each(pagebell, site, mail)
        row = database.taskHistory.find_one({"taskId": 1, "verdict": "changed"})
        assert (row["checked"], row["status"], type(row["finishTime"])) == (1, "success", datetime)


def test_one_process_on_sqlite(tmp_path, site, mail):
    task = example_task(site)
    task["extra"]["alertTarget"] = "owner@example.com"
    (tmp_path / "task.json").write_text(json_util.dumps(task))
    with Deployment(tmp_path, browser=None, webhook_secret=SECRET, smtp=mail.url) as pagebell:
        pagebell.start_roles("run")
        pagebell.run("import", "task.json")
        change_the_page_and_expect_one_of_each(pagebell, site, mail)
