"""Add the tasks of a file, and report on them. Nothing is fetched, and a repeat adds only what is missing."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss, TableMapping
from pagebell.importers.recognition import recognise
from pagebell.importers.source import ImportSource
from pagebell.operations.context import Context, Progress
from pagebell.operations.files.archive.format import is_archive
from pagebell.operations.files.imports.history import store_history
from pagebell.operations.files.imports.validation import ImportCandidate, ImportValidator, RefusedEntry
from pagebell.operations.files.imports.watched import WatchedAddress, WatchedAddresses
from pagebell.operations.tasks.target_completion import AddressCompleter
from pagebell.operations.tasks.task_quota import TaskQuota
from pagebell.operations.tasks.warnings import unknown_fields, warnings_about
from pagebell_core.alerting.audience import Audience
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text, keys_spelled
from pagebell_core.masking import mask_urls
from pagebell_core.records.state import TaskState
from pagebell_core.store.commit import change_states
from pagebell_core.task.documents import Fields, TaskDocument


class EntryNotes(Struct, frozen=True):
    """The settings of one task that did not carry over."""

    key: str
    id: str
    name: str
    place: str
    losses: tuple[ImportLoss, ...]

    @property
    def paused(self) -> bool:
        return any(loss.changes_meaning for loss in self.losses)


class ImportReport(Struct):
    format: FileFormat
    dry_run: bool
    added: list[str] = field(default_factory=list)
    present: list[str] = field(default_factory=list)
    """Ids that the store has already. Those tasks stay as they are."""
    repeated: int = 0
    """Entries that say the same as an earlier one."""
    snapshots: int = 0
    refused: list[RefusedEntry] = field(default_factory=list)
    remarks: list[EntryNotes] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Notes about the whole file."""
    warnings: Counter[str] = field(default_factory=Counter)
    """Each warning, with the number of added tasks that it is about."""
    tables: list[TableMapping] = field(default_factory=list)
    recipients: Counter[str] = field(default_factory=Counter)
    """Each target, masked, with the number of added tasks that alert it."""
    unheard: int = 0
    """Added tasks that alert nobody."""
    watched: list[WatchedAddress] = field(default_factory=list)
    skipped: int = 0
    """Entries that were left out, on request, because their address is watched already."""

    @property
    def entries(self) -> int:
        return len(self.added) + len(self.present) + self.repeated + self.skipped + len(self.refused)

    @property
    def paused(self) -> int:
        return sum(each.paused for each in self.remarks)

    def public(self) -> Fields:
        return {
            "format": self.format.key,
            "dryRun": self.dry_run,
            "added": self.added,
            "present": self.present,
            "repeated": self.repeated,
            "snapshots": self.snapshots,
            "refused": [{"place": each.place, "message": each.cause} for each in self.refused],
            "remarks": [
                {
                    "id": each.id,
                    "name": each.name,
                    "place": each.place,
                    "paused": each.paused,
                    "losses": [
                        {"message": loss.what, "changesMeaning": loss.changes_meaning} for loss in each.losses
                    ],
                }
                for each in self.remarks
            ],
            "notes": self.notes,
            "warnings": [{"message": text, "tasks": count} for text, count in self.warnings.most_common()],
            "columns": [
                {"column": each.reference, "header": each.label, "field": each.field, "samples": each.samples}
                for table in self.tables
                for each in table.columns
            ],
            "recipients": [{"target": text, "tasks": count} for text, count in self.recipients.most_common()],
            "watched": [
                {"place": each.place, "pageURL": each.url, "taskId": id_text(each.key), "added": each.added}
                for each in self.watched
            ],
            "skipped": self.skipped,
        }


BATCH = 250
ENDED = "endTime has passed, so it is never checked"


async def import_tasks(
    context: Context,
    source: ImportSource,
    progress: Progress = lambda _: None,
    dry_run: bool = False,
    skip_watched: bool = False,
) -> ImportReport:
    """Import a source, and parse it off the event loop. Raises InvalidInputError if it holds no task."""
    if is_archive(source):
        context.actor.require_admin("restore an archive")
        raise InvalidInputError("this is an archive of a whole store; restore it with `pagebell import`")
    found = await asyncio.to_thread(recognise, source)
    if source.choices and found.key not in ("csv", "xlsx"):
        raise InvalidInputError(f"found {found.name}, which has no columns to choose")
    watched = await WatchedAddresses.of(context)
    run = _TaskImporter(context, ImportReport(found, dry_run), progress, watched, skip_watched)
    if source.encoding_warning:
        run.report.notes.append(source.encoding_warning)
    items = await asyncio.to_thread(found.read, source)
    while entries := await asyncio.to_thread(_next_batch, items, run.report):
        await run.add(entries)
    if not run.report.entries:
        raise InvalidInputError("; ".join([f"found {found.name}, but no task in it", *run.report.notes[:3]]))
    return run.report


def _next_batch(items: Iterator[ImportEntry | ImportLoss], report: ImportReport) -> list[ImportEntry]:
    entries: list[ImportEntry] = []
    try:
        while len(entries) < BATCH and (item := next(items, None)):
            if isinstance(item, ImportLoss):
                report.notes.append(item.what)
            else:
                entries.append(item)
                if item.table and item.table not in report.tables:
                    report.tables.append(item.table)
    except InvalidInputError as error:
        if not (entries or report.entries):
            raise
        entries.append(ImportEntry("the rest of the file", error))
    return entries


