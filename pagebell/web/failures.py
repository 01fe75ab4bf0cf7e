"""Turn errors into responses: one JSON shape for programs, and a page for people."""

import json

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException

from pagebell.web.paths import is_api, route_path
from pagebell.web.render import page
from pagebell_core.errors import ConflictError, ForbiddenError, NotFoundError, PagebellError, UnavailableError
from pagebell_core.logs import log

CODES = {
    400: "bad_request",
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "too_slow",
    409: "conflict",
    413: "too_large",
    422: "invalid",
    429: "rate_limited",
    500: "internal",
    503: "unavailable",
}
_STATUSES = {NotFoundError: 404, ForbiddenError: 403, ConflictError: 409, UnavailableError: 503}
_PLAIN_MESSAGES = {
    "Not Found": "there is nothing at this address",
    "Method Not Allowed": "this address does not take this method",
}


def status_of(error: PagebellError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not is_api(request)


def _failure(request: Request, status: int, message: str, field: str | None = None) -> Response:
    if wants_page(request):
        return page(request, "error.html", status, message=message.encode(errors="replace").decode())
    error = {"code": CODES.get(status, "error"), "message": message, "field": field}
    # As ASCII, because a message may quote input that UTF-8 cannot hold.
    return Response(json.dumps({"error": error}), status, media_type="application/json")


async def error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code < 400:
        return Response(None, error.status_code, error.headers)
    if isinstance(error, HTTPException):
        message = _PLAIN_MESSAGES.get(str(error.detail), str(error.detail))
        headers = {"Allow": _methods_at(request)} if error.status_code == 405 else error.headers
        response = _failure(request, error.status_code, message)
        response.headers.update(headers or {})
        return response
    if isinstance(error, RequestValidationError):
        return _failure(request, 422, *_first_problem(error))
    if isinstance(error, PagebellError):
        return _failure(request, status_of(error), str(error), getattr(error, "field", None))
    log.error("a request failed", method=request.method, path=route_path(request), exc_info=error)
    return _failure(request, 500, "Pagebell ran into a fault of its own; its log has the details")


def _methods_at(request: Request) -> str:
    """List the methods of every route at this path. The router would name only the first route's."""
    routes = [each for each in iter_route_contexts(request.app.routes) if each.methods]
    here = [each for each in routes if each.path_regex.match(route_path(request))]
    methods = {method for each in here for method in each.methods or ()} or {"GET"}
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def _first_problem(error: RequestValidationError) -> tuple[str, str | None]:
    """Describe the first validation error without repeating the input, which may be a password."""
    problem = error.errors()[0]
    field = ".".join(part for part in problem["loc"][1:] if isinstance(part, str)) or None
    if problem["type"] == "missing":
        return f"{field or 'a body'} is required", field
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{field or 'the body'}: {cause}", field
