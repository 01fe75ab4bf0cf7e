"""What the API's routes share: their JSON bodies, base models and parameters."""

import asyncio
import json
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query, Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema
from pydantic.alias_generators import to_camel
from starlette.exceptions import HTTPException

from pagebell.formatting import dump_json
from pagebell.operations.tasks.listing import MAX_SEARCH_LENGTH, TaskFilter
from pagebell.operations.tasks.sorting import TaskOrder
from pagebell.web.access import Acting
from pagebell.web.failures import CODES, status_of
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.listing_keys import TaskStatus
from pagebell_core.task.documents import MAX_DEPTH, Fields, plain, untag
from pagebell_core.task.fields import Text
from pagebell_core.validation import refusal

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

SCHEMAS = "#/components/schemas/"

Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
InputText = Annotated[Text, WithJsonSchema({"type": "string", "maxLength": 1000})]
"""A short text in a request. The schema of a task's `Text` has references that would not resolve here."""


class ApiModel(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class ApiInput(ApiModel):
    """A request's body. A misspelt field is refused, or the request would not do what was meant."""

    model_config = ConfigDict(extra="forbid", validate_by_name=False)

    @classmethod
    def described(cls, **more: Fields) -> Fields:
        """Return the schema with additions to some fields. Pydantic refuses references it did not make."""
        schema = cls.model_json_schema()
        properties = {name: each | more.get(name, {}) for name, each in schema["properties"].items()}
        return {**schema, "properties": properties}


class Problem(ApiModel):
    code: str
    """A stable name, such as `invalid` or `not_found`."""
    message: str
    """The cause and the fix, for people."""
    field: str | None
    """The field or parameter at fault, as a dotted path without list positions."""

    @classmethod
    def of(cls, error: InvalidInputError) -> "Problem":
        return cls(code=CODES[status_of(error)], message=str(error), field=error.field)


class Error(ApiModel):
    """Every answer with a status of 400 or more."""

    error: Problem


class Page(ApiModel, Generic[T]):
    items: list[T]
    next_cursor: str | None
    """Send it as `cursor`, with the same filters, for the next page. Only null means the end."""

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{params[0].__name__}Page"


class LenientJsonResponse(JSONResponse):
    """A response that can hold whatever another program has stored."""

    def render(self, content: Any) -> bytes:
        return dump_json(content).encode(errors="replace")


def _object(pairs: list[tuple[str, object]]) -> object:
    fields: Fields = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"{name[:100]!r} is there twice; keep one")
        fields[name] = value
    return untag(fields)


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is no number")


def _require_shallow(value: object, depth_left: int) -> None:
    if depth_left < 0:
        raise RecursionError
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _require_shallow(each, depth_left - 1)


async def _body(request: Request, _: Acting) -> Fields:
    """Read the body once the caller is known, whatever its media type: curl's default is that of a form."""
    return await asyncio.to_thread(read_body, await request.body())


def read_body(body: bytes) -> Fields:
    try:
        value = json.loads(body or b"{}", object_pairs_hook=_object, parse_constant=_no_constant)
        _require_shallow(value, MAX_DEPTH + 2)  # A bulk request wraps its tasks twice.
        json.dumps(value, ensure_ascii=False, default=plain).encode()
    except UnicodeError:
        raise HTTPException(400, "the body holds text that is not valid Unicode; send UTF-8") from None
    except RecursionError:
        raise HTTPException(400, "the body is nested too deeply; flatten it") from None
    except ValueError as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise InvalidInputError("the body is not a JSON object; write it like {…}")
    return value


Body = Annotated[Fields, Depends(_body)]
"""A JSON object, in which `{"$oid": …}` and `{"$date": …}` stand for an ObjectId and a date."""


def parsed(model: type[M], body: Fields) -> M:
    try:
        return model.model_validate(body)
    except ValidationError as error:
        raise refusal(error) from None


def ref(name: str) -> Fields:
    return {"$ref": SCHEMAS + name}


def request_body(schema: Fields, example: object, media_type: str = "application/json") -> Fields:
    """Describe, for the OpenAPI document, what a route reads through `Body`."""
    content = {media_type: {"schema": schema, "example": example}}
    return {"requestBody": {"required": True, "content": content}}


MAX_LIMIT = 200

Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT, description="The most items on the page.")]
Cursor = Annotated[str | None, Query(max_length=4000, description="The `nextCursor` of the page before.")]


async def require_known_parameters(request: Request, _: Acting) -> None:
    """Refuse an unknown parameter. A misspelt filter would make a script act on every task."""
    declared = get_flat_params(request.scope["route"].dependant)
    known = [each.alias for each in declared if each.alias not in request.path_params]
    for name in request.query_params:
        if name not in known:
            fix = f"use {', '.join(known)}" if known else "this address takes none"
            raise InvalidInputError(f"there is no parameter {name[:100]!r}; {fix}", name[:100])


async def _task_filter(
    search: Annotated[
        str, Query(max_length=MAX_SEARCH_LENGTH, description="Words in the name, URL or tags, or a whole id.")
    ] = "",
    tag: Annotated[str | None, Query(max_length=1000, description="Only tasks with this tag.")] = None,
    status: Annotated[TaskStatus | None, Query(description="Only tasks with this status.")] = None,
    sort: Annotated[
        TaskOrder | None,
        Query(description="Order by this; prices by currency. A minus reverses it."),
    ] = None,
    owner: Annotated[
        str | None, Query(max_length=320, description="Only tasks of the account with this mail address.")
    ] = None,
) -> TaskFilter:
    return TaskFilter(search=search, tag=tag, status=status, sort=sort, owner=owner)


Filter = Annotated[TaskFilter, Depends(_task_filter)]
