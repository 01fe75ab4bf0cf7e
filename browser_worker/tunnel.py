"""A connection through a SOCKS proxy, or through an HTTP proxy's CONNECT."""

import socket

from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio import Proxy as Client

from browser_worker.proxy import Proxy
from pagebell_core.addresses.policy import Route
from pagebell_core.errors import describe
from pagebell_core.models.request_rules import MAX_TIMEOUT


def proxy_type(proxy: Proxy) -> ProxyType:
    return {"http": ProxyType.HTTP, "socks4": ProxyType.SOCKS4, "socks5": ProxyType.SOCKS5}[proxy.scheme[:6]]


async def open_tunnel(proxy: Proxy, route: Route, host: str, port: int) -> socket.socket:
    """Raises CheckError. `route` leads to the proxy."""
    problem = ""
    for address in route.addresses:
        client = Client(
            proxy_type(proxy),
            str(address),
            proxy.port,
            proxy.user or None,
            proxy.password or None,
            rdns=proxy.scheme != "socks4",
        )
        try:
            return await client.connect(host, port, timeout=MAX_TIMEOUT / 1000)
        except OSError as error:
            problem = describe(error)
        except (ProxyError, EOFError, ValueError) as error:
            raise proxy.failed(describe(error)) from None
    raise proxy.failed(problem)
