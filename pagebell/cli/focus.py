"""The commands `focus` and `mark`, which say what counts as a page's content."""

from typing import Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json, TaskId
from pagebell.cli.output import note, print_error, print_json, safe, say
from pagebell.cli.replay import print_backtest
from pagebell.cli.runtime import SOME_FAILED, store_command
from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.history.focusing import (
    CorrectionKind,
    FocusEdit,
    can_switch,
    plan_correction,
    plan_switch,
)
from pagebell.operations.history.rows import find_change
from pagebell.operations.json_output import public_focus_edit
from pagebell.operations.tasks.editing import find_task
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.listing_keys import name_of, tags_of
from pagebell_core.task.definition import Focus
from pagebell_core.task.documents import TaskDocument

DryRun = Annotated[bool, Option("--dry-run", help="Show the backtest, and save nothing.")]


@store_command
async def switch_focus(
    context: Context,
    focus: Annotated[Focus, Argument(metavar="FOCUS", help="content, or page to hear of every change.")],
    tasks: Annotated[list[str] | None, Argument(metavar="[ID]...", help="The tasks to switch.")] = None,
    everything: Annotated[bool, Option("--all", help="Every task that watches a whole page.")] = False,
    tag: Annotated[str | None, Option(metavar="TAG", help="Those of them that have this tag.")] = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """Shows for each task which of its past alerts that would have silenced."""
    if bool(tasks) == bool(everything or tag):
        raise InvalidInputError("name the tasks, or else give --all or --tag")
    documents = [await find_task(context, each) for each in tasks or ()] or await _switchable(
        context, focus, tag
    )
    edits = []
    for document in documents:
        try:
            edit = await plan_switch(context, document, focus)
            if not dry_run:
                await edit.save(context)
        except InvalidInputError as error:
            print_error(f"{name_of(document)}: {error}")
            continue
        edits.append(edit)
        if not json:
            say(safe(name_of(document)))
            print_backtest(edit.backtest)
    if json:
        print_json([public_focus_edit(edit) for edit in edits])
    note(f"{'Would switch' if dry_run else 'Switched'} {counted(len(edits), 'task')} to the focus {focus}.")
    return SOME_FAILED if len(edits) < len(documents) else 0


async def _switchable(context: Context, focus: Focus, tag: str | None) -> list[TaskDocument]:
    return [
        document
        async for batch in context.store.tasks.stream(500)
        for document in batch
        if can_switch(document, focus) and (tag is None or tag in tags_of(document))
    ]


@store_command
async def mark(
    context: Context,
    task: TaskId,
    judgement: Annotated[CorrectionKind, Argument(metavar="AS", help="matters, or furniture.")],
    check: Annotated[
        int | None, Option(metavar="N", help="The check's number. Default: the last change.")
    ] = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Later changes to the same parts of the page are judged the same way."""
    document = await find_task(context, task)
    if (change := await find_change(context, document.key, check)) is None:
        raise InvalidInputError(f"the task {id_text(document.key)} has found no change yet")
    edit = await plan_correction(context, document, change.row, judgement == "matters")
    if not dry_run:
        await edit.save(context)
    print_json(public_focus_edit(edit)) if json else _print_correction(edit, judgement == "matters", dry_run)


def _print_correction(edit: FocusEdit, matters: bool, dry_run: bool) -> None:
    parts = ", ".join(edit.selectors) or "the page's furniture"
    verb = "Would count" if dry_run else "Now counting"
    say(f"{verb} as {'content' if matters else 'furniture'}: {safe(parts)}")
    print_backtest(edit.backtest)
