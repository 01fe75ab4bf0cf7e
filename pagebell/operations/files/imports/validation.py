"""Validate a file's entries a batch at a time, and give each an id and an owner. Nothing here writes."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from notifier.providers.registry import require_provider
from pagebell.importers.entry import ImportEntry
from pagebell.operations.context import Actor, Context
from pagebell.operations.ownership import imported_id, with_owner
from pagebell.operations.tasks.changed_fields import written_targets
from pagebell.operations.tasks.credentials import require_unmasked
from pagebell.operations.tasks.editing import MAX_FIELDS, MAX_ID_LENGTH, validate
from pagebell.operations.tasks.warnings import EXTRA_FIELDS, TASK_FIELDS
from pagebell_content.hashing import sha256
from pagebell_core.clock import parse_instant
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid, id_text, key_of
from pagebell_core.store.task_loading import require_no_cycle
from pagebell_core.task.documents import ERROR, NEXT_TIME, Fields, TaskDocument, plain, require_storable
from pagebell_core.task.fields import as_text, is_blank
from pagebell_core.task.focus import with_default_focus
from pagebell_core.task.model import WatchTask, read_task
from pagebell_core.validation import zone_named

_CAUSE_END_LENGTH = 250


class RefusedEntry(Struct, frozen=True):
    place: str
    cause: str


class ImportCandidate(Struct, frozen=True):
    entry: ImportEntry
    document: TaskDocument
    task: WatchTask
    has_own_id: bool


class ImportBatch(Struct):
    accepted: list[ImportCandidate]
    refused: list[RefusedEntry]
    repeated: int = 0


class ImportValidator:
    """Validates the entries of one file, and remembers their ids from batch to batch."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._places: dict[str, str] = {}
        self._links: dict[str, TaskDocument] = {}
        """Just enough of the file's tasks to follow `after`."""
        self._filter_sets: set[str] = set()

    def has_seen(self, key: str) -> bool:
        return key in self._places

    async def validate_batch(self, entries: Sequence[ImportEntry]) -> ImportBatch:
        read = await asyncio.to_thread(lambda: [self._read(entry) for entry in entries])
        owned = [each if isinstance(each, RefusedEntry) else await self._owned(each) for each in read]
        for each in owned:
            if isinstance(each, ImportCandidate) and (each.task.after or self._context.actor.scope):
                link = {name: each.document.fields.get(name) for name in ("after", "userId")}
                self._links.setdefault(each.document.key, TaskDocument(each.document.key, link))
        batch = ImportBatch([], [])
        for each in owned:
            if isinstance(each, RefusedEntry):
                batch.refused.append(each)
            elif self.has_seen(each.document.key) and not each.has_own_id:
                batch.repeated += 1
            elif cause := await self._store_error(each):
                batch.refused.append(RefusedEntry(each.entry.place, cause))
            else:
                self._places[each.document.key] = each.entry.place
                batch.accepted.append(each)
        return batch

    def _read(self, entry: ImportEntry) -> ImportCandidate | RefusedEntry:
        """Run the checks that need no store."""
        try:
            return self._candidate(entry)
        except InvalidInputError as error:
            cause = str(error)
        if len(cause) > 2 * _CAUSE_END_LENGTH:  # It may quote a huge value.
            cause = f"{cause[:_CAUSE_END_LENGTH]}…{cause[-_CAUSE_END_LENGTH:]}"
        return RefusedEntry(entry.place, cause.encode(errors="replace").decode())

    def _candidate(self, entry: ImportEntry) -> ImportCandidate:
        if isinstance(entry.content, InvalidInputError):
            raise entry.content
        context = self._context
        fields = {name: value for name, value in entry.content.items() if name != ERROR}
        if any(loss.changes_meaning for loss in entry.losses):
            fields["paused"] = True
        written_id = fields.pop("_id", None)
        has_own_id = not is_blank(written_id)
        fields = {"_id": written_id if has_own_id else 0, "createdTime": context.clock(), **fields}
        if len(fields.keys() - {NEXT_TIME}) > MAX_FIELDS:
            raise InvalidInputError(f"it has more than {MAX_FIELDS} fields; keep your own inside `other`")
        require_storable(fields)
        require_unmasked(fields)
        task = read_task(TaskDocument("", fields), context.settings.timezone)
        if not isinstance(task, WatchTask):
            raise task
        if len(id_text(task.key)) > MAX_ID_LENGTH:
            raise InvalidInputError(f"_id: it is longer than {MAX_ID_LENGTH} characters; shorten it")
        for _, target in written_targets(task, fields):
            require_provider(target)
        if not has_own_id:
            fields["_id"] = stable_id(context.actor, entry.origin or canonical_text(task, fields))
        if entry.is_listed_address:  # This comes after the id, which must stay the same for the same row.
            fields = with_default_focus(fields)
        return _with_fields(ImportCandidate(entry, TaskDocument("", fields), task, has_own_id), fields)

    async def _owned(self, candidate: ImportCandidate) -> ImportCandidate:
        context, fields = self._context, candidate.document.fields
        owned = dict(await with_owner(context, fields))
        if candidate.has_own_id:
            owned["_id"] = await imported_id(context, fields["_id"])
        if candidate.task.after and not context.actor.is_admin:
            owned["after"] = await imported_id(context, candidate.task.after)
        return candidate if owned == fields else _with_fields(candidate, owned)

    async def _store_error(self, candidate: ImportCandidate) -> str | None:
        """Return why the task cannot be stored. Only members, chains and new filter sets need a query."""
        context, task = self._context, candidate.task
        if self.has_seen(task.key):
            return f"its _id is also used at {self._places[task.key]}; change one"
        try:
            if not (context.actor.is_admin and self._filter_sets.issuperset(task.filter_sets)):
                await validate(context, candidate.document.fields, self._links)
                self._filter_sets.update(task.filter_sets)
            elif task.after:
                await require_no_cycle(context.store, task, self._links)
        except InvalidInputError as error:
            return str(error)
        return None


