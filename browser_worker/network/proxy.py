"""Connect through a task's own proxy, by SOCKS or by HTTP's CONNECT."""

import base64
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self
from urllib.parse import unquote, urlsplit

import aiohttp
import aiohttp_socks
from msgspec import Struct
from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio import Proxy as Client
from yarl import URL

from pagebell_core.addresses.policy import Route
from pagebell_core.errors import CheckError, InvalidInputError, Retry, describe
from pagebell_core.task.request import MAX_TIMEOUT, PROXY_PORTS, require_proxy


def basic_token(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


class Proxy(Struct, frozen=True):
    scheme: str
    host: str
    port: int
    user: str = ""
    password: str = ""

    __repr__ = object.__repr__  # The fields may hold secrets.

    @classmethod
    def parse(cls, url: str) -> Self:
        """Parse a proxy's URL, or raise CheckError."""
        try:
            parts = urlsplit(require_proxy(url))
        except InvalidInputError as error:
            raise CheckError("proxy", f"proxy: {error}") from None
        port = parts.port or PROXY_PORTS[parts.scheme]
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        if parts.scheme != "http" and not (user + password).isascii():
            # The library's own error would quote the character and its place.
            raise CheckError("proxy", "proxy: the user and password of a SOCKS proxy must be ASCII")
        return cls(parts.scheme, parts.hostname or "", port, user, password)

    @property
    def is_http(self) -> bool:
        return self.scheme == "http"

    @property
    def hides_names(self) -> bool:
        """Tell whether the proxy resolves host names, which this machine's name server must not see."""
        return self.scheme in ("socks4a", "socks5h")

    @property
    def headers(self) -> dict[str, str]:
        """Return the headers that authenticate a request to an HTTP proxy."""
        if not (self.user or self.password):
            return {}
        return {"Proxy-Authorization": f"Basic {basic_token(self.user, self.password)}"}

    @property
    def login(self) -> tuple[str, str]:
        """Return the user and password for aiohttp and python-socks, which encode in Latin-1.

        This makes them send the UTF-8 of `headers`, which is the form that is scrubbed.
        """
        return self.user.encode().decode("latin-1"), self.password.encode().decode("latin-1")

    @property
    def url(self) -> URL:
        url = URL.build(scheme=self.scheme, host=self.host, port=self.port)
        user, password = self.login
        return url.with_user(user).with_password(password) if self.headers else url

    def failed(self, cause: str) -> CheckError:
        return CheckError("proxy", f"the proxy {self.host}:{self.port} failed: {cause}", Retry.TRANSIENT)


def proxy_type(proxy: Proxy) -> ProxyType:
    return {"http": ProxyType.HTTP, "socks4": ProxyType.SOCKS4, "socks5": ProxyType.SOCKS5}[proxy.scheme[:6]]


async def open_tunnel(proxy: Proxy, route: Route, host: str, port: int) -> socket.socket:
    """Open a tunnel to `host` through the proxy that `route` leads to. Raises CheckError."""
    problem = ""
    user, password = proxy.login
    for address in route.addresses:
        client = Client(
            proxy_type(proxy),
            str(address),
            proxy.port,
            user or None,
            password or None,
            # A second lookup here could give another address than the one that was admitted.
            rdns=True,
        )
        try:
            return await client.connect(host, port, timeout=MAX_TIMEOUT / 1000)
        except OSError as error:
            problem = describe(error)
        except (ProxyError, EOFError, ValueError) as error:
            raise proxy.failed(describe(error)) from None
    raise proxy.failed(problem)


@asynccontextmanager
async def socks_connector(proxy: Proxy, route: Route) -> AsyncIterator[aiohttp.BaseConnector]:
    """Provide an aiohttp connector through the SOCKS proxy that `route` leads to. Raises CheckError."""
    address = min(route.addresses, key=lambda each: each.version)
    try:
        async with aiohttp_socks.ProxyConnector(
            str(address), proxy.port, proxy_type(proxy), proxy.user or None, proxy.password or None, rdns=True
        ) as connector:
            yield connector
    except (
        aiohttp_socks.ProxyError,
        aiohttp_socks.ProxyConnectionError,
        aiohttp_socks.ProxyTimeoutError,
        EOFError,
    ) as error:
        raise proxy.failed(describe(error)) from None
