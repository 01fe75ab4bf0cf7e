"""Picks the store and the bus that the settings name. Each driver is imported only when it is needed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pagebell_core.bus.memory import MemoryBus
from pagebell_core.bus.port import Bus
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store


async def open_store(settings: Settings) -> Store:
    if settings.store:
        from pagebell_core.store.mongo import open_mongo

        return await open_mongo(settings.store)
    from pagebell_core.store.sqlite import open_sqlite

    return await open_sqlite(settings.home / "pagebell.sqlite")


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
