"""Keeps other sites out: those that point their own name at this machine, and those that post forms to it."""

import re

from starlette.requests import Request

from pagebell_core.errors import ForbiddenError
from pagebell_core.settings import Settings, is_loopback

READING = frozenset({"GET", "HEAD", "OPTIONS"})

_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::[0-9]{1,5})?")
_IPV4 = re.compile(r"[0-9]+(\.[0-9]+){3}")


def require_own_host(request: Request, settings: Settings) -> None:
    host = request.headers.get("host", "").lower()
    if not ((parts := _HOST.fullmatch(host)) and _answers_to(parts["v6"] or parts["name"], settings)):
        raise ForbiddenError(
            f"Pagebell does not answer to the name {host[:100]!r}; set PAGEBELL_URL to the address you use"
        )


def _answers_to(name: str, settings: Settings) -> bool:
    if is_loopback(name) or name == settings.url_host:
        return True
    if is_loopback(settings.listen_host):
        return False
    # It cannot know its names unless it is told, and here a login keeps a stranger's page out.
    return settings.url is None or ":" in name or bool(_IPV4.fullmatch(name))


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
