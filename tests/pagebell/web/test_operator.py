"""Without an account, only the operating-system user who runs Pagebell is its operator."""

import asyncio
import json
import os
import socket
import subprocess
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import httpx
import pytest

from browser_worker.browser.socks_proxy import SocksProxy
from browser_worker.network.access import NetworkAccess
from pagebell.operations.accounts.tokens import create_token
from pagebell_core import peers
from pagebell_core.peers import Peer
from tests.support.web import open_live, sqlite_only

OTHER_USER = 54321
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a process as another user")


@pytest.fixture(params=["kernel", "processes"])
def lookup(request, monkeypatch):
    """Both ways to find a socket's user. The second is the only one on macOS."""
    if request.param == "processes":
        monkeypatch.setattr(peers, "_NETLINK_SOCK_DIAG", 255)


async def curl(*arguments, user=None):
    command = ["curl", "--silent", "--max-time", "60", "--noproxy", "", *arguments]
    done = await asyncio.to_thread(
        subprocess.run, command, user=user, cwd="/", env={"PATH": os.defpath}, capture_output=True, text=True
    )
    return done.stdout


@as_root
@sqlite_only
async def test_another_user_cannot_have_a_preview_send_a_secret(store, site, lookup, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_KEY", "the operator's key")
    site.serve("/", "<p>Hello</p>")
    task = json.dumps({"pageURL": site.url("/"), "headers": {"X-Key": "${PAGEBELL_SECRET_KEY}"}})
    async with open_live(store, roles=()) as live:
        ask = [live.url("/api/v1/preview"), "-H", "Content-Type: application/json", "--data", task]
        error = json.loads(await curl(*ask, user=OTHER_USER))["error"]
        assert error["code"] == "unauthenticated" and "pagebell users add" in error["message"]
        page = await curl(live.url("/account"), "--location", "-H", "Accept: text/html", user=OTHER_USER)
        assert "operating-system user" in page and "<form" not in page
        assert json.loads(await curl(live.url("/api/v1/tasks"), user=OTHER_USER))["error"]
        assert site.requests() == []
        assert json.loads(await curl(*ask))["textContent"] == "Hello"


@as_root
@sqlite_only
async def test_another_user_gets_in_with_a_token(store):
    async with open_live(store, roles=()) as live:
        admin = await live.as_admin()
        _, secret = await create_token(admin.context, admin.user, "script")
        me = await curl(live.url("/api/v1/me"), "-H", f"Authorization: Bearer {secret}", user=OTHER_USER)
    assert json.loads(me)["role"] == "admin"


@sqlite_only
@pytest.mark.parametrize("header", ["Via", "X-Forwarded-Proto", "X-Forwarded-For"])
async def test_a_proxy_of_the_same_user_is_not_the_operator(store, header):
    async with open_live(store, roles=()) as live, httpx.AsyncClient(trust_env=False) as client:
        assert (await client.get(live.url("/api/v1/me"))).status_code == 200
        assert (await client.get(live.url("/api/v1/me"), headers={header: "127.0.0.1"})).status_code == 401


@as_root
async def test_the_browsers_proxy_serves_no_other_user(site, lookup):
    site.serve("/", "Hello")
    async with SocksProxy(NetworkAccess(), None) as proxy:
        ask = ["--socks5-hostname", urlsplit(proxy.url).netloc, site.url("/")]
        assert await curl(*ask, user=OTHER_USER) == ""
        assert site.requests() == []
        assert await curl(*ask) == "Hello"


@asynccontextmanager
async def accepted(listen, dial):
    """Yield a client's socket, and the server's view of it."""
    arrived = asyncio.Queue()
    try:
        server = await asyncio.start_server(lambda _, writer: arrived.put_nowait(writer), listen, 0)
        client = socket.create_connection((dial, server.sockets[0].getsockname()[1]))
    except OSError:
        pytest.skip("this machine has no IPv6")
    async with server:
        writer = await arrived.get()
        with client:
            yield client, Peer(writer.transport)
        writer.close()


@pytest.mark.parametrize("ends", [("127.0.0.1",) * 2, ("::1",) * 2, ("127.0.0.1", "::ffff:127.0.0.1")])
async def test_the_same_user_is_recognised(lookup, ends):
    async with accepted(*ends) as (_, peer):
        assert await peer.is_own_user()


async def test_a_peer_that_has_hung_up_is_nobody(lookup):
    """Linux reports a closed socket as root's, whoever had it."""
    async with accepted("127.0.0.1", "127.0.0.1") as (client, peer):
        client.close()
        assert not await peer.is_own_user()
