"""Running a fleet by hand: drains, priorities, health, metrics and memory."""

import json
import re
import socket

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.deployment import Deployment
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def fleet(tmp_path, mongo_url, broker_url, prefix):
    with Deployment(tmp_path, store=mongo_url, broker=broker_url, prefix=prefix) as deployment:
        yield deployment


def endpoint(service):
    return "http://" + wait_for(lambda: re.search(r"address\W+([\d.:]+)", service.log), 60)[1]


def test_a_backlog_is_drained_by_hand_with_high_ahead_of_low_and_low_not_starved(fleet, site):
    def tasks(priority):
        site.serve(f"/{priority}", "text")
        task = {"pageURL": site.url(f"/{priority}"), "priority": priority, "engine": "http", "every": "3000d"}
        return [task | {"_id": f"{priority}{number}"} for number in range(40)]

    fleet.import_tasks(tasks("low") + tasks("high"))
    fleet.run("scheduler", "--max-items", 80, "--batch", 10)
    assert fleet.run("status", "--json", expect=2).json()["figures"]["queue_depth"]["value"] == 80
    fleet.run("worker", "--max-items", 40, "--concurrency", 4)
    assert len(site.requests()) == 40
    assert 1 <= len(site.requests("/low")) < len(site.requests("/high"))
    fleet.run("saver", "--max-items", 1000)
    assert fleet.run("status", "--json", expect=2).json()["figures"]["checks_per_minute"]["value"] == round(
        40 / 15, 3
    )


@pytest.mark.browser
def test_doctor_passes_on_a_sound_fleet(fleet):
    parts = fleet.run("doctor", "--json", browser=None).json()
    assert [part["result"] for part in parts] == ["ok", "ok", "ok", "unused"]


def test_a_role_waits_for_its_services_and_says_so_without_their_passwords(tmp_path):
    with socket.socket() as closed, Deployment(tmp_path, listen="127.0.0.1:0", log_format="json") as pagebell:
        closed.bind(("127.0.0.1", 0))
        address = f"user:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        pagebell.settings |= {"broker": f"amqp://{address}/", "store": f"mongodb://{address}/db"}
        services = [pagebell.start(role) for role in ("worker", "saver")]
        assert "RabbitMQ" in pagebell.run("worker", "--max-seconds", 0.5, expect=1).err
        for service in services:
            answer = httpx.get(f"{endpoint(service)}/healthz", timeout=30)
            assert (answer.status_code, "hunter2" in answer.text) == (503, False)
            wait_for(lambda service=service: "waiting" in service.log)
            assert service.stop() == 0
            assert all(
                json.loads(line)["event"] and "hunter2" not in line for line in service.log.splitlines()
            )


def test_metrics_count_the_work_and_hold_every_name_that_the_example_rules_use(tmp_path, site, pytestconfig):
    site.serve("/", "text")
    with Deployment(tmp_path) as pagebell:
        address = endpoint(pagebell.start("run").wait_until_started())
        pagebell.run("add", site.url())

        def samples():
            families = text_string_to_metric_families(httpx.get(f"{address}/metrics", timeout=30).text)
            return {
                (s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples
            }

        wait_for(lambda: samples()["pagebell_items_total", "done", "saver"] == 1)
        assert httpx.get(f"{address}/healthz", timeout=30).json()["status"] == "ok"
        used = set(
            re.findall(r"pagebell_\w+", (pytestconfig.rootpath / "docs/prometheus-rules.yml").read_text())
        )
        assert len(used) > 5
        assert used <= {name for name, *_ in samples()}


def test_a_bloated_process_starts_anew_under_the_same_id(tmp_path):
    with Deployment(tmp_path, max_memory=1) as pagebell:
        service = pagebell.start("run")
        wait_for(lambda: service.log.count("started") >= 2, 60)
        assert (service.running, "PAGEBELL_MAX_MEMORY" in service.log, service.stop()) == (True, True, 0)
