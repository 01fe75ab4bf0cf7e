"""Read the file that `apply` is given, and execute its plan.

After an interruption, applying the file again does the rest.
"""

import re
from collections.abc import Collection
from contextlib import aclosing
from pathlib import Path

from msgspec.structs import replace

from pagebell.importers.entry import ImportEntry
from pagebell.importers.formats import task_files, urls
from pagebell.importers.recognition import format_of
from pagebell.importers.source import ImportSource, open_source
from pagebell.operations.context import Context, Progress
from pagebell.operations.files.apply.plan import BATCH, ApplyPlan
from pagebell.operations.files.archive.format import is_archive
from pagebell.operations.tasks.editing import mend_alerts, remove_task
from pagebell_core.errors import ConflictError, InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.bookkeeping import ApplyManifest
from pagebell_core.store.commit import note_edits
from pagebell_core.store.ports import Store

_EMPTY_LIST = re.compile(r"""(?m)^(?:[^#\n]*tasks["']?\s*:)?\s*\[\s*\]""")
_TASK_FILES = (task_files.JSON, task_files.JSON_LINES, task_files.YAML, urls.FORMAT, None)
"""The formats to accept. A YAML list of bare URLs passes for a plain list, and an empty one for none."""


def read_file_to_apply(file: Path) -> tuple[str, list[ImportEntry]]:
    """Return the name that identifies the file from one run to the next, and its tasks."""
    try:
        with open_source(file) as source:
            entries, name = _entries(source), task_files.name_of(source)
    except InvalidInputError as error:
        raise InvalidInputError(f"{file}: {error}") from None
    # A pipe's path is used again for other content.
    if not (name or file.is_file()):
        raise InvalidInputError(
            f"{file} is a pipe; put a `name` beside `tasks` to say which tasks it manages"
        )
    return f"name:{name}" if name else f"path:{file.resolve()}", entries


def _entries(source: ImportSource) -> list[ImportEntry]:
    if source.folder is not None or is_archive(source) or format_of(source) not in _TASK_FILES:
        raise InvalidInputError(
            "it is no task file; read it with `pagebell import`, and `pagebell export tasks.yaml` writes one"
        )
    entries = [each for each in task_files.read_task_file(source) if isinstance(each, ImportEntry)]
    # A file that a failed step has emptied must not prune every task.
    if not entries and not _EMPTY_LIST.search(source.head):
        raise InvalidInputError("it holds no tasks; if you mean that, write `tasks: []`")
    return entries


async def execute_plan(context: Context, plan: ApplyPlan, progress: Progress) -> None:
    """Write the plan's steps. Raises ConflictError, before it writes, if the plan is out of date."""
    context.actor.require_admin("apply a task file")
    if plan.errors:
        raise InvalidInputError("the file has invalid tasks, and nothing was written")
    store = context.store
    await _require_current(store, plan)
    leaving = [step.key for step in plan.steps if step.new is None]
    staying = [*plan.listed, *(document.key for document in plan.strays)]
    # The manifest is saved first, so that it lists every task that the file has put into the store.
    manifest = await _save(store, plan.manifest, [*staying, *leaving])
    await _take_over(store, manifest.id, set(plan.listed))
    added = [step.document for step in plan.steps if step.old is None]
    for start in range(0, len(added), BATCH):
        await store.tasks.insert(batch := added[start : start + BATCH])
        progress(len(batch))
    for step in plan.steps:
        if step.old and step.new:
            await store.tasks.update(step.key, step.values, step.unset)
            await note_edits(store, [step.new])
            await mend_alerts(context, step.key, [*step.values, *step.unset])
            progress(1)
    for key in leaving:
        await remove_task(context, key)
        progress(1)
    await _save(store, manifest, staying)


async def _require_current(store: Store, plan: ApplyPlan) -> None:
    """Refuse a plan whose tasks were edited while it waited for confirmation."""
    for start in range(0, len(plan.steps), BATCH):
        steps = plan.steps[start : start + BATCH]
        stored = await store.tasks.load([step.key for step in steps], portable=True)
        for step in steps:
            now = stored.get(step.key)
            if (now and now.digest) != (step.old and step.old.digest):
                fix = "nothing was written; apply the file again"
                raise ConflictError(f"the task {id_text(step.key)} has changed since the plan; {fix}")


async def _save(store: Store, manifest: ApplyManifest, keys: Collection[str]) -> ApplyManifest:
    if manifest.task_keys == tuple(keys):
        return manifest
    if not (saved := await store.manifests.save([replace(manifest, task_keys=tuple(keys))])):
        raise ConflictError("another apply of this file got in between; apply the file again")
    return saved[manifest.id]


async def _take_over(store: Store, name: str, keys: set[str]) -> None:
    """Remove the keys from other files' manifests, since a task belongs to the file that last listed it."""
    async with aclosing(store.manifests.stream(10)) as batches:
        async for manifests in batches:
            for other in manifests:
                if other.id != name and not keys.isdisjoint(other.task_keys):
                    await _save(store, other, [key for key in other.task_keys if key not in keys])
