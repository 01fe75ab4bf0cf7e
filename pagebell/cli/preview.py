"""The command `preview`, which shows a page's watched text without storing anything."""

from pagebell.cli.flags import TASK_FLAGS, Json, Url, Values, apply_flags, with_flags
from pagebell.cli.output import note, print_error, print_json, safe
from pagebell.cli.runtime import SOME_FAILED, with_context, with_settings
from pagebell.operations.json_output import public_preview
from pagebell.operations.preview.preview import preview_alone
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
        found = with_settings(lambda settings: preview_alone(fields, settings, system_clock))
    except CheckError as error:
        print_error(str(error))
        if json:
            print_json(public_preview(error))
        return SOME_FAILED
    if json:
        print_json(public_preview(found))
    else:
        print(safe(found.text))
        note(f"{len(found.text):,} characters, read with the {found.engine} engine")
    return 0
