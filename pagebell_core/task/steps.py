"""Browser steps: `{"fill": "#user", "value": "ann"}` in a task document, a `Step` in a check."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args

from pydantic import Field
from typing_extensions import TypeAliasType

from pagebell_content.record import Record
from pagebell_content.selectors.parsing import parse_selector
from pagebell_core.clock import SECOND, format_duration, parse_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import TEXT_SCHEMA, as_text, is_blank, object_with
from pagebell_core.validation import require_web_url

MAX_STEPS = 50
MAX_STEP_TEXT = 20_000
STEP_TIME = 10 * SECOND
MAX_STEP_TIME = 60 * SECOND
STEPS_TIME = 120 * SECOND
"""For one list of steps together."""
PAGE_ENDS = ("top", "bottom")

Action = Literal[
    "click", "fill", "select", "press", "hover", "check", "uncheck", "wait", "waitText", "scroll", "goto",
    "script",
]  # fmt: skip

_ACTIONS: tuple[Action, ...] = get_args(Action)
_OPTIONS = ("optional", "timeout")
_OWN_OPTION = {"fill": "value", "select": "value", "press": "on"}
_EXAMPLE = '{"click": "#more"}'
_STEP_INPUT: Any = TypeAliasType(
    "Step",
    object_with(
        dict.fromkeys((*_ACTIONS, "value", "on", "timeout"), TEXT_SCHEMA)
        | {"optional": {"enum": [True, False, 0]}},
        oneOf=[{"required": [action]} for action in _ACTIONS],
    ),
)
STEPS_INPUT: Any = _STEP_INPUT | Annotated[list[_STEP_INPUT], Field(max_length=MAX_STEPS)]


class Step(Record, frozen=True, kw_only=True):
    action: Action
    selector: str | None = None
    value: str = ""
    """The text, option, key, URL or script. It may be or name a secret, so no message shows it."""
    time: int = STEP_TIME
    """How long the step may take, in ms; for a `wait` without a selector, how long it does take."""
    optional: bool = False

    @property
    def label(self) -> str:
        return f"{self.action} {self.selector}" if self.selector else self.action

    @property
    def is_pause(self) -> bool:
        return self.action == "wait" and self.selector is None

    @property
    def has_effects(self) -> bool:
        return self.action not in ("wait", "waitText", "scroll", "hover")


def parse_steps(value: object) -> tuple[Step, ...]:
    """Read the steps. An InvalidInputError names the step and the fix, but never a filled value."""
    entries = value if isinstance(value, list | tuple) else [value]
    if len(entries) > MAX_STEPS:
        raise InvalidInputError(f"there are {len(entries)} steps; the limit is {MAX_STEPS}")
    steps = []
    for number, entry in enumerate(entries, 1):
        try:
            steps.append(_parse_step(entry))
        except InvalidInputError as error:
            raise InvalidInputError(f"step {number}: {error}") from None
    if sum(step.time for step in steps if step.is_pause) >= STEPS_TIME:
        raise InvalidInputError(f"the waits use up the {format_duration(STEPS_TIME)} that steps may take")
    return tuple(steps)


def require_element(selector: str) -> str:
    parsed = parse_selector(selector)
    if parsed.language == "json" or parsed.attribute:
        raise InvalidInputError(f"{selector!r} does not pick an element; use CSS or XPath, like '#more'")
    return selector.strip()


def _parse_step(entry: object) -> Step:
    if not isinstance(entry, Mapping):
        raise InvalidInputError(f"write it as an object, like {_EXAMPLE}")
    action = _action_of(entry)
    allowed = (action, *_OPTIONS, _OWN_OPTION.get(action))
    if stray := [name for name in entry if name not in allowed]:
        raise InvalidInputError(f"{action} takes no {stray[0]!r:.50}; remove it")
    if not isinstance(optional := entry.get("optional") or False, bool):
        raise InvalidInputError("optional is true or false")
    subject = _text(entry, action)
    if action == "wait" and subject.lstrip()[0].isdigit():  # No selector starts with a digit.
        return Step(action=action, time=_time(subject))
    time = STEP_TIME if is_blank(entry.get("timeout")) else _time(str(entry["timeout"]))
    selector, value = _operands(action, subject, entry)
    return Step(
        action=action, selector=selector and require_element(selector), value=value, time=time,
        optional=optional,
    )  # fmt: skip


def _action_of(entry: Mapping[object, object]) -> Action:
    named = [name for name in entry if name in _ACTIONS]
    if len(named) > 1:
        raise InvalidInputError(f"it has both {named[0]} and {named[1]}; give each a step of its own")
    if named:
        return named[0]
    close = [match for name in entry for match in get_close_matches(str(name)[:50], _ACTIONS, 1, 0.7)]
    fix = f"did you mean {close[0]}?" if close else f"use one of {', '.join(_ACTIONS)}, like {_EXAMPLE}"
    raise InvalidInputError(f"it names no action; {fix}")


def _operands(action: Action, subject: str, entry: Mapping[object, object]) -> tuple[str | None, str]:
    """Return the step's selector and its value."""
    match action:
        case "fill" | "select":
            return subject, "" if entry.get("value") == "" else _text(entry, "value")
        case "press":
            return None if is_blank(entry.get("on")) else _text(entry, "on"), subject
        case "goto":
            return None, subject if subject.startswith("/") else require_web_url(subject)
        case "waitText" | "script":
            return None, subject
        case "scroll" if subject in PAGE_ENDS:
            return None, subject
    return subject, ""


def _text(entry: Mapping[object, object], name: str) -> str:
    text = as_text(entry.get(name))
    if not isinstance(text, str) or not text.strip():
        raise InvalidInputError(f'"{name}" needs a text')
    if len(text) > MAX_STEP_TEXT:
        raise InvalidInputError(f'"{name}" is longer than {MAX_STEP_TEXT} characters; shorten it')
    return text


def _time(text: str) -> int:
    if not 0 < (time := parse_duration(text)) <= MAX_STEP_TIME:
        raise InvalidInputError(f"{text!r} is out of range; use a time from 1ms to 60s")
    return time
