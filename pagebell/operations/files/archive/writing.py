"""Write the whole store to an archive, while a service may be changing it.

There is no snapshot of the store, and none is needed. All that follows from a task's state is stored
before that state, or inside it. So the state is read first, and the task is archived as of that moment:
its blobs, rows and alerts are all there, and those of later checks are left out.

The file has the order in which a restore must write: what a record refers to comes before it.
"""

from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Mapping
from contextlib import aclosing
from typing import IO, Any, TypeVar

from pagebell.operations.context import Context, Progress
from pagebell.operations.files.archive.format import ArchiveWriter
from pagebell_core.records.alert import Alert
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.state import TaskState
from pagebell_core.store.ports import RecordTable, Store
from pagebell_core.store.site_pages import is_site, stream_pages
from pagebell_core.task.documents import TaskDocument, dump_extended

T = TypeVar("T")

TASKS_AT_ONCE = 200
ROWS_AT_ONCE = 50
BLOBS_AT_ONCE = 16
"""The batches are small, because a row, a blob or a dead letter can take megabytes."""


async def write_archive(context: Context, file: IO[bytes], progress: Progress) -> Counter[str]:
    """Write the archive, and return how many records of each kind it holds. `progress` counts tasks."""
    context.actor.require_admin("export the whole store")
    store, archive = context.store, _Archive(context.store, ArchiveWriter(file))
    await archive.add_shared()
    async with aclosing(store.tasks.stream(TASKS_AT_ONCE, portable=True)) as batches:
        async for documents in batches:
            await archive.add_tasks({document.key: document for document in documents})
            progress(len(documents))
    await archive.add_orphans()
    await archive.add_shared()  # A task that was added meanwhile may have a new owner, filter set or channel.
    async for letter in _each(store.dead_letters.stream(BLOBS_AT_ONCE)):
        archive.add("deadLetter", letter.to_fields())
    archive.writer.finish()
    return archive.counts


def is_raised_by(state: TaskState, alert: Alert) -> bool:
    """Return whether this state gave the alert its position, which it did not for a replay's alert."""
    return alert.thread == f"{state.uid}-{alert.target.key}"


class _Archive:
    def __init__(self, store: Store, writer: ArchiveWriter) -> None:
        self.writer = writer
        self.counts: Counter[str] = Counter()
        self._store = store
        self._shared: set[tuple[str, str]] = set()

    def add(self, kind: str, body: object) -> None:
        self.writer.write(kind, body)
        self.counts[kind] += 1

    async def add_shared(self) -> None:
        """Add the users and the records of the small tables that the archive does not have yet."""
        async for user in _each(self._store.users.stream(TASKS_AT_ONCE)):
            if self._is_new("user", user.key):
                tokens = await self._store.tokens.of_user(user.key) if user.is_account else []
                self.add("user", (user.to_fields(), [token.to_fields() for token in tokens]))
        tables: dict[str, RecordTable[Any]] = {
            "filterSet": self._store.filter_sets,
            "channel": self._store.channels,
            "settings": self._store.settings,
            "readMarks": self._store.read_marks,
            "manifest": self._store.manifests,
            "restore": self._store.restores,
        }
        for kind, table in tables.items():
            async for record in _each(table.stream(BLOBS_AT_ONCE)):
                if self._is_new(kind, record.id):
                    self.add(kind, record.to_fields())

    async def add_tasks(
        self, documents: Mapping[str, TaskDocument | None], kind: str = "removedTask"
    ) -> None:
        """Add tasks with all that is theirs. `kind` is the record of a state that has no document."""
        states = await self._add_blobs(documents)
        await self._add_history(documents, states)
        async for entry in _each(self._store.outbox.stream(documents, TASKS_AT_ONCE)):
            if not _is_later_alert(entry.alert, states.get(entry.alert.task.key)):
                self.add("alert", entry.to_fields())
        for site in filter(is_site, filter(None, documents.values())):
            async for pages in stream_pages(self._store.states, site.key):
                await self.add_tasks(dict.fromkeys(page.key for page in pages), "page")
        for key, document in documents.items():
            state = states[key].to_fields() if key in states else None
            if document:
                self.add("task", (key, dump_extended(document.fields), state))
            elif state:
                self.add(kind, state)

    async def add_orphans(self) -> None:
        """Add the states of removed tasks, and then the alerts that have no state, such as the operator's."""
        store = self._store
        async with aclosing(store.states.stream(TASKS_AT_ONCE)) as batches:
            async for states in batches:
                present = await store.tasks.load([state.key for state in states])
                if removed := [state.key for state in states if state.key not in present]:
                    await self.add_tasks(dict.fromkeys(removed))
        async with aclosing(store.outbox.stream(None, TASKS_AT_ONCE)) as outbox:
            async for entries in outbox:
                known = await store.states.load({entry.alert.task.key for entry in entries})
                for entry in entries:
                    if entry.alert.task.key not in known:
                        self.add("alert", entry.to_fields())

    async def _add_history(self, keys: Collection[str], states: Mapping[str, TaskState]) -> None:
        async for row in _each(self._store.history.stream(keys, ROWS_AT_ONCE)):
            if not _is_later_row(row, states.get(row.task_key)):
                self.add("row", row.to_fields())
        # After the rows, so that one which has expired meanwhile is counted here.
        for record in (await self._store.confirmations.load(keys)).values():
            self.add("confirmations", record.to_fields())

    async def _add_blobs(self, keys: Collection[str]) -> dict[str, TaskState]:
        """Add the tasks' blobs, and return states whose blobs are archived, if the store has them."""
        states = await self._store.states.load(keys)
        missing = await self._copy_blobs(keys, states)
        # A baseline can move on and its blobs expire between the two reads. The newer state then counts.
        while missing:
            newer = await self._store.states.load(missing)
            moved = {key: new for key, new in newer.items() if new.needed_blobs != states[key].needed_blobs}
            states = {key: old for key, old in states.items() if key in newer or key not in missing} | moved
            missing = await self._copy_blobs(moved, moved) if moved else set()
        return states

    async def _copy_blobs(self, keys: Collection[str], states: Mapping[str, TaskState]) -> set[str]:
        """Add the tasks' blobs, and return the keys of the states that need one which was not there."""
        needed = {(key, name) for key, state in states.items() for name in state.needed_blobs}
        async for blob in _each(self._store.blobs.stream(keys, BLOBS_AT_ONCE)):
            self.add("blob", (blob.task_key, blob.hash, blob.data, blob.previous))
            needed.discard((blob.task_key, blob.hash))
        return {key for key, _ in needed}

    def _is_new(self, kind: str, name: str) -> bool:
        is_new = (kind, name) not in self._shared
        self._shared.add((kind, name))
        return is_new


def _is_later_row(row: HistoryRow, state: TaskState | None) -> bool:
    return state is not None and row.id.startswith(state.uid) and row.begin_time > state.last_time


def _is_later_alert(alert: Alert, state: TaskState | None) -> bool:
    """Return whether the alert is newer than the state. The restored task would raise it a second time."""
    return state is not None and is_raised_by(state, alert) and alert.position >= state.alert_count


async def _each(batches: AsyncGenerator[list[T], None]) -> AsyncIterator[T]:
    async with aclosing(batches):
        async for batch in batches:
            for item in batch:
                yield item
