"""Routing on the path as it was sent, under the path that PAGEBELL_URL names."""

import re
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.types import Scope

from pagebell.web.backend import settings_of

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
API = "/api/v1"
MCP = "/mcp"
_OWN_ADDRESS = re.compile(r"/(?!/)[!-\[\]-~]*")
"""Browsers read `//host`, and the same with a backslash or a tab in it, as another site."""


def mount(scope: Scope, prefix: str) -> None:
    """Route under the prefix, whether or not a proxy stripped it. `%2F` stays, to keep an id whole."""
    segments = scope["raw_path"].decode("latin-1").split("/")
    path = "/".join(unquote(segment).replace("%", "%25").replace("/", "%2F") for segment in segments)
    if f"{path}/".startswith(f"{prefix}/"):
        path = path.removeprefix(prefix)
    scope.update(root_path=prefix, path=prefix + (path or "/"))


async def decode_parameters(request: Request) -> None:
    """Decode what `mount` left escaped, once the route is chosen."""
    request.scope["path_params"] = {
        name: unquote(value) if isinstance(value, str) else value
        for name, value in request.path_params.items()
    }


def route_path(request: Request) -> str:
    """Return the request's path without the prefix."""
    return str(request.scope["path"]).removeprefix(settings_of(request).url_path)


def address_asked(request: Request) -> str:
    """Return the request's path without the prefix, and its query."""
    query = request.scope["query_string"].decode("latin-1")
    return quote(route_path(request), safe="/%") + (f"?{query}" if query else "")


def local_address(address: str) -> str:
    """Return an address that a visitor gave, or the first page's if it leads to another site."""
    return address if _OWN_ADDRESS.fullmatch(address) else "/"


def is_api(request: Request) -> bool:
    """Tell whether the address is for programs, which send tokens and get their errors as JSON."""
    return f"{route_path(request)}/".startswith((f"{API}/", f"{MCP}/"))


def is_static(request: Request) -> bool:
    return route_path(request).startswith("/static/")


def absolute(request: Request, address: str) -> str:
    """Add the origin to an address from `url()`, for use outside a page."""
    public = settings_of(request).url_origin
    return (public or f"{request.url.scheme}://{request.url.netloc}") + address
