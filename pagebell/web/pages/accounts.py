"""One's own account: the first one, its password and its tokens."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from starlette.exceptions import HTTPException

from pagebell.operations.accounts.passwords import MIN_LENGTH
from pagebell.operations.accounts.tokens import create_token, list_tokens, revoke_token, token_id
from pagebell.operations.accounts.users import add_account, find_account, set_password
from pagebell.operations.context import Context
from pagebell.web.access import Acting
from pagebell.web.identity import FEED
from pagebell.web.pages import users
from pagebell.web.pages.login import admitted
from pagebell.web.paths import absolute
from pagebell.web.render import page, redirect, url
from pagebell_core.errors import ForbiddenError, InvalidInputError
from pagebell_core.records.user import User

router = APIRouter()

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
    return await admitted(request, context, user, response)


@router.post("/account/password")
async def change_password(
    request: Request, context: Acting, current: Text = "", password: Text = "", again: Text = ""
) -> Response:
    user = await _own(context)
    try:
        _require_same(password, again)
        await request.app.state.logins.check(request, user.email, current)
        user = await set_password(context, user.email, password)
    except InvalidInputError as error:
        return await _account_page(request, context, 422, problems={"password": str(error)})
    except HTTPException as error:
        if error.status_code == 429:
            raise
        return await _account_page(
            request, context, 403, problems={"password": "the current password is wrong"}
        )
    response = redirect(request, "/account", "The password is changed, and other browsers are logged out.")
    return await admitted(request, context, user, response)


@router.post("/account/tokens")
async def add_token(
    request: Request, context: Acting, name: Text = "", read_only: Annotated[bool, Form()] = False
) -> Response:
    user = await _own(context)
    try:
        _, secret = await create_token(context, user, name, read_only)
    except InvalidInputError as error:
        return await _account_page(request, context, 422, problems={"token": str(error)})
    # No redirect: the secret is shown this once, and never travels in an address or a cookie.
    return await _account_page(request, context, secret=secret)


@router.post("/account/tokens/{reference}/revoke")
async def remove_token(request: Request, context: Acting, reference: str) -> Response:
    token = await revoke_token(context, await _own(context), reference)
    return redirect(request, "/account", f"The token “{token.name}” is revoked.")


async def _own(context: Context) -> User:
    if context.actor.email is None:
        raise ForbiddenError("this needs an account; make one first")
    return await find_account(context, context.actor.email)


def _require_same(password: str, again: str) -> None:
    if password != again:
        raise InvalidInputError("the two passwords differ", "again")


async def _account_page(request: Request, context: Context, status: int = 200, **values: object) -> Response:
    tokens = await list_tokens(context, await _own(context)) if context.actor.email else []
    common = {
        "tokens": {token_id(token): token for token in tokens},
        "feed": absolute(request, url(request, FEED)),
        "min_length": MIN_LENGTH,
    }
    return page(
        request, "account.html", status, **common | {"problems": {}, "email": "", "secret": ""} | values
    )


router.include_router(users.router)
