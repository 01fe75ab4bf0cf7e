"""The REST API. Its handlers translate between JSON and `pagebell.operations`, and decide nothing."""

from pagebell.web.api import reference

ROUTERS = [reference.documented, reference.router]
