"""The policy at connect time. Every address here is loopback; a stand-in says which is public."""

import contextlib
from dataclasses import replace
from ipaddress import ip_network

import pytest

from browser_worker.network.access import NetworkAccess
from notifier.provider import Message
from notifier.providers.webhook import WebhookProvider
from pagebell_core.errors import CheckError, DeliveryError
from pagebell_core.task.target import Target
from tests.browser_worker.fetching import LINK_LOCAL, PUBLIC, open_runner, redirect, stand_in_policy
from tests.browser_worker.servers import Relay, raw_server
from tests.support.site import Site

PRIVATE = "127.0.0.1"


@pytest.mark.parametrize("host", [PRIVATE, "localhost", "127.1", "2130706433", "0x7f000001", "lan.test"])
async def test_a_public_page_cannot_redirect_to_a_private_one(site, public_site, host):
    site.serve("/", "inside")
    url = f"http://{host}:{site.port}/"
    redirect(public_site, "/", url)
    async with open_runner({"lan.test": [PRIVATE]}) as runner:
        # This leaves an open connection in the pool.
        assert await runner.text(url) == "inside"
        assert (await runner.failure(public_site.url())).kind == "address"
        assert (await runner.failure(url, trusted=False)).kind == "address"
    assert len(site.requests()) == 1


async def test_a_private_page_may_redirect_to_a_public_one(runner, site, public_site):
    public_site.serve("/", "outside")
    redirect(site, "/", public_site.url())
    assert await runner.text(site.url()) == "outside"
    assert await runner.text(public_site.url(), trusted=False) == "outside"


async def test_a_name_that_turns_private_before_the_connection_is_refused(site):
    async with open_runner({"turn.test": [PUBLIC, PRIVATE]}) as runner:
        failure = await runner.failure(f"http://turn.test:{site.port}/")
    assert (failure.kind, site.requests()) == ("address", [])


async def test_a_name_that_turns_public_does_not_get_its_private_connection(site):
    site.serve("/", "inside")
    async with open_runner({"turn.test": [PRIVATE, PRIVATE, PUBLIC]}) as runner:
        url = f"http://turn.test:{site.port}/"
        assert await runner.text(url) == "inside"
        await runner.failure(url, trusted=False)
    assert len(site.requests()) == 1


async def test_link_local_is_reached_only_where_listed(runner):
    with Site(LINK_LOCAL) as site:
        site.serve("/", "device")
        assert (await runner.failure(site.url())).kind == "address"
        async with open_runner(allow=(ip_network(LINK_LOCAL),)) as allowing:
            assert await allowing.text(site.url()) == "device"


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_is_no_way_round(runner, site, scheme):
    redirect(site, "/", "http://localhost/admin")
    async with raw_server(relay := Relay(site)) as port:
        proxy = f"{scheme}://{PRIVATE}:{port}"
        assert (await runner.failure("http://shop.test/", proxy=proxy, trusted=False)).kind == "address"
        assert relay.asked == []
        assert (await runner.failure("http://shop.test/", proxy=proxy)).kind == "address"
    assert [seen.path for seen in site.requests()] == ["/"]


@pytest.mark.parametrize("scheme", [None, "http", "socks5"])
async def test_the_browsers_connections_pass_the_same_guard(site, public_site, scheme):
    public_site.serve("/", "outside")
    access = NetworkAccess(policy=stand_in_policy({"web.test": [PUBLIC]}))
    async with raw_server(Relay(public_site)) as port:
        proxy = scheme and f"{scheme}://{PRIVATE}:{port}"
        reader, writer = await access.connect("web.test", public_site.port, access.proxy(proxy))
        with contextlib.closing(writer):
            writer.write(b"GET / HTTP/1.0\r\n\r\n")
            assert (await reader.read()).endswith(b"outside")
        with pytest.raises(CheckError, match="started at a public one"):
            await access.connect(PRIVATE, site.port, access.proxy(proxy))


async def test_a_members_webhook_reaches_public_addresses_only(site, public_site):
    site.serve("/", "")
    public_site.serve("/", "")
    own = Message(id="1", thread="t", subject="", text="", html="", payload={})
    members = replace(own, trusted=False)
    policy = stand_in_policy({"lan.test": [PRIVATE], "web.test": [PUBLIC]})
    inside, outside = (
        Target(url=f"http://lan.test:{site.port}/"),
        Target(url=f"http://web.test:{public_site.port}/"),
    )
    async with contextlib.aclosing(WebhookProvider(None, policy)) as provider:
        await provider.send(inside, own)
        await provider.send(outside, members)
        with pytest.raises(DeliveryError, match="private address") as refused:
            await provider.send(inside, members)
    assert (refused.value.retry, len(site.requests())) == ("invalid", 1)
    assert public_site.requests()[0].headers["Host"] == f"web.test:{public_site.port}"
