"""Read the files that `apply` is given, and execute its plan.

After an interruption, applying them again does the rest.
"""

import asyncio
import os
import re
from collections.abc import Collection, Sequence
from contextlib import aclosing
from pathlib import Path

from msgspec.structs import replace

from pagebell.importers.entry import ImportEntry
from pagebell.importers.formats import task_files, urls
from pagebell.importers.recognition import format_of
from pagebell.importers.source import ImportSource, open_source
from pagebell.operations.context import Context, Progress
from pagebell.operations.files.apply.plan import BATCH, ApplyPlan, TaskFile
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
_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")


def read_files_to_apply(paths: Sequence[Path]) -> list[TaskFile]:
    """Read these files, and those in and below these folders. Of several, each place names its file."""
    found = {
        each.resolve(): each for path in paths for each in (_files_in(path) if path.is_dir() else [path])
    }
    files: dict[str, TaskFile] = {}
    for path in found.values():
        file = _read_file(path)
        if file.name in files:
            raise InvalidInputError(f"{path} has the same `name` as {files[file.name].path}; change one")
        if [path] != list(paths):
            file = replace(
                file, entries=[replace(each, place=f"{path}, {each.place}") for each in file.entries]
            )
        files[file.name] = file
    return list(files.values())


def _files_in(folder: Path) -> list[Path]:
    files = []
    # A folder that cannot be read must not look like one whose files were deleted.
    for parent, folders, names in os.walk(folder, onerror=_raise):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if name.lower().endswith(_SUFFIXES) and name[0] != "."]
    if not files:
        raise InvalidInputError(f"{folder} holds no file that ends in {', '.join(_SUFFIXES)}")
    return sorted(files)


def _raise(error: OSError) -> None:
    raise error


async def deleted_files(context: Context, paths: Sequence[Path], files: Sequence[TaskFile]) -> list[TaskFile]:
    """Return, without their tasks, the files that were applied from these folders and have left them."""
    folders, names = [path.resolve() for path in paths if path.is_dir()], {file.name for file in files}
    read, deleted = {file.path for file in files}, []
    async with aclosing(context.store.manifests.stream(10)) as batches:
        async for manifests in batches:
            for each in manifests:
                place = each.path or each.id.removeprefix("path:")
                is_inside = any(map(Path(place).is_relative_to, folders))
                if (
                    is_inside
                    and each.id not in names
                    and (place in read or not await asyncio.to_thread(Path(place).exists))
                ):
                    deleted.append(TaskFile(each.id, [], each.path))
    return deleted


def _read_file(file: Path) -> TaskFile:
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
    path = str(file.resolve()) if file.is_file() else None
    return TaskFile(f"name:{name}" if name else f"path:{path}", entries, path)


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
    listed = {key for each in plan.manifests for key in each.listed}
    strays = {document.key for document in plan.strays}
    # The manifests are saved first, so that they list every task that a file has put into the store.
    manifests = [
        await _save(store, each.stored, [*dict.fromkeys([*each.listed, *each.stored.task_keys])], each.path)
        for each in plan.manifests
    ]
    await _take_over(store, {each.id for each in manifests}, listed)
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
    for manifest, each in zip(manifests, plan.manifests, strict=True):
        await _save(store, manifest, [*each.listed, *(key for key in each.stored.task_keys if key in strays)])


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


async def _save(
    store: Store, manifest: ApplyManifest, keys: Collection[str], path: str | None = None
) -> ApplyManifest:
    edited = replace(manifest, task_keys=tuple(keys), path=path or manifest.path)
    if edited == manifest:
        return manifest
    if not (saved := await store.manifests.save([edited])):
        raise ConflictError("another apply of this file got in between; apply the file again")
    return saved[manifest.id]


async def _take_over(store: Store, names: set[str], keys: set[str]) -> None:
    """Remove the keys from other files' manifests, since a task belongs to the file that last listed it."""
    async with aclosing(store.manifests.stream(10)) as batches:
        async for manifests in batches:
            for other in manifests:
                if other.id not in names and not keys.isdisjoint(other.task_keys):
                    await _save(store, other, [key for key in other.task_keys if key not in keys])
