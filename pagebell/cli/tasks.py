"""The commands that list, show, change and remove tasks."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from json import dumps
from typing import Annotated, cast

from rich.text import Text
from typer import Argument, Option

from pagebell.cli.flags import TASK_FLAGS, Flag, Json, TaskId, Values, apply_flags, with_flags
from pagebell.cli.output import (
    Cell,
    coloured,
    local_time,
    note,
    print_error,
    print_fields,
    print_json,
    print_json_array,
    print_table,
    relative_time,
    say,
    warn,
)
from pagebell.cli.runtime import SOME_FAILED, store_command, with_context
from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.json_output import public_prices
from pagebell.operations.tasks.bulk_edits import owner_id
from pagebell.operations.tasks.descriptions import rule_in_words
from pagebell.operations.tasks.editing import edit_task, find_task, proposed_edit, remove_task
from pagebell.operations.tasks.listing import TaskFilter, view_matches
from pagebell.operations.tasks.lookup import tagged_tasks
from pagebell.operations.tasks.patching import snooze_patch
from pagebell.operations.tasks.views import TaskView, view_task, view_tasks
from pagebell_core.clock import format_duration, system_clock
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.alert import OutboxEntry
from pagebell_core.records.listing_keys import TaskStatus, name_of
from pagebell_core.records.prices import PRICE_SUMMARY, PriceRecord
from pagebell_core.task.documents import ERROR, NEXT_TIME, plain
from pagebell_core.task.model import WatchTask

SHORT_ID = 8
_MAX_VALUE_LENGTH = 200
_NOT_UNDER_ALSO_SET = {
    *("_id", "pageURL", "cssSelector", "remove", "ignore", "filterSets", "when", "engine", "after", "pptrId"),
    *("workerId", "priority", "tags", "every", "cronSyntax", "timezone", "endTime", "paused", "quietHours"),
    *("digest", "snoozeUntil", "notify", "extra.alias", "extra.detectMode", "extra.detectWord"),
    *("extra.alertDebounce", "extra.alertProvider", "extra.alertTarget"),
    *("site", "focus", "matters", "furniture", "createdTime", "userId", "other", NEXT_TIME, ERROR),
}
"""Fields that have a line of their own, or that say nothing about what the task does."""
_FOCUSES = {"content": "content: a change to furniture alone is minor", "page": "page: every change counts"}
_DELIVERIES = {
    "sent": "was sent",
    "waiting": "waits in the outbox",
    "dead": "is a dead letter",
    "discarded": "was discarded",
}
_EDIT_FLAGS = {
    "url": Flag("pageURL", str, "URL", "Watch this page instead."),
    "owner": Flag("userId", str, "EMAIL", "Give the task to this account."),
}
_OneTask = Annotated[str | None, Argument(metavar="ID", help="A task's id, name or address.")]
_Tags = Annotated[list[str] | None, Option("--tag", metavar="TAG", help="Every task with it. Repeatable.")]


async def resolve_after(context: Context, values: Values) -> Values:
    """Replace the name or prefix that `--after` was given, and the address of `--owner`, with their ids."""
    if "userId" in values:
        values = {**values, "userId": await owner_id(context, values["userId"])}
    if "after" not in values:
        return values
    return {**values, "after": (await find_task(context, str(values["after"]))).fields["_id"]}


async def warn_if_name_is_shared(context: Context, values: Values) -> None:
    name = values.get("extra.alias")
    if name and len(await context.store.tasks.named(name, limit=2)) > 1:
        warn(f"another task is named {name!r} too, so commands need their ids; `edit ID --name` renames one")


def list_tasks(
    tag: Annotated[str | None, Option("--tag", metavar="TAG", help="Only tasks with this tag.")] = None,
    search: Annotated[str, Option(metavar="WORDS", help="Only with these in the name, URL or tags.")] = "",
    status: Annotated[str | None, Option("--status", metavar="STATUS", help="Such as failing.")] = None,
    owner: Annotated[str | None, Option(metavar="EMAIL", help="Only this account's tasks.")] = None,
    sort: Annotated[
        str | None,
        Option(metavar="COLUMN", help="name, status, changed, next, price, lowest or stock; -name reverses."),
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Print CSV, which `import` reads.")] = False,
    json: Json = False,
) -> None:
    wanted = TaskFilter(search, tag, cast(TaskStatus, status), sort, owner)
    if csv and json:
        raise InvalidInputError("--csv and --json do not go together; leave one out")
    views = with_context(lambda context: view_matches(context, wanted))
    if csv:
        from pagebell.operations.files.task_table import task_table

        sys.stdout.buffer.write(task_table(views).encode())
    elif views or json or not (search or status or owner):
        print_tasks(views, json)
    else:
        note("No task matches.")


@store_command
async def show(context: Context, task: TaskId, json: Json = False) -> None:
    document = await find_task(context, task)
    alerts = await context.store.outbox.of_task(document.key, limit=5)
    print_task(await view_task(context, document), json, alerts)


@with_flags({**TASK_FLAGS, **_EDIT_FLAGS})
def edit(
    task: _OneTask = None,
    *,
    values: Values,
    unset: Annotated[list[str] | None, Option(metavar="FIELD", help="Remove a field. Repeatable.")] = None,
    json: Json = False,
) -> int:
    """Without an ID, --tag chooses the tasks. A repeatable flag replaces the whole list.

    An edit raises no alert and hides none.
    """
    tags = values.pop("tags", None) if task is None else None
    if not (values or unset):
        raise InvalidInputError(
            "there is nothing to change; give a flag such as --every 15m, or --unset FIELD"
        )
    if tags and values.keys() & {"extra.alias", "pageURL"}:
        raise InvalidInputError("--name and --url are for one task; give its ID")
    return _change_chosen(task, tags, values, unset or [], "Edited", json)


def pause(task: _OneTask = None, tags: _Tags = None, json: Json = False) -> int:
    return _change_chosen(task, tags, {"paused": True}, [], "Paused", json)


def resume(task: _OneTask = None, tags: _Tags = None, json: Json = False) -> int:
    return _change_chosen(task, tags, {"paused": False}, [], "Resumed", json)


def _change_chosen(
    task: str | None, tags: list[str] | None, values: Values, unset: list[str], verb: str, json: bool
) -> int:
    if (task is None) == (not tags):
        raise InvalidInputError("name one task by its ID, or give --tag instead")
    if task is None:
        return _change_tagged(tags, values, unset, verb, json)
    _change(task, values, unset, verb, json)
    return 0


@store_command
async def _change_tagged(
    context: Context, tags: list[str], values: Values, unset: list[str], verb: str, json: bool
) -> int:
    """Edit each task with one of the tags. A task that refuses the edit stops no other."""
    documents, values = await tagged_tasks(context, tags), await resolve_after(context, values)
    edited = []
    for document in documents:
        try:
            edited.append(await edit_task(context, document, apply_flags(document.fields, values, unset)))
        except InvalidInputError as error:
            print_error(f"{name_of(document)}: {error}")
    if not json:
        say(f"{verb} {counted(len(edited), 'task')}", "bold")
    if json or edited:
        print_tasks(await view_tasks(context, edited), json)
    return 0 if len(edited) == len(documents) else SOME_FAILED if edited else 1


def repair(task: TaskId, json: Json = False) -> None:
    _change(task, with_context(lambda context: proposed_edit(context, task)), [], "Repaired", json)


def snooze(
    task: TaskId,
    duration: Annotated[str, Argument(metavar="DURATION", help="Such as 2h; `off` ends a snooze.")],
    json: Json = False,
) -> None:
    values = snooze_patch(duration, system_clock())
    _change(task, values, [], "Snoozed" if values["snoozeUntil"] else "Woke", json)


@store_command
async def _change(
    context: Context, reference: str, values: Values, unset: list[str], verb: str, json: bool
) -> None:
    document = await find_task(context, reference)
    fields = apply_flags(document.fields, await resolve_after(context, values), unset)
    view = await view_task(context, await edit_task(context, document, fields))
    if not json:
        say(f"{verb} {view.name}", "bold")
    if json or "paused" not in values:
        print_task(view, json)
    await warn_if_name_is_shared(context, values)


@store_command
async def remove(context: Context, task: TaskId, json: Json = False) -> None:
    """Alerts that it has raised still go out."""
    view = await view_task(context, await find_task(context, task))
    await remove_task(context, view.document.key)
    print_json(view.public()) if json else say(f"Removed {view.name}", "bold")


def print_tasks(views: Sequence[TaskView], json: bool) -> None:
    if json:
        print_json_array(
            view.public() | ({PRICE_SUMMARY: public_prices(view.prices)} if view.prices else {})
            for view in views
        )
    elif views:
        prefixes = Counter(view.id[:SHORT_ID] for view in views)
        headings: Sequence[str] = ("ID", "Name", "Schedule", "Status", "Changed", "Next", "Alerts")
        rows = [_row(view, prefixes) for view in views]
        if any(view.prices for view in views):
            headings = (*headings[:2], "Price", "Lowest", "Stock", *headings[2:])
            for view, row in zip(views, rows, strict=True):
                row[2:2] = _price_cells(view.prices or PriceRecord())
        if any(view.title for view in views):
            headings = (*headings[:2], "Page", *headings[2:])
            for view, row in zip(views, rows, strict=True):
                row[1:2] = [(view.title or view.name) + _page_count(view), view.url.partition("://")[2]]
        print_table(headings, rows)
    else:
        note("No tasks yet. Add one with: pagebell add URL")
    by_warning: dict[str, list[str]] = {}
    for view in views:
        for warning in [*([view.error] if view.error else []), *view.warnings]:
            by_warning.setdefault(warning, []).append(view.name)
    for warning, names in by_warning.items():
        warn(f"{names[0] if len(names) == 1 else counted(len(names), 'task')}: {warning}")


def _page_count(view: TaskView) -> str:
    if view.site is None:
        return ""
    return f" ({counted(view.site.pages, 'page')})" if view.site.scope else " (site)"


def _price_cells(prices: PriceRecord) -> list[str]:
    quote = prices.quote
    return [quote.price if quote.amounts else "", prices.lowest.price if prices.lowest else "", quote.stock]


def _row(view: TaskView, prefixes: Counter[str]) -> list[Cell]:
    short = view.document.key.startswith("o:") and prefixes[view.id[:SHORT_ID]] == 1
    changed_at = view.state and view.state.changed_at
    return [
        view.id[:SHORT_ID] if short else view.id,
        view.name + _page_count(view),
        _schedule(view.task) if view.task else "",
        coloured(view.status, "alerts failing" if view.target_problems else None),
        relative_time(changed_at, view.now) if changed_at else "",
        "".join(relative_time(time, view.now) for time in view.upcoming(1)),
        ", ".join(sorted({target.provider for target in view.targets})) or Text("nobody", "yellow"),
    ]


def print_task(
    view: TaskView, json: bool, alerts: Sequence[OutboxEntry] = (), last_check: bool = True
) -> None:
    """Print one task. A caller that reports the last check itself turns `last_check` off."""
    if json:
        print_json(view.public())
    else:
        print_fields([("ID", view.id), ("Page", view.url)])
        print_fields(_settings(view, view.task) if view.task else ())
        print_fields(field for field in _progress(view, alerts) if last_check or field[0] != "Last check")
    for warning in view.warnings:
        if json or warning not in view.target_problems:
            warn(warning)


def _schedule(task: WatchTask) -> str:
    return " | ".join(task.schedule.crons) or f"every {format_duration(task.schedule.every)}"


def _settings(view: TaskView, task: WatchTask) -> list[tuple[str, str | Sequence[str] | None]]:
    choice = view.state and view.state.decision_state.engine
    engine: str = task.definition.engine
    if engine == "auto" and choice:
        engine = f"auto: {choice.explain()}"
    return [
        ("Name", None if view.page_of else task.extra.alias),
        ("Page of", id_text(view.page_of) if view.page_of else None),
        ("Site", f"every page at or below it, up to {task.site.limit:,}" if task.site else None),
        ("Include", task.site.include if task.site else None),
        ("Exclude", task.site.exclude if task.site else None),
        ("Title", view.title),
        ("Selector", task.css_selector or "the whole page"),
        ("Focus", _FOCUSES[task.focus] if task.definition.kind == "text" else None),
        ("Matters", task.matters),
        ("Furniture", task.furniture),
        ("Remove", task.remove),
        ("Ignore", task.definition.ignore),
        ("Filter sets", ", ".join(task.filter_sets)),
        ("Words", ", ".join(task.definition.words)),
        ("Also set", _other_fields(view)),
        ("When", rule_in_words(task.when) if task.when else None),
        ("Engine", engine),
        ("After", task.after),
        ("Worker", task.pptr_id),
        ("Scheduler", task.worker_id),
        ("Priority", None if task.priority == "medium" else task.priority),
        ("Tags", ", ".join(task.tags)),
        ("Schedule", _schedule(task) + (f" ({task.timezone})" if task.schedule.crons else "")),
        ("Until", local_time(task.schedule.end) if task.schedule.end is not None else None),
        ("Debounce", format_duration(task.extra.alert_debounce) if task.extra.alert_debounce else None),
        ("Quiet hours", task.quiet_hours),
        ("Digest at", task.digest),
        ("Snoozed to", local_time(task.snooze_end) if task.snooze_end > view.now else None),
        ("Alerts to", [target.label for target in view.targets] or "nobody"),
    ]


def _other_fields(view: TaskView) -> list[str]:
    """List the fields that have no line of their own, so that every edit shows."""
    fields = view.public()
    if isinstance(extra := fields.pop("extra", None), dict):
        fields |= {f"extra.{name}": value for name, value in extra.items()}
    return [
        _truncate(f"{name}: {dumps(value, ensure_ascii=False, default=plain)}")
        for name, value in fields.items()
        if name not in _NOT_UNDER_ALSO_SET and value not in (None, "")
    ]


def _truncate(line: str) -> str:
    return line if len(line) <= _MAX_VALUE_LENGTH else f"{line[:_MAX_VALUE_LENGTH]}…"


def _progress(view: TaskView, alerts: Sequence[OutboxEntry]) -> list[tuple[str, Cell | Sequence[str] | None]]:
    def when(time: int) -> str:
        return f"{local_time(time)} ({relative_time(time, view.now)})"

    held = view.state.held if view.state else ()
    outcome, changed_at = (view.state.outcome, view.state.changed_at) if view.state else (None, None)
    prices = view.prices or PriceRecord()
    price, lowest, stock = _price_cells(prices)
    return [
        ("Status", coloured(view.status, view.error or ("alerts failing" if view.target_problems else None))),
        ("Price", price),
        ("Lowest", f"{lowest}, first seen {when(prices.lowest.at)}" if prices.lowest else None),
        ("Stock", stock),
        ("Failing", view.target_problems),
        ("Pages", _pages(view)),
        ("Last check", f"{when(outcome.at)}, {outcome.verdict}: {outcome.reason}" if outcome else None),
        ("Last change", when(changed_at) if changed_at else None),
        ("Repair", _repair(view)),
        ("Held alerts", [f"for {h.alert.target.label}, until {when(h.release_at)}" for h in held]),
        ("Next checks", [when(time) for time in view.upcoming(3)]),
        ("Last alerts", [f"{local_time(each.alert.event.at)} {describe_delivery(each)}" for each in alerts]),
    ]


def _pages(view: TaskView) -> str | None:
    if (site := view.site) is None:
        return None
    parts = [
        f"{site.pages:,} watched" if site.scope else "",
        f"{site.failing:,} failing" * bool(site.failing),
    ]
    if site.round:
        parts.append(f"a round has checked {site.round.checked:,} of {site.round.found:,} found so far")
    return ", ".join(filter(None, parts))


def _repair(view: TaskView) -> list[str]:
    if view.state is None or (repair := view.state.decision_state.repair) is None:
        return []
    shown = [f"  {line}" for line in repair.text.split("\n")[:5]]
    accept = f"Accept it with: pagebell repair {shlex.quote(view.id)}"
    return [f"{repair.label} reads:", *shown, accept]


def describe_delivery(entry: OutboxEntry) -> str:
    status = _DELIVERIES[entry.status]
    cause = f": {entry.last_error}" if entry.last_error else ""
    return f"{entry.alert.event.type} to {entry.alert.target.label} {status}{cause}"
