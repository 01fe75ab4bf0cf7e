"""Apply the address policy to httpx."""

import asyncio
import contextlib
from collections.abc import Iterable

import httpcore
import httpx

from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.errors import describe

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
