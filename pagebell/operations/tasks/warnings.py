"""Warn about what is valid in a task but probably not meant."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from itertools import islice

from pydantic import BaseModel

from notifier.providers.registry import precheck_provider
from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.target_secrets import no_such_channel
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import keys_spelled
from pagebell_core.settings import Settings
from pagebell_core.task.documents import Fields
from pagebell_core.task.model import UNREAD_FIELDS, Extra, WatchTask
from pagebell_core.task.target import CHANNEL, EMAIL, Target

MAX_UNKNOWN_FIELDS = 20
ALERTS_NOBODY = (
    "this task alerts nobody; give it a target in notify, "
    "or set default targets under Settings or in PAGEBELL_NOTIFY"
)
NO_MAIL_SERVER = "mail waits until an admin enters a mail server under Settings, or sets PAGEBELL_SMTP"


def field_names(model: type[BaseModel]) -> set[str]:
    return {field.alias or name for name, field in model.model_fields.items()}


TASK_FIELDS = field_names(WatchTask) | set(UNREAD_FIELDS)
EXTRA_FIELDS = field_names(Extra)
_TARGET_FIELDS = field_names(Target)


def warnings_about(
    task: WatchTask, audience: Audience, settings: Settings, predecessors: Collection[str]
) -> list[str]:
    found = [*_about_targets(task, audience, settings), *_about_the_model(task, audience, settings)]
    if task.after and not any(key in predecessors for key in keys_spelled(task.after)):
        found.append(f"after names {task.after!r}, and no task has that id")
    if task.extra.detect_word and task.extra.detect_mode != "2":
        found.append('detectWord has no effect; set detectMode to "2"')
    return found


def unknown_fields(fields: Fields) -> Iterator[str]:
    """Warn about the first few unknown fields. Each costs a search whenever the task is shown."""
    found = _all_unknown(fields)
    yield from islice(found, MAX_UNKNOWN_FIELDS)
    if next(found, None):
        yield "more fields are unknown; keep your own inside other"


def _all_unknown(fields: Fields) -> Iterator[str]:
    hints = TASK_FIELDS | {f"extra.{name}" for name in EXTRA_FIELDS}
    yield from _unknown(fields, "", TASK_FIELDS, hints)
    yield from _unknown(fields.get("extra"), "extra.", EXTRA_FIELDS, hints)
    notify = fields.get("notify")
    for target in notify if isinstance(notify, list) else [notify]:
        yield from _unknown(target, "notify.", _TARGET_FIELDS, {f"notify.{n}" for n in _TARGET_FIELDS})


def _unknown(section: object, prefix: str, known: Collection[str], hints: Collection[str]) -> Iterator[str]:
    for name in section if isinstance(section, dict) else ():
        if name not in known:
            by_last_part = {hint.rpartition(".")[2].lower(): hint for hint in hints}
            close = get_close_matches(name[:100].lower(), by_last_part, 1, 0.75)
            hint = f"; did you mean {by_last_part[close[0]]}?" if close else ""
            yield f"the field {prefix}{name[:100]} is unknown and has no effect{hint}"


def _about_the_model(task: WatchTask, audience: Audience, settings: Settings) -> Iterator[str]:
    is_judged = any(rule.wordings for rule in audience.with_channel_rules(task).definition.rules)
    if not (is_judged or task.model_summary):
        return
    effect = "about lets every change through" if is_judged else "modelSummary has no effect"
    if not (settings.model_url and settings.model):
        yield f"{effect} until a model is set under Settings, or in PAGEBELL_MODEL_URL and PAGEBELL_MODEL"
    elif task.user_key in audience.restricted and not settings.model_members:
        yield f"{effect}, because the operator does not let members use the model"


def _about_targets(task: WatchTask, audience: Audience, settings: Settings) -> Iterator[str]:
    if task.user_key in audience.removed:
        yield "its owner was removed, so it alerts nobody; give it another owner"
        return
    targets = audience.targets(task)
    if task.extra.mails_owner and audience.owner(task) is None:
        yield "the owner has no mail address; set extra.alertTarget, or a userId that has one"
    if not targets:
        yield ALERTS_NOBODY
    used = {target.key: target for target in targets}
    for single in audience.expand(task, task.notify):
        if single.when != used[single.key].when:
            yield f"{single.label} is listed twice, and only its first rule counts; join the rules with any"
    if not settings.smtp and any(target.provider == EMAIL for target in targets):
        yield NO_MAIL_SERVER
    for target in targets:
        if target.provider == CHANNEL:
            yield f"its alerts wait, because {no_such_channel(target.channel_name)}"
        try:
            precheck_provider(target)
        except InvalidInputError as error:
            yield str(error)
