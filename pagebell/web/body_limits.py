"""Limit the size of a request's body, and how slowly it may arrive."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive

MAX_BODY = 1 << 20
BODY_SECONDS = 30
BYTES_A_SECOND = 10_000
"""What has arrived earns more time, so a large upload on a slow line gets through."""

Handler = TypeVar("Handler", bound=Callable[..., object])

_ROUTE_LIMITS: dict[object, int] = {}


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
