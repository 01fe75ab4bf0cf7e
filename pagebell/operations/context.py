"""The store, settings, clock and actor that every operation is given."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from msgspec import Struct

from pagebell.adapters import open_store
from pagebell_core.clock import Clock, system_clock
from pagebell_core.errors import ForbiddenError
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.store.settings_loading import refresh_settings

Progress = Callable[[int], None]
"""A callback that takes the number of items finished since its last call."""


class Actor(Struct, frozen=True):
    """The user for whom an operation runs. Without an account it is the operator, as on the command line."""

    user_key: str | None = None
    email: str | None = None
    is_admin: bool = True

    @property
    def scope(self) -> str | None:
        """Return the one owner whose tasks this actor may see, or None if it may see all."""
        return None if self.is_admin else self.user_key

    def require_admin(self, what: str) -> None:
        if not self.is_admin:
            raise ForbiddenError(f"only an admin may {what}")


class Context(Struct, frozen=True):
    store: Store
    settings: Settings
    clock: Clock = system_clock
    actor: Actor = Actor()


@asynccontextmanager
async def open_context(settings: Settings) -> AsyncIterator[Context]:
    store = await open_store(settings)
    try:
        await refresh_settings(store, settings)
        yield Context(store, settings)
    finally:
        await store.close()
