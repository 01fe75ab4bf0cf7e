"""What the models' own readers accept. Pydantic knows only what comes out of them, such as milliseconds."""

import re
from collections.abc import Callable
from typing import Any, get_args

from pagebell_core.task.fields import MAX_LIST_LENGTH
from pagebell_core.task.steps import MAX_STEPS, Action

Schema = dict[str, Any]


def either(*choices: Schema) -> Schema:
    flat = [each for choice in choices for each in (choice["anyOf"] if [*choice] == ["anyOf"] else [choice])]
    unique = [each for index, each in enumerate(flat) if each not in flat[:index]]
    return unique[0] if len(unique) == 1 else {"anyOf": unique}


def _matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": f"^\\s*(?:{pattern})\\s*$"}


def _any_case(words: list[str]) -> Schema:
    # JSON Schema's patterns take no flags.
    return _matching(
        re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", "|".join(words).lower())
    )


def _closed(properties: dict[str, Schema], *required: str) -> Schema:
    closed = {"type": "object", "properties": properties, "additionalProperties": False}
    return closed | ({"required": list(required)} if required else {})


def _named(title: str, shape: Schema) -> Schema:
    """A shape with a title is published once, and referred to."""
    return {"title": title, **shape}


STRING: Schema = {"type": "string"}
NUMBER: Schema = {"type": "number"}
BOOLEAN: Schema = {"type": "boolean"}
BLANK = _named("Blank", {"type": ["null", "string"], "pattern": "^\\s*$"})
NUMERAL = _named("Numeral", _matching("[-+]?[0-9_.]+(?:[eE][-+]?[0-9]+)?"))
_TRUTHS = [*"01tfyn", "true", "false", "yes", "no", "on", "off"]
TRUTH = _named("Switch", either(BOOLEAN, {"enum": [0, 1]}, _any_case(_TRUTHS)))
DURATION = _named("Duration", _matching("(?:[0-9]+(?:\\.[0-9]+)? ?(?:[mM][sS]|[wdhmsWDHMS]) ?){1,6}"))
OBJECT_ID = _named("ObjectId", _closed({"$oid": {"type": "string", "pattern": "^[0-9a-fA-F]{24}$"}}, "$oid"))
TEXT = _named("Text", either(STRING, NUMBER, OBJECT_ID))
ID = _named("Id", either(STRING, {"type": "integer"}, OBJECT_ID))
INSTANT = _named("Time", either(STRING, NUMBER, _closed({"$date": {}}, "$date")))
_CLOCK = "(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9])?"


def _list_of(item: Schema, most: int = MAX_LIST_LENGTH) -> Schema:
    return {"type": "array", "items": item, "maxItems": most}


def _one_or_more(listed: Schema) -> Schema:
    return either(listed["items"], _list_of(listed["items"]))


def _choice(options: Schema) -> Schema:
    words = options["enum"]
    return either({"enum": [*words, *(int(word) for word in words if word.isdigit())]}, _any_case(words))


def _step() -> Schema:
    actions = get_args(Action)
    options = {"value": either(TEXT, BLANK), "on": either(TEXT, BLANK), "timeout": either(DURATION, BLANK)}
    optional = either(BOOLEAN, BLANK, {"const": 0})
    step = _closed(dict.fromkeys(actions, TEXT) | options | {"optional": optional})
    return _named("Step", step | {"oneOf": [{"required": [action]} for action in actions]})


def _price() -> Schema:
    options = {
        "stock": STRING,
        "currency": _matching("[A-Za-z]{3}"),
        "decimal": _matching("[.,]"),
        "offer": TEXT,
        "several": BOOLEAN,
    }
    known = _closed({name: either(shape, BLANK) for name, shape in options.items()})
    return either(BOOLEAN, known | {"additionalProperties": BLANK})


_PAIRS = either(
    {"type": "object", "additionalProperties": TEXT},
    STRING,
    _list_of(either(STRING, {"type": "array", "items": TEXT, "minItems": 2, "maxItems": 2})),
)

READERS: dict[str, Callable[[Schema], Schema]] = {
    "as_list": _one_or_more,
    "as_text": lambda text: either(text, NUMBER, OBJECT_ID),
    "as_choice": _choice,
    "not_a_switch": lambda number: number,
    "key_of": lambda _: ID,
    "parse_steps": lambda _: either(_step(), _list_of(_step(), MAX_STEPS)),
    "_basic_auth": lambda _: either(
        STRING, _closed({"username": TEXT, "password": either(TEXT, BLANK)}, "username")
    ),
    "_body": lambda _: {"type": ["string", "object", "array", "number", "boolean"]},
    "_cookies": lambda _: _PAIRS,
    "_headers": lambda _: _PAIRS,
    "_interval": lambda _: DURATION,
    "_off_if_false": lambda _: either(_matching(f"off|{_CLOCK}(?: *[-–] *{_CLOCK})?"), {"const": False}),
    "_pause": lambda _: either(DURATION, {"type": "integer", "minimum": 0}, _matching("[0-9]+")),
    "_price": lambda _: _price(),
    "_proxy": lambda _: STRING,
    "_replacement": lambda _: _closed({"pattern": STRING, "with": STRING}, "pattern", "with"),
    "_split": lambda statuses: either(statuses, _matching("[0-9, ]+")),
    "_split_words": _one_or_more,
    "_status": lambda _: either(
        {"type": "integer", "minimum": 200, "maximum": 599}, _matching("[2-5][0-9]{2}")
    ),
    "_timeout": lambda _: either(DURATION, NUMBER, NUMERAL),
    "_upper": _choice,
    "_visual": lambda options: either(BOOLEAN, options),
    "_wait_if_true": lambda pause: either(BOOLEAN, pause),
}
"""By the name of a function that reads a field first: from the shape of its result to that of its input."""

SHORT_FORMS: dict[str, Callable[[Schema], Schema]] = {
    "Target": lambda reference: either(STRING, reference),
    "Template": lambda reference: either(STRING, reference),
    "Rule": lambda reference: either(reference, _list_of(either(reference, {"type": "array"}))),
}
"""The models that can be written as something other than an object."""

CLOSED = ("Rule", "Template")
"""These refuse an unknown field. Elsewhere it is kept, and warned about."""

UNMODELLED: dict[str, dict[str, Schema]] = {
    "WatchTask": {
        "endTime": INSTANT,
        "snoozeUntil": INSTANT,
        **{name: {} for name in ("createdTime", "other", "nextExecuteTime", "error")},
    },
    "Target": {
        "provider": either(STRING, BLANK),
        "headers": {"type": "object", "additionalProperties": either(STRING, NUMBER)},
    },
}
"""By model, the fields whose shape their type does not tell. `{}` is anything."""
