"""Restore an archive. This adds what the store lacks, and can be repeated from any point."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, Any

from msgspec import Struct, field
from msgspec.structs import replace

from pagebell.operations.context import Context, Progress
from pagebell.operations.files.archive.format import ArchiveReader
from pagebell.operations.files.archive.merging import merged, restored, restoring
from pagebell.operations.files.archive.writing import ROWS_AT_ONCE, is_raised_by
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.alert import UNSENT, OutboxEntry
from pagebell_core.records.bookkeeping import ApplyManifest, RestoreProgress
from pagebell_core.records.channel import Channel
from pagebell_core.records.confirmations import Confirmations
from pagebell_core.records.dead_letter import DeadLetter
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.state import TaskState
from pagebell_core.records.stored_settings import StoredSettings
from pagebell_core.records.user import EmailTakenError, ReadMarks, Token, User
from pagebell_core.store.commit import change_states
from pagebell_core.store.ports import Blob, RecordTable
from pagebell_core.store.site_pages import is_site, stream_pages
from pagebell_core.task.documents import TaskDocument, load_extended
from pagebell_core.task.filter_set import FilterSet

BATCH = 1000
BATCH_BYTES = 8 * 1024 * 1024
MAX_NOTES = 50

Bodies = Sequence[Any]


class RestoreReport(Struct):
    counts: Counter[str] = field(default_factory=Counter)
    """The archive's records by kind."""
    added: int = 0
    """How many tasks the store did not have."""
    conflicts: int = 0
    """How many records the store has in another form, which it keeps."""
    notes: list[str] = field(default_factory=list)
    """A sentence for each of the first conflicts."""

    def conflict(self, note: str) -> None:
        self.conflicts += 1
        if len(self.notes) < MAX_NOTES:
            self.notes.append(note)


async def restore_archive(
    context: Context, file: IO[bytes], name: str, progress: Progress, dry_run: bool = False
) -> RestoreReport:
    """Restore the archive; `progress` counts bytes. If it is damaged, raise InvalidInputError first."""
    context.actor.require_admin("restore an archive")
    reader, restorer = ArchiveReader(file), _Restorer(context)
    if not dry_run:
        marker = RestoreProgress(id=reader.checksum, source=name, started_at=context.clock())
        await context.store.restores.save([marker])
    done = 0
    for kind, bodies in _batches(reader):
        if kind not in restorer.writers:
            raise InvalidInputError(f"the archive holds records of the unknown kind {kind!r}")
        restorer.report.counts[kind] += len(bodies)
        if not dry_run:
            await restorer.writers[kind](bodies)
        elif kind == "task":
            await restorer.compare_tasks(bodies)
        progress(reader.position - done)
        done = reader.position
    if not dry_run:
        await context.store.restores.delete([reader.checksum])
    return restorer.report


def _batches(reader: ArchiveReader) -> Iterator[tuple[str, Bodies]]:
    """Yield runs of records of one kind, so that the order of the file is the order of the writes."""
    current, bodies, size = "", list[object](), 0
    for kind, body, length in reader.records():
        if bodies and (kind != current or len(bodies) >= BATCH or size + length > BATCH_BYTES):
            yield current, bodies
            bodies, size = [], 0
        bodies.append(body)
        current, size = kind, size + length
    if bodies:
        yield current, bodies


