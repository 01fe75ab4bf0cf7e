"""Read the versions of what a task watches, back across every baseline that only continued them."""

from collections.abc import AsyncGenerator

from pagebell_content.page import MISSING
from pagebell_core.clock import NEVER
from pagebell_core.records.decision_state import Baseline
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.prices import PriceRecord, prices_differ
from pagebell_core.store.blob_loading import load_definition, load_text
from pagebell_core.store.ports import Store

_BATCH = 50


async def stream_versions(store: Store, key: str) -> AsyncGenerator[list[HistoryRow], None]:
    """Stream the rows with a new text, newest first, for as long as they are about the same thing."""
    until = NEVER
    while True:
        baseline = next(iter(await store.history.before(key, until, 1, "baseline")), None)
        since = baseline.begin_time if baseline else -1
        while True:
            changes = await store.history.before(key, until, _BATCH, "changed")
            if newer := [row for row in reversed(changes) if row.begin_time > since]:
                yield newer
            if len(newer) < _BATCH:
                break
            until = newer[-1].begin_time
        if baseline is None:
            return
        yield [baseline]
        if not await is_continuation(store, baseline):
            return
        until = since


async def is_continuation(store: Store, baseline: HistoryRow) -> bool:
    """Return whether a baseline goes on with what was watched before it, as a repaired selector does.

    Another page does not. Nor does a selector that replaces a working one and reads something else.
    """
    key, time, history = baseline.task_key, baseline.begin_time, store.history
    rows = [*await history.before(key, time, 1, "baseline"), *await history.before(key, time, 1, "changed")]
    if (last := max(rows, key=lambda row: row.begin_time, default=None)) is None:
        return False
    old, new = [await load_definition(store.blobs, key, row.definition) for row in (last, baseline)]
    if old is None or new is None or (old.resource, old.kind) != (new.resource, new.kind):
        return False
    before, after = last.text_content or "", baseline.text_content or ""
    is_same = not prices_differ(before, after) if new.kind == "price" else before in (after, MISSING)
    if is_same or old.source == new.source or baseline.follows_failure:
        return True
    # Release 0.1.0 did not mark such a baseline, but the failure may still be in the history.
    ended = [row for row in await history.before(key, time, 5) if row.verdict != "superseded"]
    return bool(ended) and ended[-1].verdict == "failed"


async def prices_from_history(store: Store, key: str, baseline: Baseline | None) -> PriceRecord:
    """Work out the record of a task whose state has none, as after an upgrade or an import."""
    seen: list[tuple[str, int]] = []
    record = None
    async for rows in stream_versions(store, key):
        if record is None:
            definition = await load_definition(store.blobs, key, rows[0].definition)
            if definition is None or definition.kind != "price":
                break
            record = PriceRecord.new(definition)
        seen += [(row.text_content or "", row.finish_time) for row in rows]
    if record is None:
        return PriceRecord()
    for text, at in reversed(seen):
        record = record.after(text, at)
    # An edit of the filters changes the text without a row of its own among the versions.
    latest = await load_text(store.blobs, key, baseline.text_hash) if baseline else None
    return record.after(latest, baseline.seen_at) if baseline and latest else record
