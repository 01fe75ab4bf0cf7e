"""The commands that try the setup: `doctor` for the services, and `test-alert` for the targets."""

from typing import Annotated

from msgspec.structs import asdict
from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import coloured, print_fields, print_json, say
from pagebell.cli.runtime import SOME_FAILED, store_command, with_settings
from pagebell.operations.alerts.samples import SampleResult, find_recipients, send_samples
from pagebell.operations.context import Context
from pagebell.operations.system.doctor import examine


def doctor(json: Json = False) -> int:
    diagnoses = with_settings(examine)
    if json:
        print_json([asdict(each) for each in diagnoses])
    else:
        print_fields((each.part, coloured(each.result, each.detail)) for each in diagnoses)
    return SOME_FAILED if any(each.result == "failed" for each in diagnoses) else 0


@store_command
async def send_test_alert(
    context: Context,
    targets: Annotated[
        list[str] | None,
        Argument(metavar="TARGET", help="Targets, or tasks by id or name. Default: PAGEBELL_NOTIFY."),
    ] = None,
    task: Annotated[list[str] | None, Option(metavar="ID", help="Every target of this task.")] = None,
    json: Json = False,
) -> int:
    results = await send_samples(context, await find_recipients(context, targets or [], task or []))
    if json:
        print_json([result.public() for result in results])
    else:
        for result in results:
            say(_line(result), "green" if result.ok else "red")
    return 0 if all(result.ok for result in results) else SOME_FAILED


def _line(result: SampleResult) -> str:
    if result.error:
        return f"failed  {result.target}: {result.error}"
    note = f", but its template failed: {result.template_error}" if result.template_error else ""
    return f"sent    {result.target}{note}"
