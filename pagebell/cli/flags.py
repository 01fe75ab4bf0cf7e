"""The flags that describe a task, shared by `add`, `edit` and `preview`, and the fields that they set."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, get_origin

from pydantic.alias_generators import to_camel
from typer import Argument, Option

from pagebell.operations.tasks.credentials import patched_in_place
from pagebell.operations.tasks.warnings import EXTRA_FIELDS, TASK_FIELDS
from pagebell_content.filters import FILTERS
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields, load_extended
from pagebell_core.task.patch import FieldPath, apply_patch, parse_path

Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
TaskId = Annotated[str, Argument(metavar="ID", help="A task's id, the start of it, its name or its address.")]
Url = Annotated[str, Argument(metavar="URL", help="The page.")]

Values = dict[str, Any]
"""The flags' values by the dotted names of their fields, such as `extra.alias`."""

ANY_FIELD = "*"


class Flag(NamedTuple):
    path: str
    kind: Any
    value: str
    """What `--help` calls the value."""
    help: str


_Table = dict[str, Flag]
_Many = list[str]
_Command = Callable[..., int | None]


def _filter_flags() -> _Table:
    """Make a flag for each filter that takes patterns. `--set` reaches the others."""
    return {
        each.field.replace("_", "-"): Flag(to_camel(each.field), _Many, "REGEX", each.description)
        for each in FILTERS
        if each.value == "patterns"
    }


_SECTIONS: dict[str, _Table] = {
    "What to watch": {
        "selector": Flag("cssSelector", _Many, "SELECTOR", "CSS, XPath or JSONPath. Default: the page."),
        "price": Flag("price", bool, "", "Watch the product's price and stock."),
        "items": Flag("items", str, "[SELECTOR]", "Watch a list by its items. Alone: the page's main list."),
        "item-field": Flag("itemFields", _Many, "NAME=SELECTOR", "A named part of each item."),
        "next-page": Flag("nextPage", str, "[SELECTOR]", "Read on through this link. Alone: find it."),
        "max-pages": Flag("maxPages", int, "N", "Follow it through at most so many pages. Default: 50."),
        "item-key": Flag("itemKey", str, "KEY", "What names an item. Default: its link."),
        "visual": Flag("visual", bool, "", "Compare screenshots too."),
        "output": Flag("output", str, "KIND", "text, links or source."),
        "min-length": Flag("extra.minLength", int, "N", "Shorter text is a failed check."),
    },
    "A whole site": {
        "site": Flag("site", bool, "", "Watch every page at or below the address."),
        "include": Flag("site.include", _Many, "PATTERN", "Only addresses like this, such as /docs/api/*."),
        "exclude": Flag("site.exclude", _Many, "PATTERN", "No addresses like this."),
        "limit": Flag("site.limit", int, "N", "At most so many pages, up to 50,000. Default: 1,000."),
    },
    "What matters": {
        "focus": Flag("focus", str, "FOCUS", "content or page. Default: content, if there is no selector."),
        "matters": Flag("matters", _Many, "SELECTOR", "Always count this as content."),
        "furniture": Flag("furniture", _Many, "SELECTOR", "A change to this alone is minor."),
    },
    "Filters": {
        "remove": Flag("remove", _Many, "SELECTOR", "Erase this from the page."),
        **_filter_flags(),
        "filter-set": Flag("filterSets", _Many, "NAME", "Also use this shared set."),
    },
    "Schedule": {
        "every": Flag("every", str, "WHEN", "Such as 15m, daily or 'weekdays at 09:00'. Default: 1h."),
        "cron": Flag("cronSyntax", _Many, "LINE", "Five fields, or six with the seconds first."),
        "timezone": Flag("timezone", str, "ZONE", "Such as Europe/Berlin. Default: yours."),
        "until": Flag("endTime", str, "TIME", "No checks after it, such as 2030-01-31T12:00."),
        "after": Flag("after", str, "ID", "Also check it whenever this other task changes."),
        "priority": Flag("priority", str, "LEVEL", "high, medium or low."),
    },
    "Alerts": {
        "notify": Flag("notify", _Many, "TARGET", "mailto:you@example.com, a URL, or channel:NAME."),
        "word": Flag("extra.detectWord", _Many, "WORD", "Alert only when this word shows up."),
        "when": Flag("when", _Many, "CONDITION", "Such as below=100, backInStock, or JSON. All must hold."),
        "model-summary": Flag("modelSummary", bool, "", "Have the language model sum up each change."),
        "confirm": Flag("confirm", str, "DURATION", "Fetch a change again after this wait before it counts."),
        "debounce": Flag("extra.alertDebounce", str, "DURATION", "After an alert, merge changes this long."),
        "quiet-hours": Flag("quietHours", str, "HOURS", "Hold alerts during these, such as 22:00-07:00."),
        "digest": Flag(
            "digest", str, "TIME", "Hold alerts for one message: 08:00, 'monday 08:00' or a cron line."
        ),
    },
    "Request": {
        "engine": Flag("engine", str, "ENGINE", "auto, browser or http."),
        "header": Flag("headers", _Many, "HEADER", "As 'Name: value'."),
        "method": Flag("method", str, "METHOD", "Default: GET; with a body, POST."),
        "body": Flag("body", str, "TEXT", "JSON or a form."),
        "proxy": Flag("proxy", str, "URL", "An http:// or socks5:// proxy."),
        "timeout": Flag("timeout", str, "DURATION", "How long the page may take. Default: 30s."),
        "accept-status": Flag("acceptStatus", list[int], "CODE", "Counts as content, such as 404."),
        "worker": Flag("pptrId", str, "NAME", "Only workers of this name check it."),
    },
    "Flags": {
        "name": Flag("extra.alias", str, "NAME", "The task's name, in commands and subjects."),
        "tag": Flag("tags", _Many, "TAG", "A label."),
        "set": Flag(ANY_FIELD, _Many, "FIELD=VALUE", "Any field, with a JSON or a plain value."),
    },
}
FOCUS_FLAGS = _SECTIONS["What matters"]
FILTER_FLAGS = _SECTIONS["Filters"]
TASK_FLAGS: _Table = {name: flag for section in _SECTIONS.values() for name, flag in section.items()}


