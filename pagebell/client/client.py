"""The Python client. It opens the store directly, as the command line does."""

import asyncio
import os
import threading
import warnings
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Any, Concatenate, ParamSpec, Self, TypedDict, TypeVar, Unpack

import structlog
from msgspec.structs import replace
from pydantic.alias_generators import to_camel

from pagebell.adapters import open_store
from pagebell.client.conversions import as_change, as_check, as_snapshot, as_task
from pagebell.client.records import Change, Channel, Check, Snapshot, Task
from pagebell.operations.alerts.channel_views import view_channels
from pagebell.operations.alerts.channels import list_channels, put_channel, remove_channel
from pagebell.operations.change_reports import load_report
from pagebell.operations.checks.acceptance import accept_page
from pagebell.operations.checks.requests import check_now
from pagebell.operations.context import Context
from pagebell.operations.history.evidence import compare_times, text_at
from pagebell.operations.history.inbox import stream_changes
from pagebell.operations.history.query import ChangeFilters, parse_query, update_index
from pagebell.operations.history.rows import copy_out_leftovers, latest_rows, with_texts
from pagebell.operations.history.times import parse_moment, parse_period
from pagebell.operations.tasks.editing import add_task, load_task, remove_task
from pagebell.operations.tasks.lookup import tasks_at
from pagebell.operations.tasks.patching import patch_task
from pagebell.operations.tasks.views import view_all, view_task
from pagebell_core.errors import InvalidInputError, NotFoundError, PagebellError
from pagebell_core.ids import reference_to
from pagebell_core.logs import configure_logs
from pagebell_core.records.history import HistoryRow
from pagebell_core.settings import load_settings
from pagebell_core.store.settings_loading import refresh_settings
from pagebell_core.task.documents import MAX_DEPTH, Fields, TaskDocument

P = ParamSpec("P")
T = TypeVar("T")
Reference = Task | str | int
Moment = str | date | timedelta
"""A time, a day, or an age. A text is read as on the command line, and a naive time is local."""

_PATHS = {"url": "pageURL", "selector": "cssSelector", "cron": "cronSyntax"} | {
    name: name for name in ("every", "notify", "tags", "paused")
}


class Options(TypedDict, total=False):
    """The options of `add` and `edit`. None removes a field."""

    name: str | None
    selector: str | Sequence[str] | None
    every: str | None
    cron: str | Sequence[str] | None
    notify: str | Sequence[str | Mapping[str, Any]] | None
    tags: Sequence[str] | None
    paused: bool | None
    fields: Mapping[str, Any]
    """Any other fields, under their names in the task document."""


