"""Connect through a task's proxy or the operator's, by SOCKS or by HTTP's CONNECT."""

import base64
import socket
from typing import Self
from urllib.parse import unquote, urlsplit

from msgspec import Struct
from yarl import URL

from pagebell_core.addresses.policy import Route
from pagebell_core.errors import CheckError, InvalidInputError, Retry, describe
from pagebell_core.task.request import MAX_TIMEOUT, PROXY_PORTS, require_proxy

NO_CACHE = {"Cache-Control": "no-cache"}
"""An HTTP proxy that reads a request might otherwise answer with an old copy of the page."""


def basic_token(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


class Proxy(Struct, frozen=True):
    scheme: str
    host: str
    port: int
    user: str = ""
    password: str = ""
    is_operators: bool = False
    """Whether the environment names the proxy, and not the task."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    @classmethod
    def parse(cls, url: str, is_operators: bool = False) -> Self:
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
        return cls(parts.scheme, parts.hostname or "", port, user, password, is_operators)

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

    def forwards(self, route: Route) -> bool:
        """Tell whether the proxy is sent whole URLs. Otherwise, and for TLS, it is asked for a tunnel."""
        return self.is_http and route.target is None

    def failed(self, cause: str) -> CheckError:
        return CheckError("proxy", f"the proxy {self.host}:{self.port} failed: {cause}", Retry.TRANSIENT)


async def open_tunnel(proxy: Proxy, route: Route, host: str, port: int) -> socket.socket:
    """Open a tunnel to `host` through the proxy that `route` leads to. Raises CheckError."""
    from python_socks import ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy as Client

    problem = ""
    user, password = proxy.login
    for address in route.addresses:
        client = Client(
            ProxyType[proxy.scheme[:6].upper()],
            str(address),
            proxy.port,
            user or None,
            password if proxy.is_http else password or None,
            # A second lookup here could give another address than the one that was admitted.
            rdns=True,
        )
        try:
            return await client.connect(str(route.target or host), port, timeout=MAX_TIMEOUT / 1000)
        except OSError as error:
            problem = describe(error)
        except (ProxyError, EOFError, ValueError) as error:
            raise proxy.failed(describe(error)) from None
    raise proxy.failed(problem)
