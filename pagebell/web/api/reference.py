"""The API's description of itself: for programs, and as a page."""

import asyncio
from functools import cache

from fastapi import APIRouter, Depends, Request, Response

from pagebell.web.access import Acting
from pagebell.web.api import alerts, bulk, checks, replay, system, tasks
from pagebell.web.api.parameters import require_known_parameters
from pagebell.web.api.wire import Json
from pagebell.web.paths import API
from pagebell.web.render import page, url
from pagebell_core.task.documents import Fields

described = APIRouter(dependencies=[Depends(require_known_parameters)])
for part in (tasks, bulk, checks, replay, alerts, system):
    described.include_router(part.router)

router = APIRouter(include_in_schema=False)


@cache
def openapi() -> Fields:
    from pagebell.web.api.document import describe_api

    return describe_api(described)


@router.get("/openapi.json")
async def openapi_document(request: Request, _: Acting) -> Json:
    return Json({**await asyncio.to_thread(openapi), "servers": [{"url": url(request, API)}]})


@router.get("")
@router.get("/")
async def reference_page(request: Request, _: Acting) -> Response:
    document = await asyncio.to_thread(openapi)
    groups: dict[str, list[Fields]] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            groups.setdefault(operation["tags"][0], []).append(
                {"method": method.upper(), "path": path, **operation}
            )
    return page(request, "api.html", document=document, groups=groups, kinds=kinds, base=url(request, API))


def kinds(schema: Fields) -> list[tuple[str, str | None]]:
    """What a value may be, in words, each with the name of the schema that says more."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return [] if name == "Blank" else [(name, name)]  # Any optional field of a task may be blank.
    if "anyOf" in schema:
        return list(dict.fromkeys(kind for each in schema["anyOf"] for kind in kinds(each)))
    if "enum" in schema:
        return [(f'"{value}"', None) for value in schema["enum"] if isinstance(value, str)]
    if schema.get("type") == "array":
        items = kinds(schema.get("items", {}))
        word, name = items[0] if len(items) == 1 else next((each for each in items if each[1]), ("any", None))
        return [("list" if word == "any" else f"list of {word}", name)]
    named = "time" if schema.get("format") == "date-time" else schema.get("type", "any")
    return [(each, None) for each in (named if isinstance(named, list) else [named])]
