"""The command that runs a task's history again."""

from contextlib import aclosing, nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pagebell.cli.flags import TASK_FLAGS, Json, TaskId, Values, applied, taking
from pagebell.cli.output import SOME_FAILED, complain, json_array, note
from pagebell.cli.runtime import with_context

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator

    from pagebell.operations.context import Context
    from pagebell.operations.history.replay import Backtest, ReplayRow
    from pagebell.operations.history.resend import AlertResender

_FILTERS = ("remove", "ignore", "keep-lines", "drop-lines", "extract", "filter-set")
_REPLAYABLE = ("selector", "output", "min-length", *_FILTERS, "word", "when", "set")


@taking({name: TASK_FLAGS[name] for name in _REPLAYABLE})
def replay(
    task: TaskId,
    values: Values,
    unset: Annotated[list[str] | None, Option(metavar="FIELD", help="Without a field. Repeatable.")] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="From this time or age, such as 2030-01-31 or 7d.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Only checks before this time or age.")] = None,
    every_check: Annotated[bool, Option("--all", help="Also list the checks that do not alert.")] = False,
    save: Annotated[bool, Option("--save", help="Adopt the flags, as `edit` would.")] = False,
    send: Annotated[
        str | None, Option(metavar="TARGET", help="Deliver the alerts there, as replays.")
    ] = None,
    json: Json = False,
) -> int:
    """Run the history again, as it was or with other flags. Changes and sends nothing unless asked to."""
    from pagebell.cli.show_replay import print_resent, print_summary, warn_if_incomplete
    from pagebell.operations.history.replay import parse_range, replay, trial_definition
    from pagebell.operations.history.resend import AlertResender
    from pagebell.operations.tasks.editing import edit_task, find_task

    edited = bool(values or unset)
    if save and not edited:
        complain("there is nothing to save; give a flag such as --ignore REGEX, or --unset FIELD")
        return 1

    async def work(context: "Context") -> int:
        start, end = parse_range(since, until, context.clock())
        document = await find_task(context, task)
        fields = applied(document.fields, values, unset or ())
        trial = await trial_definition(context, document, fields) if edited else None
        resender = None if send is None else await AlertResender.to(context, fields, send)
        result = await _go_through(replay(context, document, trial, start, end), resender, every_check, json)
        if not json:
            print_summary(result, edited)
        warn_if_incomplete(result, edited)
        if save:
            await edit_task(context, document, fields)
            note("Saved: the next check runs with these flags.")
        if resender is None:
            return 0
        print_resent(resent := await resender.finish())
        return SOME_FAILED if resent.failed else 0

    return with_context(work)


async def _go_through(
    checks: "AsyncGenerator[ReplayRow, None]",
    resender: "AlertResender | None",
    every_check: bool,
    json: bool,
) -> "Backtest":
    from pagebell.cli.show_replay import print_check
    from pagebell.operations.history.replay import Backtest
    from pagebell.operations.json_output import public_check

    result = Backtest()
    with json_array() if json else nullcontext() as write:
        async with aclosing(checks):
            async for check in checks:
                result.count(check)
                write(public_check(check)) if write else print_check(check, every_check)
                if resender:
                    await resender.add(check)
    return result


COMMANDS = {"replay": replay}
