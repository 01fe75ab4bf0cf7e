"""The fields of a task that say what the browser does on its page.

A step is `{"fill": "#user", "value": "ann"}` in a task document, and a `Step` in a check.
"""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    model_validator,
)
from typing_extensions import TypeAliasType

from pagebell_content.record import Record
from pagebell_content.selectors.parsing import parse_selector
from pagebell_core.clock import SECOND, format_duration, parse_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import TEXT_SCHEMA, Choice, OneOrMore, Section, as_text, is_blank, object_with
from pagebell_core.task.rule import Amount
from pagebell_core.validation import require_web_url

MAX_STEPS = 50
MAX_STEP_TEXT = 20_000
STEP_TIME = 10 * SECOND
MAX_STEP_TIME = 60 * SECOND
STEPS_TIME = 120 * SECOND
"""For one list of steps together."""
DEFAULT_REPEATS = 50
MAX_REPEATS = 200
PAGE_ENDS = ("top", "bottom")

Action = Literal[
    "click", "fill", "select", "press", "hover", "check", "uncheck", "wait", "waitText", "scroll", "goto",
    "script",
]  # fmt: skip

_ACTIONS: tuple[Action, ...] = get_args(Action)
_OPTIONS = ("optional", "timeout")
_OWN_OPTION = {"fill": "value", "select": "value", "press": "on", "click": "repeat", "scroll": "repeat"}
_EXAMPLE = '{"click": "#more"}'
_STEP_INPUT: Any = TypeAliasType(
    "Step",
    object_with(
        dict.fromkeys((*_ACTIONS, "value", "on", "timeout"), TEXT_SCHEMA)
        | {"optional": {"enum": [True, False, 0]}}
        | {"repeat": {"type": ["boolean", "integer"], "minimum": 1, "maximum": MAX_REPEATS}},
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
    repeat: int = 0
    """If set, the step runs until nothing new comes, and at most this often."""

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
    selector, repeat = selector and require_element(selector), _repeats(entry.get("repeat"))
    return Step(action=action, selector=selector, value=value, time=time, optional=optional, repeat=repeat)


def _repeats(value: object) -> int:
    if is_blank(value) or isinstance(value, bool):
        return DEFAULT_REPEATS if value is True else 0
    if not (isinstance(value, int) and 1 <= value <= MAX_REPEATS):
        raise InvalidInputError(f"repeat is true, or the most times to run the step, up to {MAX_REPEATS}")
    return value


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


Steps = Annotated[tuple[Step, ...], PlainValidator(parse_steps, STEPS_INPUT)]


class Login(Record, frozen=True, kw_only=True):
    url: str
    steps: tuple[Step, ...]
    logged_in: str
    """A selector that the watched page matches only for someone who is logged in."""


class Visual(Section):
    """Screenshots are compared as well as texts."""

    model_config = ConfigDict(extra="forbid")

    tolerance: Amount = Field(
        default="100",
        description="How many pixels (100, the default), or which share of them (1%), may differ.",
    )
    mask: OneOrMore[Annotated[str, AfterValidator(require_element)]] = Field(
        default=(), description="Selectors of what is painted over."
    )


def _visual(value: object) -> object:
    return {True: {}, False: None}[value] if isinstance(value, bool) else value


class LoginFields(Section):
    url: Annotated[str, AfterValidator(require_web_url)] = Field(description="The address of the login page.")
    steps: Steps = Field(description="What to do there.")
    logged_in: Annotated[str, AfterValidator(require_element)] = Field(
        description="A selector that the watched page matches only for someone who is logged in."
    )

    @model_validator(mode="before")
    @classmethod
    def _require_object(cls, fields: object) -> object:
        # Pydantic's own message would repeat the value, and with it a password.
        if not isinstance(fields, dict):
            raise InvalidInputError("write it as an object with url, steps and loggedIn")
        return fields


class BrowserFields(Section, defer_build=True):
    mode: Choice[Literal["simp", "geek"]] = Field(
        default="simp",
        description="simp (the default) loads and selects; geek first runs login and steps in the browser.",
    )
    steps: Steps = Field(
        default=(),
        description="What to do on the page before it is read, such as {click: '#more'}. Needs mode geek.",
    )
    login: LoginFields | None = Field(
        default=None, description="How to log in, and how to tell that it worked. Needs mode geek."
    )
    visible_only: bool = Field(default=False, description="Leave out hidden text. Uses the browser.")
    load_images: bool = Field(default=False, description="Let the browser load images, fonts and media.")
    visual: Annotated[Visual | None, BeforeValidator(_visual, StrictBool | Visual)] = Field(
        default=None, description="Compare screenshots as well: true, or options. Uses the browser."
    )

    @model_validator(mode="after")
    def _require_geek(self) -> Self:
        if self.mode != "geek" and (self.steps or self.login):
            field = "steps" if self.steps else "login"
            raise InvalidInputError(f'{field} would not run in mode "simp"; set mode to "geek"', field)
        return self

    @property
    def needs_browser(self) -> str | None:
        """The field that plain HTTP cannot honour, if there is one."""
        if self.mode == "geek":
            return 'mode "geek"'
        return "visibleOnly" if self.visible_only else "visual" if self.visual else None

    def browser_part(self) -> dict[str, Any]:
        """Return these fields as a definition holds them."""
        part = self.values_of(BrowserFields)
        part["geek"] = part.pop("mode") == "geek"
        part["login"] = self.login and Login(**self.login.values_of(LoginFields))
        part["load_images"] = self.load_images or self.visual is not None
        return (part | {"engine": "browser"}) if self.needs_browser else part
