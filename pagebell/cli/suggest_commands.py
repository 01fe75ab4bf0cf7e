"""The command that proposes filters against a task's noise."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json, TaskId
from pagebell.cli.output import print_json
from pagebell.cli.runtime import with_context

if TYPE_CHECKING:
    from pagebell.operations.context import Context


def suggest(
    task: TaskId,
    numbers: Annotated[
        list[int] | None, Argument(metavar="NUMBER", help="Only these suggestions. Default: all.")
    ] = None,
    apply: Annotated[bool, Option("--apply", help="Add the filters to the task.")] = False,
    json: Json = False,
) -> int:
    """Propose filters that hide what keeps changing without meaning. Changes nothing without --apply."""
    from pagebell.cli.show_suggestions import edit_command, print_report, report_as_json
    from pagebell.operations.history.suggestions import apply_report, suggest_filters
    from pagebell.operations.tasks.editing import find_task
    from pagebell_core.ids import id_text

    async def work(context: "Context") -> None:
        document = await find_task(context, task)
        report = await suggest_filters(context, document, numbers or ())
        if apply:
            await apply_report(context, document, report)
        command = edit_command(id_text(document.key), report.edit)
        if json:
            print_json(report_as_json(report, command, apply))
        else:
            print_report(report, command, apply)

    with_context(work)
    return 0


COMMANDS = {"suggest": suggest}
