"""Resolve host names to addresses."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

from pagebell_core.addresses.zones import Address, literal

Lookup = Callable[[str], Awaitable[Sequence[Address]]]
"""A lookup raises OSError if the name has no address."""

KEEP_SECONDS = 10
MAX_NAMES = 10_000

_LOOPBACK = (ip_address("127.0.0.1"), ip_address("::1"))
# A lookup cannot be cancelled, so a few silent name servers would use up the loop's own small pool.
_THREADS = ThreadPoolExecutor(64, "lookup")


async def system_lookup(name: str) -> Sequence[Address]:
    try:
        found = await asyncio.get_running_loop().run_in_executor(
            _THREADS, socket.getaddrinfo, name, None, socket.AF_UNSPEC, socket.SOCK_STREAM
        )
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "Not a valid host name") from None
    return tuple(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def without_lookup(host: str) -> Sequence[Address]:
    """Return the addresses of an IP literal or of `localhost`, and none for any other host."""
    if (address := literal(host)) is not None:
        return (address,)
    return _LOOPBACK if f".{host.lower()}".removesuffix(".").endswith(".localhost") else ()


class Resolver:
    """Caches answers briefly, and shares one lookup among all who wait for the same name."""

    def __init__(self, lookup: Lookup = system_lookup, keep: float = KEEP_SECONDS) -> None:
        self._lookup = lookup
        self._keep = keep
        self._answers: dict[str, tuple[float, asyncio.Future[Sequence[Address] | OSError]]] = {}

    async def resolve(self, host: str) -> Sequence[Address]:
        """Return the host's addresses, or raise OSError."""
        if addresses := without_lookup(host):
            return addresses
        expires, lookup = self._answers.get(host, (0, None))
        if lookup is None or (lookup.done() and expires <= time.monotonic()):
            if len(self._answers) >= MAX_NAMES:
                self._answers.clear()
            lookup = asyncio.ensure_future(self._look_up(host))
            self._answers[host] = (time.monotonic() + self._keep, lookup)
        answer = await asyncio.shield(lookup)
        if isinstance(answer, OSError):
            self._answers.pop(host, None)
            raise answer
        return answer

    async def _look_up(self, host: str) -> Sequence[Address] | OSError:
        # Returned rather than raised, because everyone who asked may have given up by now.
        try:
            return await self._lookup(host)
        except OSError as error:
            return error
