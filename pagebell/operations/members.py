"""What a member may not write into a task, because it is the operator's.

This tells a member at once. The guards of workers and notifiers decide: only they see where a name leads.
"""

from collections.abc import Iterator
from urllib.parse import urlsplit

from pagebell_core.addresses.names import without_lookup
from pagebell_core.addresses.policy import NOT_THE_OPERATORS, Policy, RefusedAddressError
from pagebell_core.documents import Fields, dump_extended
from pagebell_core.errors import ForbiddenError
from pagebell_core.models.steps import Step
from pagebell_core.models.target import PHONE, WEBHOOK, Target
from pagebell_core.models.task import WatchTask
from pagebell_core.secret_names import SECRET_REFERENCE

_TAKE_SECRETS = ("pageURL", "body", "headers", "cookies", "basicAuth", "proxy", "steps", "login")


def require_nothing_of_the_operators(task: WatchTask, written: Fields) -> None:
    """Raises ForbiddenError. Only `written` counts, so what an admin put there blocks no other edit."""
    for field, what in _borrowed(task, written):
        if field in written:
            raise ForbiddenError(f"{field}: only an admin may {what}; remove it", field)
    for field, url in _addresses(task):
        if field.partition(".")[0] in written:
            _require_public(field, url)


def require_members_target(target: Target, field: str) -> None:
    """Raises InvalidInputError. May load Apprise, which is slow."""
    from notifier.registry import reaches_any_host

    if target.provider == WEBHOOK:
        _require_public(field, target.url)
    elif target.provider == PHONE:
        raise ForbiddenError(f"{field}: only an admin may make calls, which the operator pays for", field)
    elif reaches_any_host(target):
        refusal = f"only an admin may use this {target.provider}:// target; use a webhook"
        raise ForbiddenError(f"{field}: {refusal}", field)


def _borrowed(task: WatchTask, written: Fields) -> Iterator[tuple[str, str]]:
    if task.pptr_id is not None:
        yield "pptrId", "name a worker"
    if task.worker_id is not None:
        yield "workerId", "name a scheduler"
    if task.filter_sets:
        yield "filterSets", "use the operator's filter sets"
    for field in _TAKE_SECRETS:
        if SECRET_REFERENCE.search(dump_extended(written.get(field))):
            yield field, "refer to the operator's secrets"


def _addresses(task: WatchTask) -> Iterator[tuple[str, str]]:
    yield "pageURL", task.page_url
    if task.proxy and not SECRET_REFERENCE.search(task.proxy):
        yield "proxy", task.proxy
    yield from _visited("steps", task.steps)
    if task.login:
        yield "login.url", task.login.url
        yield from _visited("login.steps", task.login.steps)


def _visited(field: str, steps: tuple[Step, ...]) -> list[tuple[str, str]]:
    return [(field, step.value) for step in steps if step.action == "goto" and step.value[0] != "/"]


def _require_public(field: str, url: str) -> None:
    host = urlsplit(url).hostname or ""
    try:
        if addresses := without_lookup(host):
            Policy().route(host, addresses, NOT_THE_OPERATORS)
    except RefusedAddressError as error:
        raise ForbiddenError(f"{field}: {error}", field) from None
