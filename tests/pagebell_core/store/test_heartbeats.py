"""The contract of `Heartbeats`."""

from tests.support.records import heartbeat


async def test_the_latest_beat_of_a_member_stands_until_it_is_forgotten(store):
    latest = heartbeat("one", at=3, holding=("check",), reached={"checks.any.medium": 5})
    await store.heartbeats.put([heartbeat("one", at=1, browser=True), heartbeat("two")])
    await store.heartbeats.put([heartbeat("one", at=2), latest])
    assert sorted(await store.heartbeats.all(), key=lambda beat: beat.id) == [latest, heartbeat("two")]
    await store.heartbeats.forget(["two", "absent"])
    assert await store.heartbeats.all() == [latest]
