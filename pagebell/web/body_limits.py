"""How much a request may send, and how slowly."""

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

_LARGER: dict[object, int] = {}


def body_limit(size: int) -> Callable[[Handler], Handler]:
    """Lets a route take `size` bytes. It goes between the route's decorator and the handler."""

    def note(handler: Handler) -> Handler:
        _LARGER[handler] = size
        return handler

    return note


def limited(request: Request, receive: Receive) -> Receive:
    """The body is first read after routing, when the route's limit is known."""
    stated, arrived = request.headers.get("content-length", ""), 0
    begun, whole = asyncio.get_running_loop().time(), False

    def require_fitting(size: int) -> None:
        if size > (limit := _LARGER.get(request.scope.get("endpoint"), MAX_BODY)):
            raise HTTPException(413, f"the request is larger than {limit / (1 << 20):.0f} MiB; send less")

    async def receive_limited() -> Message:
        nonlocal arrived, whole
        if whole:  # A download listens for the client's leaving, for as long as it lasts.
            return await receive()
        require_fitting(int(stated) if stated.isdecimal() else 0)
        try:
            async with asyncio.timeout_at(begun + BODY_SECONDS + arrived / BYTES_A_SECOND):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "the request's body came too slowly", {"Connection": "close"}) from None
        whole = not message.get("more_body")
        arrived += len(message.get("body", b""))
        require_fitting(arrived)
        return message

    return receive_limited
