"""The context and the bus that the web application is given."""

from typing import Annotated, cast

from fastapi import Depends, Request
from msgspec import Struct

from pagebell.operations.context import Context
from pagebell_core.bus.port import Bus
from pagebell_core.settings import Settings
from pagebell_core.store.settings_loading import refresh_settings


class Backend(Struct, frozen=True):
    context: Context
    """The operator's context. A handler takes `Acting` instead, which has the caller's rights."""
    bus: Bus


async def backend_of(request: Request) -> Backend:
    return cast(Backend, request.app.state.backend)


def settings_of(request: Request) -> Settings:
    return cast(Backend, request.app.state.backend).context.settings


Serving = Annotated[Backend, Depends(backend_of)]


async def load_stored_settings(backend: Serving) -> None:
    """Read the settings for each request, since another process may have changed them a moment ago."""
    await refresh_settings(backend.context.store, backend.context.settings)
