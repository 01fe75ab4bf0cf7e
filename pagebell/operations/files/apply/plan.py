"""Plan the steps that would make the store match a task file. Nothing here writes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct, field

from pagebell.importers.entry import ImportEntry
from pagebell.operations.context import Context
from pagebell.operations.ownership import with_owner
from pagebell.operations.tasks.changed_fields import differ
from pagebell.operations.tasks.credentials import keep_masked, masked
from pagebell.operations.tasks.editing import require_writable
from pagebell.operations.tasks.target_completion import AddressCompleter, keep_completed
from pagebell.operations.tasks.task_quota import TaskQuota
from pagebell.operations.tasks.views import view_tasks
from pagebell_core.errors import InvalidInputError, blaming
from pagebell_core.ids import Oid, id_text, key_of
from pagebell_core.records.bookkeeping import ApplyManifest
from pagebell_core.task.documents import ERROR, NEXT_TIME, Fields, TaskDocument, dump_extended, tagged

Action = Literal["add", "change", "remove"]
KeyFunction = Callable[[Fields], object]

_NOT_SHOWN = ("_id", "createdTime")


class FieldDifference(Struct, frozen=True):
    """One changed field. Values are masked, so equal if only a credential differs, and None if absent."""

    field: str
    old: object
    new: object


class ApplyStep(Struct, frozen=True, dict=True):
    old: TaskDocument | None
    new: TaskDocument | None

    @property
    def action(self) -> Action:
        return "add" if self.old is None else "remove" if self.new is None else "change"

    @property
    def document(self) -> TaskDocument:
        document = self.new or self.old
        assert document is not None
        return document

    @property
    def key(self) -> str:
        return self.document.key

    @property
    def label(self) -> str:
        return label_of(self.document)

    @cached_property
    def values(self) -> Fields:
        """The fields to set."""
        old, new = _fields(self.old), _fields(self.new)
        return {name: value for name, value in new.items() if _differ(value, old.get(name))}

    @cached_property
    def unset(self) -> list[str]:
        new = _fields(self.new)
        return [name for name, value in _fields(self.old).items() if name not in new and value is not None]

    @property
    def changes(self) -> bool:
        return bool(self.values or self.unset)

    def differences(self) -> list[FieldDifference]:
        old, new = _fields(self.old), _fields(self.new)
        if self.action == "add":
            new = {name: value for name, value in new.items() if name not in _NOT_SHOWN}
        return [] if self.new is None else [*_differences("", old, new, masked(old), masked(new))]


def label_of(document: TaskDocument) -> str:
    """Name a task on one line, so that no name can pass for part of the plan."""
    return " ".join((_alias_of(document.fields) or str(masked(document.fields).get("pageURL"))).split())


def _fields(document: TaskDocument | None) -> Fields:
    fields = document.fields if document else {}
    return {name: value for name, value in fields.items() if name not in (NEXT_TIME, ERROR)}


def _differ(one: object, other: object) -> bool:
    return differ(one, other) and differ(tagged(one), tagged(other))  # NaN is unequal to itself.


def _differences(
    prefix: str, old: Fields, new: Fields, was: Fields, now: Fields
) -> Iterator[FieldDifference]:
    """Yield the fields that differ. `was` and `now` are the masked forms of `old` and `new`."""
    for name in new | old:
        if not _differ(old.get(name), new.get(name)):
            continue
        sides: list[Any] = [{} if side.get(name) is None else side[name] for side in (old, new, was, now)]
        inner = [*_differences(f"{prefix}{name}.", *sides)] if all(isinstance(s, dict) for s in sides) else []
        yield from inner or [FieldDifference(prefix + name, was.get(name), now.get(name))]


BATCH = 1000
MAX_TASKS = 200_000
"""The keys of a file's tasks, and of as many that are leaving, must fit into one MongoDB document."""

_KEPT_UNLESS_GIVEN = ("createdTime", "userId")


class TaskFile(Struct, frozen=True):
    name: str
    """Identifies the file from one run to the next."""
    entries: Sequence[ImportEntry]
    path: str | None = None


class ManifestEdit(Struct):
    stored: ApplyManifest
    path: str | None
    listed: list[str] = field(default_factory=list)
    """The keys of the file's tasks."""


