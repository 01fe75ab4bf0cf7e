import asyncio
import threading
from contextlib import asynccontextmanager

import pytest

from notifier import dispatcher
from notifier.dispatcher import MAX_PER_TARGET, AlertDispatcher
from pagebell_core.clock import HOUR, system_clock
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from tests.notifier.alerts import make_alert, open_delivery
from tests.support.site import Response
from tests.support.waiting import FakeClock, eventually

LEASE = 30_000


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def gate(site):
    """`/slow` answers once this is set."""
    gate = threading.Event()
    site.handle("/slow", lambda _: Response(status=200 if gate.wait(60) else 500))
    yield gate
    gate.set()


@asynccontextmanager
async def dispatching(store, clock, task_keys=None, **settings):
    role_loop = RoleLoop()
    async with open_delivery(Settings(**settings), clock) as delivery:
        running = asyncio.create_task(
            AlertDispatcher(store, delivery, Settings(**settings), clock, task_keys).run(role_loop)
        )
        try:
            yield role_loop
        finally:
            role_loop.stop()
            await running


async def entry_with(store, task=1, **wanted):
    """Waits until the task's first entry has these values."""

    async def found():
        entry = (await store.outbox.of_task(f"i:{task}"))[0]
        return entry if all(getattr(entry, name) == value for name, value in wanted.items()) else None

    return await eventually(found, what=f"an entry with {wanted}")


def ids(requests):
    return [request.headers["webhook-id"] for request in requests]


async def test_later_alerts_wait_for_the_retry_of_an_earlier_one(store, site, clock):
    alerts = [make_alert(site.url(), position=position) for position in range(3)]
    site.serve("/", "", status=503)
    await store.outbox.add(alerts[::-1])
    async with dispatching(store, clock):
        await eventually(site.requests)
        site.serve("/", "ok")
        await eventually(lambda: first_was_tried(store, alerts[0]))
        clock.advance(HOUR)
        await eventually(lambda: len(site.requests()) == 4)
    assert ids(site.requests()) == [alerts[0].id, *(alert.id for alert in alerts)]
    assert site.requests()[0].body == site.requests()[1].body
    assert await store.outbox.of_task("i:1", unsent=True) == []


async def first_was_tried(store, alert):
    return (await store.outbox.heads([alert.thread]))[alert.thread].tried


async def test_an_alert_out_of_attempts_is_dead_and_lets_the_next_one_go(store, site, clock):
    first, second = (make_alert(site.url(), position=position) for position in range(2))
    site.handle("/", lambda request: Response(status=500 if request.json()["id"] == first.id else 200))
    await store.outbox.add([first, second])
    async with dispatching(store, clock, max_attempts=2):
        await entry_with(store, attempts=1, status="waiting")
        clock.advance(HOUR)
        await eventually(lambda: len(site.requests()) == 3)
    assert ids(site.requests()) == [first.id, first.id, second.id]
    assert [entry.status for entry in await store.outbox.of_task("i:1")] == ["dead", "sent"]


async def test_a_hanging_target_delays_no_other(store, site, clock, gate):
    await store.outbox.add([make_alert(site.url("/slow"), task=task) for task in range(2, 302)])
    async with dispatching(store, clock) as role_loop:
        await eventually(lambda: len(site.requests("/slow")) >= MAX_PER_TARGET)
        await store.outbox.add([make_alert(site.url())])
        await entry_with(store, status="sent")
        assert len(site.requests("/slow")) == MAX_PER_TARGET
        role_loop.stop()
        gate.set()


@pytest.mark.parametrize("stopping", [False, True])
async def test_the_lease_is_renewed_while_a_send_lasts(store, site, clock, gate, stopping):
    await store.outbox.add([make_alert(site.url("/slow"))])
    async with dispatching(store, clock) as role_loop:
        await eventually(site.requests)
        if stopping:
            role_loop.stop()
        for _ in range(3):
            clock.advance(LEASE // 2)
            await entry_with(store, claimed=True, due_at=clock() + LEASE)
        gate.set()
    await entry_with(store, status="sent", attempts=1)
    assert len(site.requests()) == 1


async def test_the_alert_of_a_silent_notifier_is_taken_over_after_its_lease(
    store, site, clock, gate, monkeypatch
):
    await store.outbox.add([alert := make_alert(site.url("/slow"))])
    async with open_delivery(Settings(), clock) as delivery:
        silent, other = (AlertDispatcher(store, delivery, Settings(), clock) for _ in range(2))
        assert await silent.claim(10)
        await eventually(site.requests)
        clock.advance(LEASE - 1)
        assert not await other.claim(10)
        clock.advance(1)
        site.serve("/slow", "ok")
        async with dispatching(store, clock):
            sent = await entry_with(store, status="sent")
        # Back at work, it finds its lease gone, drops the try and overwrites nothing.
        monkeypatch.setattr(dispatcher, "GRACE_SECONDS", 60)
        (over := RoleLoop()).stop()
        await asyncio.wait_for(silent.run(over), 30)
    assert await store.outbox.of_task("i:1") == [sent]
    assert ids(site.requests()) == [alert.id, alert.id]


async def test_two_notifiers_send_each_alert_once_and_in_order(store, open_store, site):
    alerts = [make_alert(site.url(), task=task, position=place) for place in range(3) for task in range(12)]
    second = await open_store()
    async with dispatching(store, system_clock), dispatching(second, system_clock):
        await store.outbox.add(alerts)
        await eventually(lambda: len(site.requests()) >= len(alerts))
    await second.close()
    bodies = sorted((request.json() for request in site.requests()), key=lambda body: body["task"]["id"])
    assert [body["sequence"] for body in bodies] == [1, 2, 3] * 12


async def test_a_stop_hands_back_what_does_not_finish(store, site, clock, gate, monkeypatch):
    monkeypatch.setattr(dispatcher, "GRACE_SECONDS", 0.05)
    await store.outbox.add([make_alert(site.url("/slow"))])
    async with dispatching(store, clock):
        await eventually(site.requests)
    [entry] = await store.outbox.due(clock(), 10)
    assert (entry.claimed, entry.attempts) == (False, 0)


async def test_it_can_be_kept_to_some_tasks(store, site, clock):
    await store.outbox.add([make_alert(site.url(), task=task) for task in (2, 1)])
    async with dispatching(store, clock, task_keys=["i:1"]):
        await entry_with(store, status="sent")
    assert [request.json()["task"]["id"] for request in site.requests()] == ["1"]
