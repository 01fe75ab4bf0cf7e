"""What is removed with age, and what never is."""

from msgspec.structs import replace

from pagebell.operations.tasks.editing import remove_task
from pagebell_content.hashing import sha256
from pagebell_core.clock import DAY, HOUR
from pagebell_core.records.dead_letter import DeadLetter, Rejection
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.store.blob_loading import load_page, load_text
from scheduler.retention import Retention
from tests.support.bench import KEY, NOT_FOUND, Bench


async def prune_after(bench, wait):
    bench.clock.advance(wait)
    retention = Retention(bench.store, bench.settings, bench.clock)
    await retention.expire_rows()
    await retention.trim_tasks(RoleLoop())


async def kept(bench, texts):
    return "".join([await load_text(bench.store.blobs, KEY, sha256(text.encode())) or "" for text in texts])


async def mark_sent(bench, entries):
    await bench.store.outbox.save([replace(entry, status="sent", due_at=bench.clock()) for entry in entries])


async def test_each_kind_of_row_has_its_age_and_the_baseline_has_none(bench):
    await bench.add()
    for page in ("a", "a", NOT_FOUND, "b"):
        last = await bench.check(page)
    await mark_sent(bench, await bench.store.outbox.of_task(KEY))
    for wait, verdicts in [
        (6 * DAY, ["baseline", "unchanged", "failed", "changed"]),
        (2 * DAY, ["baseline", "failed", "changed"]),
        (23 * DAY, ["baseline", "changed"]),
        (1000 * DAY, ["changed"]),
    ]:
        await prune_after(bench, wait)
        assert await bench.verdicts() == verdicts
    assert await bench.alerts() == []
    assert await load_page(bench.store.blobs, KEY, last.page_hash)
    assert (await bench.check("b")).verdict == "unchanged"


async def test_the_count_removes_old_texts_but_none_that_an_unsent_alert_needs(store):
    bench = Bench(store, max_changes=1)
    await bench.add()
    for page in "abcdef":
        await bench.check(page)
    dead, *others = await store.outbox.of_task(KEY)
    await store.outbox.save([replace(dead, status="dead")])
    await mark_sent(bench, others)
    await prune_after(bench, DAY)
    assert (await bench.verdicts(), await kept(bench, "abcdef")) == (["changed"], "abef")


async def test_a_removed_task_leaves_nothing_once_its_alerts_are_out(bench):
    await bench.add()
    for page in "ab":
        await bench.check(page)
    await remove_task(bench.context, KEY)
    await prune_after(bench, DAY)
    assert await kept(bench, "ab") == "ab"
    await mark_sent(bench, await bench.store.outbox.of_task(KEY))
    await prune_after(bench, DAY)
    assert (await kept(bench, "ab"), await bench.store.states.load([KEY])) == ("", {})


async def test_a_paused_task_that_another_program_deletes_is_cleaned_up(bench):
    await bench.add()
    await bench.check("a")
    await bench.edit(paused=True)
    await bench.poll()
    await bench.store.tasks.delete(KEY)
    for _ in range(2):
        await prune_after(bench, 400 * DAY)
        await bench.poll()
    assert (await bench.rows(), await kept(bench, "a"), await bench.store.states.load([KEY])) == ([], "", {})


async def test_dead_results_go_with_age_and_dead_alerts_never(bench):
    await bench.add()
    for page in "ab":
        await bench.check(page)
    [entry], now = await bench.store.outbox.of_task(KEY), bench.clock()
    await bench.store.outbox.save([replace(entry, status="dead", due_at=now)])
    junk = Rejection(queue="results", body=b"junk", reason="unreadable")
    letters = [
        DeadLetter(id=str(n), kind="result", rejection=junk, at=now + DAY * (n > 24)) for n in range(27)
    ]
    await bench.store.dead_letters.save(letters)
    for wait, left in [(365 * DAY, (1, 27)), (1, (1, 2)), (DAY, (1, 0))]:
        await prune_after(bench, wait)
        assert (len(await bench.alerts()), await bench.store.dead_letters.count()) == left


async def test_a_task_within_the_count_is_trimmed_daily_and_one_past_it_at_every_pass(store):
    bench = Bench(store, max_changes=3, keep_changed="2d")
    retention = Retention(store, bench.settings, bench.clock)

    async def rows_after(wait):
        bench.clock.advance(wait)
        await retention.trim_tasks(RoleLoop())
        return len(await bench.rows())

    await bench.add()
    for page in "ab":
        await bench.check(page)
    assert [await rows_after(hours * HOUR) for hours in (40, 12, 12)] == [2, 2, 1]
    for page in "cde":
        await bench.check(page)
    assert await rows_after(HOUR) == 3
