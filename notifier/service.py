"""Run the notifier role."""

import asyncio
from collections.abc import Collection
from functools import partial

from notifier.delivery import AlertDelivery
from notifier.dispatcher import AlertDispatcher
from notifier.minor_changes import count_minor
from notifier.model.asker import ModelAsker
from notifier.operator_alerts import OperatorAlerts
from notifier.providers.registry import ProviderRegistry
from pagebell_core.clock import SECOND, Clock
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store


async def run_notifier(store: Store, settings: Settings, clock: Clock, role_loop: RoleLoop) -> None:
    async with asyncio.TaskGroup() as loops:
        if settings.operator:
            operator_alerts = OperatorAlerts(store, settings, clock)
            loops.create_task(role_loop.repeat(operator_alerts.poll, settings.lease / 3 / SECOND))
        await send_alerts(store, settings, clock, role_loop)


async def send_alerts(
    store: Store,
    settings: Settings,
    clock: Clock,
    role_loop: RoleLoop,
    task_keys: Collection[str] | None = None,
) -> None:
    """Send the outbox, or only the alerts of some tasks, and ask the model, until the role stops."""
    providers = ProviderRegistry(settings)
    delivery = AlertDelivery(store.blobs, providers, settings, clock, partial(count_minor, store, settings))
    dispatcher = AlertDispatcher(store, delivery, settings, clock, task_keys)
    try:
        async with asyncio.TaskGroup() as loops:
            loops.create_task(ModelAsker(store, settings, clock, task_keys).run(role_loop))
            loops.create_task(dispatcher.run(role_loop, store.last_write))
    finally:
        await providers.close()
