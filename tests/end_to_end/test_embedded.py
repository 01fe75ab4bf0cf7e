"""`pagebell run` and the commands beside it."""

import signal
import threading

import pytest

from tests.support.deployment import Deployment
from tests.support.site import Response
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def pagebell(tmp_path):
    with Deployment(tmp_path) as deployment:
        yield deployment


def test_a_live_service_answers_commands_and_refuses_a_second_one(pagebell, site):
    site.serve("/", "one")
    site.serve("/hook", "")
    service = pagebell.start("run", "--name", "home").wait_until_started()
    assert "already running" in pagebell.run("run", expect=1).err
    pagebell.run("add", site.url(), "--name", "n", "--cron", "0 0 1 1 *", "--notify", site.url("/hook"))
    site.serve("/", "two")
    [row] = pagebell.run("check", "n", "--json").json()
    assert (row["verdict"], row["pptrId"], len(site.requests("/hook"))) == ("changed", "home", 1)
    assert len(site.requests("/")) == 2
    service.kill()
    assert pagebell.run("check", "n", "--json").json()[0]["pptrId"] != "home"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_check_in_hand_finish(pagebell, site, how):
    answer = threading.Event()
    site.handle("/", lambda _: answer.wait(30) and Response("slow"))
    pagebell.run("add", site.url(), "--name", "n", "--no-check")
    [service] = pagebell.start_roles("run")
    wait_for(lambda: site.requests("/"))
    service.process.send_signal(how)
    wait_for(lambda: "stopping" in service.log)
    answer.set()
    assert service.process.wait(30) == 0
    assert [row["verdict"] for row in pagebell.history("n")] == ["baseline"]


def test_a_check_that_died_with_its_process_runs_after_a_restart(pagebell, site):
    answer = threading.Event()
    site.handle("/", lambda _: answer.wait(30) and Response("slow"))
    pagebell.run("add", site.url(), "--name", "n", "--no-check", "--cron", "0 0 1 1 *")
    [service] = pagebell.start_roles("run")
    wait_for(lambda: site.requests("/"))
    service.kill()
    answer.set()
    pagebell.start("run", lease="1h")
    [row] = wait_for(lambda: pagebell.history("n"))
    assert (row["sequence"], row["verdict"]) == (1, "baseline")
