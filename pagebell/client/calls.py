"""The client's methods as operations, with their results turned into its records."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, datetime

from pagebell.client.records import Change, Check, Task
from pagebell.operations.checks.requests import check_now
from pagebell.operations.context import Context
from pagebell.operations.history.rows import latest_rows, load_change, with_texts
from pagebell.operations.tasks.editing import add_task, edit_task, load_task, reference_to, remove_task
from pagebell.operations.tasks.patching import patched
from pagebell.operations.tasks.views import TaskView, view_all, view_task
from pagebell_core.clock import to_datetime
from pagebell_core.errors import InvalidInputError, NotFoundError, PagebellError
from pagebell_core.records.history import HistoryRow
from pagebell_core.task.documents import MAX_DEPTH, Fields, TaskDocument, plain

Reference = Task | str | int


async def add(context: Context, patch: Fields) -> Task:
    fields = {name: _storable(value) for name, value in patch.items() if value is not None}
    return _task(await view_task(context, await add_task(context, fields)))


async def edit(context: Context, reference: Reference, patch: Fields) -> Task:
    document = await _find(context, reference)
    fields = patched(document, {name: _storable(value) for name, value in patch.items()})
    return _task(await view_task(context, await edit_task(context, document, fields)))


async def remove(context: Context, reference: Reference) -> None:
    await remove_task(context, (await _find(context, reference)).key)


async def task(context: Context, reference: Reference) -> Task:
    return _task(await view_task(context, await _find(context, reference)))


async def tasks(context: Context) -> list[Task]:
    return [_task(view) for view in await view_all(context)]


async def check(context: Context, reference: Reference) -> Check:
    document = await _find(context, reference)
    report = await check_now(context, [document], lambda _: None)
    if document.key not in report.rows:
        raise PagebellError(report.problems[document.key])
    return (await _checks(context, [report.rows[document.key]]))[0]


async def history(context: Context, reference: Reference, limit: int) -> list[Check]:
    return await _checks(context, await latest_rows(context, (await _find(context, reference)).key, limit))


async def changes(context: Context, reference: Reference, limit: int) -> list[Change]:
    rows = await latest_rows(context, (await _find(context, reference)).key, limit, "changed")
    return [await _change(context, row) for row in rows]


async def _find(context: Context, reference: Reference) -> TaskDocument:
    """Never by the start of an id: a script must not remove a task that merely looks alike."""
    if isinstance(reference, Task):
        return await load_task(context, reference.id)
    try:
        return await load_task(context, text := str(reference))
    except NotFoundError:
        keys = await context.store.tasks.named(text, 2)
    if len(keys) > 1:
        raise InvalidInputError(f"several tasks have the name {text!r}; use an id")
    if not keys:
        raise NotFoundError(f"no task has the id or name {text!r}")
    return await load_task(context, reference_to(keys[0]))


def _storable(value: object, depth: int = 0) -> object:
    """A copy in the types that both stores keep. A time without a zone is left to the task's zone."""
    if depth > MAX_DEPTH:
        raise InvalidInputError(f"the task is nested more than {MAX_DEPTH} levels deep; flatten it")
    if isinstance(value, datetime) and value.tzinfo is not None:
        return value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {str(name): _storable(item, depth + 1) for name, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [_storable(item, depth + 1) for item in value]
    raise InvalidInputError(
        f"a task cannot hold a {type(value).__name__}; use the types of JSON, or a datetime"
    )


def _task(view: TaskView) -> Task:
    return Task(
        id=reference_to(view.document.key),
        name=view.name,
        url=view.url,
        status=view.status,
        next_check_time=next(map(to_datetime, view.upcoming(1)), None),
        warnings=tuple(view.warnings),
        fields=json.loads(json.dumps(view.public(), default=plain)),
    )


async def _checks(context: Context, rows: Sequence[HistoryRow]) -> list[Check]:
    return [
        Check(
            id=row.id,
            task_id=reference_to(row.task_key),
            begin_time=to_datetime(row.begin_time),
            finish_time=to_datetime(row.finish_time),
            verdict=row.verdict,
            reason=row.reason,
            text=row.text_content,
        )
        for row in await with_texts(context, rows)
    ]


async def _change(context: Context, row: HistoryRow) -> Change:
    [found_by], change = await _checks(context, [row]), await load_change(context, row)
    diff = change.diff
    added, removed = tuple(diff.added), tuple(diff.removed)
    return Change(
        check=found_by, previous=change.previous, current=change.current, added=added, removed=removed
    )
