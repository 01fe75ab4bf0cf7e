"""Bring a process's settings up to date with those in the store."""

from pagebell_core.settings import SECTIONS, Settings
from pagebell_core.store.ports import Store


async def refresh_settings(store: Store, settings: Settings) -> None:
    while True:
        before = settings.stored
        records = await store.settings.load(SECTIONS)
        if settings.stored is before:  # Otherwise another read has ended meanwhile, and may be the newer.
            settings.adopt({name: value for each in records.values() for name, value in each.values.items()})
            return
