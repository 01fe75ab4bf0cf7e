"""The policy as pure functions. Nothing here opens a connection."""

import asyncio
from ipaddress import ip_address, ip_network

import pytest

from pagebell_core.addresses.policy import AddressPolicy, RefusedAddressError
from pagebell_core.addresses.resolver import Resolver
from pagebell_core.addresses.zones import literal, zone_of
from pagebell_core.settings import Settings

ZONES = {
    "public": "93.184.216.34 2606:4700::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822",
    "private": "127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 :: ::1 fd12::1 "
    "fec0::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::80ff:fffe",
    "link-local": "169.254.7.7 fe80::1 fe80::1%lo ::ffff:169.254.7.7 2002:a9fe:707:: fd00:ec2::7",
    "unusable": "224.0.0.1 239.1.1.1 240.0.0.1 255.255.255.255 ff0e::1 ::ffff:224.0.0.1",
}
NAMES = {"web.test": "93.184.216.34", "lan.test": "10.0.0.1", "both.test": "10.0.0.1 93.184.216.34"}


async def lookup(name):
    return [ip_address(address) for address in NAMES[name].split()]


def guard(trusted=True, **options):
    return AddressPolicy(resolver=Resolver(lookup), **options).guard(trusted)


@pytest.mark.parametrize("zone", ZONES)
def test_an_address_is_judged_by_where_it_leads(zone):
    addresses = ZONES[zone].split()
    assert {each: zone_of(ip_address(each)) for each in addresses} == dict.fromkeys(addresses, zone)


@pytest.mark.parametrize("host", ["127.1", "2130706433", "0x7f000001", "0177.0.0.1", "127.0.0.1."])
def test_odd_spellings_are_addresses(host):
    assert literal(host) == ip_address("127.0.0.1")


@pytest.mark.parametrize("host", ["example.com", "1.example", "cafe", "127.0.0.1 x", ""])
def test_names_are_not(host):
    assert literal(host) is None


async def test_a_check_that_starts_in_private_may_go_anywhere():
    check = guard()
    zones = [(await check.admit(host)).zone for host in ("localhost", "web.test", "lan.test")]
    assert zones == ["private", "public", "private"]


@pytest.mark.parametrize("host", ["lan.test", "app.localhost", "0x7f.1", "::ffff:10.0.0.1"])
async def test_a_check_that_starts_in_public_stays_there(host):
    check = guard()
    await check.admit("web.test")
    with pytest.raises(RefusedAddressError, match="started at a public one"):
        await check.admit(host)


async def test_a_name_in_both_zones_is_reached_only_in_public():
    assert (await guard().admit("both.test")).addresses == (ip_address("93.184.216.34"),)
    with pytest.raises(RefusedAddressError):
        await guard().admit_behind_proxy("both.test", look_up=True)


@pytest.mark.parametrize(
    ("trusted", "addresses", "cause"),
    [(False, "auto", "operator's own"), (True, "public", "PAGEBELL_ADDRESSES")],
)
async def test_some_tasks_and_their_proxies_reach_public_addresses_only(trusted, addresses, cause):
    check = AddressPolicy.of(Settings(addresses=addresses, allow="169.254.7.0/24")).guard(trusted)
    for admit in (check.admit, check.admit_proxy):
        for host in ("10.0.0.1", "169.254.7.7"):
            with pytest.raises(RefusedAddressError, match=cause):
                await admit(host)


async def test_link_local_needs_the_allow_list():
    check = guard(allow=(ip_network("169.254.7.0/24"),))
    assert (await check.admit("169.254.7.7")).zone == "private"
    with pytest.raises(RefusedAddressError, match="PAGEBELL_ALLOW"):
        await check.admit("169.254.8.8")


async def test_checks_share_one_lookup():
    asked = []

    async def counting(name):
        asked.append(name)
        return await lookup(name)

    resolver = Resolver(counting, keep=3600)
    await asyncio.gather(*(resolver.resolve("web.test") for _ in range(5)))
    await resolver.resolve("web.test")
    assert asked == ["web.test"]
