"""Fetches a page with one plain request."""

import asyncio
import os
import zlib

import aiohttp

from browser_worker.limits import FETCH_SECONDS, MAX_PAGE_BYTES, MAX_REDIRECTS, timed_out, too_large
from browser_worker.statuses import require_success
from pagebell_core.clock import Clock
from pagebell_core.errors import CheckError, Retry, describe
from pagebell_core.models.check import Page
from pagebell_core.models.definition import Definition
from pagebell_core.version import USER_AGENT

_HEADERS = {
    "User-Agent": USER_AGENT,
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
}


class HttpEngine:
    def __init__(self, clock: Clock, seconds: float = FETCH_SECONDS) -> None:
        self._clock = clock
        self._seconds = seconds
        self._connector = aiohttp.TCPConnector(limit=0)

    async def fetch(self, definition: Definition) -> Page:
        """Raises CheckError."""
        try:
            async with asyncio.timeout(self._seconds):
                return await self._get(definition.url)
        except TimeoutError:
            raise timed_out(self._seconds) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _named(error) from error

    async def close(self) -> None:
        await self._connector.close()

    async def _get(self, url: str) -> Page:
        # Checks share connections, but each has its own cookies, which last through its redirects.
        async with (
            aiohttp.ClientSession(
                connector=self._connector,
                connector_owner=False,
                cookie_jar=aiohttp.CookieJar(unsafe=True),
                auto_decompress=False,
                max_field_size=64 * 1024,
            ) as session,
            session.get(url, headers=_HEADERS, max_redirects=MAX_REDIRECTS + 1) as response,
        ):
            require_success(response.status, response.headers.get("Retry-After"), self._clock())
            if (response.content_length or 0) > MAX_PAGE_BYTES:
                raise too_large()
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_PAGE_BYTES:
                    raise too_large()
            content_type = response.headers.get("Content-Type", "").encode("ascii", "ignore").decode()
            encoding = response.headers.get("Content-Encoding", "").lower()
            return Page(body=_expand(bytes(body), encoding), content_type=content_type)


def _expand(body: bytes, encoding: str) -> bytes:
    if encoding in ("br", "zstd"):
        raise CheckError("encoding", f'the server sent {encoding} compression unasked; set engine "browser"')
    if not body or encoding not in ("gzip", "x-gzip", "deflate"):
        return body
    # Some servers leave the zlib header off, and browsers accept that.
    bare = encoding == "deflate" and body[0] & 0x0F != zlib.DEFLATED
    stream = zlib.decompressobj(-zlib.MAX_WBITS if bare else 32 + zlib.MAX_WBITS)
    try:
        expanded = stream.decompress(body, MAX_PAGE_BYTES + 1)
    except zlib.error as error:
        raise CheckError("cut_off", f"the compressed body is damaged: {error}", Retry.TRANSIENT) from None
    if len(expanded) > MAX_PAGE_BYTES:
        raise too_large()
    if not stream.eof:
        raise CheckError("cut_off", "the compressed body ends too early", Retry.TRANSIENT)
    return expanded


def _cause(error: OSError) -> str:
    # asyncio words every failed connection alike, and leaves the cause to the number.
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return error.strerror or describe(error)


def _named(error: Exception) -> CheckError:
    match error:
        case aiohttp.TooManyRedirects():
            return CheckError("redirect_loop", f"the page redirects more than {MAX_REDIRECTS} times")
        case aiohttp.ClientSSLError():
            return CheckError("tls", f"the secure connection failed: {error.__cause__ or error}")
        case aiohttp.ClientPayloadError():
            return CheckError("cut_off", "the body ends too early", Retry.TRANSIENT)
        case aiohttp.ClientConnectorError():
            message = f"cannot connect to {error.host}:{error.port}: {_cause(error.os_error)}"
            return CheckError("network", message, Retry.TRANSIENT)
        case aiohttp.RedirectClientError() | ValueError():
            return CheckError("bad_url", f"the address cannot be fetched: {error}")
    return CheckError("network", f"the request failed: {describe(error)}", Retry.TRANSIENT)