def _with_fields(candidate: ImportCandidate, fields: Fields) -> ImportCandidate:
    """Replace the id, the owner or `after`, which need no second validation."""
    document = TaskDocument(key_of(fields["_id"]), fields)
    after = candidate.task.after and str(as_text(fields["after"])).strip()
    task = candidate.task.model_copy(update={"key": document.key, "user_key": document.owner, "after": after})
    return replace(candidate, document=document, task=task)


_INSTANTS = ("end_time", "snooze_until")


def stable_id(actor: Actor, name: str) -> Oid:
    """Derive an id from a name, so that a second import adds nothing. Each member gets different ids."""
    return Oid(sha256(json.dumps([actor.scope, name]).encode())[:24])


def canonical_text(task: WatchTask, fields: Fields) -> str:
    """Describe a task the same however it is spelled: `60m` or `1h`, `a` or `[a]`, with a default or not.

    The text must not change between versions or with the settings, or a repeated import would add duplicates.
    """
    values = task.model_dump(exclude_defaults=True, exclude={"key", "timezone", *_INSTANTS}, warnings=False)
    zone = None if is_blank(fields.get("timezone")) else task.timezone
    for name in _INSTANTS:
        if (value := getattr(task, name)) is not None:
            values[name] = parse_instant(value, zone_named(zone or "UTC"))
    for name in ("tags", "headers", "cookies"):
        with suppress(KeyError):
            values[name] = sorted(values[name])
    if task.extra.alias:
        values["extra"]["alias"] = normalize("NFKC", task.extra.alias)
    own = {name: value for name, value in fields.items() if name not in TASK_FIELDS or name == "other"}
    extra = fields["extra"] if isinstance(fields.get("extra"), dict) else {}
    own |= {f"extra.{name}": value for name, value in extra.items() if name not in EXTRA_FIELDS}
    return json.dumps([values, zone, _as_texts(own)], sort_keys=True, default=plain)


def _as_texts(value: object) -> object:
    """Turn every value into text, since a table cannot tell the number 7 from the text."""
    if isinstance(value, dict):
        return {name: _as_texts(item) for name, item in value.items() if not is_blank(item)}
    return [*map(_as_texts, value)] if isinstance(value, list) else as_text(value)
