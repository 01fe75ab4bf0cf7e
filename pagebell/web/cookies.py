"""The session cookie, and the CSRF token that proves a form came from the dashboard.

A browser gets a cookie before it logs in, so that the login form has a token too. The store knows only the
cookies that a login handed out.
"""

import hmac
import re
from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import Response

from pagebell.operations.accounts.tokens import SESSION_LIFE
from pagebell.web.backend import settings_of
from pagebell.web.paths import SAFE_METHODS
from pagebell_core.clock import SECOND
from pagebell_core.errors import ForbiddenError

SESSION_COOKIE = "pagebell_session"

_SECRET = re.compile(r"[A-Za-z0-9_-]{43}")


def _is_secure(request: Request) -> bool:
    return (settings_of(request).url or request.scope["scheme"]).startswith("https")


def session_cookie(request: Request) -> str:
    """Return the cookie's name. `__Host-` stops a subdomain from planting one, but needs the root path."""
    return "__Host-" * (_is_secure(request) and not settings_of(request).url_path) + SESSION_COOKIE


def session_of(request: Request) -> str | None:
    secret = request.cookies.get(session_cookie(request), "")
    return secret if _SECRET.fullmatch(secret) else None


def set_cookie(request: Request, response: Response, name: str, value: str, life: int = SESSION_LIFE) -> None:
    # Lax, so that a link in an alert opens logged in.
    path, secure = settings_of(request).url_path or "/", _is_secure(request)
    response.set_cookie(name, value, life // SECOND, path=path, secure=secure, httponly=True, samesite="lax")


def csrf_token(secret: str) -> str:
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()


async def require_csrf_token(request: Request) -> AsyncIterator[None]:
    """Refuse a write without the session's CSRF token. Every route depends on this."""
    try:
        if request.method not in SAFE_METHODS and request.state.needs_csrf:
            given = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
            expected = request.state.csrf.encode()
            if not (isinstance(given, str) and hmac.compare_digest(given.encode(errors="replace"), expected)):
                raise ForbiddenError(
                    "the form is out of date, or the browser keeps no cookies; reload the page and try again",
                    "csrf",
                )
        yield
    finally:
        await request.close()