class Client:
    """Each method returns when its work is done, and may be called from any thread.

    A task is given as itself, or by its id, name or address. Methods raise NotFoundError for one that is
    not there, InvalidInputError for what cannot be stored, and UnavailableError while the store is away.
    """

    def __init__(self, *, home: str | os.PathLike[str] | None = None, store: str | None = None) -> None:
        """Settings come from the environment and `.env`. Either argument takes the place of their store."""
        given = {} if home is None else {"PAGEBELL_HOME": os.fspath(home), "PAGEBELL_STORE": ""}
        given |= {} if store is None else {"PAGEBELL_STORE": store}
        settings = load_settings({**os.environ, **given})
        if not structlog.is_configured():  # Left alone, it would write into the script's output.
            verbose = "log_level" in settings.model_fields_set
            configure_logs(settings.log_level if verbose else None, settings.log_format)
        self._loop = _LoopThread()
        try:
            self._context = Context(self._loop.run(open_store(settings)), settings)
        except BaseException:
            self._loop.stop()
            raise
        self._finalizer = weakref.finalize(self, self._loop.stop, self._context.store.close)
        # At exit no thread takes new work. Every write is on disk already.
        self._finalizer.atexit = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._finalizer()

    def add(self, url: str, **options: Unpack[Options]) -> Task:
        """Store a task without fetching it. A running service checks it at once, and so does `check`."""
        return self._run(_add, _patch({"url": url, **options}))

    def edit(self, task: Reference, *, url: str | None = None, **options: Unpack[Options]) -> Task:
        """Change the given fields. Objects in `fields` are merged into the stored ones."""
        return self._run(_edit, task, _patch(options if url is None else {"url": url, **options}))

    def remove(self, task: Reference) -> None:
        """Delete the task and its history."""
        self._run(_remove, task)

    def task(self, task: Reference) -> Task:
        return self._run(_task, task)

    def tasks(self) -> list[Task]:
        return self._run(_tasks)

    def check(self, task: Reference) -> Check:
        """Check now, and wait for the verdict and the first try of each alert. A failed check is returned."""
        return self._run(_check, task)

    def accept(self, task: Reference) -> Check:
        """Take the page that the last check refused or warned about as the right one, and check now."""
        return self._run(_accept, task)

    def history(self, task: Reference, *, limit: int = 100) -> list[Check]:
        """Return the newest checks, oldest first."""
        return self._run(_history, task, _positive(limit))

    def changes(
        self,
        task: Reference | None = None,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        tag: str | Sequence[str] = (),
        site: Reference | None = None,
        search: str = "",
        minor: bool | None = None,
        limit: int = 20,
    ) -> list[Change]:
        """Return the newest changes that pass the filters, oldest first.

        `minor` picks the minor changes or the others. Unset, one task gives both, and all tasks the others.
        """
        filters = ChangeFilters(
            since=_moment(since),
            until=_moment(until),
            tag=[tag] if isinstance(tag, str) else tag,
            site=site.id if isinstance(site, Task) else "" if site is None else str(site),
            search=search,
        )
        kinds = [False, True] if minor is None and task is not None else [bool(minor)]
        return self._run(_changes, task, filters, kinds, _positive(limit))

    def text(self, task: Reference, *, at: Moment = "now") -> Snapshot:
        """Return the last good text as of a time, with its original and the checks that confirmed it."""
        return self._run(_text, task, _moment(at))

    def diff(self, task: Reference, *, since: Moment, until: Moment = "now") -> Change:
        """Compare the texts of two times. The result's `check` is the one that brought the later text."""
        return self._run(_diff, task, _moment(since), _moment(until))

    def set_channel(self, name: str, *urls: str, **options: Any) -> Channel:
        """Make or change a channel. Options are named as in a target of `notify`, and None removes one."""
        return self._run(_set_channel, name, urls, options)

    def channels(self) -> list[Channel]:
        return self._run(_channels)

    def remove_channel(self, name: str, *, force: bool = False) -> None:
        """Delete a channel that no task uses. With `force`, its tasks' alerts wait until it is made again."""
        self._run(remove_channel, name, force)

    def _run(
        self, call: Callable[Concatenate[Context, P], Coroutine[Any, Any, T]], *args: P.args, **kw: P.kwargs
    ) -> T:
        if not self._finalizer.alive:
            raise PagebellError("the client is closed; make a new one")
        self._loop.run(refresh_settings(self._context.store, self._context.settings))
        return self._loop.run(call(self._context, *args, **kw))


def _positive(limit: int) -> int:
    if not 0 < limit < 2**31:
        raise InvalidInputError(f"limit: {limit} is out of range; use 1 or more", "limit")
    return limit


def _patch(options: Mapping[str, Any]) -> Fields:
    """Translate the options into a merge patch of the task document."""
    patch = dict(options.get("fields") or {})
    for name, value in options.items():
        if name == "name":
            patch["extra"] = {**(patch.get("extra") or {}), "alias": value}
        elif name in _PATHS:
            patch[_PATHS[name]] = value
        elif name != "fields":
            raise TypeError(f"{name!r} is not an option; give other fields as fields={{{name!r}: …}}")
    return patch


async def _add(context: Context, patch: Fields) -> Task:
    fields = {name: _storable(value) for name, value in patch.items() if value is not None}
    return as_task(await view_task(context, await add_task(context, fields)))


async def _edit(context: Context, reference: Reference, patch: Fields) -> Task:
    document = await _find(context, reference)
    edited = await patch_task(context, document, {name: _storable(value) for name, value in patch.items()})
    return as_task(await view_task(context, edited))


async def _remove(context: Context, reference: Reference) -> None:
    await remove_task(context, (await _find(context, reference)).key)


async def _task(context: Context, reference: Reference) -> Task:
    return as_task(await view_task(context, await _find(context, reference)))


