"""The pages for logging in, for one's own account and tokens, and for an admin's list of users."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from starlette.exceptions import HTTPException

from pagebell.operations.accounts.passwords import MIN_LENGTH
from pagebell.operations.accounts.tokens import (
    create_token,
    end_session,
    list_tokens,
    revoke_token,
    start_session,
    token_id,
)
from pagebell.operations.accounts.usage import usage_of
from pagebell.operations.accounts.users import (
    actor_of,
    add_account,
    find_account,
    set_password,
)
from pagebell.operations.context import Context
from pagebell.web.access import FEED, Acting, enter_session, session_cookie, set_cookie
from pagebell.web.backend import Serving
from pagebell.web.held_forms import PostedForm, resend_page
from pagebell.web.pages import users
from pagebell.web.paths import absolute, local_address
from pagebell.web.render import page, redirect, url
from pagebell.web.throttle import DEVICE_COOKIE, device_token
from pagebell_core.clock import DAY
from pagebell_core.errors import ForbiddenError, InvalidInputError
from pagebell_core.records.user import User

router = APIRouter()
router.include_router(users.router)

Text = Annotated[str, Form()]


@router.get("/account")
async def show_account(request: Request, context: Acting) -> Response:
    return await _account_page(request, context)


@router.post("/account/first")
async def add_first_admin(
    request: Request, context: Acting, email: Text = "", password: Text = "", again: Text = ""
) -> Response:
    if context.actor.user_key:
        raise ForbiddenError("there is an account already; an admin can add more under Users")
    try:
        _require_same(password, again)
        user = await add_account(context, email, password, "admin")
    except InvalidInputError as error:
        return await _account_page(request, context, 422, problems={"first": str(error)}, email=email)
    response = redirect(request, "/account", "Your account is made. From now on, Pagebell asks for a login.")
    return await with_session(request, context, user, response)


@router.post("/account/password")
async def change_password(
    request: Request, context: Acting, current: Text = "", password: Text = "", again: Text = ""
) -> Response:
    user = await _own_account(context)
    try:
        _require_same(password, again)
        await request.app.state.logins.check(request, user.email, current)
        user = await set_password(context, user.email, password)
    except InvalidInputError as error:
        return await _account_page(request, context, 422, problems={"password": str(error)})
    except HTTPException as error:
        if error.status_code == 429:
            raise
        problems = {"password": "the current password is wrong"}
        return await _account_page(request, context, 403, problems=problems)
    notice = "The password is changed. Other browsers are logged out, and your API tokens are revoked."
    response = redirect(request, "/account", notice)
    return await with_session(request, context, user, response)


@router.post("/account/tokens")
async def add_token(
    request: Request, context: Acting, name: Text = "", read_only: Annotated[bool, Form()] = False
) -> Response:
    user = await _own_account(context)
    try:
        _, secret = await create_token(context, user, name, read_only)
    except InvalidInputError as error:
        return await _account_page(request, context, 422, problems={"token": str(error)})
    # No redirect: the secret is shown this once, and never travels in an address or a cookie.
    return await _account_page(request, context, secret=secret)


@router.post("/account/tokens/{reference}/revoke")
async def remove_token(request: Request, context: Acting, reference: str) -> Response:
    token = await revoke_token(context, await _own_account(context), reference)
    return redirect(request, "/account", f"The token “{token.name}” is revoked.")


async def _own_account(context: Context) -> User:
    if context.actor.email is None:
        raise ForbiddenError("this needs an account; make one first")
    return await find_account(context, context.actor.email)


def _require_same(password: str, again: str) -> None:
    if password != again:
        raise InvalidInputError("the two passwords differ", "again")


async def _account_page(request: Request, context: Context, status: int = 200, **values: object) -> Response:
    user = await _own_account(context) if context.actor.email else None
    tokens = await list_tokens(context, user) if user else []
    common = {
        "tokens": {token_id(token): token for token in tokens},
        "usage": await usage_of(context, user) if user else {},
        "feed": absolute(request, url(request, FEED)),
        "min_length": MIN_LENGTH,
    }
    blank_form = {"problems": {}, "email": "", "secret": ""}
    return page(request, "account.html", status, **common | blank_form | values)


@router.get("/login")
async def show_login(
    request: Request, backend: Serving, to: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    if request.state.actor:
        return redirect(request, local_address(to))
    return await _login_page(request, backend.context, to)


@router.post("/login")
async def log_in(
    request: Request,
    backend: Serving,
    email: Text = "",
    password: Text = "",
    to: Annotated[str, Form(alias="next")] = "/",
    held: Text = "",
) -> Response:
    """Log in. `held` is a form that was sent after its session had ended, and goes on from here."""
    waiting = PostedForm.from_json(held) if held else None
    try:
        user = await request.app.state.logins.check(request, email, password)
    except HTTPException as error:
        typed = {"email": email, "problem": error.detail, "held": held}
        response = await _login_page(request, backend.context, to, error.status_code, **typed)
        response.headers.update(error.headers or {})
        return response
    await _renew_session(request, backend.context, user)
    response = resend_page(request, waiting) if waiting else redirect(request, local_address(to))
    return _with_cookies(request, user, response)


@router.post("/logout")
async def log_out(request: Request, context: Acting) -> Response:
    await end_session(context, request.state.session)
    response = redirect(request, "/login", "You are logged out.")
    set_cookie(request, response, session_cookie(request), "", life=0)
    return response


async def with_session(request: Request, context: Context, user: User, response: Response) -> Response:
    await _renew_session(request, context, user)
    return _with_cookies(request, user, response)


async def _renew_session(request: Request, context: Context, user: User) -> None:
    """Log the user in under a new secret, because someone else may know the one from before."""
    await end_session(context, request.state.session)
    enter_session(request, await start_session(context, user), actor_of(user))


def _with_cookies(request: Request, user: User, response: Response) -> Response:
    set_cookie(request, response, session_cookie(request), request.state.session)
    set_cookie(request, response, DEVICE_COOKIE, device_token(user), life=365 * DAY)
    return response


async def _login_page(
    request: Request, context: Context, to: str, status: int = 200, **typed: str
) -> Response:
    form = {"next": local_address(to), "email": "", "problem": "", "held": ""} | typed
    return page(request, "login.html", status, possible=await context.store.users.any_account(), **form)
