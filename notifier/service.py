"""The notifier role."""

from collections.abc import Collection

from notifier.courier import Courier
from notifier.dispatcher import Dispatcher
from notifier.registry import Providers
from pagebell_core.clock import Clock
from pagebell_core.settings import Settings
from pagebell_core.shift import Shift
from pagebell_core.store.ports import Store


async def send_alerts(
    store: Store, settings: Settings, clock: Clock, shift: Shift, task_keys: Collection[str] | None = None
) -> None:
    """Send the outbox, or only the alerts of some tasks, until the shift is over."""
    providers = Providers(settings)
    courier = Courier(store.blobs, providers, settings, clock)
    try:
        await Dispatcher(store.outbox, courier, settings.lease, clock, task_keys).run(shift)
    finally:
        await providers.close()
