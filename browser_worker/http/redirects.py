"""Decide which method, headers and cookies each request in a chain of redirects carries."""

from typing import Self
from urllib.parse import quote

import aiohttp
from msgspec import Struct
from msgspec.structs import replace
from yarl import URL

from browser_worker.http.body import ACCEPTED
from browser_worker.network.request import PreparedRequest, web_url
from pagebell_core.errors import CheckError
from pagebell_core.version import USER_AGENT

REDIRECTS = (301, 302, 303, 307, 308)

_DEFAULTS = {
    "user-agent": USER_AGENT,
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-encoding": ACCEPTED,
}
# These say what is wanted. Any other header of a task may say who asks, and stays with its origin.
_FOR_ANY_ORIGIN = ("user-agent", "accept", "accept-language")
_ASCII = "".join(map(chr, range(33, 127)))


class RedirectHop(Struct, frozen=True):
    request: PreparedRequest
    url: URL
    method: str
    jar: aiohttp.CookieJar | None = None
    """The cookies that earlier hops set. They last for one fetch."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    @classmethod
    def first(cls, request: PreparedRequest) -> Self:
        return cls(request, request.url, request.method)

    @property
    def body(self) -> bytes | None:
        return None if self.method == "GET" else self.request.body

    def headers(self) -> dict[str, str]:
        headers, cookies = self.request.headers, self.request.cookies
        if self.url is not self.request.url and not self.request.is_own_origin(self.url):
            headers, cookies = {name: headers[name] for name in _FOR_ANY_ORIGIN if name in headers}, {}
        headers = _DEFAULTS | headers
        if self.method != self.request.method:
            headers.pop("content-type", None)
        if self.jar is not None:
            cookies = cookies | {
                name: got.coded_value for name, got in self.jar.filter_cookies(self.url).items()
            }
        if cookies:
            headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        # Names are not case-sensitive, but some servers and firewalls have never heard of that.
        return {name.title(): value for name, value in headers.items()}

    def after(self, response: aiohttp.ClientResponse) -> Self:
        """Build the hop that a redirect asks for. Raises CheckError."""
        location = quote(response.headers["location"], safe=_ASCII, errors="surrogateescape")
        url = web_url(location, self.url).with_user(None)
        method = self.method if response.status in (307, 308) else "GET"
        if method != "GET" and not self.request.is_own_origin(url):
            message = f"the page asks for the {method} to be sent on to {url.origin()}; put that into pageURL"
            raise CheckError("bad_url", message)
        jar = aiohttp.CookieJar(unsafe=True, quote_cookie=False) if self.jar is None else self.jar
        jar.update_cookies(response.cookies, self.url)
        return replace(self, url=url, method=method, jar=jar)