class _Restorer:
    def __init__(self, context: Context) -> None:
        self.report = RestoreReport()
        self._store = store = context.store
        self._clock = context.clock
        self.writers: dict[str, Callable[[Bodies], Awaitable[None]]] = {
            "user": self._users,
            "filterSet": partial(self._named, store.filter_sets, FilterSet, "filter set"),
            "channel": partial(self._named, store.channels, Channel, "channel"),
            "settings": partial(self._named, store.settings, StoredSettings, "setting"),
            "readMarks": self._read_marks,
            "manifest": partial(_add_missing, store.manifests, ApplyManifest),
            "restore": partial(_add_missing, store.restores, RestoreProgress),
            "deadLetter": partial(_add_missing, store.dead_letters, DeadLetter),
            "confirmations": self._confirmations,
            "blob": lambda bodies: store.blobs.put([Blob(*body) for body in bodies], self._clock()),
            "row": self._rows,
            "alert": self._alerts,
            "page": self._pages,
            "task": self._tasks,
            "removedTask": self._removed_tasks,
        }

    async def compare_tasks(self, bodies: Bodies) -> tuple[list[TaskDocument], dict[str, TaskDocument]]:
        """Return the archive's documents that the store lacks, and the store's versions of the others."""
        documents = [TaskDocument(key, load_extended(text)) for key, text, _ in bodies]
        present = await self._store.tasks.load([document.key for document in documents], portable=True)
        for document in documents:
            if document.key in present and present[document.key].digest != document.digest:
                self.report.conflict(f"the task {id_text(document.key)} differs here, and stays as it is")
        missing = [document for document in documents if document.key not in present]
        self.report.added += len(missing)
        return missing, present

    async def _tasks(self, bodies: Bodies) -> None:
        """Restore tasks, states first, or a scheduler could meet a document without one and start afresh."""
        missing, present = await self.compare_tasks(bodies)
        documents = present | {document.key: document for document in missing}
        archived = {key: TaskState.from_fields(state) for key, _, state in bodies if state}
        now = self._clock()
        await change_states(self._store, archived, lambda own: restoring(archived[own.key], own, now))
        await self._store.tasks.insert(missing)
        for site in filter(is_site, documents.values()):
            async for pages in stream_pages(self._store.states, site.key):
                keys = [page.key for page in pages if page.restoring]
                await change_states(
                    self._store, keys, lambda own: replace(own, restoring=False), create=False
                )
        await change_states(
            self._store, archived, lambda own: restored(own, documents[own.key]), create=False
        )

    async def _pages(self, bodies: Bodies) -> None:
        """Restore the states of a site's pages, which come before their site and wait for it."""
        archived, now = {state.key: state for state in map(TaskState.from_fields, bodies)}, self._clock()
        await change_states(self._store, archived, lambda own: restoring(archived[own.key], own, now))

    async def _removed_tasks(self, bodies: Bodies) -> None:
        """Restore the states of removed tasks, which keep the blobs of unsent alerts. A stored task stays."""
        archived = {state.key: state for state in map(TaskState.from_fields, bodies)}
        keys, now = archived.keys() - await self._store.tasks.load(archived), self._clock()
        await change_states(self._store, keys, lambda own: merged(archived[own.key], own, now))

    async def _rows(self, bodies: Bodies) -> None:
        rows = [HistoryRow.from_fields(body) for body in bodies]
        with_texts: dict[str, dict[int, HistoryRow]] = {}
        for row in rows:
            if row.text_content or row.outer_html:
                with_texts.setdefault(row.task_key, {})[row.begin_time] = row
        await self._store.history.add(rows)
        for key in await self._store.states.load(with_texts):  # A task that is new here has no state yet.
            await self._mend_rows(key, with_texts[key])

    async def _mend_rows(self, key: str, archived: Mapping[int, HistoryRow]) -> None:
        """Give rows back the text and markup that they lost when they were saved from a damaged store."""
        history, time, last = self._store.history, min(archived) - 1, max(archived)
        while time < last and (stored := await history.after(key, time, ROWS_AT_ONCE)):
            filled = [_mended(row, archived.get(row.begin_time)) for row in stored]
            if mended := [new for new, old in zip(filled, stored, strict=True) if new != old]:
                await history.overwrite(mended)
            time = stored[-1].begin_time

    async def _alerts(self, bodies: Bodies) -> None:
        outbox, entries = self._store.outbox, [OutboxEntry.from_fields(body) for body in bodies]
        stored = await outbox.load([entry.alert.id for entry in entries])
        states = await self._store.states.load({entry.alert.task.key for entry in entries})
        new = [entry for entry in entries if entry.alert.id not in stored]
        await outbox.insert([each for each in new if not _has_expired(each, states.get(each.alert.task.key))])
        finished = [
            replace(entry, version=own.version)
            for entry in entries
            if (own := stored.get(entry.alert.id)) and own.status in UNSENT and entry.status not in UNSENT
        ]
        await outbox.save(finished)

    async def _users(self, bodies: Bodies) -> None:
        users = [(User.from_fields(user), tokens) for user, tokens in bodies]
        stored = await self._store.users.load([user.key for user, _ in users])
        for user, tokens in users:
            # An account that is here keeps its password, and a token that it has revoked stays revoked.
            if (own := stored.get(user.key)) is None or (user.is_account and not own.is_account):
                await self._add_user(user, [Token.from_fields(token) for token in tokens])

    async def _add_user(self, user: User, tokens: Sequence[Token]) -> None:
        await self._store.tokens.add(tokens)
        try:
            await self._store.users.save(user)
        except EmailTakenError:
            await self._store.tokens.delete_of_user(user.key)
            # Without a record of their owner, a member's tasks would run with the operator's rights.
            await self._store.users.save(replace(user, password_hash=None, role=user.role or "member"))
            self.report.conflict(f"{user.email} has another account here; the archived one cannot log in")

    async def _named(self, table: RecordTable[Any], record: type[Any], noun: str, bodies: Bodies) -> None:
        archived = [record.from_fields(body) for body in bodies]
        stored = await table.load([each.id for each in archived])
        for each in archived:
            if (own := stored.get(each.id)) and own != replace(each, version=own.version):
                self.report.conflict(f"the {noun} {each.id} differs here, and stays as it is")
        await _add_missing(table, record, bodies)

    async def _confirmations(self, bodies: Bodies) -> None:
        archived = {each.id: each for each in map(Confirmations.from_fields, bodies)}
        while archived:
            stored = await self._store.confirmations.load(archived)
            joined = [stored.get(key, Confirmations(id=key)).joined(each) for key, each in archived.items()]
            for key in await self._store.confirmations.save(joined):
                del archived[key]

    async def _read_marks(self, bodies: Bodies) -> None:
        archived = [ReadMarks.from_fields(body) for body in bodies]
        stored = await self._store.read_marks.load([each.id for each in archived])
        further = [
            replace(each, version=own.version if own else 0)
            for each in archived
            if (own := stored.get(each.id)) is None or _extent(own) < _extent(each)
        ]
        await self._store.read_marks.save(further)


async def _add_missing(table: RecordTable[Any], record: type[Any], bodies: Bodies) -> None:
    await table.save([replace(record.from_fields(body), version=0) for body in bodies])


def _mended(own: HistoryRow, archived: HistoryRow | None) -> HistoryRow:
    if archived is None or (archived.id, archived.text_hash) != (own.id, own.text_hash):
        return own
    text, markup = own.text_content or archived.text_content, own.outer_html or archived.outer_html
    return replace(own, text_content=text, outer_html=markup)


def _extent(marks: ReadMarks) -> tuple[str, int]:
    return marks.until, len(marks.later)


def _has_expired(entry: OutboxEntry, state: TaskState | None) -> bool:
    """Return whether the store raised this alert and has since dropped it as sent or discarded."""
    if state is None or entry.status not in UNSENT or not is_raised_by(state, entry.alert):
        return False
    return entry.alert.position < state.alert_count
