"""Lasting ids for tasks that a file gives none, so that importing it again adds nothing."""

import json
from contextlib import suppress
from unicodedata import normalize

from pagebell.operations.context import Actor
from pagebell.operations.tasks.warnings import EXTRA_FIELDS, TASK_FIELDS
from pagebell_content.hashing import sha256
from pagebell_core.clock import parse_instant
from pagebell_core.ids import Oid
from pagebell_core.task.documents import Fields, plain
from pagebell_core.task.fields import as_text, is_blank
from pagebell_core.task.model import WatchTask
from pagebell_core.validation import zone_named

_INSTANTS = ("end_time", "snooze_until")


def lasting_id(actor: Actor, name: str) -> Oid:
    """A member's ids are apart from everyone else's."""
    return Oid(sha256(json.dumps([actor.scope, name]).encode())[:24])


def meaning_of(task: WatchTask, fields: Fields) -> str:
    """The same however the task is spelled: `60m` or `1h`, `a` or `[a]`, a default given or left out.

    It must not change between versions or with the settings, or a repeated import would make duplicates.
    """
    said = task.model_dump(exclude_defaults=True, exclude={"key", "timezone", *_INSTANTS}, warnings=False)
    zone = None if is_blank(fields.get("timezone")) else task.timezone
    for name in _INSTANTS:
        if (value := getattr(task, name)) is not None:
            said[name] = parse_instant(value, zone_named(zone or "UTC"))
    for name in ("tags", "headers", "cookies"):
        with suppress(KeyError):
            said[name] = sorted(said[name])
    if task.extra.alias:
        said["extra"]["alias"] = normalize("NFKC", task.extra.alias)
    own = {name: value for name, value in fields.items() if name not in TASK_FIELDS or name == "other"}
    extra = fields["extra"] if isinstance(fields.get("extra"), dict) else {}
    own |= {f"extra.{name}": value for name, value in extra.items() if name not in EXTRA_FIELDS}
    return json.dumps([said, zone, _as_texts(own)], sort_keys=True, default=plain)


def _as_texts(value: object) -> object:
    """A table cannot tell the number 7 from the text."""
    if isinstance(value, dict):
        return {name: _as_texts(item) for name, item in value.items() if not is_blank(item)}
    return [*map(_as_texts, value)] if isinstance(value, list) else as_text(value)
