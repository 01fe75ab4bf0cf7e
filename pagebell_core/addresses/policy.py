"""Decide who may reach which zone of addresses, and hold each check or alert to that."""

import contextlib
import os
from collections.abc import Callable, Sequence
from ipaddress import IPv4Network, IPv6Network
from typing import Self

from msgspec import Struct, field

from pagebell_core.addresses.proxy_variables import ProxyVariables
from pagebell_core.addresses.resolver import Resolver, without_lookup
from pagebell_core.addresses.zones import Address, Zone, literal, unwrapped, zone_of
from pagebell_core.errors import CheckError
from pagebell_core.settings import Settings

NOT_THE_OPERATORS = "only the operator's own tasks may reach those outside PAGEBELL_MEMBER_NETWORKS"
PUBLIC_ONLY = 'PAGEBELL_ADDRESSES is "public"'
STARTED_IN_PUBLIC = "the check started at a public one"


class RefusedAddressError(CheckError):
    def __init__(self, message: str) -> None:
        super().__init__("address", message)


class Route(Struct, frozen=True):
    """A host's permitted addresses, all of one zone. Connect to these, and never look the name up again."""

    zone: Zone
    addresses: tuple[Address, ...]
    target: Address | None = None
    """If the route leads to a proxy, the address to ask it for in place of the page's host name."""


class AddressPolicy(Struct, frozen=True, kw_only=True):
    public_only: bool = False
    allow: tuple[IPv4Network | IPv6Network, ...] = ()
    member_networks: tuple[IPv4Network | IPv6Network, ...] = ()
    classify: Callable[[Address], Zone] = zone_of
    resolver: Resolver = field(default_factory=Resolver)
    proxies: ProxyVariables = ProxyVariables()

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(
            public_only=settings.addresses == "public",
            allow=settings.allow,
            member_networks=settings.member_networks,
            proxies=ProxyVariables.of(os.environ),
        )

    def zone(self, address: Address) -> Zone:
        """Classify an address. A link-local one that `PAGEBELL_ALLOW` lists counts as private."""
        zone = self.classify(address)
        if zone == "link-local" and any(unwrapped(address) in network for network in self.allow):
            return "private"
        return zone

    def is_within(self, address: Address, zone: Zone) -> bool:
        if zone != "intranet":
            return self.zone(address) == zone
        is_listed = any(unwrapped(address) in network for network in self.member_networks)
        return is_listed and self.classify(address) == "private"

    def guard(self, trusted: bool) -> "AddressGuard":
        if self.public_only or trusted:
            return AddressGuard(self, PUBLIC_ONLY if self.public_only else None)
        return AddressGuard(self, NOT_THE_OPERATORS, intranet=bool(self.member_networks))

    def route(
        self, host: str, addresses: Sequence[Address], why_no_private: str | None, intranet: bool = False
    ) -> Route:
        """Choose the addresses to connect to, or raise RefusedAddressError.

        `why_no_private` is the reason that private addresses are refused, if they are, and `intranet` exempts
        the members' networks from that. A name with public addresses is public, whatever others it has.
        """
        permitted: tuple[Zone, ...] = ("public",) if why_no_private else ("public", "private")
        if intranet:
            permitted += ("intranet",)
        for zone in permitted:
            if chosen := tuple(address for address in addresses if self.is_within(address, zone)):
                return Route(zone, chosen)
        zones = set(map(self.zone, addresses))
        subject = f"{host} is" if literal(host) else f"{host} leads to"
        if "private" in zones:
            raise RefusedAddressError(f"{subject} a private address, and {why_no_private}")
        if "link-local" in zones:
            raise RefusedAddressError(
                f"{subject} a link-local or metadata address, which is refused unless PAGEBELL_ALLOW lists it"
            )
        raise RefusedAddressError(f"{subject} a multicast or reserved address")


class AddressGuard:
    """Applies the policy to one check. If the first host is public, private ones are refused from then on."""

    def __init__(self, policy: AddressPolicy, why_no_private: str | None, intranet: bool = False) -> None:
        self._policy = policy
        self._intranet = intranet
        self._why_no_private_proxy = why_no_private
        self._why_no_private = why_no_private
        self._started = False

    async def admit(self, host: str) -> Route:
        """Resolve a host and judge it. Raises RefusedAddressError, or OSError if the name has no address."""
        return self._admitted(host, await self._policy.resolver.resolve(host))

    async def admit_proxy(self, host: str, is_operators: bool = False) -> Route:
        """Judge a proxy. No page names it, so it may be private even if the first host is public.

        The operator's proxy may be private for every task.
        """
        why_no_private = None if is_operators else self._why_no_private_proxy
        return self._policy.route(host, await self._policy.resolver.resolve(host), why_no_private)

    async def admit_behind_proxy(self, host: str, look_up: bool) -> None:
        """Judge a host that a proxy connects to. A name that does not resolve here counts as public."""
        addresses = without_lookup(host)
        if look_up and not addresses:
            with contextlib.suppress(OSError):
                addresses = await self._policy.resolver.resolve(host)
        if addresses:
            # The proxy may pick any of them.
            for address in sorted(addresses, key=lambda each: self._policy.zone(each) != "public"):
                self._admitted(host, [address])
        else:
            self._start("public")

    @property
    def allows_private(self) -> bool:
        return self._why_no_private is None or self._intranet

    def resume(self, allowed_private: bool) -> None:
        """Go on from where another guard of the same check left off."""
        self._start("private" if allowed_private else "public")

    def _admitted(self, host: str, addresses: Sequence[Address]) -> Route:
        route = self._policy.route(host, addresses, self._why_no_private, self._intranet)
        self._start(route.zone)
        return route

    def _start(self, zone: Zone) -> None:
        if not self._started and zone == "public":
            self._why_no_private = STARTED_IN_PUBLIC if self.allows_private else self._why_no_private
            self._intranet = False
        self._started = True
