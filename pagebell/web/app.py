"""Puts the dashboard and the API together."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from pagebell.web import api, pages
from pagebell.web.backend import Backend
from pagebell.web.failures import handle_failures
from pagebell_core.version import VERSION


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="Pagebell", version=VERSION, openapi_url="/api/v1/openapi.json", docs_url=None, redoc_url=None
    )
    app.state.backend = backend
    handle_failures(app)
    for router in api.ROUTERS:
        app.include_router(router, prefix="/api/v1")
    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return app
