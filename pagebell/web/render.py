"""Pages from templates, and addresses that hold behind a reverse proxy."""

from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from pagebell.operations.tasks.editing import reference_to
from pagebell.web.filters import FILTERS
from pagebell_content.hashing import sha256
from pagebell_core.records.history import clip

STATIC = Path(__file__).with_name("static")

_NOTICE = "pagebell_notice"
_NOTICE_SECONDS = 60
_NOTICE_BYTES = 1200
"""Percent-encoded, this still fits in a cookie."""

_TEMPLATES = Environment(
    loader=PackageLoader("pagebell.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(FILTERS)


def url(request: Request, path: str, **query: object) -> str:
    """Build an address under the prefix, leaving out parameters that are None or empty."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return f"{request.scope.get('root_path', '')}{path}{'?' if given else ''}{given}"


def static(request: Request, name: str) -> str:
    """Return a static file's address. It changes with the content, so that no cache outlives an upgrade."""
    return url(request, f"/static/{name}", v=_fingerprint(name))


@cache
def _fingerprint(name: str) -> str:
    return sha256((STATIC / name).read_bytes())[:10]


def task_path(key: str, below: str = "") -> str:
    return f"/tasks/{quote(reference_to(key), safe='')}{below}"


def fragment(request: Request, template: str, **values: object) -> str:
    """Render markup for a script to put into a page. A pending notice is kept for the next page."""
    common = {
        "url": partial(url, request),
        "static": partial(static, request),
        "task_path": task_path,
        "actor": getattr(request.state, "actor", None),
        "csrf": getattr(request.state, "csrf", ""),
        "now": request.app.state.backend.context.clock(),
        "serial": count().__next__,
    }
    return _TEMPLATES.get_template(template).render(common | values)


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    notice = unquote(request.cookies.get(_NOTICE, ""))
    common = {"status": status, "notice": notice}
    response = HTMLResponse(fragment(request, template, **common | values), status)
    if notice:
        response.delete_cookie(_NOTICE, **_cookie_scope(request))
    return response


def redirect(request: Request, path: str, notice: str | None = None, **query: object) -> RedirectResponse:
    """Answer a form. The next page shows the notice once. It travels in a cookie, so no link can fake it."""
    response = RedirectResponse(url(request, path, **query), 303)
    if notice:
        text = clip(notice.encode(errors="replace").decode(), _NOTICE_BYTES)
        response.set_cookie(_NOTICE, quote(text, safe=""), _NOTICE_SECONDS, **_cookie_scope(request))
    return response


def _cookie_scope(request: Request) -> dict[str, Any]:
    return {"path": url(request, "") or "/", "httponly": True, "samesite": "strict"}
