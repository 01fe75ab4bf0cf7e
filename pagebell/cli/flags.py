"""The flags that describe a task, shared by `add`, `edit` and `preview`, and the fields that they set."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from typer import Argument, Option

from pagebell_core.errors import InvalidInputError

Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
TaskId = Annotated[str, Argument(metavar="ID", help="A task's id, the start of it, or its name.")]
Url = Annotated[str, Argument(metavar="URL", help="The page.")]

Values = dict[str, Any]
"""By the path of the field, such as `extra.alias`."""

ANY_FIELD = "*"

_Table = dict[str, tuple[str, Any, str]]

TASK_FLAGS: _Table = {
    "selector": ("cssSelector", list[str], "CSS, XPath or JSONPath. Repeatable. Default: the whole page."),
    "engine": ("engine", str, "auto, browser or http."),
    "remove": ("remove", list[str], "A selector to erase from the page. Repeatable."),
    "ignore": ("ignore", list[str], "A regular expression to erase from the text. Repeatable."),
    "keep": ("keepLines", list[str], "Keep only the lines that match this expression. Repeatable."),
    "drop": ("dropLines", list[str], "Drop the lines that match this expression. Repeatable."),
    "extract": ("extract", list[str], "Keep only what this expression matches. Repeatable."),
    "output": ("output", str, "text, links or source."),
    "price": ("price", bool, "Watch the product's price and stock."),
    "items": ("items", str, "A selector for the items of a list, to be told apart."),
    "key": ("itemKey", str, "What names an item. Default: its link."),
    "visual": ("visual", bool, "Compare screenshots too."),
    "filters": ("filterSets", list[str], "A named set of such rules. Repeatable."),
    "header": ("headers", list[str], "A request header, as 'Name: value'. Repeatable."),
    "method": ("method", str, "The request's method. Default: GET."),
    "body": ("body", str, "The request's body."),
    "proxy": ("proxy", str, "An http:// or socks5:// proxy."),
    "timeout": ("timeout", str, "How long the page may take. Default: 30s."),
    "accept-status": ("acceptStatus", list[int], "A status that counts as content, such as 404. Repeatable."),
    "min-length": ("extra.minLength", int, "Shorter text is a failed check."),
    "name": ("extra.alias", str, "The task's name, used in subjects."),
    "cron": ("cronSyntax", list[str], "Five fields, or six with the seconds first. Repeatable."),
    "every": ("every", str, "An interval such as 15m, instead of --cron. Default: 1h."),
    "timezone": ("timezone", str, "The zone of --cron, such as Europe/Berlin. Default: yours."),
    "until": ("endTime", str, "No checks after this time, such as 2030-01-31T12:00."),
    "notify": ("notify", list[str], "mailto:you@example.com, or a webhook's URL. Repeatable."),
    "word": ("extra.detectWord", list[str], "Alert only when this word shows up. Repeatable."),
    "when": ("when", list[str], "A condition such as below=100, or a rule in JSON. All must hold."),
    "confirm": ("confirm", str, "Fetch a change again after this wait, such as 10s, before it counts."),
    "debounce": ("extra.alertDebounce", str, "After an alert, merge further changes for this long."),
    "quiet-hours": ("quietHours", str, "Hold alerts during these hours, such as 22:00-07:00."),
    "digest": ("digest", str, "Hold alerts for one daily message at this time, such as 08:00."),
    "priority": ("priority", str, "high, medium or low."),
    "tag": ("tags", list[str], "A label. Repeatable."),
    "after": ("after", str, "Also check it whenever this other task changes."),
    "set": (ANY_FIELD, list[str], "Any field, as FIELD=VALUE with a JSON or a plain value. Repeatable."),
    "worker": ("pptrId", str, "Only workers of this name check it."),
}


def taking(table: _Table) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Give a command one option for each row of the table. It gets those that were used as `values`."""

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        @functools.wraps(command)
        def collect(**arguments: Any) -> int:
            given = {path: arguments.pop(flag.replace("-", "_")) for flag, (path, _, _) in table.items()}
            return command(
                values={path: value for path, value in given.items() if value is not None}, **arguments
            )

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "values"]
        added = [
            inspect.Parameter(
                flag.replace("-", "_"),
                inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=None,
                annotation=Annotated[kind | None, Option(f"--{flag}", help=text, show_default=False)],
            )
            for flag, (_, kind, text) in table.items()
        ]
        parameters = [own[0], *added, *own[1:]]
        collect.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        collect.__annotations__ = {each.name: each.annotation for each in parameters}
        return collect

    return decorate


