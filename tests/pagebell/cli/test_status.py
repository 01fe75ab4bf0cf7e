"""`status` never says that all is well, or that nothing runs, while something stops Pagebell's work."""

import shutil
import subprocess

import pytest

from pagebell.run_lock import run_lock
from pagebell.service.listener import ProcessMonitor
from pagebell_core.clock import MINUTE
from pagebell_core.records.target_status import TargetStatus
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from tests.support.deployment import COMMAND, Deployment
from tests.support.site import Response
from tests.support.web import web, web_settings  # noqa: F401


def test_a_target_that_refuses_an_alert_is_named_until_it_takes_one(cli, site):
    site.serve("/", "old")
    site.handle("/hook", lambda _: Response("down for repairs", 503))
    cli.set(retry_delay="1ms")
    cli("add", site.url(), "--name", "a", "--notify", site.url("/hook"))
    assert cli.json("status")["failingTargets"] == []
    site.serve("/", "new")
    cli("check", "a", expect=None)
    report = cli.json("status", expect=2)
    [target] = report["failingTargets"]
    assert not report["figures"]["failing_targets"]["ok"] and "503" in target["error"]
    assert "repairs" in cli("status", expect=2).out
    cli("status", "--threshold", "failing_targets=1")
    site.serve("/hook", "")
    cli("notifier", "--max-items", 1)
    assert cli.json("status")["failingTargets"] == []


async def test_system_the_api_and_the_metrics_count_a_members_failing_target(web):  # noqa: F811
    assert "keeping up" in (await web.client.get("/system")).text
    since = web.clock() - MINUTE
    fields = {"target_key": "k", "label": "mailto:ann@example.com", "member": "s:ann", "since": since}
    await web.store.targets.save([TargetStatus(id="a", error="550 <b>quota</b>", paused=True, **fields)])
    page = (await web.client.get("/system")).text
    assert "keeping up" not in page and "550 &lt;b&gt;quota" in page
    report = (await web.client.get("/api/v1/status")).json()
    assert (report["ok"], report["failingTargets"][0]["status"]) == (False, "paused")
    metrics = await ProcessMonitor({"notifier": RoleLoop()}, web.bus, web.context).metrics()
    values = {metric.name: metric.samples[0].value for metric in metrics}
    assert (values["pagebell_failing_targets"], values["pagebell_target_failing_seconds"]) == (1, 60)


def test_a_service_that_records_no_heartbeat_is_not_taken_for_none(cli, tmp_path):
    with run_lock(Settings(home=tmp_path / "home")):
        report = cli("status", expect=2)
    assert "records no heartbeat" in report.err and "No service" not in report.err
    assert "No service is running" in cli("status").err


@pytest.mark.slow
def test_a_full_disk_is_named(tmp_path):
    """The disk is a small one in memory, which only these commands can see."""
    alone = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mkdir -p home && mount -t tmpfs -o size=8m tmpfs home"
    if (
        not shutil.which("unshare")
        or subprocess.run([*alone, mount], cwd=tmp_path, capture_output=True).returncode
    ):
        pytest.skip("this machine mounts no disk for a test")
    script = f"""{mount}
        try() {{ "$@" > out 2>&1; echo "$? $(tr -s ' \\n' ' ' < out | grep -c 'is full')"; }}
        try "$@" status
        head -c 7300000 /dev/zero > home/ballast
        try "$@" status
        try "$@" doctor
        cat /dev/zero >> home/ballast
        try "$@" status
        rm home/ballast
        try "$@" status
    """
    environment = Deployment(tmp_path).environment()
    done = subprocess.run(
        [*alone, script, "sh", *COMMAND], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    # With no byte left, SQLite cannot even open a store that no other process has open.
    assert done.stdout.splitlines() == ["0 0", "2 1", "2 1", "1 1", "0 0"]
