"""Control what one check may use: secrets, memory and the network. Scrub the secrets from what it returns."""

import asyncio
import base64
import copy
import html
import os
import socket
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Self
from urllib.parse import quote

import re2
from aiohappyeyeballs import AddrInfoType, start_connection
from msgspec.structs import replace

from browser_worker.network.memory import MemoryReservation, PageMemory
from browser_worker.network.proxy import Proxy, open_tunnel
from pagebell_core.addresses.policy import AddressPolicy, Route
from pagebell_core.addresses.zones import literal
from pagebell_core.errors import CheckError, InvalidInputError, Retry, describe
from pagebell_core.masking import MASK, SECRET_REFERENCE
from pagebell_core.settings import read_env_file

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class NetworkAccess:
    """Gives one check, in either engine, its secrets and connections. Its methods raise only CheckError."""

    def __init__(
        self, trusted: bool = True, policy: AddressPolicy | None = None, memory: PageMemory | None = None
    ) -> None:
        """`memory` is the budget that this check shares with others."""
        self.trusted = trusted
        self.policy = policy or AddressPolicy()
        self.memory = MemoryReservation(memory or PageMemory())
        self.scrubber = SecretScrubber()
        self._guard = self.policy.guard(trusted)

    def with_own_memory(self) -> Self:
        """Return a copy with a separate memory budget, for a fetch that must not wait for other checks."""
        clone = copy.copy(self)
        clone.memory = MemoryReservation(PageMemory())
        return clone

    @property
    def allows_private(self) -> bool:
        return self._guard.allows_private

    def resume(self, allowed_private: bool) -> None:
        """Go on from an earlier fetch of the page, so that a public one still reaches nothing private."""
        self._guard.resume(allowed_private)

    def secret(self, text: str, escape: Callable[[str], str] = str) -> str:
        """Replace each `${PAGEBELL_SECRET_NAME}` in `text` by its value, which is scrubbed from then on."""
        if "${" not in text:
            return text
        return SECRET_REFERENCE.sub(lambda found: escape(self._value(found[1])), text)

    def scrub(self, text: str) -> str:
        return self.scrubber.text(text)

    def proxy(self, url: str | None) -> Proxy | None:
        """Parse a task's `proxy`, with its secrets filled in."""
        if url is None:
            return None
        proxy = Proxy.parse(self.secret(url) if SECRET_REFERENCE.fullmatch(url) else self.url(url))
        if proxy.password:
            self.scrubber.add(proxy.password)
            self.scrubber.add(f"{proxy.user}:{proxy.password}")
        return proxy

    def operators_proxy(self, scheme: str, host: str, port: int | None) -> Proxy | None:
        """Return the proxy that the environment names for a request whose task has none."""
        if (url := self.policy.proxies.url_for(scheme, host, port)) is None:
            return None
        proxy = Proxy.parse(url, is_operators=True)
        # A member's page could list guesses at the password, and see which one is masked.
        if proxy.password and self.trusted:
            self.scrubber.add(f"{proxy.user}:{proxy.password}")
        return proxy

    def url(self, url: str) -> str:
        """Fill in secrets as `secret` does, with the values percent-encoded."""
        return self.secret(url, lambda value: quote(value, safe=""))

    async def admit(self, host: str, proxy: Proxy | None = None) -> Route:
        """Return the permitted addresses to connect to for `host`: its own, or those of the proxy."""
        if proxy is None:
            try:
                return await self._guard.admit(host)
            except OSError as error:
                raise CheckError("network", f"cannot find {host}: {cause(error)}", Retry.TRANSIENT) from None
        try:
            route = await self._guard.admit_proxy(proxy.host, proxy.is_operators)
        except OSError as error:
            raise proxy.failed(cause(error)) from None
        if proxy.is_operators and not self.trusted and literal(host) is None:
            # This proxy is inside the operator's network, where it could resolve a name to anything.
            addresses = (await self.admit(host)).addresses
            return replace(route, target=min(addresses, key=lambda each: each.version))
        await self._guard.admit_behind_proxy(host, look_up=not proxy.hides_names)
        return route

    async def connect(self, host: str, port: int, proxy: Proxy | None = None) -> Streams:
        """Open a connection that the policy allows, with no time limit of its own."""
        return await self.open(await self.admit(host, proxy), host, port, proxy)

    async def open(
        self, route: Route, host: str, port: int, proxy: Proxy | None, tunnel: bool = True
    ) -> Streams:
        """Connect along a route from `admit`.

        Without `tunnel`, the connection ends at the proxy, which expects whole URLs and `proxy.headers`.
        """
        if proxy and tunnel:
            return await asyncio.open_connection(sock=await open_tunnel(proxy, route, host, port))
        try:
            return await asyncio.open_connection(sock=await dial(route, proxy.port if proxy else port))
        except OSError as error:
            raise proxy.failed(cause(error)) if proxy else unreachable(host, port, error) from None

    def _value(self, name: str) -> str:
        if not self.trusted:
            raise CheckError("secret", f"only the operator's own tasks may use secrets; remove ${{{name}}}")
        try:
            value = os.environ.get(name) or read_env_file(Path(".env")).get(name)
        except InvalidInputError as error:
            raise CheckError("secret", f"{name} cannot be read: {error}") from None
        if not (value := (value or "").strip("\r\n")):
            raise CheckError("secret", f"{name} is not set; set it in the worker's environment or .env file")
        self.scrubber.add(value)
        return value


