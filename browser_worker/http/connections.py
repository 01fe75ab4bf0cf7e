"""Pool the HTTP engine's connections by zone, so that reusing one cannot get round the address policy."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import aiohttp
from aiohappyeyeballs import AddrInfoType
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.client_proto import ResponseHandler

from browser_worker.network.proxy import Proxy, open_tunnel
from pagebell_core.addresses.policy import AddressPolicy, RefusedAddressError, Route
from pagebell_core.addresses.zones import Zone, literal
from pagebell_core.errors import CheckError, Retry, describe

MAX_HEADER_BYTES = 64 * 1024
IDLE_SECONDS = 2
"""aiohttp keeps any number of idle connections. At its 15 s, checks of many sites use up the open files."""


class ConnectionPools:
    def __init__(self, policy: AddressPolicy) -> None:
        self._policy = policy
        self._pools: dict[Zone, aiohttp.ClientSession] = {}

    @asynccontextmanager
    async def session(
        self, route: Route, proxy: Proxy | None, once: bool
    ) -> AsyncIterator[aiohttp.ClientSession]:
        """Provide a session. With `once`, a request gets a new connection and is never repeated."""
        if proxy and not proxy.forwards(route):
            async with _session(_TunnelConnector(proxy, route), once) as session:
                yield session
        elif once:
            async with _session(self._connector(route.zone), once) as session:
                yield session
        else:
            if route.zone not in self._pools:
                self._pools[route.zone] = _session(self._connector(route.zone), once)
            yield self._pools[route.zone]

    async def close(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].close()

    def _connector(self, zone: Zone) -> aiohttp.TCPConnector:
        guard = _ZoneGuard(self._policy, zone)
        return aiohttp.TCPConnector(
            limit=0,
            keepalive_timeout=IDLE_SECONDS,
            resolver=guard,
            use_dns_cache=False,
            socket_factory=guard.open,
        )


class _ZoneGuard(AbstractResolver):
    """Keeps a connector within one zone, whatever a name server has said since the host was admitted."""

    def __init__(self, policy: AddressPolicy, zone: Zone) -> None:
        self._policy = policy
        self._zone = zone

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await self._policy.resolver.resolve(host)
        addresses = [address for address in found if self._policy.is_within(address, self._zone)]
        if not addresses:
            raise self._moved(host)
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in addresses
        ]

    def open(self, target: AddrInfoType) -> socket.socket:
        """Create a socket within the zone. aiohttp skips the resolver for IP literals, but never this."""
        family, kind, protocol, _, (host, *_) = target
        if (address := literal(str(host))) is None or not self._policy.is_within(address, self._zone):
            raise self._moved(str(host))
        return socket.socket(family, kind, protocol)

    async def close(self) -> None:
        """Do nothing, because the resolver belongs to the policy."""

    def _moved(self, host: str) -> RefusedAddressError:
        zone = "permitted" if self._zone == "intranet" else self._zone
        return RefusedAddressError(f"{host} no longer leads to a {zone} address")


class _TunnelConnector(aiohttp.BaseConnector):
    """Connects through a tunnel, with the page's own name for TLS whatever the proxy was asked for."""

    def __init__(self, proxy: Proxy, route: Route) -> None:
        super().__init__()
        self._proxy = proxy
        self._route = route

    async def _create_connection(
        self, req: aiohttp.ClientRequest, *_: object, **__: object
    ) -> ResponseHandler:
        host, loop = req.url.raw_host or "", asyncio.get_running_loop()
        try:
            _transport, protocol = await loop.create_connection(
                lambda: ResponseHandler(loop),
                sock=await open_tunnel(self._proxy, self._route, host, req.url.port or 0),
                ssl=_tls_context(req.ssl is not False) if req.is_ssl() else None,
                server_hostname=host.rstrip(".") if req.is_ssl() else None,
            )
        except ssl.SSLError as error:
            raise aiohttp.ClientConnectorSSLError(req.connection_key, error) from error
        return protocol


@cache
def _tls_context(verify: bool) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _session(connector: aiohttp.BaseConnector, once: bool) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        # Checks of all users share a session, so it must remember nothing.
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        timeout=aiohttp.ClientTimeout(),
        max_field_size=MAX_HEADER_BYTES,
        max_line_size=MAX_HEADER_BYTES,
        middlewares=(_without_repeat,) if once else (),
    )


async def _without_repeat(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Raise a broken connection as CheckError, because aiohttp would send a PUT or a DELETE again."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise request_failed(error) from None


def request_failed(error: Exception) -> CheckError:
    # Where headers break off, aiohttp's message is all that came of them, cookies included.
    cause = "Server disconnected" if isinstance(error, aiohttp.ServerDisconnectedError) else describe(error)
    return CheckError("network", f"the request failed: {cause}", Retry.TRANSIENT)
