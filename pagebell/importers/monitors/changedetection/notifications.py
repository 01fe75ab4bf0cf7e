"""Where a watch's alerts go."""

import re
from functools import lru_cache
from urllib.parse import unquote_plus

from notifier.providers.registry import require_provider
from pagebell.importers.monitors.changedetection.templates import translate_template
from pagebell.importers.monitors.changedetection.watch import Watch, is_template
from pagebell.importers.monitors.task_builder import TaskBuilder, refusal
from pagebell_core.errors import InvalidInputError
from pagebell_core.masking import mask_address
from pagebell_core.task.target import Target

SILENT_UNTIL = "2100-01-01"
_OWN_REQUEST = re.compile("(get|post|put|patch|delete|head)(s?)://(.*)", re.IGNORECASE)
_STOCK_WORDING = re.compile(
    r"ChangeDetection\.io Notification - \{\{watch_url\}\}"
    r"|\{\{watch_url\}\} had a change\.\s+---\s+\{\{diff\}\}\s+---"
)


def carry_notifications(watch: Watch, draft: TaskBuilder) -> None:
    targets = []
    for url in map(str.strip, watch.deciding("notification_urls").texts("notification_urls")):
        if url.startswith(("#", "null://")):
            continue
        try:
            targets.append(_target(url, watch, draft))
        except InvalidInputError as error:
            draft.lose(f"the target {mask_address(url)[:100]} did not carry over: {error}")
    draft.add("notify", targets, "a target")
    if watch.own.flag("notification_muted") or watch.general.flag("all_muted"):
        silence(draft, "it was muted")


def silence(draft: TaskBuilder, cause: str) -> None:
    draft.fields["snoozeUntil"] = SILENT_UNTIL
    draft.note(f"{cause}, so its alerts are snoozed until 2100; `pagebell snooze ID off` ends that")


def _target(url: str, watch: Watch, draft: TaskBuilder) -> object:
    if is_template(url):
        raise InvalidInputError("its address is a template; add it with a fixed one")
    target: dict[str, object]
    if request := _OWN_REQUEST.fullmatch(url):
        if request[1].lower() != "post":
            raise InvalidInputError("Pagebell's webhooks are POST requests; add an https:// target")
        target = _webhook(f"http{request[2].lower()}://{request[3]}")
        template = _template(watch, draft, {"body": "notification_body"}, is_payload=True)
    else:
        # Apprise's mailto:// names a server and a login, where Pagebell's mailto: names recipients.
        target = {"url": url, "provider": "mailtos"} if url.lower().startswith("mailto://") else {"url": url}
        if problem := _undeliverable(url, str(target.get("provider", ""))):
            raise InvalidInputError(problem)
        template = _template(watch, draft, {"subject": "notification_title", "body": "notification_body"})
    if template:
        target["template"] = template
    return url if target == {"url": url} else target


def _webhook(url: str) -> dict[str, object]:
    """A parameter that starts with + is a header, and one with - is not sent."""
    address, _, query = url.partition("?")
    parameters = [part for part in query.split("&") if part and part[0] != "-"]
    pairs = (part[1:].partition("=") for part in parameters if part[0] == "+")
    headers = {unquote_plus(name): unquote_plus(value) for name, _, value in pairs}
    query = "&".join(part for part in parameters if part[0] != "+")
    return {"url": f"{address}?{query}" if query else address} | ({"headers": headers} if headers else {})


@lru_cache(maxsize=256)
def _undeliverable(url: str, provider: str) -> str | None:
    if url.lower().startswith(("http://", "https://")):
        return "Pagebell would post its own JSON to it; write it with the service's scheme, like discord://"
    if problem := refusal("notify", [{"url": url, "provider": provider}]):
        return problem
    try:
        require_provider(Target(url=url, provider=provider))
    except InvalidInputError as error:
        return str(error)
    return None


def _template(
    watch: Watch, draft: TaskBuilder, keys: dict[str, str], is_payload: bool = False
) -> dict[str, str]:
    """People can do with Pagebell's wording, but a program that receives a payload depends on its form."""
    template = {}
    for part, key in keys.items():
        source = watch.deciding(key).text(key)
        if not source.strip() or (_STOCK_WORDING.fullmatch(source.strip()) and not is_payload):
            continue
        try:
            template[part] = translate_template(source, watch)
        except InvalidInputError as error:
            report = draft.lose if is_payload else draft.note
            report(f"{key} gives way to Pagebell's message, because {error}; give the target a template")
    return template
