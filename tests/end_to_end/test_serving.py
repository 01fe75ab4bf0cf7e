"""`pagebell run` and `pagebell web` as servers."""

import re
import socket
import subprocess
import sys

import httpx
import pytest

from tests.support.deployment import COMMAND, Deployment
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


def test_run_prints_its_address_closes_at_the_first_account_and_stops_past_an_open_request(tmp_path):
    with Deployment(tmp_path) as pagebell, httpx.Client(timeout=60) as client:
        service = pagebell.start("run").wait_until_started()
        client.base_url = re.search(r"the dashboard is at (\S+)", service.log)[1]
        assert client.get("/account").status_code == 200
        adding = [*COMMAND, "users", "add", "ann@example.com"]
        subprocess.run(
            adding, input=b"a long password\n", env=pagebell.environment(), cwd=tmp_path, check=True
        )
        assert [client.get(path).status_code for path in ("/account", "/healthz", "/metrics")] == [
            401,
            200,
            200,
        ]
        assert client.get("/metrics", headers={"Host": "rebound.example"}).status_code == 403

        with socket.create_connection((client.base_url.host, client.base_url.port), 30) as stalled:
            stalled.sendall(
                b"POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\nExpect: 100-continue\r\n"
                b"Content-Type: application/x-www-form-urlencoded\r\n\r\n"
            )
            assert b"100 Continue" in stalled.recv(100)
            assert (service.stop(), "Traceback" in service.log) == (0, False)


def test_a_taken_port_ends_web_and_stops_no_check_of_run(tmp_path, site):
    site.serve("/", "text")
    with Deployment(tmp_path, listen=f"127.0.0.1:{site.port}") as pagebell:
        service = pagebell.start("run")
        assert "already in use; set another PAGEBELL_LISTEN" in pagebell.run("web", expect=1).err
        pagebell.import_tasks([{"pageURL": site.url()}])
        wait_for(lambda: "baseline" in service.log, 60)
        assert "the dashboard, /healthz and /metrics are not served" in service.log


@pytest.mark.parametrize("command", ["run", "web"])
def test_it_does_not_start_for_other_machines_without_an_account(tmp_path, command):
    refused = Deployment(tmp_path, url="https://example.com/bell").run(command, expect=1)
    assert ("pagebell users add" in refused.err, "started" in refused.err) == (True, False)


def test_a_role_does_not_import_the_dashboard():
    needless = {"fastapi", "pagebell.web", "rich"}
    look = f"import sys, pagebell.service.process; exit(len({needless} & {{*sys.modules}}))"
    subprocess.run([sys.executable, "-c", look], check=True)


def test_web_serves_a_fleet_by_itself(tmp_path, mongo_url, broker_url, prefix):
    with Deployment(tmp_path, store=mongo_url, broker=broker_url, prefix=prefix) as pagebell:
        service = pagebell.start("web").wait_until_started()
        address = re.search(r"the dashboard is at (\S+)", service.log)[1]
        assert httpx.get(f"{address}healthz", timeout=60).json() == {
            "status": "ok",
            "roles": ["web"],
            "cause": None,
        }
        assert httpx.get(f"{address}system", timeout=60).status_code == 200
        assert service.stop() == 0
