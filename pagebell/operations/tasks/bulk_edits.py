"""Work out what one edit of targets, schedule or owner makes of each of many tasks."""

import re
from collections.abc import Sequence

from pydantic import ValidationError

from pagebell.operations.context import Context
from pagebell.operations.tasks.editing import require_writable
from pagebell.operations.tasks.owners import find_owner
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_of
from pagebell_core.task.documents import Fields
from pagebell_core.task.fields import is_blank
from pagebell_core.task.patch import Patch, apply_patch
from pagebell_core.task.schedule import cron_for_words, short_duration
from pagebell_core.task.target import Target, provider_named

_OLDER_TARGET: Patch = {("extra", "alertProvider"): None, ("extra", "alertTarget"): None}


async def require_valid(context: Context, values: Fields) -> None:
    """Refuse values that no task would take, so that the user gets one error and not one for each task."""
    fields = {"_id": 0, "pageURL": "https://example.com/", **values}
    if context.actor.user_key:
        fields["userId"] = id_of(context.actor.user_key)
    await require_writable(context, fields, values)


def schedule_fields(text: str) -> Fields:
    """Read an interval, times in words, or a cron line."""
    if not (text := text.strip()):
        raise InvalidInputError("name a schedule, such as 15m, daily or 'weekdays at 09:00'", "schedule")
    if cron := cron_for_words(text):
        return {"cronSyntax": cron}
    is_cron = re.search(r"[*@]|^(?:[\d,/-]+\s+){3}\S+\s+\S", text)
    return {"cronSyntax": text} if is_cron else {"every": short_duration(text.lower())}


async def owner_id(context: Context, email: str) -> object:
    """Return the `userId` for an account's address, or None for no address."""
    context.actor.require_admin("change the owner of a task")
    return id_of((await find_owner(context, email)).key) if email.strip() else None


def with_targets(fields: Fields, targets: Sequence[str]) -> Fields:
    """Replace all the task's targets. Without any, it alerts the default ones."""
    return apply_patch(fields, {("notify",): list(targets) or None, **_OLDER_TARGET})


def with_more_targets(fields: Fields, targets: Sequence[str]) -> Fields:
    own = _own_targets(fields)
    known = {single.key for each in own for single in _singles(each)}
    new = [each for each in targets if not known.issuperset(single.key for single in _singles(each))]
    return {**fields, "notify": [*own, *new]} if new else fields


def without_targets(fields: Fields, targets: Sequence[str]) -> Fields:
    """Remove targets, which are named by their address or as the dashboard masks it."""
    names = {*targets, *(single.key for each in targets for single in _singles(each))}

    def is_named(target: Target) -> bool:
        return target.key in names or target.label in names

    own, kept = _own_targets(fields), []
    for each in own:
        singles = _singles(each)
        if not any(map(is_named, singles)):
            kept.append(each)
        else:
            urls = [single.url for single in singles if not is_named(single)]
            kept += [{**each, "url": url} if isinstance(each, dict) else url for url in urls]
    patch: Patch = {("notify",): kept or None} if kept != own else {}
    if isinstance(extra := fields.get("extra"), dict) and extra.get("alertTarget"):
        provider = provider_named(str(extra.get("alertProvider") or ""))
        older = _singles({"url": extra["alertTarget"], "provider": provider})
        if older and all(map(is_named, older)):
            patch = {**patch, **_OLDER_TARGET}
    return apply_patch(fields, patch)


def _own_targets(fields: Fields) -> list[object]:
    written = fields.get("notify")
    return [each for each in (written if isinstance(written, list) else [written]) if not is_blank(each)]


def _singles(written: object) -> list[Target]:
    """Return one target for each recipient, or none if the value is invalid."""
    try:
        return Target.model_validate(written).split()
    except (ValidationError, InvalidInputError):
        return []