class ApplyPlan(Struct):
    manifests: list[ManifestEdit]
    steps: list[ApplyStep] = field(default_factory=list)
    unchanged: int = 0
    strays: list[TaskDocument] = field(default_factory=list)
    """Tasks that have left the files, and stay because `prune` was not given."""
    errors: list[tuple[str, str]] = field(default_factory=list)
    """The place and cause of each error. A plan that has any cannot be executed."""
    warnings: list[tuple[str, str]] = field(default_factory=list)


async def plan_apply(context: Context, files: Sequence[TaskFile], prune: bool) -> ApplyPlan:
    """Compare the files with the store as one, so that a task may move between them."""
    context.actor.require_admin("apply a task file")
    entries = [entry for file in files for entry in file.entries]
    if len(entries) > MAX_TASKS:
        raise InvalidInputError(
            f"the input has {len(entries):,} tasks, and the limit is {MAX_TASKS:,}; split it"
        )
    known = await context.store.manifests.load([file.name for file in files])
    plan = ApplyPlan([ManifestEdit(known.get(f.name) or ApplyManifest(id=f.name), f.path) for f in files])
    homes = [manifest for manifest, file in zip(plan.manifests, files, strict=True) for _ in file.entries]
    managed = [key for each in plan.manifests for key in each.stored.task_keys]
    wanted = _identifiable(entries, plan)
    given = {number: key_of(fields["_id"]) for number, fields in wanted.items() if "_id" in fields}
    stored = await _load(context, [*dict.fromkeys([*managed, *given.values()])])
    found = {number: stored[key] for number, key in given.items() if key in stored}
    without_id = {number: fields for number, fields in wanted.items() if number not in given}
    found |= await _match(context, without_id, stored, {*given.values()})
    steps, completer = {}, AddressCompleter(context)
    for number, fields in wanted.items():
        told = len(completer.notes)
        try:
            step = await _step(context, fields, found.get(number))
            step = ApplyStep(
                step.old, TaskDocument(step.key, step.document.fields | await completer.fields(step.values))
            )
        except InvalidInputError as error:
            plan.errors.append((entries[number].place, str(error)))
            continue
        homes[number].listed.append(step.key)
        plan.warnings += [(entries[number].place, note) for note in completer.notes[told:]]
        if step.changes:
            steps[number] = step
    listed = {key for each in plan.manifests for key in each.listed}
    plan.steps, plan.unchanged = [*steps.values()], len(listed) - len(steps)
    plan.strays = [document for key, document in stored.items() if key not in listed]
    if prune:
        plan.steps += [ApplyStep(document, None) for document in plan.strays]
        plan.strays = []
    await _check(context, plan, [entry.place for entry in entries], steps)
    return plan


def _identifiable(entries: Sequence[ImportEntry], plan: ApplyPlan) -> dict[int, Fields]:
    """Return, by their number, the tasks that can be read and told from each other."""
    wanted: dict[int, Fields] = {}
    places: dict[str, str] = {}
    for number, entry in enumerate(entries):
        try:
            if isinstance(entry.content, InvalidInputError):
                raise entry.content
            fields = {name: value for name, value in entry.content.items() if name not in (NEXT_TIME, ERROR)}
            if fields.get("_id") is None:
                fields.pop("_id", None)
            if (identity := _identity(fields)) in places:
                clash = "_id; change one" if "_id" in fields else "alias; change one, or give each an _id"
                raise InvalidInputError(f"the task at {places[identity]} has the same {clash}")
        except InvalidInputError as error:
            plan.errors.append((entry.place, str(error)))
            continue
        wanted[number] = fields
        if identity:
            places[identity] = entry.place
    return wanted


def _identity(fields: Fields) -> str:
    if "_id" not in fields:
        return f"name:{alias}" if (alias := _alias_of(fields)) else ""
    with blaming("_id"):
        return key_of(fields["_id"])


async def _load(context: Context, keys: Sequence[str]) -> dict[str, TaskDocument]:
    found: dict[str, TaskDocument] = {}
    for start in range(0, len(keys), BATCH):
        found |= await context.store.tasks.load(keys[start : start + BATCH], portable=True)
    return {key: found[key] for key in keys if key in found}


