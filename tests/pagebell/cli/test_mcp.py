"""The official MCP client against real processes, over both transports and on both stores."""

import json
import re
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.browser_worker.fetching import PUBLIC
from tests.pagebell.web.belongings import HOST
from tests.support.assistant import over_http, over_stdio
from tests.support.deployment import COMMAND, Deployment
from tests.support.site import Site
from tests.support.web import PASSWORD

pytestmark = pytest.mark.slow

WITH_A_PUBLIC_SITE = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[3])!r})
from pagebell.cli.main import main
from pagebell_core.addresses.policy import AddressPolicy
from tests.browser_worker.fetching import stand_in_policy
AddressPolicy.of = lambda _: stand_in_policy({ {HOST: [PUBLIC]}!r})
main()
"""
"""The `pagebell` command, for which one loopback address passes for a public one, as a member's must be."""


@pytest.fixture
def deployment(tmp_path):
    with Deployment(tmp_path) as made:
        yield made


def new_token(deployment, email, role="member"):
    subprocess.run(
        [*COMMAND, "users", "add", email, "--role", role],
        input=f"{PASSWORD}\n".encode(),
        env=deployment.environment(),
        capture_output=True,
        check=True,
    )
    return deployment.run("tokens", "add", email, "--name", "assistant").out.strip()


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("kind", ["sqlite", pytest.param("mongo", marks=pytest.mark.services)])
async def test_a_member_adds_a_task_and_reads_its_changes_and_another_cannot(
    request, tmp_path, kind, transport
):
    store = request.getfixturevalue("mongo_url") if kind == "mongo" else None
    command = [sys.executable, "-c", WITH_A_PUBLIC_SITE]
    with Site(PUBLIC) as site, Deployment(tmp_path, store=store) as deployment:
        new_token(deployment, "root@example.com", "admin")
        ann, bob = (new_token(deployment, f"{name}@example.com") for name in ("ann", "bob"))
        connect = partial(over_stdio, deployment, command=command)
        if transport == "http":
            log = deployment.start("run", command=command).wait_until_started().log
            connect = partial(over_http, re.search(r"the dashboard is at (\S+)", log)[1] + "mcp")
        async with connect(ann) as assistant:
            site.serve("/", "<p>The fee is 5.</p>")
            added = await assistant("add_task", pageURL=f"http://{HOST}:{site.port}/", name="fees")
            task = added["task"]["taskId"]
            assert (added["check"]["verdict"], added["text"]) == ("baseline", "The fee is 5.")
            site.serve("/", "<p>The fee is 7.</p>")
            assert (await assistant("check_task", task=task))["check"]["verdict"] == "changed"
            [change] = (await assistant("list_changes", since="1d"))["changes"]
            assert (change["task"]["id"], change["diff"]) == (task, ["- The fee is 5.", "+ The fee is 7."])
        async with connect(bob) as assistant:
            assert (await assistant("list_changes"))["changes"] == []
            for tool in ("get_task", "get_text", "list_changes", "remove_task"):
                assert (await assistant.error(tool, task=task))["code"] == "not_found"


async def test_a_token_is_read_at_each_call_and_a_wrong_one_is_not_the_operators(deployment):
    token = new_token(deployment, "root@example.com", "admin")
    async with over_stdio(deployment, token, ["--read-only"]) as assistant:
        assert "add_task" not in await assistant.tools()
        assert (await assistant("find_tasks"))["tasks"] == []
        deployment.run("tokens", "revoke", "root@example.com", "assistant")
        assert "revoked" in (await assistant.error("find_tasks"))["message"]
    for wrong in (token, ""):
        refused = deployment.run("mcp", token=wrong, expect=1)
        assert refused.out == "" and "PAGEBELL_TOKEN" in refused.err


@pytest.mark.parametrize("ending", ["end of input", "interrupt"])
def test_standard_output_holds_only_the_protocol(deployment, site, ending):
    site.serve("/", "<p>Größe</p>")
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    call = {"name": "add_task", "arguments": {"pageURL": site.url()}}
    environment = deployment.environment(log_level="debug") | {"LC_ALL": "C"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "mcp"], env=environment, bufsize=0, **pipes) as server:

        def send(**message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

        send(id=1, method="initialize", params=client)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "pagebell"
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params=call)
        answer = json.loads(server.stdout.readline())["result"]["structuredContent"]
        assert answer["untrusted"]["text"] == "Größe"
        assert any("`pagebell run`" in note for note in answer["notes"])
        server.stdin.close() if ending == "end of input" else server.send_signal(signal.SIGINT)
        assert server.stdout.read() == b""
    assert server.returncode == (0 if ending == "end of input" else -signal.SIGINT)


def test_the_sdk_loads_only_when_it_is_used():
    script = (
        "import sys, pagebell.web.app, pagebell.cli.main, pagebell.cli.roles; print('mcp' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
