"""Commands that run checks and show what they found."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pagebell.cli.flags import TASK_FLAGS, Json, TaskId, Url, Values, applied, taking
from pagebell.cli.output import SOME_FAILED, complain, json_array, note, print_json, progress_bar, safe
from pagebell.cli.runtime import with_context, with_settings
from pagebell_core.errors import CheckError

if TYPE_CHECKING:
    from pagebell.operations.context import Context


@taking(TASK_FLAGS)
def preview(url: Url, values: Values, json: Json = False) -> int:
    """Show the text that `add` would watch with the same flags. Stores nothing."""
    from pagebell.operations.json_output import public_preview
    from pagebell.operations.preview.preview import preview_alone
    from pagebell.operations.tasks.filter_sets import with_sets_merged
    from pagebell_core.clock import system_clock

    fields = applied({"pageURL": url}, values)
    if "filterSets" in fields:
        fields = with_context(lambda context: with_sets_merged(context, fields))
    try:
        found = with_settings(lambda settings: preview_alone(fields, settings, system_clock))
    except CheckError as error:
        complain(str(error))
        if json:
            print_json(public_preview(error))
        return SOME_FAILED
    if json:
        print_json(public_preview(found))
    else:
        print(safe(found.text))
        note(f"{len(found.text):,} characters, read with the {found.engine} engine")
    return 0


def check(
    tasks: Annotated[list[str] | None, Argument(metavar="ID", help="Ids, starts of ids, or names.")] = None,
    every_task: Annotated[bool, Option("--all", help="Every task that is neither paused nor ended.")] = False,
    json: Json = False,
) -> int:
    """Check now, once. Waits for the verdicts and for the first try of each alert."""
    from pagebell.cli.show_checks import print_rows_as_json, print_troubles, print_verdicts
    from pagebell.operations.checks.requests import check_now
    from pagebell.operations.tasks.editing import find_task
    from pagebell.operations.tasks.views import view_all, view_tasks

    if bool(tasks) == every_task:
        complain("name the tasks to check, or give --all instead")
        return 1

    async def work(context: "Context") -> int:
        if every_task:
            views = [view for view in await view_all(context) if view.status not in ("paused", "ended")]
        else:
            documents = {
                found.key: found for each in tasks or () if (found := await find_task(context, each))
            }
            views = await view_tasks(context, list(documents.values()))
        with progress_bar("Checking", len(views)) as progress:
            report = await check_now(context, [view.document for view in views], progress)
        checked = [
            (view, report.rows[view.document.key]) for view in views if view.document.key in report.rows
        ]
        if json:
            with json_array() as write:
                await print_rows_as_json(context, [row for _, row in checked], write)
        else:
            await print_verdicts(context, checked)
        print_troubles(report, views, rows_shown=not json)
        return SOME_FAILED if report.failed else 0

    return with_context(work)


def history(
    task: TaskId,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Only the newest so many checks.")] = None,
    json: Json = False,
) -> int:
    """List a task's past checks, oldest first."""
    from pagebell.cli.show_checks import print_history, print_rows_as_json
    from pagebell.operations.history.rows import stream_history
    from pagebell.operations.tasks.editing import find_task

    async def work(context: "Context") -> None:
        pages = stream_history(context, (await find_task(context, task)).key, limit)
        if not json:
            await print_history(pages)
            return
        with json_array() as write:
            async for rows in pages:
                await print_rows_as_json(context, rows, write)

    with_context(work)
    return 0


def diff(
    task: TaskId,
    sequence: Annotated[
        int | None, Option("--check", metavar="N", help="The number of a check in the history.")
    ] = None,
    json: Json = False,
) -> int:
    """Show what changed last, or in one check."""
    from pagebell.cli.show_checks import print_change
    from pagebell.operations.history.rows import find_change
    from pagebell.operations.tasks.editing import find_task

    async def work(context: "Context") -> None:
        print_change(await find_change(context, (await find_task(context, task)).key, sequence), json)

    with_context(work)
    return 0


def screenshot(
    task: TaskId, file: Annotated[Path, Argument(metavar="FILE", help="The JPEG to write.")]
) -> int:
    """Save the latest screenshot: of a visual change, or of a failed browser step."""
    from pagebell.operations.history.screenshots import find_screenshot
    from pagebell.operations.tasks.editing import find_task

    async def work(context: "Context") -> bytes:
        return await find_screenshot(context, (await find_task(context, task)).key)

    file.write_bytes(with_context(work))
    note(f"Wrote {file}")
    return 0


COMMANDS = {"preview": preview, "check": check, "history": history, "diff": diff, "screenshot": screenshot}
