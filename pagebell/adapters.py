"""Picks the store and the bus that the settings name. Each driver is imported only when it is needed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from pagebell_core.bus.memory import MemoryBus
from pagebell_core.bus.port import Bus
from pagebell_core.records.bookkeeping import LostRow
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store


def sqlite_path(settings: Settings) -> Path:
    return settings.home / "pagebell.sqlite"


async def open_store(settings: Settings, for_service: bool = False) -> Store:
    """Open the store. A service gives up on a connection that stays silent for a lease."""
    if settings.store:
        from pagebell_core.store.mongo import open_mongo

        return await open_mongo(settings.store, settings.lease if for_service else None)
    from pagebell_core.store.sqlite import open_sqlite

    return await open_sqlite(sqlite_path(settings))


async def store_damage(settings: Settings) -> list[str]:
    """Describe the first faults of the SQLite file. MongoDB checks its own pages as it reads them."""
    if settings.store or not sqlite_path(settings).exists():
        return []
    from pagebell_core.store.sqlite.salvage import find_damage

    return await asyncio.to_thread(find_damage, sqlite_path(settings))


async def salvage_store(damaged: Settings, new: Settings) -> list[LostRow]:
    """Copy the readable rows of a SQLite store into a new one, and return the others."""
    from pagebell_core.store.sqlite.salvage import salvage

    return await asyncio.to_thread(salvage, sqlite_path(damaged), sqlite_path(new))


@asynccontextmanager
async def open_bus(settings: Settings) -> AsyncIterator[Bus]:
    bus: Bus = MemoryBus()
    if settings.broker:
        from pagebell_core.bus.rabbit import RabbitBus

        bus = RabbitBus(settings.broker, settings.prefix, settings.delay, lease=settings.lease)
    try:
        yield bus
    finally:
        await bus.close()
