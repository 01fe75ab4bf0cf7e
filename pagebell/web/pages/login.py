"""Logging in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from starlette.exceptions import HTTPException

from pagebell.operations.accounts.tokens import end_session, start_session
from pagebell.operations.context import Context
from pagebell.web.access import Acting
from pagebell.web.backend import Serving
from pagebell.web.cookies import session_cookie, set_cookie
from pagebell.web.logins import DEVICE_COOKIE, device_mark
from pagebell.web.render import page, redirect
from pagebell_core.clock import DAY
from pagebell_core.records.user import User

router = APIRouter()

Text = Annotated[str, Form()]

_OWN_ADDRESS = re.compile(r"/(?!/)[!-\[\]-~]*")
"""Browsers read `//host`, and the same with a backslash or a tab in it, as another site."""


def _within(address: str) -> str:
    return address if _OWN_ADDRESS.fullmatch(address) else "/"


@router.get("/login")
async def show_login(
    request: Request, backend: Serving, to: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    if request.state.actor:
        return redirect(request, _within(to))
    return await _login_page(request, backend.context, to)


@router.post("/login")
async def log_in(
    request: Request,
    backend: Serving,
    email: Text = "",
    password: Text = "",
    to: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    try:
        user = await request.app.state.logins.check(request, email, password)
    except HTTPException as error:
        response = await _login_page(request, backend.context, to, error.status_code, email, error.detail)
        response.headers.update(error.headers or {})
        return response
    return await admitted(request, backend.context, user, redirect(request, _within(to)))


@router.post("/logout")
async def log_out(request: Request, context: Acting) -> Response:
    await end_session(context, request.state.session)
    response = redirect(request, "/login", "You are logged out.")
    set_cookie(request, response, session_cookie(request), "", life=0)
    return response


async def admitted(request: Request, context: Context, user: User, response: Response) -> Response:
    """Under a new secret, because someone else may know the one from before."""
    await end_session(context, request.state.session)
    set_cookie(request, response, session_cookie(request), await start_session(context, user))
    set_cookie(request, response, DEVICE_COOKIE, device_mark(user), life=365 * DAY)
    return response


async def _login_page(
    request: Request, context: Context, to: str, status: int = 200, email: str = "", problem: str = ""
) -> Response:
    possible = await context.store.users.any_account()
    return page(
        request, "login.html", status, next=_within(to), email=email, problem=problem, possible=possible
    )
