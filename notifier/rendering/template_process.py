"""The program that fills one template: JSON in, JSON out.

Jinja's sandbox keeps a template from Python's insides, but not from using any amount of time or memory.
Only the operating system can bound every filter and operator, so each message gets a process.
"""

import contextlib
import json
import resource
import signal
import sys
from typing import Any

from jinja2 import StrictUndefined, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

CPU_SECONDS = 1
MAX_MEMORY_BYTES = 256 * 1024**2
MAX_OUTPUT_BYTES = 256 * 1024
HTML_GROWTH = 6
"""The longest entity is this many times its character."""


class _Absent(Undefined):
    """A field that this alert lacks can be asked for with `if`, but printing it is a mistake."""

    __slots__ = ()
    __str__ = StrictUndefined.__str__


def fill(source: str, style: str, variables: dict[str, Any]) -> str:
    """`style` is text, html or json."""
    environment = ImmutableSandboxedEnvironment(
        autoescape=style != "text", undefined=_Absent, finalize=_inside_json if style == "json" else None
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
    """What `tojson` has not written is escaped to stand between quotes."""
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


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    parts, variables = request["parts"].items(), request["variables"]
    try:
        return {"parts": {name: fill(source, style, variables) for name, (source, style) in parts}}
    except MemoryError:
        return {"error": "it takes too much memory"}
    except RecursionError:
        return {"error": "it recurses too deeply"}
    except Exception as error:
        return {"error": (str(error) or type(error).__name__)[:200]}


def main() -> None:
    request = json.load(sys.stdin)
    for limit, most in ((resource.RLIMIT_AS, MAX_MEMORY_BYTES), (resource.RLIMIT_CORE, 0)):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))
    # Processor time, so that a busy machine fails no template. The signal ends the process.
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    answer = _answer(request)
    signal.setitimer(signal.ITIMER_PROF, 0)
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