def applied(fields: dict[str, Any], values: Values, unset: Sequence[str] = ()) -> dict[str, Any]:
    """A copy of a task's fields with the flags applied."""
    extra = fields.get("extra")
    sections = {"": dict(fields), "extra": dict(extra) if isinstance(extra, dict) else {}}
    changes = {_path_to_unset(name, sections): None for name in unset} | _completed(values)
    if "extra.detectWord" in changes:
        changes["extra.detectMode"] = "2" if changes["extra.detectWord"] else None
    for path, value in changes.items():
        section, name = ("extra", path[6:]) if path.startswith("extra.") else ("", path)
        if value is None:
            sections[section].pop(name, None)
        else:
            sections[section][name] = value
    if any(path.startswith("extra.") for path in changes):
        sections[""]["extra"] = sections["extra"]
    return sections[""]


def _completed(values: Values) -> Values:
    values = dict(values)
    if "when" in values:
        values["when"] = _rule(values["when"])
    values |= map(_assignment, values.pop(ANY_FIELD, ()))
    for path in ("cronSyntax", "cssSelector", "extra.detectWord"):
        if isinstance(values.get(path), list) and len(values[path]) == 1:
            [values[path]] = values[path]
    for one, other in (("cronSyntax", "every"), ("every", "cronSyntax")):
        if values.get(one) is not None:
            values.setdefault(other, None)
    return values


def _rule(conditions: Sequence[str]) -> object:
    """`NAME=VALUE` conditions make one object. A rule in JSON, or a name used twice, makes a list."""
    parts: list[Any] = [{}]
    for condition in conditions:
        name, sign, value = condition.partition("=")
        if condition.lstrip().startswith(("{", "[")):
            parts.append(_assignment(f"when={condition}")[1])
        elif not sign and name != "changed":
            raise InvalidInputError(f"--when: {condition!r} is not a condition; write it like appears=sale")
        elif name in parts[0]:
            parts.append({name: value})
        else:
            parts[0][name] = value if sign else True
    parts = [part for part in parts if part]
    return parts[0] if len(parts) == 1 else parts


def _assignment(text: str) -> tuple[str, Any]:
    from pagebell_core.documents import load_extended

    path, sign, value = text.partition("=")
    if not (path and sign) or path == "_id":
        raise InvalidInputError(f"--set: {path!r} is not accepted; write it like --set maxAttempts=5")
    try:
        return path, load_extended(value)
    except (ValueError, RecursionError):
        return path, value


def _path_to_unset(name: str, sections: dict[str, dict[str, Any]]) -> str:
    """A flag's name serves as well as the field's."""
    from pagebell.operations.warnings import EXTRA_FIELDS, TASK_FIELDS

    if name in ("_id", "pageURL"):
        raise InvalidInputError(f"--unset: a task needs its {name}")
    if name in TASK_FIELDS or name in sections[""]:
        return name
    if (inner := name.removeprefix("extra.")) in EXTRA_FIELDS or inner in sections["extra"]:
        return f"extra.{inner}"
    if name in TASK_FLAGS:
        return TASK_FLAGS[name][0]
    raise InvalidInputError(f"--unset: the task has no field {name!r}; `pagebell show ID --json` lists them")
