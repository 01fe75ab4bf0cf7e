"""The API's description of itself: the OpenAPI document, and the reference page made from it."""

import asyncio
import json
import re
import shlex
from functools import cache

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from pydantic.alias_generators import to_camel

from pagebell.task_schema import TASK, definitions
from pagebell.web.access import Acting
from pagebell.web.api import alerts, channels, checks, focus, history, settings, sites, system, tasks, users
from pagebell.web.api.common import SCHEMAS, Error, LenientJsonResponse, ref, require_known_parameters
from pagebell.web.banner import load_banner
from pagebell.web.paths import API, absolute
from pagebell.web.render import page, url
from pagebell_core.task.documents import Fields
from pagebell_core.version import VERSION

DESCRIPTION = (
    "Watch web pages for changes. Lists come in pages of `items` with a `nextCursor`, and every error has "
    "the shape `Error`. Credentials are masked, and a mask that is written back keeps its value. "
    "Answers may gain fields, and an enumeration in an answer may gain values."
)
_ALWAYS = {
    "401": "The token is missing, wrong or revoked.",
    "403": "Only an admin may do this, the token is read-only, or the request comes from another site.",
    "422": "A field or a parameter is not accepted; `field` names it.",
    "429": "Too many requests. `Retry-After` has the seconds to wait.",
    "503": "The store or the broker is away, or Pagebell is busy. Try again later.",
}
_WITH_BODY = {
    "400": "The body is not JSON.",
    "408": "The body came too slowly.",
    "413": "The body is too large.",
}
_NOT_FOUND = {"404": "There is no such thing, or it is someone else's."}
_READ_AS_TEXT = (("number", None), ("ObjectId", "ObjectId"))
"""A field for text takes both of these too, because other programs write them."""
_TOKEN = {
    "type": "http",
    "scheme": "bearer",
    "description": "An API token. Without an account, the user who runs Pagebell needs none on loopback.",
}

documented = APIRouter(dependencies=[Depends(require_known_parameters)])
for part in (tasks, sites, focus, checks, history, alerts, channels, settings, users, system):
    documented.include_router(part.router)

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json")
async def openapi_document(request: Request, _: Acting) -> LenientJsonResponse:
    return LenientJsonResponse({**await asyncio.to_thread(openapi), "servers": [{"url": url(request, API)}]})


@router.get("", dependencies=[Depends(load_banner)])
@router.get("/", dependencies=[Depends(load_banner)])
async def reference_page(request: Request, _: Acting) -> Response:
    document = await asyncio.to_thread(openapi)
    groups: dict[str, list[Fields]] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            sample = sample_request(method.upper(), absolute(request, url(request, API)) + path, operation)
            entry = {"method": method.upper(), "path": path, "sample": sample, **operation}
            groups.setdefault(operation["tags"][0], []).append(entry)
    return page(request, "api.html", document=document, groups=groups, kinds=kinds, base=url(request, API))


def sample_request(method: str, address: str, operation: Fields) -> str:
    """Write a curl command for an operation, with a word in capitals for each id in its address."""
    address = re.sub(r"\{(\w+)\}", lambda name: name[1].upper(), address)
    lines = [
        shlex.join(["curl", *(["-X", method] if method != "GET" else []), address]),
        '-H "Authorization: Bearer $TOKEN"',
    ]
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        lines += [
            shlex.join(["-H", f"Content-Type: {media_type}"]),
            shlex.join(["-d", json.dumps(body["example"], indent=2)]),
        ]
    return " \\\n  ".join(lines)


def kinds(schema: Fields) -> list[tuple[str, str | None]]:
    """List in words what a value may be, each with the name of the schema that says more."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return [(name, name)]
    if "anyOf" in schema:
        # A later choice with a pattern is a lenient spelling, such as a blank, or a number written as text.
        first, *others = sorted(schema["anyOf"], key=lambda each: kinds(each) in ([], [("null", None)]))
        choices = [first, *(each for each in others if "pattern" not in each)]
        found = list(dict.fromkeys(kind for each in choices for kind in kinds(each)))
        is_text = all(each in found for each in _READ_AS_TEXT)
        return [each for each in found if not (is_text and each in _READ_AS_TEXT)]
    if "enum" in schema:
        return [(f'"{value}"', None) for value in schema["enum"] if isinstance(value, str)]
    if schema.get("type") == "array":
        items = kinds(schema.get("items", {}))
        linked = [each for each in items if each[1]]
        word, name = (linked or items or [("any", None)])[0]
        return [("list" if word == "any" else f"list of {word}", name)]
    named = "time" if schema.get("format") == "date-time" else schema.get("type", "any")
    return [(each, None) for each in (named if isinstance(named, list) else [named])]


@cache
def openapi() -> Fields:
    """Build the OpenAPI document. Its paths are relative to `servers`, which depends on the request."""
    app = FastAPI(
        title="Pagebell",
        version=VERSION,
        description=DESCRIPTION,
        generate_unique_id_function=lambda route: route.name,
        responses={422: {"model": Error}},
    )
    app.include_router(documented)
    # Generated clients name their classes so, and pydantic's name for a page of checks is Page_Check_.
    document = json.loads(re.sub(r"\bPage_(\w+)_\b", r"\1Page", json.dumps(app.openapi())))
    for path, operations in document["paths"].items():
        for operation in operations.values():
            _complete(path, operation)
    schemas = document["components"]["schemas"] | _task_schemas()
    components = {"schemas": dict(sorted(schemas.items())), "securitySchemes": {"token": _TOKEN}}
    return {**document, "components": components, "security": [{"token": []}, {}]}


def _complete(path: str, operation: Fields) -> None:
    operation["operationId"] = to_camel(operation["operationId"])
    operation["summary"] = operation["summary"].capitalize()
    for parameter in operation.get("parameters", []):
        # A parameter is left out, and never null.
        schema = parameter["schema"]
        parameter["schema"] = schema["anyOf"][0] if "anyOf" in schema else schema
    has_body = "requestBody" in operation
    errors = _ALWAYS | (_WITH_BODY if has_body else {}) | (_NOT_FOUND if "{" in path else {})
    responses = operation["responses"]
    del responses["422"]
    errors |= {status: each["description"] for status, each in responses.items() if status >= "400"}
    content = {"application/json": {"schema": ref("Error")}}
    responses |= {status: {"description": about, "content": content} for status, about in errors.items()}
    operation["responses"] = dict(sorted(responses.items()))


def _task_schemas() -> Fields:
    schemas = definitions(SCHEMAS)
    task = schemas[TASK]
    stored = {
        "description": "A task as it is stored, with `_id` as text and credentials masked. "
        "An invalid one, which another program wrote, has `error`.",
        "type": "object",
        "properties": {"_id": {"type": "string"}, "error": {"type": "string"}},
        "required": ["_id"],
        "anyOf": [ref(TASK), {"title": "InvalidTask", "required": ["error"]}],
    }
    patch = {
        "description": "Any fields of a `Task`. Objects merge, lists are replaced, and null removes.",
        "type": "object",
        "properties": {
            name: {"description": field["description"]} for name, field in task["properties"].items()
        },
    }
    described = {"description": "One thing to watch. Unknown fields are kept, and warned about.", **task}
    return {**schemas, TASK: described, "StoredTask": stored, "TaskPatch": patch}
