"""Errors as answers: one JSON shape for programs, a page for people."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from pagebell.web.render import page
from pagebell_core.errors import ForbiddenError, NotFoundError, PagebellError, UnavailableError

_STATUSES = {NotFoundError: 404, ForbiddenError: 403, UnavailableError: 503}


def failure(request: Request, status: int, message: str, field: str | None = None) -> Response:
    if "text/html" in request.headers.get("accept", "") and "/api/v1/" not in request.url.path:
        return page(request, "error.html", status, message=message)
    return JSONResponse({"error": {"message": message, "field": field}}, status)


def handle_failures(app: FastAPI) -> None:
    async def explained(request: Request, error: Exception) -> Response:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
        return failure(request, status, str(error))

    app.add_exception_handler(PagebellError, explained)
