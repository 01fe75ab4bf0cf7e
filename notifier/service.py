"""The notifier role."""

import asyncio
from collections.abc import Collection

from notifier.delivery import Courier
from notifier.dispatcher import Dispatcher
from notifier.operator_alerts import Watchman
from notifier.providers.registry import Providers
from pagebell_core.clock import SECOND, Clock
from pagebell_core.runtime.role_loop import Shift
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store


async def run_notifier(store: Store, settings: Settings, clock: Clock, shift: Shift) -> None:
    async with asyncio.TaskGroup() as loops:
        if settings.operator:
            loops.create_task(
                shift.repeat(Watchman(store, settings, clock).look, settings.lease / 3 / SECOND)
            )
        await send_alerts(store, settings, clock, shift)


async def send_alerts(
    store: Store, settings: Settings, clock: Clock, shift: Shift, task_keys: Collection[str] | None = None
) -> None:
    """Send the outbox, or only the alerts of some tasks, until the shift is over."""
    providers = Providers(settings)
    courier = Courier(store.blobs, providers, settings, clock)
    try:
        await Dispatcher(store.outbox, courier, settings.lease, clock, task_keys).run(shift, store.last_write)
    finally:
        await providers.close()
