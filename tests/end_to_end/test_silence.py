"""A fleet whose connections go silent, or whose broker raises an alarm, says so and recovers."""

import re
import subprocess

import httpx
import psutil
import pytest

from pagebell_core.bus.rabbit.connection import Broker, close_quietly
from pagebell_core.clock import SECOND
from pagebell_core.store.mongo.database import connect
from scripts.local_services import RabbitMQ, running
from scripts.programs import programs
from tests.support.deployment import Deployment
from tests.support.relay import SilencingRelay
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.services]


def health_of(service):
    address = wait_for(lambda: re.search(r"address\W+([\d.:]+)", service.log), 60)[1]
    return lambda: httpx.get(f"http://{address}/healthz", timeout=30).json()["cause"]


def start_checking(pagebell, site):
    site.serve("/", "text")
    pagebell.import_tasks([{"pageURL": site.url(), "every": "1s", "engine": "http"}])
    service = pagebell.start("run").wait_until_started()
    wait_for(lambda: len(site.requests()) >= 2, 60)
    return service


def until_checks_go_on(site):
    """Three fetches take a scheduler, a worker and a saver. The drivers alone would take two minutes."""
    before = len(site.requests())
    wait_for(lambda: len(site.requests()) >= before + 3, 50)


@pytest.mark.parametrize(
    "chosen", [lambda link: True, lambda link: link.is_consumer], ids=["all", "consumers"]
)
def test_silent_connections_to_the_broker(tmp_path, site, broker_url, prefix, chosen):
    with (
        SilencingRelay(broker_url) as relay,
        Deployment(tmp_path, broker=relay.url, prefix=prefix, lease="9s") as pagebell,
    ):
        cause = health_of(start_checking(pagebell, site))
        assert cause() is None
        assert relay.silence(chosen)
        assert re.search("RabbitMQ|broker", cause())
        until_checks_go_on(site)
        wait_for(lambda: cause() is None)


@pytest.mark.parametrize("chosen", [lambda link: True, lambda link: not link.is_monitor], ids=["all", "pool"])
def test_silent_connections_to_the_store(tmp_path, site, mongo_url, chosen):
    with SilencingRelay(mongo_url) as relay, Deployment(tmp_path, store=relay.url, lease="9s") as pagebell:
        cause = health_of(start_checking(pagebell, site))
        assert cause() is None
        assert relay.silence(chosen)
        assert re.search("MongoDB|store", wait_for(cause))
        until_checks_go_on(site)
        wait_for(lambda: cause() is None)


@pytest.mark.parametrize("seconds", [6, 30, 600])
async def test_the_drivers_give_a_silent_connection_up_within_a_lease(broker_url, mongo_url, seconds):
    connection = await Broker(broker_url, "test", "auto", seconds * SECOND).connect()
    driver, client = connection.transport.connection, connect(mongo_url, seconds * SECOND).client
    try:
        heartbeat = driver.connection_tune.heartbeat
        assert 3 * heartbeat <= seconds  # RabbitMQ waits for up to three intervals.
        driver._Connection__last_frame_time -= seconds - heartbeat / 2
        assert driver.is_connection_was_stuck
        pool = client.options.pool_options
        assert pool.max_idle_time_seconds < pool.socket_timeout <= seconds
    finally:
        await close_quietly(connection)
        await client.close()


def control(rabbit, *arguments):
    environment = psutil.Process(rabbit.pids[-1]).environ()
    command = [programs().parent / "lib" / "rabbitmq" / "sbin" / "rabbitmqctl", *arguments]
    subprocess.run(command, env=environment, cwd=rabbit.folder, check=True, capture_output=True, timeout=120)


@pytest.mark.timeout(400)
def test_a_brokers_alarm_is_named_and_its_end_is_noticed(tmp_path, site):
    rabbit = RabbitMQ(tmp_path / "rabbitmq")
    alarms = {
        "memory alarm": ("set_vm_memory_high_watermark", "0.000001", "0.9"),
        "disk alarm": ("set_disk_free_limit", "1000000GB", "1MB"),
    }
    with running(rabbit), Deployment(tmp_path, broker=rabbit.url) as pagebell:
        cause = health_of(start_checking(pagebell, site))
        for alarm, (setting, raising, clearing) in alarms.items():
            control(rabbit, setting, raising)
            wait_for(lambda alarm=alarm: alarm in (cause() or ""), 60)
            assert alarm in " ".join(pagebell.run("status", "--json", expect=2).json()["problems"])
            assert alarm in pagebell.run("doctor", "--json", expect=2).json()[1]["detail"]
            control(rabbit, setting, clearing)
            wait_for(lambda: cause() is None, 60)
            until_checks_go_on(site)
