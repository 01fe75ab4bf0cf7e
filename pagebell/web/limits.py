"""How much a request may send."""

from collections.abc import Callable
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive

MAX_BODY = 1 << 20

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

    def require_fitting(size: int) -> None:
        if size > (limit := _LARGER.get(request.scope.get("endpoint"), MAX_BODY)):
            raise HTTPException(413, f"the request is larger than {limit / (1 << 20):.0f} MiB; send less")

    async def receive_limited() -> Message:
        nonlocal arrived
        require_fitting(int(stated) if stated.isdecimal() else 0)
        message = await receive()
        arrived += len(message.get("body", b""))
        require_fitting(arrived)
        return message

    return receive_limited
