"""The command that tries targets."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import SOME_FAILED, print_json, say
from pagebell.cli.runtime import with_context

if TYPE_CHECKING:
    from pagebell.operations.alerts.samples import SampleResult
    from pagebell.operations.context import Context


def send_test_alert(
    targets: Annotated[
        list[str] | None,
        Argument(metavar="TARGET", help="Targets, or tasks by id or name. Default: PAGEBELL_NOTIFY."),
    ] = None,
    task: Annotated[list[str] | None, Option(metavar="ID", help="Every target of this task.")] = None,
    json: Json = False,
) -> int:
    """Send a sample alert now, and show how each target took it."""
    from pagebell.operations.alerts.samples import find_recipients, send_samples

    async def work(context: "Context") -> "list[SampleResult]":
        return await send_samples(context, await find_recipients(context, targets or [], task or []))

    receipts = with_context(work)
    if json:
        print_json([_fields(receipt) for receipt in receipts])
    else:
        for receipt in receipts:
            say(_line(receipt), "green" if receipt.ok else "red")
    return 0 if all(receipt.ok for receipt in receipts) else SOME_FAILED


def _fields(receipt: "SampleResult") -> dict[str, str | None]:
    return {
        "target": receipt.target,
        "provider": receipt.provider,
        "status": "failed" if receipt.error else "sent",
        "error": receipt.error,
        "templateError": receipt.template_error,
    }


def _line(receipt: "SampleResult") -> str:
    if receipt.error:
        return f"failed  {receipt.target}: {receipt.error}"
    note = f", but its template failed: {receipt.template_error}" if receipt.template_error else ""
    return f"sent    {receipt.target}{note}"


COMMANDS = {"test-alert": send_test_alert}
