"""Check and limit every request before it reaches a route, and add the security headers to the response."""

import asyncio
import math
from collections.abc import Callable
from typing import TypeVar

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pagebell.hosts import is_own_host
from pagebell.operations.context import Actor
from pagebell.web.access import identify, login_required, session_cookie, session_of, set_cookie
from pagebell.web.backend import Backend
from pagebell.web.failures import error_response
from pagebell.web.paths import MCP, SAFE_METHODS, is_static, mount, route_path
from pagebell.web.submissions import answer_form, may_be_form, read_form
from pagebell.web.throttle import RateLimiter, client_of, too_many
from pagebell_core.clock import SECOND
from pagebell_core.errors import ForbiddenError
from pagebell_core.settings import Settings

MAX_BODY = 1 << 20
BODY_SECONDS = 30
BYTES_A_SECOND = 10_000
"""What has arrived earns more time, so a large upload on a slow line gets through."""
Handler = TypeVar("Handler", bound=Callable[..., object])
_ROUTE_LIMITS: dict[object, int] = {}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_BURST_SECONDS = 30
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
_PRIVATE_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._context = backend.context
        self._settings = backend.context.settings
        rate = self._settings.web_rate
        burst = math.ceil(rate * _BURST_SECONDS)
        self._requests = RateLimiter(burst, SECOND / rate, self._context.clock) if rate else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["method"] == "HEAD":  # On a copy, so that the server still leaves out the body.
            scope = {**scope, "method": "GET"}
        mount(scope, self._settings.url_path)
        request, started = Request(scope), False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                _add_security_headers(request, message["status"], MutableHeaders(scope=message))
                _offer_cookie(request, MutableHeaders(scope=message))
            await send(message)

        try:
            await self._serve(request, limited_receive(request, receive), send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = await error_response(request, error)
            if started:  # Only a broken connection tells the client that the body is not whole.
                raise
            await response(scope, receive, send_with_headers)

    async def _serve(self, request: Request, receive: Receive, send: Send) -> None:
        require_own_host(request, self._settings)
        if is_static(request):
            return await self._app(request.scope, receive, send)
        await self._admit(request)
        if may_be_form(request):
            form, receive = await read_form(request, receive)
            if form:
                response = await answer_form(self._app, self._context, request, form, receive)
                return await response(request.scope, receive, send)
        # Here and not in the routes, so that none can forget it, and a stranger's upload is never read.
        if request.state.actor is None and route_path(request) != "/login":
            raise login_required(request)
        return await self._app(request.scope, receive, send)

    async def _admit(self, request: Request) -> None:
        require_own_origin(request, self._settings)
        await identify(request, self._context)
        actor: Actor | None = request.state.actor
        if self._requests:
            caller = (actor and actor.user_key) or client_of(request)
            if wait := self._requests.wait(caller):
                raise too_many("requests", wait)
            self._requests.take(caller)
        # MCP posts every message, so there it is the tool that a read-only token is held to.
        if request.state.read_only and request.method not in SAFE_METHODS and route_path(request) != MCP:
            raise ForbiddenError("this token is read-only; make one that may write")


def _offer_cookie(request: Request, headers: MutableHeaders) -> None:
    """Send a new visitor the session cookie, without which the page's forms would be refused."""
    secret = getattr(request.state, "session", None)
    # A post from another site comes without the cookie, and its answer must not replace the real one.
    is_own = request.method == "GET" or "origin" in request.headers
    is_page = headers.get("content-type", "").startswith("text/html")
    is_set = any(each.startswith(f"{session_cookie(request)}=") for each in headers.getlist("set-cookie"))
    if is_own and is_page and not is_set and secret and secret != session_of(request):
        carrier = Response()
        set_cookie(request, carrier, session_cookie(request), secret)
        headers.append("Set-Cookie", carrier.headers["set-cookie"])


def _add_security_headers(request: Request, status: int, headers: MutableHeaders) -> None:
    """Add the headers that the route has not set. A route with its own policy decides on framing."""
    wanted = _HEADERS | _PRIVATE_HEADERS
    if is_static(request) and status < 400:
        versioned = "v" in request.query_params
        wanted = _HEADERS | {"Cache-Control": "max-age=31536000, immutable" if versioned else "no-cache"}
    if "content-security-policy" not in headers:
        wanted |= {"Content-Security-Policy": POLICY, "X-Frame-Options": "DENY"}
    for name, value in wanted.items():
        headers.setdefault(name, value)


def require_own_host(request: Request, settings: Settings) -> None:
    """Refuse a host name that another site may have pointed at this machine."""
    if not is_own_host(host := request.headers.get("host", ""), settings):
        raise ForbiddenError(
            f"Pagebell does not answer to the name {host[:100]!r}; set PAGEBELL_URL to the address you use"
        )


def require_own_origin(request: Request, settings: Settings) -> None:
    """Refuse requests from other sites. They may link to a page, but neither write nor read."""
    host = request.headers["host"].lower()
    origin = request.headers.get("origin")
    if origin and origin.lower() not in (settings.url_origin, f"http://{host}", f"https://{host}"):
        raise ForbiddenError(
            f"requests from {origin[:100]!r} are refused; if that is this dashboard, set PAGEBELL_URL to it"
        )
    site = request.headers.get("sec-fetch-site")
    if request.method not in SAFE_METHODS and site in ("cross-site", "same-site"):
        raise ForbiddenError("requests from other sites are refused")


def body_limit(size: int) -> Callable[[Handler], Handler]:
    """Let a route take `size` bytes. Put this between the route's decorator and the handler."""

    def register(handler: Handler) -> Handler:
        _ROUTE_LIMITS[handler] = size
        return handler

    return register


def limited_receive(request: Request, receive: Receive) -> Receive:
    """Wrap `receive` in the limits. The body is first read after routing, when its limit is known."""
    declared, arrived = request.headers.get("content-length", ""), 0
    started_at, complete = asyncio.get_running_loop().time(), False

    def require_fitting(size: int) -> None:
        if size > (limit := _ROUTE_LIMITS.get(request.scope.get("endpoint"), MAX_BODY)):
            raise HTTPException(413, f"the request is larger than {limit / (1 << 20):.0f} MiB; send less")

    async def receive_limited() -> Message:
        nonlocal arrived, complete
        if complete:  # A download listens for the client's leaving, for as long as it lasts.
            return await receive()
        require_fitting(int(declared) if declared.isdecimal() else 0)
        try:
            async with asyncio.timeout_at(started_at + BODY_SECONDS + arrived / BYTES_A_SECOND):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "the request's body came too slowly", {"Connection": "close"}) from None
        complete = not message.get("more_body")
        arrived += len(message.get("body", b""))
        require_fitting(arrived)
        return message

    return receive_limited
