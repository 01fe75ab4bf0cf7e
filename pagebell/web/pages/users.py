"""The admins' page of accounts."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pagebell.operations.accounts.passwords import MIN_LENGTH
from pagebell.operations.accounts.users import (
    add_account,
    list_accounts,
    remove_account,
    set_password,
    set_role,
)
from pagebell.operations.context import Context
from pagebell.web.access import Administering
from pagebell.web.render import page, redirect
from pagebell_core.errors import ForbiddenError, InvalidInputError

router = APIRouter()

Text = Annotated[str, Form()]


@router.get("/users")
async def show_users(request: Request, context: Administering) -> Response:
    if context.actor.user_key is None:
        return redirect(request, "/account")
    return await _users_page(request, context)


@router.post("/users")
async def add_user(
    request: Request, context: Administering, email: Text = "", password: Text = "", role: Text = ""
) -> Response:
    if context.actor.user_key is None:
        raise ForbiddenError("make your own account first")
    try:
        user = await add_account(context, email, password, role)
    except InvalidInputError as error:
        return await _users_page(request, context, 422, str(error), email, role)
    return redirect(request, "/users", f"{user.email} can log in now.")


@router.post("/users/role")
async def change_role(request: Request, context: Administering, email: Text, role: Text) -> Response:
    user = await set_role(context, email, role)
    return redirect(request, "/users", f"{user.email} is {'an admin' if user.is_admin else 'a member'} now.")


@router.post("/users/password")
async def reset_password(
    request: Request, context: Administering, email: Text, password: Text = ""
) -> Response:
    if email.strip().casefold() == (context.actor.email or "").casefold():
        raise ForbiddenError("change your own password under Account, which asks for the current one")
    user = await set_password(context, email, password)
    return redirect(request, "/users", f"{user.email} has the new password, and is logged out everywhere.")


@router.post("/users/remove")
async def remove_user(request: Request, context: Administering, email: Text) -> Response:
    paused = await remove_account(context, email)
    return redirect(request, "/users", f"{email} is removed{', and their tasks are paused' * bool(paused)}.")


async def _users_page(
    request: Request, context: Context, status: int = 200, problem: str = "", email: str = "", role: str = ""
) -> Response:
    form = {"problem": problem, "email": email, "role": role, "min_length": MIN_LENGTH}
    return page(request, "users.html", status, users=await list_accounts(context), **form)