def with_flags(table: _Table) -> Callable[[_Command], _Command]:
    """Give a command one option for each row of the table. It gets those that were used as `values`."""

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def collect(**arguments: Any) -> int | None:
            given = {flag.path: arguments.pop(name.replace("-", "_")) for name, flag in table.items()}
            return command(
                values={path: value for path, value in given.items() if value is not None}, **arguments
            )

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "values"]
        parameters = [own[0], *(_parameter(name, flag) for name, flag in table.items()), *own[1:]]
        collect.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        collect.__annotations__ = {each.name: each.annotation for each in parameters}
        return collect

    return decorate


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    option = Option(
        f"--{name}",
        metavar=flag.value or None,
        help=flag.help + " Repeatable." * (get_origin(flag.kind) is list),
        rich_help_panel=next((heading for heading, table in _SECTIONS.items() if name in table), None),
    )
    return inspect.Parameter(
        name.replace("-", "_"),
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=None,
        annotation=Annotated[flag.kind | None, option],
    )


def apply_flags(fields: Fields, values: Values, unset: Sequence[str] = ()) -> Fields:
    """Return a task's fields with the flags applied."""
    patch: dict[FieldPath, Any] = {_path_to_unset(name, fields): None for name in unset}
    patch |= {parse_path(field): value for field, value in _field_values(values).items()}
    if values.get("site") and isinstance(fields.get("site"), dict):  # A site keeps its options.
        del patch["site",]
    if ("extra", "detectWord") in patch:
        patch["extra", "detectMode"] = "2" if patch["extra", "detectWord"] else None
    return patched_in_place(fields, patch)


def _field_values(values: Values) -> Values:
    values = dict(values)
    if "when" in values:
        values["when"] = _rule(values["when"])
    for path in values.keys() & {"items", "nextPage"}:
        values[path] = {"true": True, "false": None}.get(values[path].lower(), values[path])
    for written in values.pop("itemFields", ()):
        name, sign, selector = written.partition("=")
        if not (name and sign):
            raise InvalidInputError(f"--item-field: {written!r} is not a field; write it like salary=.pay")
        values[f"itemFields.{name.strip()}"] = selector or None
    values |= map(_assignment, values.pop(ANY_FIELD, ()))
    for path in ("cronSyntax", "cssSelector", "extra.detectWord"):
        if isinstance(values.get(path), list) and len(values[path]) == 1:
            [values[path]] = values[path]
    return values


def _rule(conditions: Sequence[str]) -> object:
    """Join `NAME=VALUE` conditions into one rule. A rule in JSON, or a name used twice, makes a list."""
    parts: list[Any] = [{}]
    for condition in conditions:
        name, sign, value = condition.partition("=")
        if condition.lstrip().startswith(("{", "[")):
            parts.append(_assignment(f"when={condition}")[1])
        elif "." in name:
            item_field, _, test = name.rpartition(".")
            parts.append({"field": item_field, test: value if sign else True})
        elif not sign and name not in ("changed", "newLowest", "backInStock"):
            raise InvalidInputError(f"--when: {condition!r} is not a condition; write it like appears=sale")
        elif name in parts[0]:
            parts.append({name: value})
        else:
            parts[0][name] = value if sign else True
    parts = [part for part in parts if part]
    return parts[0] if len(parts) == 1 else parts


def _assignment(text: str) -> tuple[str, Any]:
    path, sign, value = text.partition("=")
    if not (path and sign) or path.partition(".")[0] == "_id":
        raise InvalidInputError(f"--set: {path!r} is not accepted; write it like --set maxAttempts=5")
    try:
        return path, load_extended(value)
    except (ValueError, RecursionError):
        return path, value


def _path_to_unset(name: str, fields: Fields) -> FieldPath:
    """Find the field that `--unset` means: by its name, by its name inside `extra`, or by its flag."""
    if name in ("_id", "pageURL"):
        raise InvalidInputError(f"--unset: a task needs its {name}")
    if name in TASK_FIELDS or name in fields:
        return (name,)
    extra = fields["extra"] if isinstance(fields.get("extra"), dict) else {}
    if (inner := name.removeprefix("extra.")) in EXTRA_FIELDS or inner in extra:
        return ("extra", inner)
    if name in TASK_FLAGS:
        return parse_path(TASK_FLAGS[name].path)
    # A misspelt nested name would otherwise pass for an edit.
    if "." in name and apply_patch(fields, {parse_path(name): None}) != fields:
        return parse_path(name)
    raise InvalidInputError(f"--unset: the task has no field {name!r}; `pagebell show ID --json` lists them")