class _TaskImporter:
    def __init__(
        self,
        context: Context,
        report: ImportReport,
        progress: Progress,
        watched: WatchedAddresses,
        skip_watched: bool,
    ) -> None:
        self.report = report
        self._watched = watched
        self._skip_watched = skip_watched
        self._context = context
        self._progress = progress
        self._validator = ImportValidator(context)
        self._completer = AddressCompleter(context)
        self._quota = TaskQuota(context)

    async def add(self, entries: Sequence[ImportEntry]) -> None:
        batch = await self._validator.validate_batch(entries)
        self.report.refused += batch.refused
        self.report.repeated += batch.repeated
        new = self._note_watched(batch.accepted, await self._not_yet_stored(batch.accepted))
        new = [candidate for candidate in new if await self._is_within_quota(candidate)]
        self._progress(len(entries) - len(new))
        if not self.report.dry_run:
            new = [await self._completed(candidate) for candidate in new]
        for candidate in new:
            self._note_losses(candidate, [*candidate.entry.losses, *await self._import_history(candidate)])
            self._progress(1)
        stored = {each.document.key for each in new}
        if not self.report.dry_run:
            stored = await self._store(new, batch.accepted)
        for key in (each.document.key for each in new):
            (self.report.added if key in stored else self.report.present).append(id_text(key))
        await self._warn(new)

    async def _not_yet_stored(self, candidates: Sequence[ImportCandidate]) -> list[ImportCandidate]:
        """Return the new tasks. JSON output shows ids as text, so text also names an ObjectId or integer."""
        keys = {each.document.key: _spellings(each.document) for each in candidates}
        stored = await self._context.store.tasks.load([key for each in keys.values() for key in each])
        new = []
        for candidate in candidates:
            key, url = candidate.document.key, candidate.document.fields["pageURL"]
            same_page = [
                stored[k] for k in keys[key] if k in stored and stored[k].fields.get("pageURL") == url
            ]
            if key not in stored and not same_page:
                new.append(candidate)
                continue
            self.report.present.append(id_text(key))
            if candidate.has_own_id and not same_page:
                self._note_losses(
                    candidate, [ImportLoss("it was not added: a task for another URL has this id")]
                )
        return new

    def _note_watched(
        self, accepted: Sequence[ImportCandidate], new: Sequence[ImportCandidate]
    ) -> list[ImportCandidate]:
        """Report the addresses that are watched already, and return the tasks that are still to be added."""
        adding = {each.document.key: each for each in new}
        for each in accepted:
            added = each.document.key in adding and not self._skip_watched
            if found := self._watched.find(each.entry.place, each.document, added):
                self.report.watched.append(found)
                if not added and each.document.key in adding:
                    del adding[each.document.key]
                    self.report.skipped += 1
        return list(adding.values())

    async def _is_within_quota(self, candidate: ImportCandidate) -> bool:
        try:
            await self._quota.admit(candidate.document)
        except InvalidInputError as error:
            self.report.refused.append(RefusedEntry(candidate.entry.place, str(error)))
            return False
        return True

    async def _completed(self, candidate: ImportCandidate) -> ImportCandidate:
        """Complete the task's addresses. One that cannot be is imported as it is, with a warning."""
        known, document = len(self._completer.notes), candidate.document
        try:
            fields = await self._completer.fields(document.fields)
        except InvalidInputError as error:
            self.report.warnings[str(error)] += 1
            return candidate
        self.report.warnings.update(self._completer.notes[known:])
        return replace(candidate, document=TaskDocument(document.key, fields))

    async def _import_history(self, candidate: ImportCandidate) -> Sequence[ImportLoss]:
        """Store the task's history ahead of its document, so that a task which exists is complete."""
        if candidate.entry.snapshots is None:
            return ()
        history = await store_history(
            self._context, candidate.document, candidate.entry.snapshots(), self.report.dry_run
        )
        self.report.snapshots += history.stored
        return history.losses

    async def _store(self, new: Sequence[ImportCandidate], accepted: Sequence[ImportCandidate]) -> set[str]:
        store = self._context.store
        await change_states(store, _from_other_tools(new), TaskState.begin_import)
        stored = await store.tasks.insert([each.document for each in new]) if new else set()
        # This includes the tasks that an interrupted import inserted but left marked as `restoring`.
        states = await store.states.load(_from_other_tools(accepted))
        await change_states(store, [key for key in states if states[key].restoring], TaskState.after_edit)
        return stored

    def _note_losses(self, candidate: ImportCandidate, losses: Sequence[ImportLoss]) -> None:
        if losses:
            task = candidate.task
            name = task.extra.alias or mask_urls(task.page_url)
            remarks = EntryNotes(task.key, id_text(task.key), name, candidate.entry.place, tuple(losses))
            self.report.remarks.append(remarks)

    async def _warn(self, new: Sequence[ImportCandidate]) -> None:
        store, settings, now = self._context.store, self._context.settings, self._context.clock()
        audience = await Audience.of(store, [each.task for each in new], settings.notify)
        wanted = {key for each in new if each.task.after for key in keys_spelled(each.task.after)}
        predecessors = {*await store.tasks.load(wanted), *filter(self._validator.has_seen, wanted)}

        def count() -> None:
            for each in new:
                targets = audience.targets(each.task)
                self.report.recipients.update({target.label for target in targets})
                self.report.unheard += not targets
                self.report.warnings.update(unknown_fields(each.document.fields))
                self.report.warnings.update(warnings_about(each.task, audience, settings, predecessors))
                if each.task.end_time is not None and not each.task.schedule.covers(now):
                    self.report.warnings[ENDED] += 1

        await asyncio.to_thread(count)


def _spellings(document: TaskDocument) -> list[str]:
    return keys_spelled(document.fields["_id"]) if isinstance(document.fields["_id"], str) else [document.key]


def _from_other_tools(candidates: Sequence[ImportCandidate]) -> list[str]:
    return [each.document.key for each in candidates if each.entry.origin]
