"""Refuse what only an admin may write into a task.

This gives a member an error at once. The real protection is in the workers and notifiers, because only they
see the address that a name resolves to.
"""

import asyncio
from collections.abc import Iterator, Mapping
from functools import partial
from urllib.parse import urlsplit

from notifier.providers.registry import reaches_any_host, require_provider
from pagebell.operations.context import Actor, Context
from pagebell.operations.ownership import load_visible, may_see
from pagebell.operations.tasks.changed_fields import changed_fields, require_providers
from pagebell_core.addresses.policy import NOT_THE_OPERATORS, AddressPolicy, RefusedAddressError
from pagebell_core.addresses.resolver import without_lookup
from pagebell_core.alerting.target_secrets import secret_names
from pagebell_core.errors import ForbiddenError, InvalidInputError, blaming
from pagebell_core.ids import keys_spelled
from pagebell_core.masking import SECRET_REFERENCE
from pagebell_core.task.browser import Step
from pagebell_core.task.documents import Fields, TaskDocument, dump_extended
from pagebell_core.task.model import WatchTask
from pagebell_core.task.rule import Rule
from pagebell_core.task.target import CHANNEL, PHONE, WEBHOOK, Target

_FIELDS_WITH_SECRETS = ("pageURL", "body", "headers", "cookies", "basicAuth", "proxy", "steps", "login")


async def require_members_own(
    context: Context, task: WatchTask, fields: Fields, unsaved: Mapping[str, TaskDocument]
) -> None:
    """Check a member's write. Only changed fields count, so a field that an admin set blocks no edit.

    Raises InvalidInputError.
    """
    stored = (await load_visible(context, [task.key])).get(task.key)
    written = await asyncio.to_thread(changed_fields, fields, stored.fields if stored else {})
    for field, what in _admin_only_fields(task, written, context.actor):
        if field in written:
            raise ForbiddenError(f"{field}: only an admin may {what}; remove it", field)
    if "when" in written:
        require_members_rule(context, task.when)
    for target in task.notify if "notify" in written else ():
        require_members_rule(context, target.when, "notify")
    if task.model_summary and "modelSummary" in written:
        _require_members_model(context, "modelSummary")
    for field, url in _addresses(task):
        if field.partition(".")[0] in written:
            with blaming(field):
                _require_reachable(context, url, intranet=field != "proxy")
    await require_providers(task, written, partial(require_members_target, context))
    if task.after and "after" in written:
        await _require_own_predecessor(context, task.after, unsaved)


async def _require_own_predecessor(context: Context, after: str, unsaved: Mapping[str, TaskDocument]) -> None:
    """Require that `after` names an existing task, since a free id could become someone else's."""
    keys = keys_spelled(after)
    found = [*(await context.store.tasks.load(keys)).values(), *filter(None, map(unsaved.get, keys))]
    if not (found and all(may_see(context.actor, document) for document in found)):
        raise InvalidInputError(f"after: no task has the id {after!r}", "after")


def require_members_rule(context: Context, rule: Rule | None, field: str = "when") -> None:
    if rule and rule.wordings:
        _require_members_model(context, field)


def _require_members_model(context: Context, field: str) -> None:
    if not context.settings.model_members:
        raise ForbiddenError(f"{field}: the operator does not let members use the language model", field)


def require_members_target(context: Context, target: Target) -> None:
    if secret_names(target):
        raise ForbiddenError("only an admin may refer to the operator's secrets; write the value itself")
    if target.provider == CHANNEL:
        return
    require_provider(target)
    if target.provider == WEBHOOK:
        _require_reachable(context, target.url)
    elif target.provider == PHONE:
        raise ForbiddenError("only an admin may make calls, because the operator pays for them")
    elif reaches_any_host(target):
        raise ForbiddenError(f"only an admin may use this {target.provider}:// target; use a webhook")


def _admin_only_fields(task: WatchTask, written: Fields, actor: Actor) -> Iterator[tuple[str, str]]:
    if task.user_key != actor.user_key:
        yield "userId", "give a task another owner"
    if task.pptr_id is not None:
        yield "pptrId", "name a worker"
    if task.worker_id is not None:
        yield "workerId", "name a scheduler"
    if task.filter_sets:
        yield "filterSets", "use the operator's filter sets"
    for field in _FIELDS_WITH_SECRETS:
        if SECRET_REFERENCE.search(dump_extended(written.get(field))):
            yield field, "refer to the operator's secrets"


def _addresses(task: WatchTask) -> Iterator[tuple[str, str]]:
    yield "pageURL", task.page_url
    if task.proxy and not SECRET_REFERENCE.search(task.proxy):
        yield "proxy", task.proxy
    yield from _step_addresses("steps", task.steps)
    if task.login:
        yield "login.url", task.login.url
        yield from _step_addresses("login.steps", task.login.steps)


def _step_addresses(field: str, steps: tuple[Step, ...]) -> list[tuple[str, str]]:
    return [(field, step.value) for step in steps if step.action == "goto" and step.value[0] != "/"]


def _require_reachable(context: Context, url: str, intranet: bool = True) -> None:
    settings = context.settings
    policy = AddressPolicy(member_networks=settings.member_networks if settings.addresses == "auto" else ())
    host = urlsplit(url).hostname or ""
    try:
        if addresses := without_lookup(host):
            policy.route(host, addresses, NOT_THE_OPERATORS, intranet)
    except RefusedAddressError as error:
        raise ForbiddenError(str(error)) from None