async def _tasks(context: Context) -> list[Task]:
    return [as_task(view) for view in await view_all(context)]


async def _check(context: Context, reference: Reference) -> Check:
    document = await _find(context, reference)
    report = await check_now(context, [document], lambda _: None)
    if document.key not in report.rows:
        raise PagebellError(report.problems[document.key])
    return (await _as_checks(context, [report.rows[document.key]]))[0]


async def _accept(context: Context, reference: Reference) -> Check:
    await accept_page(context, await _find(context, reference))
    return await _check(context, reference)


async def _history(context: Context, reference: Reference, limit: int) -> list[Check]:
    return await _as_checks(context, await latest_rows(context, (await _find(context, reference)).key, limit))


async def _changes(
    context: Context, reference: Reference | None, filters: ChangeFilters, kinds: Sequence[bool], limit: int
) -> list[Change]:
    query = await parse_query(context, filters)
    if reference is not None:
        query = replace(query, task_keys=[(await _find(context, reference)).key])
        await copy_out_leftovers(context, *query.task_keys)
    if query.needs_terms:
        await update_index(context, lambda _: None)
    found = [entry for minor in kinds async for entry in stream_changes(context, query, minor, limit)]
    found.sort(key=lambda entry: (entry.row.finish_time, entry.row.begin_time))
    return [
        as_change((await load_report(context, entry)).change, entry.document, entry.match)
        for entry in found[-limit:]
    ]


async def _text(context: Context, reference: Reference, at: str) -> Snapshot:
    document = await _find(context, reference)
    return as_snapshot(await text_at(context, document, parse_moment(at, context.clock(), "at")))


async def _diff(context: Context, reference: Reference, since: str, until: str) -> Change:
    document = await _find(context, reference)
    compared = await compare_times(context, document, *parse_period(since, until, context.clock()))
    return as_change(compared.change, document)


def _moment(moment: Moment | None) -> str:
    if isinstance(moment, timedelta):
        return f"{moment // timedelta(milliseconds=1)}ms"
    return moment.isoformat() if isinstance(moment, date) else "" if moment is None else str(moment)


async def _set_channel(context: Context, name: str, urls: Sequence[str], options: Fields) -> Channel:
    saved = await put_channel(
        context, name, urls or None, {to_camel(key): each for key, each in options.items()}
    )
    for note in saved.notes:
        warnings.warn(note, stacklevel=1)
    return next(each for each in await _channels(context) if each.name == saved.channel.name)


async def _channels(context: Context) -> list[Channel]:
    views = await view_channels(context, await list_channels(context))
    return [Channel(name=view.name, urls=tuple(view.urls), fields=view.public()) for view in views]


async def _find(context: Context, reference: Reference) -> TaskDocument:
    """Find a task by its whole id, name or address. A prefix could make a script remove the wrong task."""
    if isinstance(reference, Task):
        return await load_task(context, reference.id)
    try:
        return await load_task(context, text := str(reference))
    except NotFoundError:
        keys = await context.store.tasks.named(text, 2) or list(await tasks_at(context, text))
    if len(keys) > 1:
        raise InvalidInputError(f"several tasks have the name or address {text!r}; use an id")
    if not keys:
        raise NotFoundError(f"no task has the id or name {text!r}")
    return await load_task(context, reference_to(keys[0]))


def _storable(value: object, depth: int = 0) -> object:
    """Copy a value into the types that both stores keep. A naive time is left to the task's zone."""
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


async def _as_checks(context: Context, rows: Sequence[HistoryRow]) -> list[Check]:
    return [as_check(row, row.text_content) for row in await with_texts(context, rows)]


class _LoopThread:
    """Runs a private event loop, so that the client works with or without the caller's own."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._last: Callable[[], Awaitable[None]] | None = None
        self._thread = threading.Thread(target=self._serve, name="pagebell", daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C.

    def stop(self, last: Callable[[], Awaitable[None]] | None = None) -> None:
        self._last = last
        self._loop.call_soon_threadsafe(self._loop.stop)
        if threading.current_thread() is not self._thread:  # The garbage collector may call from there.
            self._thread.join()

    def _serve(self) -> None:
        # Leaving a runner cancels what is still running, and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()
            if self._last is not None:
                self._loop.run_until_complete(self._last())
