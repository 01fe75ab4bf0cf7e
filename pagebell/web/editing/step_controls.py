"""The editor's controls for a login and for browser steps. A list of steps travels as JSON."""

import json
from typing import Any

from pagebell.web.editing.controls import ControlGroup, Flat, Texts, joined, with_scheme
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import is_blank

ACTIONS = {
    "click": "Click",
    "fill": "Type into",
    "select": "Choose in",
    "check": "Tick",
    "uncheck": "Untick",
    "press": "Press the key",
    "hover": "Point at",
    "wait": "Wait for",
    "waitText": "Wait for the words",
    "scroll": "Scroll to",
    "goto": "Go to",
    "script": "Run the script",
}


def _is_plain(step: object) -> bool:
    """Tell whether a step names one action, and comes back the same from a browser's JSON."""
    if not (isinstance(step, dict) and len(step.keys() & ACTIONS.keys()) == 1):
        return False
    return all(isinstance(each, str | bool | None) or each in range(2**31) for each in _scalars(step))


def _scalars(step: dict[str, Any]) -> list[Any]:
    return [each if isinstance(each, str | int | None) else -1 for each in step.values()]


def _shown_steps(steps: object) -> str | None:
    if is_blank(steps) or steps == []:
        return ""
    listed = steps if isinstance(steps, list) else [steps]
    return json.dumps(listed, separators=(",", ":")) if all(map(_is_plain, listed)) else None


def _read_steps(texts: Texts, name: str) -> list[Any]:
    try:
        steps = json.loads(texts.get(name, "").strip() or "[]")
    except (ValueError, RecursionError):
        steps = None
    if not (isinstance(steps, list) and all(map(_is_plain, steps))):
        raise InvalidInputError('write the steps like [{"click": "#more"}]', name)
    return steps


def _show_steps(flat: Flat) -> Texts | None:
    return None if (text := _shown_steps(flat.get(("steps",)))) is None else {"steps": text}


def _show_login(flat: Flat) -> Texts | None:
    login = flat.get(("login",)) or {}
    if not isinstance(login, dict) or login.keys() - {"url", "steps", "loggedIn"}:
        return None
    url, marker = (joined(login.get(name), "") for name in ("url", "loggedIn"))
    if url is None or marker is None or (steps := _shown_steps(login.get("steps"))) is None:
        return None
    return {"loginUrl": url, "loginSteps": steps, "loggedIn": marker}


def _read_login(texts: Texts) -> Flat:
    url, marker = with_scheme(texts.get("loginUrl", "")), texts.get("loggedIn", "").strip()
    steps = _read_steps(texts, "loginSteps")
    if not (url or steps or marker):
        return {}
    if not url:
        raise InvalidInputError("give the address of the login page", "loginUrl")
    if not steps:
        raise InvalidInputError("show the login page, and click its fields", "loginSteps")
    if not marker:
        raise InvalidInputError("pick what shows only after the login, such as a link to log out", "loggedIn")
    return {("login",): {"url": url, "steps": steps, "loggedIn": marker}}


STEP_CONTROLS = ControlGroup(
    ("steps",), (("steps",),), _show_steps, lambda texts: {("steps",): _read_steps(texts, "steps") or None}
)
LOGIN_CONTROLS = ControlGroup(
    ("loginUrl", "loginSteps", "loggedIn"),
    (("login",),),
    _show_login,
    _read_login,
    {"login.steps": "loginSteps", "login.loggedIn": "loggedIn"},
)