async def _match(
    context: Context, wanted: Mapping[int, Fields], stored: Mapping[str, TaskDocument], given: Collection[str]
) -> dict[int, TaskDocument]:
    managed = [document for key, document in stored.items() if key not in given]
    found = _match_tasks(wanted, managed, [])
    sought = {_match_key(fields) for number, fields in wanted.items() if number not in found}
    if not sought:
        return found
    others = [
        document
        async for documents in context.store.tasks.stream(BATCH, portable=True)
        for document in documents
        if document.key not in stored and _match_key(document.fields) in sought
    ]
    # A member who happens to watch the same page keeps that task.
    members = await context.store.users.restricted({each.owner for each in others if each.owner})
    return _match_tasks(wanted, managed, [each for each in others if each.owner not in members])


async def _step(context: Context, fields: Fields, old: TaskDocument | None) -> ApplyStep:
    fields = await with_owner(context, fields)
    if old is None:
        fields = {"_id": Oid.new(), "createdTime": context.clock(), **fields}
        return ApplyStep(None, TaskDocument(key_of(fields["_id"]), fields))
    kept = {name: old.fields[name] for name in ("_id", *_KEPT_UNLESS_GIVEN) if name in old.fields}
    return ApplyStep(
        old, TaskDocument(old.key, kept | keep_completed(keep_masked(fields, old.fields), old.fields))
    )


async def _check(context: Context, plan: ApplyPlan, places: list[str], steps: dict[int, ApplyStep]) -> None:
    """Validate each task as it will be once all are written, and collect errors and warnings."""
    unsaved = {step.key: step.new for step in steps.values() if step.new}
    quota = TaskQuota(context)
    for removal in (step for step in plan.steps if step.new is None):
        await quota.release(removal.document)
    for number, step in steps.items():
        try:
            await require_writable(context, step.document.fields, step.values, unsaved)
            await quota.admit(step.document, step.old)
        except InvalidInputError as error:
            plan.errors.append((places[number], str(error)))
    if plan.errors:
        return
    ids, documents = {id_text(key) for key in unsaved}, [*unsaved.values()]
    where = {step.key: places[number] for number, step in steps.items()}
    for start in range(0, len(documents), BATCH):
        for view in await view_tasks(context, documents[start : start + BATCH]):
            arrives_too = view.task is not None and view.task.after in ids
            warnings = [each for each in view.warnings if not (arrives_too and each.startswith("after "))]
            plan.warnings += [(where[view.document.key], warning) for warning in warnings]


def _alias_of(fields: Fields) -> str | None:
    alias = extra.get("alias") if isinstance(extra := fields.get("extra"), dict) else None
    return str(alias).strip() or None if alias is not None else None


def _url(fields: Fields) -> object:
    """Return the masked URL, so that a file without the credential still names the page."""
    return masked({"pageURL": str(fields.get("pageURL"))})["pageURL"]


def _page(fields: Fields) -> object:
    return _url(fields), dump_extended(fields.get("cssSelector") or None)


def _match_key(fields: Fields) -> object:
    """Return the alias, URL and selector, which together identify a task beyond doubt."""
    return _alias_of(fields), _page(fields)


def _match_tasks(
    wanted: Mapping[int, Fields], managed: Collection[TaskDocument], others: Sequence[TaskDocument]
) -> dict[int, TaskDocument]:
    """Find the stored task for each task without an `_id`, by its number in the file.

    Among those that the file manages, the alias or the page is enough. Any other task must agree in both.
    """
    found: dict[int, TaskDocument] = {}
    rounds: list[tuple[KeyFunction, Collection[TaskDocument]]] = [
        (_match_key, managed),
        (_alias_of, managed),
        (_match_key, others),
        (_page, managed),
        (lambda fields: None if _alias_of(fields) else _url(fields), managed),
    ]
    for key, documents in rounds:
        left = {number: fields for number, fields in wanted.items() if number not in found}
        taken = {document.key for document in found.values()}
        found |= _pair(key, left, [each for each in documents if each.key not in taken] if left else [])
    return found


def _pair(
    key: KeyFunction, wanted: Mapping[int, Fields], documents: Sequence[TaskDocument]
) -> dict[int, TaskDocument]:
    """Pair tasks and documents that have the same key, in their order where several have."""
    candidates = defaultdict(list)
    for document in reversed(documents):
        if (value := key(document.fields)) is not None:
            candidates[value].append(document)
    return {number: same.pop() for number, fields in wanted.items() if (same := candidates.get(key(fields)))}
