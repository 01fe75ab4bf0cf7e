"""Send a task's request, follow its redirects, and name its failures."""

import asyncio
import contextlib
import re
import ssl
from collections.abc import AsyncIterator, Collection
from typing import Self

import aiohttp
from msgspec import Struct
from msgspec.structs import replace
from yarl import URL

from browser_worker.http.body import ACCEPTED, BodyReader
from browser_worker.http.connections import ConnectionPools, request_failed
from browser_worker.http.validators import conditions_of, confirms, validators_of
from browser_worker.network.access import NetworkAccess, cause, unreachable
from browser_worker.network.limits import MAX_PAGE_BYTES, MAX_REDIRECTS, cut_off, redirect_loop, timed_out
from browser_worker.network.proxy import NO_CACHE, Proxy
from browser_worker.network.refresh import RefreshChain
from browser_worker.network.request import PreparedRequest, web_url
from browser_worker.network.statuses import (
    CHALLENGE_STATUSES,
    REDIRECTS,
    is_content,
    refuse_challenge,
    require_success,
)
from pagebell_content.page import Page
from pagebell_content.selectors.matches import resolve
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import CheckError, Retry, describe
from pagebell_core.masking import mask_urls
from pagebell_core.records.check import Validators
from pagebell_core.task.definition import Definition
from pagebell_core.version import USER_AGENT

_DEFAULTS = {
    "user-agent": USER_AGENT,
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-encoding": ACCEPTED,
}
# These say what is wanted. Any other header of a task may say who asks, and stays with its origin.
_FOR_ANY_ORIGIN = ("user-agent", "accept", "accept-language")


class RedirectHop(Struct, frozen=True):
    """One request in a chain of redirects, with the method, headers and cookies that it may carry."""

    request: PreparedRequest
    url: URL
    method: str
    jar: aiohttp.CookieJar | None = None
    """The cookies that earlier hops set. They last for one fetch."""

    __repr__ = object.__repr__  # The fields may hold secrets.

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
            received = self.jar.filter_cookies(self.url)
            cookies = cookies | {name: cookie.coded_value for name, cookie in received.items()}
        if cookies:
            headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        # Names are not case-sensitive, but some servers and firewalls have never heard of that.
        return {name.title(): value for name, value in headers.items()}

    def after(self, response: aiohttp.ClientResponse, url: URL) -> Self:
        """Build the hop to `url`, which a redirect or a refresh asks for. Raises CheckError."""
        method = self.method if response.status in (307, 308) else "GET"
        if method != "GET" and not self.request.is_own_origin(url):
            message = f"the page asks for the {method} to be sent on to {url.origin()}; put that into pageURL"
            raise CheckError("bad_url", message)
        jar = new_jar() if self.jar is None else self.jar
        jar.update_cookies(response.cookies, self.url)
        return replace(self, url=url, method=method, jar=jar)


ERROR_PAGE_BYTES = 1024 * 1024
ERROR_PAGE_SECONDS = 2

_NEXT_LINK = re.compile(r"""<([^<>]*)>[^<]*?;\s*rel="?(?:[\w-]+ )*next\b""", re.IGNORECASE)
_PLAIN_ADDRESS = re.compile(r"https?://[a-z0-9.:-]+(?:/[\w-][\w.-]*)+/?", re.ASCII)
_NOT_HTTP = "the server's answer is not valid HTTP, or its headers are too many or too long"


class Download(Struct, frozen=True):
    page: Page
    has_length: bool
    validators: Validators = Validators(body_hash="")
    left: tuple[bytes, ...] = ()
    """The bodies of the pages whose refreshes led here."""
    jar: aiohttp.CookieJar | None = None
    next_url: str = ""
    """For a task with `nextPage`: the cookies received so far, and the next page that the headers name."""

    @property
    def passed_scripts(self) -> bool:
        """Tell whether a page on the way had scripts, which may lead a browser elsewhere than its refresh."""
        return any(b"<script" in body.lower() for body in self.left)


