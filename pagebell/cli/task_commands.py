"""Commands that add, show and change tasks."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pagebell.cli.flags import TASK_FLAGS, Flag, Json, TaskId, Url, Values, applied, taking
from pagebell.cli.output import SOME_FAILED, complain, print_json, progress_bar, say, warn
from pagebell.cli.runtime import with_context

if TYPE_CHECKING:
    from pagebell.operations.context import Context
    from pagebell_core.settings import Settings


@taking(TASK_FLAGS)
def add(
    url: Url,
    values: Values,
    no_check: Annotated[bool, Option("--no-check", help="Leave the first check to the service.")] = False,
    if_absent: Annotated[
        bool, Option("--if-absent", help="Add nothing if a task has this URL and selector.")
    ] = False,
    json: Json = False,
) -> int:
    """Watch a page. Runs the first check, and shows the text and the next checks."""
    from pagebell.cli.show_checks import print_first_check, print_troubles
    from pagebell.cli.show_tasks import print_task
    from pagebell.operations.checks.requests import CheckReport, are_checks_served, check_now, pauses_asked
    from pagebell.operations.tasks.editing import add_task, find_twin
    from pagebell.operations.tasks.views import view_task

    async def work(context: "Context") -> int:
        page = {"pageURL": url.strip(), "timezone": _own_zone(context.settings)}
        fields = applied(page, await _resolved(context, values))
        twin = await find_twin(context, fields) if if_absent else None
        pauses = await pauses_asked(context, [page["pageURL"]])
        check = not (no_check or twin or pauses or "pptrId" in fields)
        document = twin or await add_task(context, fields, first_check_by_caller=check)
        report = CheckReport()
        if check:
            with progress_bar("Checking", 1) as progress:
                report = await check_now(context, [document], progress)
        view = await view_task(context, document)
        if not json:
            say(f"{'Already watching' if twin else 'Added'} {view.name}", "bold")
            print_first_check(report.rows.get(document.key))
        print_task(view, json, last_check=not check)
        print_troubles(report, [view], rows_shown=False)
        await _warn_if_name_is_shared(context, values)
        for pause in pauses.values():
            warn(f"the next check waits, because {pause}")
        if not (json or await are_checks_served(context)):
            say("Scheduled checks happen while `pagebell run` is running.", "dim")
        return SOME_FAILED if report.failed else 0

    return with_context(work)


async def _resolved(context: "Context", values: Values) -> Values:
    """`--after` takes a name or a prefix too, and the task stores the id."""
    from pagebell.operations.tasks.editing import find_task

    if "after" not in values:
        return values
    return {**values, "after": (await find_task(context, str(values["after"]))).fields["_id"]}


async def _warn_if_name_is_shared(context: "Context", values: Values) -> None:
    name = values.get("extra.alias")
    if name and len(await context.store.tasks.named(name, limit=2)) > 1:
        warn(f"another task is named {name!r} too, so commands need their ids; `edit ID --name` renames one")


def _own_zone(settings: "Settings") -> str:
    import warnings

    from tzlocal import get_localzone_name

    from pagebell_core.validation import require_zone

    if "timezone" in settings.model_fields_set:
        return settings.timezone
    try:
        with warnings.catch_warnings(action="ignore"):
            return require_zone(get_localzone_name() or settings.timezone)
    except (LookupError, ValueError, OSError):
        return settings.timezone


def list_tasks(
    tag: Annotated[str | None, Option("--tag", metavar="TAG", help="Only tasks with this tag.")] = None,
    json: Json = False,
) -> int:
    """List the tasks."""
    from pagebell.cli.show_tasks import print_tasks
    from pagebell.operations.tasks.views import view_all

    views = with_context(view_all)
    print_tasks([view for view in views if tag is None or (view.task and tag in view.task.tags)], json)
    return 0


def show(task: TaskId, json: Json = False) -> int:
    """Show one task, its next checks and its latest alerts."""
    from pagebell.cli.show_tasks import print_task
    from pagebell.operations.tasks.editing import find_task
    from pagebell.operations.tasks.views import view_task

    async def work(context: "Context") -> None:
        document = await find_task(context, task)
        alerts = await context.store.outbox.of_task(document.key, limit=5)
        print_task(await view_task(context, document), json, alerts)

    with_context(work)
    return 0


@taking({**TASK_FLAGS, "url": Flag("pageURL", str, "URL", "Watch this page instead.")})
def edit(
    task: TaskId,
    values: Values,
    unset: Annotated[list[str] | None, Option(metavar="FIELD", help="Remove a field. Repeatable.")] = None,
    json: Json = False,
) -> int:
    """Change a task. A repeatable flag replaces the whole list. An edit raises no alert and hides none."""
    if not (values or unset):
        complain("there is nothing to change; give a flag such as --every 15m, or --unset FIELD")
        return 1
    return _change(task, values, unset or [], "Edited", json)


def pause(task: TaskId, json: Json = False) -> int:
    """Stop checking a task."""
    return _change(task, {"paused": True}, [], "Paused", json)


def resume(task: TaskId, json: Json = False) -> int:
    """Check a paused task again, starting now."""
    return _change(task, {"paused": False}, [], "Resumed", json)


def repair(task: TaskId, json: Json = False) -> int:
    """Accept the selector that was proposed when the task's own stopped matching."""
    from pagebell.operations.tasks.editing import proposed_selectors

    selectors = with_context(lambda context: proposed_selectors(context, task))
    return _change(task, {"cssSelector": selectors}, [], "Repaired", json)


def snooze(
    task: TaskId,
    duration: Annotated[str, Argument(metavar="DURATION", help="Such as 2h; `off` ends a snooze.")],
    json: Json = False,
) -> int:
    """Go on checking, but hold the alerts for a while and then send their net result."""
    from pagebell_core.clock import NEVER, parse_duration, system_clock, to_iso

    until = None if duration == "off" else to_iso(min(system_clock() + parse_duration(duration), NEVER))
    return _change(task, {"snoozeUntil": until}, [], "Snoozed" if until else "Woke", json)


def _change(reference: str, values: Values, unset: list[str], verb: str, json: bool) -> int:
    from pagebell.cli.show_tasks import print_task
    from pagebell.operations.tasks.editing import edit_task, find_task
    from pagebell.operations.tasks.views import view_task

    async def work(context: "Context") -> None:
        document = await find_task(context, reference)
        view = await view_task(
            context,
            await edit_task(
                context, document, applied(document.fields, await _resolved(context, values), unset)
            ),
        )
        if not json:
            say(f"{verb} {view.name}", "bold")
        if json or "paused" not in values:
            print_task(view, json)
        await _warn_if_name_is_shared(context, values)

    with_context(work)
    return 0


def remove(task: TaskId, json: Json = False) -> int:
    """Delete a task and its history. Alerts that it has raised still go out."""
    from pagebell.operations.tasks.editing import find_task, remove_task
    from pagebell.operations.tasks.views import view_task

    async def work(context: "Context") -> None:
        view = await view_task(context, await find_task(context, task))
        await remove_task(context, view.document.key)
        print_json(view.public()) if json else say(f"Removed {view.name}", "bold")

    with_context(work)
    return 0


COMMANDS = {
    "add": add,
    "list": list_tasks,
    "show": show,
    "edit": edit,
    "pause": pause,
    "resume": resume,
    "snooze": snooze,
    "repair": repair,
    "remove": remove,
}
