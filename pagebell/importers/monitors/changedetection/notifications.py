"""Convert a watch's notification URLs to targets, with their Jinja templates."""

import json
import re
from functools import lru_cache
from urllib.parse import unquote_plus

from notifier.providers.registry import require_provider
from pagebell.importers.monitors.changedetection.datastore import WatchSettings, is_template
from pagebell.importers.monitors.options import MonitorOptions
from pagebell.importers.monitors.task_builder import TaskBuilder, field_error
from pagebell_core.errors import InvalidInputError
from pagebell_core.masking import mask_address
from pagebell_core.task.target import Target, require_template

_URLS = "notification_urls"
_FAR_FUTURE = "2100-01-01"
_OWN_REQUEST = re.compile("(get|post|put|patch|delete|head)(s?)://(.*)", re.IGNORECASE)
_DEFAULT_TEMPLATE = re.compile(
    r"ChangeDetection\.io Notification - \{\{watch_url\}\}"
    r"|\{\{watch_url\}\} had a change\.\s+---\s+\{\{diff\}\}\s+---"
)


def convert_notifications(watch: WatchSettings, task: TaskBuilder) -> None:
    targets = []
    for sources in _senders(watch):
        for url in map(str.strip, _first_with(sources, _URLS).texts(_URLS)):
            if url.startswith(("#", "null://")):
                continue
            try:
                targets.append(_target(url, sources, watch, task))
            except InvalidInputError as error:
                task.pause(f"the target {mask_address(url)[:100]} did not carry over: {error}")
    task.add("notify", targets, "a target")
    if watch.own.flag("notification_muted") or any(
        map(watch.general.flag, ("all_muted", "notifications_paused"))
    ):
        snooze_for_good(task, "it was muted")


def _senders(watch: WatchSettings) -> list[list[MonitorOptions]]:
    """Return, for each notification that a change sends, the settings that it looks through in turn."""

    def unmuted(*modes: str) -> list[MonitorOptions]:
        return [
            tag for tag in watch.tags_in_mode("notification", *modes) if not tag.flag("notification_muted")
        ]

    own = [watch.own, *unmuted("fallback")]
    by_tags = [[tag, watch.general] for tag in unmuted("add", "replace") if tag.is_set(_URLS)]
    is_replaced = any(tag.is_set(_URLS) for tag in unmuted("replace"))
    # The general addresses serve only where nothing else is sent.
    if is_replaced or (by_tags and not any(options.is_set(_URLS) for options in own)):
        return by_tags
    return [[*own, watch.general], *by_tags]


def _first_with(sources: list[MonitorOptions], key: str) -> MonitorOptions:
    return next((options for options in sources if options.is_set(key)), sources[-1])


def snooze_for_good(task: TaskBuilder, cause: str) -> None:
    task.fields["snoozeUntil"] = _FAR_FUTURE
    task.note(f"{cause}, so its alerts are snoozed until 2100; `pagebell snooze ID off` ends that")


def _target(url: str, sources: list[MonitorOptions], watch: WatchSettings, task: TaskBuilder) -> object:
    if is_template(url):
        raise InvalidInputError("its address is a template; add it with a fixed one")
    target: dict[str, object]
    if request := _OWN_REQUEST.fullmatch(url):
        if request[1].lower() != "post":
            raise InvalidInputError("Pagebell's webhooks are POST requests; add an https:// target")
        target = _webhook(f"http{request[2].lower()}://{request[3]}")
        template = _template(sources, watch, task, {"body": "notification_body"}, is_payload=True)
    else:
        # Apprise's mailto:// names a server and a login, where Pagebell's mailto: names recipients.
        target = {"url": url, "provider": "mailtos"} if url.lower().startswith("mailto://") else {"url": url}
        if problem := _undeliverable(url, str(target.get("provider", ""))):
            raise InvalidInputError(problem)
        template = _template(
            sources, watch, task, {"subject": "notification_title", "body": "notification_body"}
        )
    if template:
        target["template"] = template
    return url if target == {"url": url} else target


def _webhook(url: str) -> dict[str, object]:
    """Make a webhook target. A parameter that starts with + is a header, and one with - is not sent."""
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
    if problem := field_error("notify", [{"url": url, "provider": provider}]):
        return problem
    try:
        require_provider(Target(url=url, provider=provider))
    except InvalidInputError as error:
        return str(error)
    return None


def _template(
    sources: list[MonitorOptions],
    watch: WatchSettings,
    task: TaskBuilder,
    keys: dict[str, str],
    is_payload: bool = False,
) -> dict[str, str]:
    """Convert the title and body. Failing that pauses the task only for a payload, which a program reads."""
    template = {}
    for part, key in keys.items():
        source = _first_with(sources, key).text(key)
        if not source.strip() or (_DEFAULT_TEMPLATE.fullmatch(source.strip()) and not is_payload):
            continue
        try:
            template[part] = _translated(source, ", ".join(filter(None, watch.tag_names)))
        except InvalidInputError as error:
            report = task.pause if is_payload else task.note
            report(f"{key} gives way to Pagebell's message, because {error}; give the target a template")
    return template


def _if_changed(expression: str) -> str:
    """Wrap an expression about the diff, so that a health alert, which has none, gives its own text."""
    return f"({expression} if previous and current else text)"


_MARKED = (
    r"""(([''] + diff.removed) | join('\n(removed) ') ~ ([''] + diff.added) | join('\n(added) ')) | trim"""
)
_ADDED, _REMOVED = (_if_changed(rf"diff.{side} | join('\n')") for side in ("added", "removed"))
_VARIABLES = {
    "watch_url": "task.pageURL",
    "watch_title": "(task.alias or task.pageURL)",
    "watch_uuid": "task.id",
    "current_snapshot": _if_changed("current.textContent"),
    "prev_snapshot": _if_changed("previous.textContent"),
    "diff": _if_changed(_MARKED),
    "diff_clean": _if_changed(r"(diff.removed + diff.added) | join('\n')"),
    "diff_added": _ADDED,
    "diff_added_clean": _ADDED,
    "diff_removed": _REMOVED,
    "diff_removed_clean": _REMOVED,
}


@lru_cache(maxsize=256)
def _translated(source: str, tags: str) -> str:
    """Rename a Jinja template's variables, without running it. Raises InvalidInputError."""
    from jinja2 import Environment, nodes

    variables = _VARIABLES | {"watch_tag": json.dumps(tags, ensure_ascii=False)}
    jinja = Environment()
    tree = jinja.parse(require_template(source))
    names = list(tree.find_all(nodes.Name))
    own = {name.name for name in names if name.ctx != "load"} | {"loop"}
    used = {name.name for name in names} - own
    if unknown := used - variables.keys():
        raise InvalidInputError(f"there is no {min(unknown)[:100]} here")
    called = [call.node for call in tree.find_all(nodes.Call)]
    if any(isinstance(node, nodes.Name) and node.name in used for node in called):
        raise InvalidInputError("a diff takes no options here")
    pieces = [""]
    for _, kind, value in jinja.lex(source):
        pieces.append(variables[value] if kind == "name" and value in used and pieces[-1] != "." else value)
    return require_template("".join(pieces))
