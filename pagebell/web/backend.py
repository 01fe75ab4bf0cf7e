"""The context and the bus that the web application is given."""

from typing import Annotated, cast

from fastapi import Depends, Request
from msgspec import Struct

from pagebell.operations.context import Context
from pagebell_core.bus.port import Bus
from pagebell_core.settings import Settings


class Backend(Struct, frozen=True):
    context: Context
    """The operator's context. A handler takes `Acting` instead, which has the caller's rights."""
    bus: Bus


async def backend_of(request: Request) -> Backend:
    return cast(Backend, request.app.state.backend)


def settings_of(request: Request) -> Settings:
    return cast(Backend, request.app.state.backend).context.settings


Serving = Annotated[Backend, Depends(backend_of)]
