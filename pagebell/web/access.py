"""Identify the sender of a request. Handlers name the rights they need, and never read cookies or tokens.

A CSRF token, derived from the session cookie, proves that a form came from the dashboard. A browser gets a
cookie before it logs in, so that the login form has a token too. The store knows only the cookies that a
login handed out.
"""

import base64
import hmac
import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Request
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.responses import Response

from pagebell.operations.accounts.tokens import API_PREFIX, SESSION_LIFE, holder_of, new_secret
from pagebell.operations.accounts.users import actor_of
from pagebell.operations.context import Actor, Context
from pagebell.operations.tasks.editing import load_task
from pagebell.web.backend import Serving, settings_of
from pagebell.web.failures import wants_page
from pagebell.web.paths import SAFE_METHODS, address_asked, is_api, route_path
from pagebell.web.render import url
from pagebell_content.hashing import sha256
from pagebell_core.clock import SECOND
from pagebell_core.errors import ForbiddenError
from pagebell_core.peers import Peer
from pagebell_core.task.documents import TaskDocument

FEED = "/changes.atom"
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")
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


async def identify(request: Request, context: Context) -> None:
    """Put the actor, the session and the CSRF token into `request.state`. A stranger's actor is None."""
    state, session, token = request.state, session_of(request), _token_in(request)
    secret = token or session
    held = await holder_of(context, secret, "api" if token else "session") if secret else None
    user, state.read_only = (held[0], held[1].read_only) if held else (None, False)
    actor = actor_of(user) if user else Actor() if await _is_open(request, context) else None
    enter_session(request, session or new_secret(), actor)
    # A program brings no cookie, and without an account the check of the origin keeps other sites out.
    state.needs_csrf = not is_api(request) or (user is not None and not token)


def enter_session(request: Request, secret: str, actor: Actor | None) -> None:
    """Set the session for which the response and its forms are made."""
    state = request.state
    state.session, state.csrf, state.actor = secret, csrf_token(secret), actor
    state.form_id = f"{form_owner(actor)}.{new_secret()}"


def form_owner(actor: Actor | None) -> str:
    """Return the start of a `form_id`, which tells after a new login whether the same user is back."""
    return sha256(((actor and actor.user_key) or "").encode())[:12]


async def _is_open(request: Request, context: Context) -> bool:
    """Say whether no login is needed: there is no account, and the caller is the user who runs Pagebell."""
    request.state.has_accounts = await context.store.users.any_account()
    # A proxy that the same user runs would pass on anyone's requests.
    proxied = any(name in request.headers for name in _PROXY_HEADERS)
    if context.settings.exposed or proxied or request.state.has_accounts:
        return False
    peer: Peer | None = getattr(request.state, "peer", None)
    return peer is None or await peer.is_own_user()  # Only a call from within this process has no peer.


def _token_in(request: Request) -> str | None:
    """Return the request's API token, if it has one that counts here.

    A token opens the API and may read pages. It cannot post their forms, so it cannot create another token.
    Credentials of any other shape are meant for a proxy in front of Pagebell.
    """
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    token = ""
    if scheme.lower() == "bearer" and (is_api(request) or request.method in SAFE_METHODS):
        token = value.strip()
    elif scheme.lower() == "basic" and route_path(request) == FEED:
        try:
            token = base64.b64decode(value).decode("latin-1").rpartition(":")[2]
        except ValueError:
            return None
    return token if token.startswith(API_PREFIX) else None


def login_required(request: Request) -> HTTPException:
    """Build the response for a stranger: a redirect to the login page, or a 401."""
    if route_path(request) == FEED:
        message = "the feed needs an API token as the password, with any user name"
        return HTTPException(401, message, {"WWW-Authenticate": 'Basic realm="Pagebell"'})
    if wants_page(request):
        wanted = address_asked(request) if request.method == "GET" else "/"
        login = url(request, "/login", next=None if wanted == "/" else wanted)
        return HTTPException(303, "log in first", {"Location": login})
    message = "log in, or send `Authorization: Bearer` with a token from `pagebell tokens add`"
    if _token_in(request):
        message = "the token is unknown or revoked"
    elif not request.state.has_accounts:
        message = (
            "without an account, only the operating-system user who runs Pagebell may use it, directly and "
            f"on its machine; as that user run `pagebell users add you@example.com`, then {message}"
        )
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


async def _acting(request: Request, backend: Serving) -> Context:
    if request.state.actor is None:
        raise login_required(request)
    return replace(backend.context, actor=request.state.actor)


Acting = Annotated[Context, Depends(_acting)]


async def _administering(context: Acting) -> Context:
    context.actor.require_admin("see or do this")
    return context


Administering = Annotated[Context, Depends(_administering)]


async def _own_task(context: Acting, task_id: str) -> TaskDocument:
    return await load_task(context, task_id)


OwnTask = Annotated[TaskDocument, Depends(_own_task)]
"""The task that `{task_id}` in the path names. Someone else's is not found."""
