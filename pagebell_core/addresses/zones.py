"""Classify addresses into zones. Nothing here touches the network."""

import contextlib
import re
import socket
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

Address = IPv4Address | IPv6Address
Zone = Literal["public", "private", "intranet", "link-local", "unusable"]
"""`intranet` is the part of `private` that members may reach. Only a policy knows it."""

# Clouds hand out a machine's credentials at link-local addresses, and a few of them at these instead.
_METADATA = tuple(map(ip_network, ("100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32")))
# Older releases of Python call some of these global.
_LOCAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "fec0::/10", "64:ff9b:1::/48")))
# Mapped, translated, compatible and NAT64 addresses all end in the IPv4 address that they stand for.
_WRAPPERS = tuple(map(ip_network, ("::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96")))


def unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 address wraps, or else the address itself."""
    if isinstance(address, IPv4Address) or address.is_loopback or address.is_unspecified:
        return address
    if any(address in network for network in _WRAPPERS):
        return IPv4Address(int(address) & 0xFFFF_FFFF)
    return address.sixtofour or (address.teredo[1] if address.teredo else address)


@lru_cache(4096)
def zone_of(address: Address) -> Zone:
    address = unwrapped(address)
    if address.is_link_local or any(address in network for network in _METADATA):
        return "link-local"
    if address.is_loopback or address.is_unspecified or any(address in network for network in _LOCAL):
        return "private"
    if address.is_multicast or address.is_reserved:
        return "unusable"
    return "public" if address.is_global else "private"


@lru_cache(4096)
def literal(host: str) -> Address | None:
    """Parse a host that is an IP address, even `127.1`, `0x7f000001` or `0177.0.0.1`; None for a name."""
    host = host.strip("[]").removesuffix(".")
    with contextlib.suppress(ValueError):
        return ip_address(host)
    if re.fullmatch(r"[0-9][0-9a-fA-FxX.]*", host):
        with contextlib.suppress(OSError):
            return IPv4Address(socket.inet_aton(host))
    return None
