"""The contract of `Outbox`."""

from msgspec.structs import replace

from pagebell_core.errors import Retry
from pagebell_core.records.alert import Event, OutboxEntry, TextVersion
from pagebell_core.records.check import Failure
from pagebell_core.task.target import Target
from tests.support.records import NOW, alert

HOOK = "https://example.com/hook"


async def settle(store, which, **changes):
    return await store.outbox.save([OutboxEntry(alert=which, **changes)])


def alerts_in(entries):
    return [entry.alert for entry in entries]


async def test_an_alert_comes_back_equal_and_due_at_once(store):
    event = Event(
        type="task.failing",
        at=NOW,
        reason="why",
        previous=TextVersion(text_hash="h", finish_time=NOW),
        words=("招聘",),
        error=Failure(kind="status", message="503", retry=Retry.TRANSIENT, retry_after=5),
    )
    full = alert(event=event, target=Target(url=HOOK, secret="whsec_c2VjcmV0", headers={"$a.b": "c"}))
    await store.outbox.add([full])
    assert await store.outbox.due(0, 9) == [OutboxEntry(alert=full)]


async def test_adding_again_does_not_send_again(store):
    await store.outbox.add([alert(1)])
    await settle(store, alert(1), status="sent")
    await store.outbox.add([alert(1), alert(2)])
    assert alerts_in(await store.outbox.due(NOW, 9)) == [alert(2)]


async def test_due_is_earliest_first_and_can_be_narrowed(store):
    late, early, other, future, dead = alert(1), alert(2, url=HOOK), alert(1, "i:2"), alert(3), alert(4)
    await store.outbox.add([late, early, other, future, dead])
    for which, due_at in ((late, NOW), (early, NOW - 2), (other, NOW - 1), (future, NOW + 1)):
        await settle(store, which, due_at=due_at)
    await settle(store, dead, status="dead")
    assert alerts_in(await store.outbox.due(NOW, 9)) == [early, other, late]
    assert alerts_in(await store.outbox.due(NOW, 1, skip_targets=[early.target.key])) == [other]
    assert alerts_in(await store.outbox.due(NOW, 9, task_keys=["i:1"])) == [early, late]
    assert await store.outbox.due(NOW, 9, task_keys=[]) == []


async def test_the_head_of_a_thread_is_its_first_waiting_alert_due_or_not(store):
    hook = alert(5, url=HOOK)
    await store.outbox.add([alert(4), alert(3), alert(2), alert(1), hook, alert(1, "i:2")])
    await settle(store, alert(1), status="sent")
    await settle(store, alert(2), status="dead")
    await settle(store, alert(3), due_at=NOW, claimed=True)
    heads = await store.outbox.heads([alert().thread, hook.thread, "empty"])
    assert {thread: head.alert for thread, head in heads.items()} == {
        alert().thread: alert(3),
        hook.thread: hook,
    }


async def test_the_waiting_alerts_of_a_target_are_found_due_or_not(store):
    await store.outbox.add([alert(1), alert(2), alert(3), alert(4, url=HOOK)])
    await settle(store, alert(1), status="sent")
    await settle(store, alert(2), due_at=NOW, bundled=True)
    assert alerts_in(await store.outbox.waiting(alert().target.key, None)) == [alert(2), alert(3)]
    assert alerts_in(await store.outbox.waiting(alert().target.key, 1)) == [alert(2)]
    assert (await store.outbox.heads([alert().thread]))[alert().thread].alert == alert(2)


async def test_only_writes_from_the_stored_version_win(store):
    await store.outbox.add([alert(1), alert(2)])
    claimed = await settle(store, alert(1), claimed=True, attempts=2, due_at=NOW, last_error="503")
    won = await store.outbox.save([OutboxEntry(alert=alert(n), status="sent") for n in (1, 2, 3)])
    assert list(won) == [alert(2).id]
    assert await store.outbox.of_task("i:1") == [*claimed.values(), *won.values()]
    assert await store.outbox.save([replace(claimed[alert(1).id], status="sent")])


async def test_of_task_gives_the_newest_oldest_first(store):
    await store.outbox.add([alert(2), alert(1), alert(3), alert(1, "i:2")])
    await settle(store, alert(1), status="dead")
    await settle(store, alert(3), status="sent")
    assert alerts_in(await store.outbox.of_task("i:1", limit=2)) == [alert(2), alert(3)]
    assert alerts_in(await store.outbox.of_task("i:1", unsent=True)) == [alert(1), alert(2)]
