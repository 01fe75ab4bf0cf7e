"""An admin's page of users, with their quotas and tokens."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pagebell.operations.accounts.passwords import MIN_LENGTH
from pagebell.operations.accounts.removal import remaining_mentions
from pagebell.operations.accounts.tokens import list_tokens, revoke_token, token_id
from pagebell.operations.accounts.usage import usage_of
from pagebell.operations.accounts.users import (
    add_account,
    find_account,
    former_users,
    list_accounts,
    remove_account,
    set_password,
    set_role,
)
from pagebell.operations.context import Context
from pagebell.web.access import Administering
from pagebell.web.render import page, redirect
from pagebell_core.errors import ForbiddenError, InvalidInputError

MAX_COUNTED = 100_000

router = APIRouter()

Text = Annotated[str, Form()]


@router.get("/users")
async def show_users(request: Request, context: Administering) -> Response:
    if context.actor.user_key is None:
        return redirect(request, "/account")
    return await _users_page(request, context)


@router.post("/users")
async def add_user(
    request: Request,
    context: Administering,
    email: Text = "",
    password: Text = "",
    role: Text = "",
    restore: Annotated[bool, Form()] = False,
) -> Response:
    if context.actor.user_key is None:
        raise ForbiddenError("make your own account first")
    was_removed = email.strip().lower() in await former_users(context)
    try:
        user = await add_account(context, email, password, role, restore)
    except InvalidInputError as error:
        if restore:  # The form under Add a user would try again without restoring.
            raise
        return await _users_page(request, context, 422, str(error), email, role)
    notice = f"{user.email} can log in now."
    if restore:
        notice += " Their tasks are back, and stay paused until they are resumed."
    elif was_removed:
        notice += " The account is new, and has none of the removed account’s tasks."
    return redirect(request, "/users", notice)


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
    notice = f"{user.email} has the new password and is logged out everywhere. Their API tokens are revoked."
    return redirect(request, "/users", notice)


@router.post("/users/tokens/revoke")
async def revoke_users_token(request: Request, context: Administering, email: Text, token: Text) -> Response:
    user = await find_account(context, email)
    revoked = await revoke_token(context, user, token)
    return redirect(request, "/users", f"The token “{revoked.name}” of {user.email} is revoked.")


@router.post("/users/remove")
async def remove_user(request: Request, context: Administering, email: Text) -> Response:
    user, paused = await find_account(context, email), await remove_account(context, email)
    notice = f"{user.email} is removed{', and their tasks are paused' * bool(paused)}."
    return redirect(request, "/users", f"{notice} {await remaining_mentions(context, user) or ''}".strip())


async def _users_page(
    request: Request, context: Context, status: int = 200, problem: str = "", email: str = "", role: str = ""
) -> Response:
    users, count = await list_accounts(context), context.store.listings.count_tasks
    former = (await former_users(context)).values()
    values = {
        "usage": {user.key: await usage_of(context, user) for user in users},
        "tokens": {user.key: {token_id(t): t for t in await list_tokens(context, user)} for user in users},
        "removed": {
            user.email: tasks for user in former if (tasks := await count(user.key, None, MAX_COUNTED))
        },
    }
    form = {"problem": problem, "email": email, "role": role, "min_length": MIN_LENGTH}
    return page(request, "users.html", status, users=users, **values, **form)
