"""Apply the address policy to httpx."""

import asyncio
import contextlib
from collections.abc import Iterable

import httpcore
import httpx

from pagebell_core.addresses.policy import PUBLIC_ONLY, AddressGuard, AddressPolicy
from pagebell_core.errors import CheckError, describe

KEPT_CONNECTIONS = 20
KEEP_SECONDS = 5


class GuardedTransport(httpx.AsyncHTTPTransport):
    """An httpx transport whose requests raise RefusedAddressError if the policy forbids the connection."""

    def __init__(self, policy: AddressPolicy, trusted: bool) -> None:
        # httpx has no argument for a backend. The base class gets no chance to make a pool of its own,
        # so if a release renames this one, requests fail rather than go out unguarded.
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=httpx.create_ssl_context(),
            max_connections=None,
            max_keepalive_connections=KEPT_CONNECTIONS,
            keepalive_expiry=KEEP_SECONDS,
            network_backend=_Backend(policy, trusted),
        )
        self._policy = policy
        self._trusted = trusted
        self._proxied: dict[str, httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if (proxy := await self._proxy_for(request.url)) is None:
            return await super().handle_async_request(request)
        if proxy not in self._proxied:
            self._proxied[proxy] = httpx.AsyncHTTPTransport(proxy=proxy)
        return await self._proxied[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._proxied.values():
            await transport.aclose()
        await super().aclose()

    async def _proxy_for(self, url: httpx.URL) -> str | None:
        """Choose the operator's HTTP proxy for the operator's requests to public hosts, and for no others."""
        host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        with contextlib.suppress(CheckError):
            proxy = self._policy.proxies.url_for(url.scheme, host, port)
            if self._trusted and proxy and proxy.startswith("http://"):
                await AddressGuard(self._policy, PUBLIC_ONLY).admit_behind_proxy(host, look_up=True)
                return proxy
        return None


class _Backend(httpcore.AsyncNetworkBackend):
    def __init__(self, policy: AddressPolicy, trusted: bool) -> None:
        self._policy = policy
        self._trusted = trusted
        self._network = httpcore.AnyIOBackend()

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        try:
            async with asyncio.timeout(timeout):
                *others, last = (await self._policy.guard(self._trusted).admit(host)).addresses
        except OSError as error:
            raise httpcore.ConnectError(f"cannot find {host}: {describe(error)}") from None
        for address in others:
            with contextlib.suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await self._network.connect_tcp(
                    str(address), port, timeout and timeout / (len(others) + 1)
                )
        return await self._network.connect_tcp(str(last), port, timeout)
