"""Usage: python -m tests.formats.surface

Adds today's public names to `surface.txt`. It never takes one away.
"""

import inspect
import json
import re
from pathlib import Path
from typing import get_args

import pagebell
from pagebell.operations.system.status import GAUGES
from pagebell.task_schema import task_schema
from pagebell.web.api.reference import openapi
from pagebell_core.records.alert import EventType
from tests.docs.manual import PAGES, spans
from tests.docs.test_reference import COMMANDS, SETTINGS, options

LISTING = Path(__file__).with_name("surface.txt")
_UNDOCUMENTED = {"model_config", "split", "key", "label"}


def promised():
    return set(LISTING.read_text().splitlines())


def offered():
    return {
        *(f"setting {name}" for name in SETTINGS),
        *_commands(),
        *_routes(),
        *_python(),
        *_properties("task", task_schema()),
        *(f"webhook type {name}" for name in get_args(EventType)),
        *(f"webhook {path}" for path in _keys(_manuals_webhook())),
        *(f"figure {name}" for name in GAUGES),
        *(f"{heading} {name}" for heading, name in _tabled()),
    }


def _manuals_webhook():
    """The manual's tests hold it against a real one."""
    return json.loads(re.search(r"(?s)```json webhook\n(.*?)```", PAGES["alerts.md"].text)[1])


def _keys(value):
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield name
        yield from (f"{name}.{path}" for path in _keys(inner))


def _tabled():
    for page, heading in (("runbook.md", "metric"), ("requests.md", "kind")):
        yield from ((heading, name) for row in PAGES[page].rows(heading) for name in spans(row[0]))


def _commands():
    for name, command in COMMANDS.items():
        yield name
        yield from (f"{name} {flag}" for option in options(command).values() for flag in option.opts)


def _routes():
    for path, operations in openapi()["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path}")
            queried = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
            yield from (f"{route}?{name}" for name in queried)
    for name, schema in openapi()["components"]["schemas"].items():
        yield from (f"body {name}.{field}" for field in schema.get("properties", ()))


def _properties(path, schema):
    if isinstance(schema, list):
        for each in schema:
            yield from _properties(path, each)
    elif isinstance(schema, dict):
        for name, inner in schema.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from _properties(f"{path}.{name}", inner)
        for name, inner in schema.get("$defs", {}).items():
            yield from _properties(f"{path}.{name}", inner)
        for keyword in ("items", "anyOf", "oneOf", "allOf"):
            yield from _properties(path, schema.get(keyword))


def _python():
    for name in pagebell.__all__:
        yield f"python {name}"
        if not inspect.isclass(kind := getattr(pagebell, name)):
            continue
        for member in {*vars(kind), *inspect.get_annotations(kind)} - _UNDOCUMENTED:
            if not member.startswith("_") or (member == "__init__" and kind is not pagebell.Provider):
                yield f"python {name}.{member}"
                if inspect.isfunction(method := getattr(kind, member, None)):
                    parameters = set(inspect.signature(method).parameters) - {"self"}
                    yield from (f"python {name}.{member}({each})" for each in parameters)


if __name__ == "__main__":
    LISTING.touch()
    LISTING.write_text("".join(f"{line}\n" for line in sorted(promised() | offered())))
