"""Store the texts from another monitor as a task's history.

They never become the baseline. The other tool read the page in its own way, so the first real check would
find a change where there is none.
"""

import asyncio
from collections.abc import Iterator, Sequence

from msgspec import Struct, field

from pagebell.importers.entry import ImportedSnapshot, ImportLoss
from pagebell.operations.context import Context
from pagebell_content.diff.compare import diff_lines
from pagebell_content.hashing import sha256
from pagebell_content.normalise import normalise, normalise_indented
from pagebell_content.summary.summarise import summarise
from pagebell_core.clock import format_duration
from pagebell_core.records.history import HistoryRow, Verdict, clip
from pagebell_core.records.reasons import Clause
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.store.commit import change_states
from pagebell_core.store.ports import Blob
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.model import WatchTask

ROWS_AT_ONCE = 200
CHARACTERS_AT_ONCE = 8 * 1024 * 1024
_TOO_LATE = ImportLoss("snapshots dated after its first check here, or in the future, are left out")


class ImportedHistory(Struct):
    stored: int = 0
    """The number of snapshots, including those that an earlier import stored."""
    losses: list[ImportLoss] = field(default_factory=list)


async def store_history(
    context: Context,
    document: TaskDocument,
    snapshots: Iterator[ImportedSnapshot | ImportLoss],
    dry_run: bool = False,
) -> ImportedHistory:
    """Store the snapshots as rows. Call it before the task is inserted, so that its checks come after them.

    Doing it again stores only what is missing. Raises InvalidInputError for an invalid task.
    """
    store = context.store
    task = (await read_tasks(store, [document], context.settings.timezone))[document.key]
    if not isinstance(task, WatchTask):
        raise task
    rows = _RowBuilder(task, snapshots, await _own_history_start(context, task.key))
    while batch := await asyncio.to_thread(rows.next_batch):
        if not dry_run:
            await _store(context, task, batch)
    return ImportedHistory(len(rows.times), [*rows.losses, *_retention_notes(context, rows.times)])


class _RowBuilder:
    """Turns snapshots into rows, a bounded batch at a time."""

    def __init__(
        self, task: WatchTask, snapshots: Iterator[ImportedSnapshot | ImportLoss], until: int
    ) -> None:
        self._task = task
        self._snapshots = snapshots
        self._until = until
        self._previous: str | None = None
        self.times: list[int] = []
        self.losses: list[ImportLoss] = []

    def next_batch(self) -> list[tuple[HistoryRow, Blob]]:
        batch, size = [], 0
        for snapshot in self._snapshots:
            if isinstance(snapshot, ImportLoss):
                self.losses.append(snapshot)
            elif snapshot.at >= self._until:
                self.losses += [] if _TOO_LATE in self.losses else [_TOO_LATE]
            else:
                batch.append(self._row(snapshot))
                size += len(snapshot.text)
                if len(batch) == ROWS_AT_ONCE or size >= CHARACTERS_AT_ONCE:
                    break
        return batch

    def _row(self, snapshot: ImportedSnapshot) -> tuple[HistoryRow, Blob]:
        is_json = snapshot.text.startswith(("{", "["))
        text = normalise_indented(snapshot.text) if is_json else normalise(snapshot.text)
        task, previous, self._previous = self._task, self._previous, text
        self.times.append(snapshot.at)
        previous_hash = sha256((previous or "").encode())
        blob = blob_of(task.key, text.encode(), previous_hash)
        verdict, clause = _verdict(task.definition.kind, previous, text)
        content = None if verdict == "unchanged" else clip(text)
        row = HistoryRow(
            id=f"{sha256(task.key.encode())[:16]}-{snapshot.at}",
            task_key=task.key,
            sequence=len(self.times),
            begin_time=snapshot.at,
            finish_time=snapshot.at,
            status="success",
            verdict=verdict,
            reason="",
            text_hash=blob.hash,
            text_content=content,
            truncated=content is not None and len(content) < len(text),
            previous_hash=previous_hash if verdict == "changed" else None,
            definition=task.fingerprint,
            imported=True,
        )
        return row.with_clauses([clause, Clause("imported", "imported")]), blob


def _verdict(kind: str, previous: str | None, text: str) -> tuple[Verdict, Clause]:
    if previous is None:
        return "baseline", Clause("first_text", "the first text is the baseline")
    if previous == text:
        return "unchanged", Clause("same_text", "the text is the same")
    if summary := summarise(kind, previous, text):
        return "changed", Clause("headline", summary.headline)
    return "changed", Clause("line_counts", diff_lines(previous, text).summary())


async def _own_history_start(context: Context, key: str) -> int:
    """Return when the oldest check that Pagebell made itself was due, or else the present time."""
    after = -1
    while rows := await context.store.history.after(key, after, ROWS_AT_ONCE):
        if own := next((row for row in rows if not row.imported), None):
            return own.begin_time
        after = rows[-1].begin_time
    return context.clock()


async def _store(context: Context, task: WatchTask, batch: Sequence[tuple[HistoryRow, Blob]]) -> None:
    """Write the state first, since retention finds blobs through it, and each blob before its row."""
    store, rows = context.store, [row for row, _ in batch]
    await change_states(store, [task.key], lambda state: state.begin_import(rows))
    blobs = [blob for _, blob in batch]
    await store.blobs.put([*blobs, blob_of(task.key, task.definition.pack())], context.clock())
    await store.history.add(rows)


def _retention_notes(context: Context, times: Sequence[int]) -> Iterator[ImportLoss]:
    settings = context.settings
    oldest_kept = context.clock() - settings.keep_changed
    advice = "a running service or `pagebell check --due` removes them, unless you raise"
    if old := sum(time < oldest_kept for time in times):
        age = format_duration(settings.keep_changed)
        yield ImportLoss(f"snapshots older than {age}: {old} of {len(times)}; {advice} PAGEBELL_KEEP_CHANGED")
    if (extra := len(times) - settings.max_changes) > 0:
        count = settings.max_changes
        yield ImportLoss(f"snapshots beyond the newest {count}: {extra}; {advice} PAGEBELL_MAX_CHANGES")
