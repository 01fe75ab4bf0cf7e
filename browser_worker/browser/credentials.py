"""Giving a task's headers, cookies and body to its own origin, and to no other."""

from typing import Any

from playwright.async_api import BrowserContext
from playwright.async_api import Error as PlaywrightError
from yarl import URL

from browser_worker.network.request import PreparedRequest
from pagebell_core.errors import CheckError


def patterns_for(outgoing: PreparedRequest) -> list[dict[str, str]]:
    """The requests to pause. Pausing costs CPU, so a plain GET pauses none."""
    if not (outgoing.headers or outgoing.cookies or outgoing.method != "GET"):
        return []
    return [{"urlPattern": f"*://{outgoing.url.host_subcomponent}*"}]


def headers_for(outgoing: PreparedRequest, request: dict[str, Any]) -> dict[str, str]:
    """For one hop. Chromium forgets them at a redirect, whereas Playwright's routes would repeat them."""
    headers = {name.lower(): value for name, value in request["headers"].items()}
    url = URL(request["url"], encoded=True)
    if outgoing.is_own_origin(url):
        # The type belongs to the task's body, and not to those that the page's scripts send.
        return headers | {name: value for name, value in outgoing.headers.items() if name != "content-type"}
    if "cookie" in headers and url.raw_host == outgoing.url.raw_host:
        # A browser shares cookies between the ports of a host.
        cookies = headers["cookie"].split("; ")
        headers["cookie"] = "; ".join(c for c in cookies if c.partition("=")[0] not in outgoing.cookies)
    return headers


async def add_cookies(context: BrowserContext, outgoing: PreparedRequest) -> None:
    """Into the jar rather than a header, because scripts look there for a consent or a setting."""
    if not outgoing.cookies:
        return
    root = f"{outgoing.url.origin()}/"
    try:
        await context.add_cookies(
            [{"name": name, "value": value, "url": root} for name, value in outgoing.cookies.items()]
        )
    except PlaywrightError as error:
        if "Invalid cookie" not in error.message:
            raise
        raise CheckError("cookies", "the browser refuses one of the cookies; check their lengths") from None
