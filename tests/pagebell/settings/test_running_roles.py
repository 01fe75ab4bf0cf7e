"""Real processes follow the stored settings without a restart."""

import pymongo
import pytest

from pagebell_core.clock import DAY, HOUR
from tests.pagebell.model.stand_in import ModelServer
from tests.support.deployment import Deployment
from tests.support.mail import MailServer
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


def test_every_role_of_a_fleet_follows(tmp_path, mongo_url, broker_url, prefix, site, plain):
    with MailServer() as gone:
        pass
    # With this delay, no mail goes out by merely being tried again.
    with Deployment(tmp_path, store=mongo_url, broker=broker_url, prefix=prefix, retry_delay="1h") as fleet:
        *_, notifier = fleet.start_roles()
        site.serve("/", "<p>one</p>")
        fleet.run("settings", "set", "notify=ann@example.com")
        fleet.run("add", site.url(), "--name", "shop")
        site.serve("/", "<p>two</p>")
        fleet.run("check", "shop", expect=None)
        wait_for(lambda: "no mail server is set" in notifier.log)

        fleet.run("settings", "set", f"smtp={gone.url}")
        wait_for(lambda: "the mail server cannot be used" in notifier.log)
        fleet.run("settings", "set", f"smtp={plain.url}", "mail_from=bell@example.com")
        [mail] = wait_for(lambda: plain.messages)
        assert (mail["From"], mail["X-RcptTo"]) == ("bell@example.com", "ann@example.com")
        assert mail["Subject"].startswith("shop")

        model = ModelServer(site)
        fleet.run("settings", "set", *(f"{name}={value}" for name, value in model.settings.items()))
        fleet.run(
            "edit", "shop", "--when", "about=kettle", "--set", "cronSyntax=0 12 1 7 *", "--unset", "timezone"
        )
        site.serve("/", "<p>a kettle</p>")
        fleet.run("check", "shop")
        assert model.requests[0].headers["Authorization"] == "Bearer sk-secret"

        fleet.run("settings", "set", "timezone=Asia/Tokyo")
        with pymongo.MongoClient(mongo_url) as client:
            tasks = client.get_default_database().task
            wait_for(lambda: tasks.find_one()["nextExecuteTime"] % DAY == 3 * HOUR)