def unreachable(host: str | None, port: int | None, error: OSError) -> CheckError:
    return CheckError("network", f"cannot connect to {host}:{port}: {cause(error)}", Retry.TRANSIENT)


def cause(error: OSError) -> str:
    # asyncio words every failed connection alike, and leaves the cause to the number.
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return error.strerror or describe(error)


NEXT_ADDRESS_SECONDS = 0.25


async def dial(route: Route, port: int) -> socket.socket:
    """Connect a socket to whichever address answers first. Raises OSError."""
    candidates: list[AddrInfoType] = [
        (
            socket.AF_INET if address.version == 4 else socket.AF_INET6,
            socket.SOCK_STREAM,
            socket.IPPROTO_TCP,
            "",
            (str(address), port),
        )
        for address in route.addresses
    ]
    return await start_connection(candidates, happy_eyeballs_delay=NEXT_ADDRESS_SECONDS)


MIN_SECRET_LENGTH = 4
"""A shorter secret occurs all over a page, and its masks would give it away."""
MAX_SECRET_LENGTH = 1000
"""A longer secret is searched for in parts, which keeps each pattern small."""

_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1
_OPTIONS.longest_match = True
_OPTIONS.log_errors = False


class SecretScrubber:
    def __init__(self) -> None:
        self._secrets: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def add(self, secret: str) -> None:
        starts = range(0, len(secret), MAX_SECRET_LENGTH)
        parts = (secret[start : start + MAX_SECRET_LENGTH] for start in starts)
        found = {part for part in parts if len(part) >= MIN_SECRET_LENGTH}
        # The longest first, so that no part of a secret is left around a shorter one.
        self._secrets = sorted(found.union(self._secrets), key=lambda each: (-len(each), each))

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace") if self else text

    def data(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = _eraser(secret)(data)
        return data


@lru_cache(1024)
def _eraser(secret: str) -> Callable[[bytes], bytes]:
    encoded = re2.escape(base64.b64encode(secret.encode(errors="replace")))
    pattern = "".join(map(_spellings, secret)).encode() + b"|" + encoded
    return partial(re2.compile(pattern, _OPTIONS).sub, MASK.encode())


def _spellings(character: str) -> str:
    """Match a character plain or escaped: programs differ in what they escape in URLs, HTML and JSON."""
    if character.isascii() and character.isalnum():
        return character
    raw, code = character.encode(errors="replace"), ord(character)
    plain = "".join(f"\\x{byte:02x}" for byte in raw)
    escapes = ["".join(f"%{byte:02x}" for byte in raw), f"&#0*{code};", f"&#x0*{code:x};", f"\\\\u{code:04x}"]
    if (entity := html.escape(character)) != character:
        escapes.append(entity)
    if character == " ":
        escapes.append("\\+")
    return f"(?:\\\\?{plain}|(?i:{'|'.join(escapes)}))"