class HttpEngine:
    def __init__(self, clock: Clock, policy: AddressPolicy, max_bytes: int | None = None) -> None:
        self._max_bytes = max_bytes
        self._clock = clock
        self._connections = ConnectionPools(policy)

    async def fetch(
        self, definition: Definition, access: NetworkAccess, validators: Validators | None = None
    ) -> Download | None:
        """Download the page, or return None if the validators still hold. Raises CheckError."""
        request = PreparedRequest.of(definition, access)
        return await self._fetch(
            RedirectHop(request, request.url, request.method), definition, access, validators
        )

    async def fetch_linked(
        self, definition: Definition, access: NetworkAccess, url: URL, jar: aiohttp.CookieJar | None
    ) -> Download:
        """Download a page that the task's own links to. Credentials go only to the task's origin."""
        request = replace(PreparedRequest.of(definition, access), accepted=())
        download = await self._fetch(
            RedirectHop(request, url.with_user(None), "GET", jar), definition, access, None
        )
        assert download
        return download

    async def _fetch(
        self, hop: RedirectHop, definition: Definition, access: NetworkAccess, validators: Validators | None
    ) -> Download | None:
        if definition.next_page and hop.jar is None:
            hop = replace(hop, jar=new_jar())
        try:
            async with asyncio.timeout(definition.timeout / SECOND) as deadline:
                reader = BodyReader(access.memory, deadline, repeatable=hop.method == "GET")
                return await self._follow(hop, access, validators, reader)
        except TimeoutError:
            raise timed_out(definition.timeout / SECOND) from None

    async def close(self) -> None:
        await self._connections.close()

    async def _follow(
        self, first: RedirectHop, access: NetworkAccess, stored: Validators | None, reader: BodyReader
    ) -> Download | None:
        hop, request, refreshes = first, first.request, RefreshChain()
        conditions = conditions_of(stored, self._clock())
        left: list[bytes] = []
        for redirects in range(MAX_REDIRECTS + 1):
            async with self.send(hop, access, conditions) as response:
                status, headers = response.status, response.headers
                if status == 304 and stored and conditions:
                    if confirms(headers, stored):
                        return None
                    return await self._follow(first, access, None, reader)
                conditions = {}
                if status in REDIRECTS and status not in request.accepted and "location" in headers:
                    moved = web_url(headers["location"], hop.url).with_user(None)
                    hop = hop.after(response, moved.with_fragment(moved.fragment or hop.url.fragment or None))
                    continue
                page = await self._page(response, request.accepted, reader)
            download = Download(page, "content-length" in headers, left=tuple(left))
            if first.jar is not None:
                first.jar.update_cookies(response.cookies, hop.url)
                download = replace(download, jar=first.jar, next_url=_announced_next(response))
            if status != 200:
                return download
            if target := refreshes.target(hop.url, headers.get("refresh", ""), page.content_type, page.body):
                left.append(page.body)
                hop = hop.after(response, target)
            elif redirects:  # Validators belong to one URL, and a redirect may lead to another one next time.
                return download
            else:
                return replace(download, validators=validators_of(headers, len(page.body), self._clock()))
        raise redirect_loop()

    @contextlib.asynccontextmanager
    async def send(
        self, hop: RedirectHop, access: NetworkAccess, conditions: dict[str, str]
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        host, headers = hop.url.raw_host or "", hop.headers() | conditions
        proxy = hop.request.proxy or access.operators_proxy(hop.url.scheme, host, hop.url.port)
        route = await access.admit(host, proxy)
        forwarder = proxy.url if proxy and proxy.forwards(route) else None
        try:
            async with (
                self._connections.session(route, proxy, once=hop.method != "GET") as session,
                session.request(
                    hop.method,
                    hop.url,
                    headers=NO_CACHE | headers if forwarder and hop.url.scheme == "http" else headers,
                    data=hop.body,
                    proxy=forwarder,
                    ssl=hop.request.verify_tls,
                    allow_redirects=False,
                ) as response,
            ):
                if response.status == 407 and proxy:
                    raise proxy.failed("it wants another user or password")
                yield response
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _check_error(error, proxy) from None

    async def _page(
        self, response: aiohttp.ClientResponse, accepted: Collection[int], reader: BodyReader
    ) -> Page:
        status, headers, body = response.status, response.headers, b""
        if is_content(status, accepted):
            body = await reader.read(response, self._max_bytes or MAX_PAGE_BYTES)
        elif status in CHALLENGE_STATUSES:
            # The body can only make the failure's name more exact.
            with contextlib.suppress(CheckError, aiohttp.ClientError, TimeoutError):
                async with asyncio.timeout(ERROR_PAGE_SECONDS):
                    body = await reader.read(response, ERROR_PAGE_BYTES)
        if status != 200:
            refuse_challenge(status, headers, body, self._clock())
            require_success(status, headers.get("retry-after"), self._clock(), accepted)
        content_type = headers.get("content-type", "").encode("ascii", "ignore").decode()
        return Page(body=body, content_type=content_type, url=page_address(response.real_url), status=status)


def page_address(url: URL) -> str:
    """Spell an address in one way, since a link in the text must not depend on how it was escaped."""
    if not _PLAIN_ADDRESS.fullmatch(text := str(url)):
        # The fragment stays, as in a browser, since it may name a product's variant.
        text = str(URL(str(url.with_fragment(None))).with_fragment(url.fragment or None))
    return mask_urls(text)


def new_jar() -> aiohttp.CookieJar:
    return aiohttp.CookieJar(unsafe=True, quote_cookie=False)


def _announced_next(response: aiohttp.ClientResponse) -> str:
    found = _NEXT_LINK.search(", ".join(response.headers.getall("link", ())))
    return resolve(str(response.url), found[1]) if found else ""


def _check_error(error: Exception, proxy: Proxy | None) -> CheckError:
    match error:
        case aiohttp.ClientSSLError():
            return _tls_failure(error.__cause__ or error)
        case ssl.SSLError():
            return _tls_failure(error)
        case aiohttp.ClientHttpProxyError() if proxy:
            return proxy.failed(f"it answered {error.status}")
        case aiohttp.ClientConnectorError() if proxy:
            return proxy.failed(cause(error.os_error))
        case aiohttp.ClientConnectorError():
            return unreachable(error.host, error.port, error.os_error)
        case aiohttp.ClientPayloadError():
            return cut_off()
        case aiohttp.ClientResponseError():
            return CheckError("network", _NOT_HTTP, Retry.TRANSIENT)
        case ValueError():
            return CheckError("bad_url", f"the address cannot be fetched: {error}")
    return request_failed(error)


def _tls_failure(error: BaseException) -> CheckError:
    if isinstance(error, ssl.SSLCertVerificationError):
        problem = getattr(error, "verify_message", None) or describe(error)
        message = f"the TLS certificate is not trusted: {problem}; to accept it, set verifyTls to false"
        return CheckError("tls", message)
    return CheckError("tls", f"the TLS connection failed: {describe(error)}")
