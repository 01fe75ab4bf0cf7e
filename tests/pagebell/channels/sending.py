"""Raise changes on a bench, and run the real notifier until the outbox has come to rest."""

from functools import partial

from notifier.service import send_alerts
from pagebell.operations.alerts.channels import put_channel
from tests.support.bench import KEY, working
from tests.support.waiting import eventually

SECRET = "whsec_c2VjcmV0c2VjcmV0"


async def set_channel(bench, *urls, name="ops", **options):
    bench.clock.advance(1)
    return await put_channel(bench.context, name, urls or None, options)


async def change(bench, *texts):
    for text in texts:
        await bench.check(f"<p>{text}")


async def send(bench):
    async def is_at_rest():
        waiting = await bench.store.outbox.find("waiting", 1000)
        return not any(entry.claimed or entry.due_at <= bench.clock() for entry in waiting)

    # Looked at again once the notifier has stopped, since it wakes a thread's next alert in a second write.
    while not await is_at_rest():
        async with working(partial(send_alerts, bench.store, bench.settings, bench.clock)):
            await eventually(is_at_rest)


def received(site, path):
    return [line for request in site.requests(path) for line in request.json()["diff"]["added"]]


async def statuses(bench):
    return [entry.status for entry in await bench.store.outbox.of_task(KEY)]
