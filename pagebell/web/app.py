"""Puts the dashboard and the API together."""

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from pagebell.web import api, pages
from pagebell.web.access import require_csrf_token
from pagebell.web.backend import Backend
from pagebell.web.failures import handle_failures
from pagebell.web.middleware import SecurityMiddleware
from pagebell.web.paths import API, decode_parameters
from pagebell.web.render import STATIC
from pagebell.web.throttle import LoginThrottle
from pagebell_core.version import VERSION


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="Pagebell",
        version=VERSION,
        openapi_url=None,
        # Its redirects would name the host behind the proxy.
        redirect_slashes=False,
        dependencies=[Depends(decode_parameters), Depends(require_csrf_token)],
    )
    app.state.backend = backend
    app.state.logins = LoginThrottle(backend.context)
    app.add_middleware(SecurityMiddleware, backend)
    handle_failures(app)
    for router in api.ROUTERS:
        app.include_router(router, prefix=API)
    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app
