"""What every operation works with."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pagebell.adapters import open_store
from pagebell_core.clock import Clock, system_clock
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store

Progress = Callable[[int], None]
"""Told how many more items are done."""


@dataclass(frozen=True, slots=True)
class Context:
    store: Store
    settings: Settings
    clock: Clock = system_clock


@asynccontextmanager
async def open_context(settings: Settings) -> AsyncIterator[Context]:
    store = await open_store(settings)
    try:
        yield Context(store, settings)
    finally:
        await store.close()
