"""Notifiers that a test drives step by step, on the clock of a bench."""

import asyncio
from contextlib import asynccontextmanager

from notifier.delivery import AlertDelivery
from notifier.dispatcher import AlertDispatcher
from notifier.providers.registry import ProviderRegistry
from pagebell_core.clock import SECOND
from pagebell_core.runtime.role_loop import RoleLoop
from tests.notifier.alerts import NEW, OLD, Texts


class Notifiers:
    def __init__(self, bench, delivery, count):
        self.clock = bench.clock
        self.dispatchers = [
            AlertDispatcher(bench.store, delivery, bench.settings, bench.clock) for _ in range(count)
        ]

    async def settle(self):
        """Let all of them work at the same time, until nothing is left to do at this moment."""
        async with asyncio.timeout(120):
            while any(await asyncio.gather(*(each.step(RoleLoop()) for each in self.dispatchers))):
                pass

    async def work(self, duration, step=5 * SECOND):
        await self.settle()
        for _ in range(duration // step):
            self.clock.advance(step)
            await self.settle()


@asynccontextmanager
async def notifiers(bench, count=1, texts=None):
    providers = ProviderRegistry(bench.settings)
    try:
        delivery = AlertDelivery(texts or bench.store.blobs, providers, bench.settings, bench.clock)
        yield Notifiers(bench, delivery, count)
    finally:
        await providers.close()


def made_up_texts():
    """The texts of the alerts that `make_alert` builds."""
    return Texts(OLD, NEW)


async def check_all(bench, page):
    """Check the tasks that are due in a minute. `page` is what each finds, or a function of its key."""
    bench.clock.advance(60 * SECOND)
    for check in await bench.poll():
        await bench.answer(check, page(check.ticket.task_key) if callable(page) else page)


def subjects(mail):
    return [message["Subject"] for message in mail.messages]
