"""Puts the dashboard and the API together."""

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from pagebell.web.access import require_csrf_token
from pagebell.web.api import reference
from pagebell.web.backend import Backend, load_stored_settings
from pagebell.web.banner import load_banner
from pagebell.web.failures import error_response
from pagebell.web.mcp import route as mcp_route
from pagebell.web.middleware import SecurityMiddleware
from pagebell.web.pages import (
    accounts,
    changes,
    channels,
    editor,
    evidence,
    settings,
    site,
    system,
    task,
    task_diff,
    tasks,
    transfer,
)
from pagebell.web.paths import API, decode_parameters
from pagebell.web.render import STATIC
from pagebell.web.throttle import LoginThrottle
from pagebell_core.errors import PagebellError
from pagebell_core.version import VERSION


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="Pagebell",
        version=VERSION,
        openapi_url=None,
        # Its redirects would name the host behind the proxy.
        redirect_slashes=False,
        dependencies=[Depends(decode_parameters), Depends(require_csrf_token), Depends(load_stored_settings)],
    )
    app.state.backend = backend
    app.state.logins = LoginThrottle(backend.context)
    app.add_middleware(SecurityMiddleware, backend)
    for kind in (PagebellError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, error_response)
    for router in (reference.documented, reference.router):
        app.include_router(router, prefix=API)
    for module in (
        site,
        settings,
        evidence,
        accounts,
        changes,
        channels,
        editor,
        transfer,
        system,
        tasks,
        task,
        task_diff,
    ):
        app.include_router(module.router, include_in_schema=False, dependencies=[Depends(load_banner)])
    app.include_router(mcp_route.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app
