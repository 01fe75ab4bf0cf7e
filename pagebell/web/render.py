"""Pages from templates, and addresses that hold behind a reverse proxy."""

from functools import partial
from pathlib import Path
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from pagebell.operations.tasks import reference_to

_TEMPLATES = Environment(
    loader=PackageLoader("pagebell.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def url(request: Request, path: str, **query: object) -> str:
    """Parameters that are None or empty are left out."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return f"{request.scope.get('root_path', '')}{path}{'?' if given else ''}{given}"


def task_path(key: str, below: str = "") -> str:
    return f"/tasks/{quote(reference_to(key), safe='')}{below}"


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    common = {
        "url": partial(url, request),
        "task_path": task_path,
        "status": status,
        "actor": getattr(request.state, "actor", None),
        "csrf": getattr(request.state, "csrf", ""),
        "notice": None,
        "drafts": sorted(path.name for path in Path(__file__).with_name("static").glob("draft-*.css")),
    }
    return HTMLResponse(_TEMPLATES.get_template(template).render(common | values), status)


def redirect(request: Request, path: str, notice: str | None = None, **query: object) -> RedirectResponse:
    """The answer to a form. The next page shows the notice once."""
    return RedirectResponse(url(request, path, **query), 303)
