"""Fill a user's template. This runs in a child process, and imports little so that it starts quickly.

Jinja's sandbox keeps a template from Python's internals, but not from using any amount of time or memory.
Only the operating system can bound every filter and operator, so each message gets a process.
"""

import json
from typing import Any

from jinja2 import StrictUndefined, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

MAX_OUTPUT_BYTES = 256 * 1024
HTML_GROWTH = 6
"""Escaping for HTML makes a text at most this many times as long."""


class _MissingField(Undefined):
    """Stands for a field that this alert lacks. It can be tested with `if`, but printing it is an error."""

    __slots__ = ()
    __str__ = StrictUndefined.__str__


def fill(source: str, style: str, variables: dict[str, Any]) -> str:
    """Render a template, escaping values for its `style`: text, html or json."""
    environment = ImmutableSandboxedEnvironment(
        autoescape=style != "text",
        undefined=_MissingField,
        finalize=_inside_json if style == "json" else None,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    del environment.filters["safe"]  # `map("safe")` would get past the check of the source.
    room, pieces = MAX_OUTPUT_BYTES * (HTML_GROWTH if style == "html" else 1), []
    for piece in environment.from_string(source).generate(variables):
        if (room := room - len(piece.encode())) < 0:
            raise ValueError(f"it writes more than {MAX_OUTPUT_BYTES // 1024} KiB")
        pieces.append(piece)
    text = "".join(pieces)
    if style == "json":
        _require_json(text)
    return text


def _inside_json(value: object) -> Markup:
    """Escape a value to stand between JSON quotes, unless `tojson` has written it."""
    if isinstance(value, Markup):
        return value
    if value is None or isinstance(value, bool):
        return Markup(json.dumps(value))
    return Markup(json.dumps(str(value), ensure_ascii=False)[1:-1])


def _require_json(text: str) -> None:
    try:
        # `int` refuses NaN and Infinity, as JSON does.
        json.loads(text, parse_constant=int)
    except ValueError:
        raise ValueError("it does not write valid JSON; write values with `tojson`") from None


def answer_request(request: bytes) -> bytes:
    """Answer with the filled parts by name or, where the template fails, with a text that says why."""
    parts, variables = json.loads(request)
    answer: dict[str, str] | str
    try:
        answer = {name: fill(source, style, variables) for name, (source, style) in parts.items()}
    except MemoryError:
        answer = "it takes too much memory"
    except RecursionError:
        answer = "it recurses too deeply"
    except Exception as error:
        answer = (str(error) or type(error).__name__)[:200]
    return json.dumps(answer).encode()
