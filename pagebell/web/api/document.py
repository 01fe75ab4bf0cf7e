"""The OpenAPI document: what FastAPI reads off the routes, and what holds for all of them."""

import json
import re

from fastapi import APIRouter, FastAPI
from pydantic.alias_generators import to_camel

from pagebell.task_schema import TASK, definitions
from pagebell.web.api.wire import SCHEMAS, Error, ref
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
_TOKEN = {
    "type": "http",
    "scheme": "bearer",
    "description": "An API token. While there is no account, a request on loopback needs none.",
}


def describe_api(router: APIRouter) -> Fields:
    """Paths are relative to `servers`, which depends on the request."""
    app = FastAPI(
        title="Pagebell",
        version=VERSION,
        description=DESCRIPTION,
        generate_unique_id_function=lambda route: route.name,
        responses={422: {"model": Error}},
    )
    app.include_router(router)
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
