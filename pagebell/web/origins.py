"""Keeps other sites out: those that point their own name at this machine, and those that post forms to it."""

from starlette.requests import Request

from pagebell.hosts import is_own_host
from pagebell_core.errors import ForbiddenError
from pagebell_core.settings import Settings

READING = frozenset({"GET", "HEAD", "OPTIONS"})


def require_own_host(request: Request, settings: Settings) -> None:
    if not is_own_host(host := request.headers.get("host", ""), settings):
        raise ForbiddenError(
            f"Pagebell does not answer to the name {host[:100]!r}; set PAGEBELL_URL to the address you use"
        )


def require_own_origin(request: Request, settings: Settings) -> None:
    """Another site may link to a page, but neither write nor read."""
    host = request.headers["host"].lower()
    origin = request.headers.get("origin")
    if origin and origin.lower() not in (settings.url_origin, f"http://{host}", f"https://{host}"):
        raise ForbiddenError(
            f"requests from {origin[:100]!r} are refused; if that is this dashboard, set PAGEBELL_URL to it"
        )
    if request.method not in READING and request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise ForbiddenError("requests from other sites are refused")
