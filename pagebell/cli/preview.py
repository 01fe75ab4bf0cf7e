"""The command `preview`, which shows a page's watched text without storing anything."""

from pagebell.cli.flags import TASK_FLAGS, Json, Url, Values, apply_flags, with_flags
from pagebell.cli.output import console, note, print_error, print_json, safe, say
from pagebell.cli.runtime import SOME_FAILED, with_context, with_settings
from pagebell.cli.site_preview import show_site
from pagebell.operations.json_output import public_preview
from pagebell.operations.preview.preview import Preview, preview_alone
from pagebell.operations.sites.preview import asks_for_site
from pagebell.operations.tasks.filter_sets import with_sets_merged
from pagebell_core.clock import system_clock
from pagebell_core.errors import CheckError


@with_flags(TASK_FLAGS)
def preview(url: Url, values: Values, json: Json = False) -> int:
    """Stores nothing."""
    fields = apply_flags({"pageURL": url}, values)
    if "filterSets" in fields:
        fields = with_context(lambda context: with_sets_merged(context, fields))
    try:
        if asks_for_site(fields):
            show_site(fields, json)
            return 0
        found = with_settings(lambda settings: preview_alone(fields, settings, system_clock))
    except CheckError as error:
        print_error(str(error))
        if json:
            print_json(public_preview(error))
        return SOME_FAILED
    if json:
        print_json(public_preview(found))
    else:
        _print_text(found)
        note(f"{len(found.text):,} characters, read with the {found.engine} engine")
        for each in found.notes:
            note(each)
        _describe_content(found)
    return 0


def _print_text(found: Preview) -> None:
    """Print the text as it is. On a terminal, furniture is dimmed and named."""
    if not (found.furniture and console().is_terminal):
        print(safe(found.text))
        return
    regions = {number: run for run in found.furniture for number in range(run.start, run.end)}
    for number, line in enumerate(found.text.split("\n")):
        run = regions.get(number)
        name = run.region if run and run.start == number else ""
        say(f"{name:>16} {'┆' if run else '│'} {safe(line)}", "dim" if run else "")


def _describe_content(found: Preview) -> None:
    if not found.furniture:
        return
    starts = [0, *(run.end for run in found.furniture)]
    ends = [*(run.start for run in found.furniture), found.text.count("\n") + 1]
    spans = [f"{a + 1}" + f"-{b}" * (b > a + 1) for a, b in zip(starts, ends, strict=True) if a < b]
    kinds = ", ".join(dict.fromkeys(run.region for run in found.furniture))
    note(f"Content: lines {', '.join(spans) or 'none'}. A change to the rest alone ({kinds}) would be minor.")
