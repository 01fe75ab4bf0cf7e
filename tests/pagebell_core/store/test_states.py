"""The contract of `States`."""

from msgspec.structs import replace

from pagebell_core.records.decision_state import Baseline, DecisionState
from pagebell_core.records.history import LatestVerdict
from pagebell_core.store.commit import change_states, copy_out
from tests.support.records import NOW, alert, pending, row, state


async def test_a_full_state_comes_back_equal(store):
    baseline = Baseline(
        text_hash="t", page_hash=None, source="s", definition="d", extractor=1, engine=None, seen_at=NOW
    )
    full = state(
        pending=pending(queue="checks.any.medium", confirm_by=NOW),
        decision_state=DecisionState(baseline=baseline, words_present=("招聘",), failures=2),
        outcome=LatestVerdict(verdict="changed", reason="why", at=NOW),
        rows=(row(text_content="a\0😀"),),
        alerts=(alert(),),
        scheduler="east",
        halt="paused",
    )
    saved = await store.states.save([full])
    assert saved["i:1"].version != 0
    assert replace(saved["i:1"], version=0) == full
    assert await store.states.load(["i:1", "s:1"]) == saved


async def test_only_writes_from_the_stored_version_win(store):
    first = await store.states.save([state("i:1"), state("i:2"), state("i:3")])
    second = await store.states.save([replace(first["i:1"], sequence=1)], durable=False)
    batch = [replace(first["i:1"], sequence=2), replace(first["i:2"], sequence=2), state("i:3"), state("i:4")]
    won = await store.states.save(batch)
    assert set(won) == {"i:2", "i:4"}
    assert await store.states.load(["i:1", "i:2", "i:3", "i:4"]) == first | second | won


async def test_a_deleted_state_is_not_brought_back_by_a_late_write(store):
    saved = await store.states.save([state()])
    await store.states.delete("i:1")
    assert await store.states.save([saved["i:1"]]) == {}
    assert await change_states(store, ["i:1"], lambda same: same, create=False) == {}
    assert await store.states.load(["i:1"]) == {}


async def test_due_lists_what_must_wake_and_then_the_window_earliest_first(store):
    await store.states.save(
        [
            state("s:later", next_time=NOW + 1000),
            state("s:sooner", next_time=NOW - 1),
            state("s:outside", next_time=NOW + 1001),
            state("s:ended"),
            state("s:retry", pending=pending(NOW + 5)),
            state("s:published", next_time=NOW, pending=pending(queue="a")),
            state("s:confirming", pending=pending(queue="a", confirm_by=NOW + 1)),
            state("s:unconfirmed", pending=pending(queue="a", confirm_by=NOW)),
            state("s:edited", edited=True, next_time=NOW),
        ]
    )
    due = await store.states.due(NOW, NOW + 1000, None, 9)
    assert due == ["s:edited", "s:unconfirmed", "s:sooner", "s:retry", "s:later"]
    assert await store.states.due(NOW, NOW + 1000, None, 1) == ["s:edited", "s:sooner"]


async def test_due_leaves_a_pinned_state_to_its_scheduler_unless_it_is_requested(store):
    pinned = state("s:pinned", scheduler="east", next_time=NOW)
    await store.states.save([pinned, state("s:requested", scheduler="east", requested=True)])
    assert await store.states.due(NOW, NOW, "east", 9) == ["s:requested", "s:pinned"]
    assert await store.states.due(NOW, NOW, "west", 9) == ["s:requested"]
    assert await store.states.due(NOW, NOW, None, 9) == ["s:requested"]


async def test_published_queues_follow_the_pending_checks(store):
    waiting = [("a", NOW - 1), ("a", NOW - 2), ("a", NOW), ("b", NOW - 3), (None, NOW - 4)]
    saved = await store.states.save(
        [state(f"i:{i}", pending=pending(at, queue=queue)) for i, (queue, at) in enumerate(waiting)]
    )
    assert await store.states.published_queues() == {"a", "b"}
    assert await store.states.waiting_in("a", NOW, 9) == [saved["i:1"], saved["i:0"]]
    assert await store.states.waiting_in("a", NOW, 1) == [saved["i:1"]]
    await store.states.save([replace(saved["i:3"], pending=None)])
    assert await store.states.published_queues() == {"a"}


async def test_copying_out_twice_stores_once(store):
    committed = state(rows=(row(),), alerts=(alert(),))
    for _ in range(2):
        assert await copy_out(store, [committed]) == [state()]
    assert await store.history.latest("i:1", 9) == [row()]
    assert [entry.alert for entry in await store.outbox.of_task("i:1")] == [alert()]


async def test_the_row_of_an_unchanged_check_is_kept_only_if_its_write_wins(store):
    [stored] = (await store.states.save([state()])).values()
    won = await store.states.save([replace(stored, rows=(row(NOW),))])
    assert await store.states.save([replace(stored, rows=(row(NOW + 1),))]) == {}
    assert await store.states.load(["i:1"]) == won
    await copy_out(store, list(won.values()))
    assert await store.history.latest("i:1", 9) == [row(NOW)]
