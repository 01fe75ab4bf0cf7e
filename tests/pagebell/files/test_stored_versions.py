"""Checks store their texts and pages as deltas, which retention, removal, damage and archives respect."""

import pytest

from pagebell.operations.history.rows import find_change
from pagebell.operations.tasks.editing import remove_task
from pagebell_core.clock import DAY
from pagebell_core.errors import NotFoundError
from pagebell_core.records.version_chain import VersionChain
from pagebell_core.store.blob_loading import load_page, load_text
from tests.pagebell.files.moving import archive_of, restore
from tests.pagebell_core.store.test_deltas import streamed, versions
from tests.scheduler.test_retention import mark_sent, prune_after
from tests.support.bench import KEY, Bench

TEXTS = [each.decode() for each in versions(8)]


def page(text):
    return "<p>" + text.replace("\n", "<p>")


async def check_all(bench, texts, **fields):
    await bench.add(**fields)
    return [await bench.check(page(text)) for text in texts]


async def chain_lengths(bench):
    return [len(chain.versions) for chain in await streamed(bench.store.blobs.chains, KEY)]


async def history(bench):
    """Return each row's text, after comparing it with the row's page."""
    rows = await bench.store.history.latest(KEY, 99)
    for row in rows:
        assert (await load_page(bench.store.blobs, KEY, row.page_hash)).body.decode() == page(
            row.text_content
        )
    return [row.text_content for row in rows]


async def test_retention_takes_old_versions_out_of_their_chains(store):
    bench = Bench(store, max_changes=3)
    await check_all(bench, [*TEXTS, TEXTS[0]])
    assert await chain_lengths(bench) == [8, 8]
    await mark_sent(bench, await store.outbox.of_task(KEY))
    await prune_after(bench, DAY)
    assert await history(bench) == [*TEXTS[-2:], TEXTS[0]]
    assert sorted(await chain_lengths(bench)) == [3, 4]  # The oldest change keeps the text before it.


async def test_pages_that_are_kept_for_an_unchanged_text_are_deltas_too(bench, monkeypatch):
    monkeypatch.setattr("pagebell_core.records.version_chain.MAX_VERSIONS", 3)
    await bench.add(keepPages=True)
    for number in range(6):
        await bench.check(f"<!-- {number} -->{page(TEXTS[0])}")
    assert await chain_lengths(bench) == [3, 3]


async def test_a_removal_leaves_only_the_texts_of_an_unsent_alert(bench):
    await check_all(bench, TEXTS)
    entries = await bench.store.outbox.of_task(KEY)
    await mark_sent(bench, entries[:2] + entries[3:])
    await remove_task(bench.context, KEY)
    event = entries[2].alert.event
    texts = [
        await load_text(bench.store.blobs, KEY, side.text_hash) for side in (event.previous, event.current)
    ]
    assert texts == TEXTS[2:4] and await chain_lengths(bench) == [2]


async def test_an_archive_merges_into_a_store_that_has_other_versions(bench, other_sqlite):
    await check_all(bench, TEXTS[:4])
    there, early = Bench(other_sqlite), await archive_of(bench)
    await restore(there, early)
    there.clock.now = bench.clock.now
    for text in TEXTS[4:]:
        await there.check(page(text))
    await restore(there, early)
    await restore(bench, await archive_of(there))
    assert await history(bench) == await history(there) == TEXTS
    assert await chain_lengths(bench) == await chain_lengths(there) == [8, 8]


async def test_a_task_whose_versions_are_damaged_is_still_checked_and_alerts(bench, monkeypatch):
    await check_all(bench, TEXTS[:3])
    with monkeypatch.context() as patch:
        patch.setattr(VersionChain, "body", b"garbled")
        await bench.store.blobs.chains.save(await streamed(bench.store.blobs.chains, KEY))
    with pytest.raises(NotFoundError, match="damaged in the store"):
        await find_change(bench.context, KEY)
    verdicts = [(await bench.check(page(text))).verdict for text in TEXTS[2:5]]
    assert verdicts == ["unchanged", "changed", "changed"] and len(await bench.alerts()) == 4
    change = await find_change(bench.context, KEY)
    assert [change.previous, change.current] == TEXTS[3:5]


async def test_a_change_that_is_stored_just_after_its_task_was_removed_goes_too(bench, monkeypatch):
    await check_all(bench, TEXTS[:1])
    put, check = bench.store.blobs.put, await bench.next_check()

    async def put_after_removal(blobs, now):
        if blobs:
            await remove_task(bench.context, KEY)
        await put(blobs, now)

    monkeypatch.setattr(bench.store.blobs, "put", put_after_removal)
    await bench.answer(check, page(TEXTS[1]))
    assert await streamed(bench.store.blobs, KEY)
    await prune_after(bench, DAY)
    assert await streamed(bench.store.blobs, KEY) == [] and await bench.store.states.load([KEY]) == {}
